//! Structured outputs and strict tool use from a local GGUF model.
//!
//! An [`Engine`] takes a Messages [`Request`] and gives a [`Reply`], or its stream of [`Event`]s.
//! Every token is drawn through a mask made from the request's schemas, so a reply that stops
//! with [`StopReason::EndTurn`] or [`StopReason::ToolUse`] follows them. Any other stop reason
//! means that it may not, and [`Reply::parse`] then gives an error and never a value.
//!
//! ```no_run
//! use molde::{Engine, EngineOptions, models::Store};
//!
//! #[derive(serde::Deserialize, schemars::JsonSchema)]
//! struct Contact {
//!     name: String,
//!     email: String,
//! }
//!
//! let model = Store::from_env().fetch("smollm2-360m", |_progress| {})?;
//! let engine = Engine::load(model, EngineOptions::default())?;
//! let contact: Contact = engine.parse("John Smith (john@example.com) asked for a demo.")?;
//! println!("{} <{}>", contact.name, contact.email);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The library never prints, and writes no prompt or reply to disk.

mod api;
pub mod backend;
mod cache;
mod chat;
mod counters;
mod decode;
mod engine;
mod error;
mod guard;
mod health;
pub mod json;
mod options;
mod room;
mod sampler;
mod schemas;
mod stream;

pub use api::{
    Block, Cause, Confidence, Delta, Event, Finished, Format, Message, Origin, Refusal, Reply,
    Request, Role, Sharing, Start, Stats, Step, Stop, StopReason, Thinking, Tool, ToolChoice,
    ToolResult, ToolUse, Unenforced, Usage,
};
pub use backend::vocabulary_of;
pub use counters::Counters;
pub use engine::Engine;
pub use error::{Error, LoadError};
pub use guard::{Guard, RuleError, RuleGuard};
pub use health::Unhealthy;
pub use molde_grammar as grammar;
pub use molde_llama::{BuildInfo, store as models};
pub use molde_schema as schema;
pub use options::{EngineOptions, Shortcuts};
pub use sampler::{Sampler, Sampling};
pub use stream::{Canceller, Events};
pub use {schemars, serde_json};
