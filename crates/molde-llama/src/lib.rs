//! molde's [`Backend`](molde_backend::Backend) on llama.cpp, and the only crate that touches it.
//!
//! A [`Model`] holds a GGUF file's weights and its [`Tokenizer`]. A [`Context`] holds the KV cache
//! of several sequences and decodes them in one batch.
//!
//! ```no_run
//! use molde_llama::{Context, ContextOptions, Model, Span};
//!
//! let model = Model::load("smollm2-135m.gguf")?;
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
//!
//! Loading the first model takes over llama.cpp's abort hook and its log, which are process-wide.
//! The log goes to `tracing`, under the target `llama.cpp`.
//!
//! The features `cuda` and `vulkan` run models on that [`Gpu`]. macOS always has Metal. A
//! [`Forecast`] says beforehand whether a model will fit. The feature `dynamic-backends` is for
//! programs that are shipped to any CPU, and use no GPU: see [`load_kernels`].

mod added;
mod build_info;
mod cache;
mod context;
mod cores;
mod cost;
mod error;
mod ffi;
mod forecast;
mod gpu;
mod memory;
mod model;
#[cfg(test)]
mod tests;
mod tokenizer;

pub use build_info::BuildInfo;
pub use context::{Context, ContextOptions};
pub use error::LoadError;
pub use ffi::load_kernels;
pub use forecast::Forecast;
pub use gpu::{Gpu, NoGpu};
pub use memory::{MemoryNeed, Shortage};
pub use model::{Model, ModelOptions};
pub use molde_backend::{ContextError, Part, Span, Token, TokenId, TokenKind};
pub use tokenizer::Tokenizer;
