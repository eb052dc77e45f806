//! What molde's engine needs of a model: a [`Backend`] that gives logits, and a way to [`Tokenize`].
//!
//! `molde-llama` implements both on llama.cpp. Implement them to put anything else behind an
//! engine: another runtime, or a script. This crate knows nothing of schemas, and needs no C++.

mod backend;
mod tokenize;

pub use backend::{Backend, ContextError, Description, Recommendation, Span};
pub use tokenize::{Part, Token, TokenId, TokenKind, Tokenize};
