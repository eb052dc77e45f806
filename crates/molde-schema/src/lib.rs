//! JSON Schema to shapes.

pub mod hosted;
