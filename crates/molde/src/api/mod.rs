//! The Messages contract as data: requests, replies and events, and their JSON.
//!
//! Nothing here knows of models or tokens.

mod content;
mod doubt;
mod event;
mod field;
mod reply;
mod request;
mod typed;
mod validate;
mod wire;

pub use content::{Block, Message, Role, ToolResult, ToolUse};
pub use doubt::{Confidence, Finished, Origin, Step};
pub use event::{Delta, Event, Stop};
pub use reply::{Refusal, Reply, Stats, StopReason, Usage};
pub use request::{Format, Request, Thinking, Tool, ToolChoice};

/// A fresh identifier such as `msg_…`. It is unique, not secret.
pub(crate) fn new_id(prefix: &str) -> String {
    prefix.chars().chain(std::iter::repeat_with(fastrand::alphanumeric).take(24)).collect()
}
