//! JSON Schema to shapes.
