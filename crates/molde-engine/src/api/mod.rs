//! The Messages contract as data: requests, replies and events, and their JSON.
//!
//! Nothing here knows of models or tokens.

mod content;
mod doubt;
mod event;
mod field;
mod format;
mod quick;
mod reply;
mod request;
mod stop;
mod tool;
mod typed;
mod validate;
mod wire;

pub use content::{Block, Message, Role, ToolResult, ToolUse};
pub use doubt::{Confidence, Finished, Origin, Source, Step, Weight};
pub use event::{Delta, Event};
pub use field::Field;
pub use format::Format;
pub use reply::{Reply, Start, Stats, Usage};
pub use request::{Request, Sharing, Thinking};
pub use stop::{Cause, Refusal, Stop, StopReason};
pub use tool::{Tool, ToolChoice, Unenforced};

/// A fresh identifier such as `msg_…`. It is unique, not secret.
pub(crate) fn new_id(prefix: &str) -> String {
    prefix.chars().chain(std::iter::repeat_with(fastrand::alphanumeric).take(24)).collect()
}
