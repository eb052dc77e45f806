//! molde's [`Engine`]: requests, prompts, the sampler and the decode loop, over any
//! [`Backend`](backend::Backend).
//!
//! Applications depend on the crate `molde`, which is this one together with llama.cpp and the
//! store of models. Depend on this one to bring a backend of your own, with no C++ to build.

mod api;
pub mod backend;
mod cache;
mod chat;
mod counters;
mod decode;
mod each;
mod engine;
mod error;
mod guard;
mod health;
pub mod learn;
#[cfg(feature = "llama")]
mod llama;
mod options;
mod prompt_limit;
mod sampler;
mod schemas;
mod sequel;
mod stream;

#[doc(hidden)]
pub use api::Field;
pub use api::{
    Block, Cause, Confidence, Delta, Event, Finished, Format, Message, Origin, Refusal, Reply,
    Request, Role, Sharing, Source, Start, Stats, Step, Stop, StopReason, Thinking, Tool,
    ToolChoice, ToolResult, ToolUse, Unenforced, Usage, Weight,
};
pub use backend::vocabulary_of;
pub use chat::{CallSupport, TemplateProfile, ThinkingSupport};
pub use counters::Counters;
pub use engine::Engine;
pub use error::{Error, LoadError};
pub use guard::{Guard, RuleError, RuleGuard};
pub use health::Unhealthy;
pub use molde_grammar as grammar;
pub use molde_schema as schema;
pub use molde_schema::json;
pub use options::{EngineOptions, Shortcuts};
pub use sampler::{Sampler, Sampling};
pub use stream::{Canceller, Events};
pub use {schemars, serde_json};
