//! Scripted models and small vocabularies, which the tests of several crates share.

pub mod scripted;
pub mod vocabularies;

/// Compiles the programs in the manual, which a published crate could not reach.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
struct Manual;
