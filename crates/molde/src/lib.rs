//! Structured outputs and strict tool use from a local GGUF model.
//!
//! An [`Engine`] takes a Messages [`Request`] and gives a [`Reply`], or its stream of [`Event`]s.
//! Every token is drawn through a mask made from the request's schemas, so a reply that stops
//! with [`StopReason::EndTurn`] or [`StopReason::ToolUse`] follows them. Any other stop reason
//! means that it may not, and [`Reply::parse`] then gives an error and never a value.
//!
//! ```no_run
//! use molde::{Engine, EngineOptions};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Contact {
//!     name: String,
//!     email: String,
//! }
//!
//! let model = molde::store().fetch("smollm2-360m", |_progress| {})?;
//! let engine = Engine::load(model, EngineOptions::default())?;
//! let contact: Contact = engine.parse("John Smith (john@example.com) asked for a demo.")?;
//! println!("{} <{}>", contact.name, contact.email);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The library never prints, and writes no prompt or reply to disk.

pub use molde_engine::*;
pub use molde_llama::BuildInfo;
pub use molde_models as models;

/// The store of [`models::Store::from_env`], which imports to the precision that this build runs fastest.
pub fn store() -> models::Store {
    let mut store = models::Store::from_env();
    store.precision = BuildInfo::current().fastest_precision();
    store
}

/// Compiles the programs in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/library.md")]
#[doc = include_str!("../../../docs/architecture.md")]
struct Manual;
