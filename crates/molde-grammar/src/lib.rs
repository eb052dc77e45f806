//! Shapes to allowed tokens.
