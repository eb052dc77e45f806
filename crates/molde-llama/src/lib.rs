//! molde's model runtime, and the only crate that touches llama.cpp.
//!
//! A [`Store`](store::Store) turns a model's name into a file, downloading and importing it where
//! needed. A [`Model`] holds that file's weights and its [`Tokenizer`]. A [`Context`] holds the KV
//! cache of several sequences and decodes them in one batch.
//!
//! ```no_run
//! use molde_llama::store::Store;
//! use molde_llama::{Context, ContextOptions, Model, Span};
//!
//! let model = Model::load(Store::from_env().fetch("smollm2-135m", |_progress| {})?)?;
//! let prompt = model.tokenizer().tokenize("The capital of France is");
//! let mut context = Context::new(&model, &ContextOptions::default())?;
//! context.decode(&[Span { sequence: 0, tokens: &prompt, logits: 1 }])?;
//!
//! let logits = context.logits(0).into_iter().flatten();
//! let best = logits.zip(model.tokenizer().tokens()).max_by(|a, b| a.0.total_cmp(b.0));
//! assert!(best.is_some_and(|(_, token)| token.bytes == b" Paris"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! llama.cpp ends the process on many kinds of bad input. Here a bad file, token id, sequence id or
//! batch size is an error instead, and so is a CPU that this [build](BuildInfo) cannot run on.
//! Loading the first model takes over llama.cpp's log and its abort hook, which are process-wide.
//!
//! | Feature | Effect |
//! |---|---|
//! | `download`, on by default | Fetches models from Hugging Face. Without it there is no network code |
//! | `cuda`, `vulkan` | Runs on that GPU. macOS always has Metal |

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
