//! Turns a model's name into a GGUF file on this machine. Nothing here runs a model, or needs C++.
//!
//! ```no_run
//! use molde_models::Store;
//!
//! let path = Store::from_env().fetch("smollm2-360m", |progress| eprintln!("{progress:?}"))?;
//! # Ok::<(), molde_models::StoreError>(())
//! ```
//!
//! The feature `download`, which is on by default, fetches from Hugging Face. Without it there is
//! no network code.

pub mod gguf;
mod import;
mod store;

pub use import::Precision;
pub use store::{DEFAULT_MODEL, Entry, Network, Progress, Store, StoreError, catalogue};
