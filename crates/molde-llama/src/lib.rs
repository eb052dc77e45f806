//! molde's model runtime, and the only crate that touches llama.cpp.
//!
//! A [`Model`] holds the weights and a [`Tokenizer`]. A [`Context`] holds the KV cache of several
//! sequences and decodes them in one batch. [`store`] turns a model's name into a file,
//! downloading and importing it where needed.
//!
//! llama.cpp ends the process on many kinds of bad input, and no Rust code can catch that. So
//! files, token ids, sequence ids and batch sizes are checked here first, and come back as errors.
//!
//! ```no_run
//! use molde_llama::{Context, ContextOptions, Model, Span};
//!
//! let model = Model::load("model.gguf")?;
//! let tokens = model.tokenizer().tokenize("The capital of France is");
//! let mut context = Context::new(&model, &ContextOptions::default())?;
//! context.decode(&[Span { sequence: 0, tokens: &tokens, logits: 1 }])?;
//! assert_eq!(context.logits(0).map(<[f32]>::len), Some(model.tokenizer().tokens().len()));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod build_info;
mod context;
mod ffi;
mod gguf;
mod import;
mod model;
pub mod store;
#[cfg(test)]
mod tests;
mod threads;
mod tokenizer;

pub use build_info::BuildInfo;
pub use context::{Context, ContextError, ContextOptions, Span};
pub use model::{LoadError, Model};
pub use tokenizer::{Part, Token, TokenId, TokenKind, Tokenizer};
