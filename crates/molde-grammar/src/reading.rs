//! How an output divides into the labelled sections of its grammar.

/// One side of a labelled section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// Where it begins.
    Start,
    /// Where it ends.
    End,
}

/// Where a [`Section::Labelled`](crate::Section::Labelled) begins or ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Boundary {
    /// The section's label.
    pub label: u32,
    /// Which side this is.
    pub edge: Edge,
    /// The bytes of text before it. Special tokens have none.
    pub offset: usize,
}

/// How the start of an output divides into labelled sections.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reading {
    /// How many bytes of text the reading covers.
    pub bytes: usize,
    /// The boundaries in them, in order.
    pub boundaries: Vec<Boundary>,
}
