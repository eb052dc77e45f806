//! The model's reply, and what it cost.

use std::time::Duration;

use serde::{Serialize, Serializer};
use serde_json::json;

use super::{Block, Message, Role, Stop, StopReason, ToolUse};

/// A Messages reply. It serialises to the API's `message` object.
///
/// Its content is complete and follows the request's schemas only if it stopped with
/// [`StopReason::EndTurn`] or [`StopReason::ToolUse`]. [`Reply::parse`] and [`Reply::tool_calls`]
/// check that.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// A fresh `msg_…` identifier.
    pub id: String,
    /// The name that the request gave, or else the loaded model's.
    pub model: String,
    /// Thinking, then text, then calls.
    pub content: Vec<Block>,
    /// Why it stopped.
    pub stop: Stop,
    /// Tokens read and written.
    pub usage: Usage,
    /// How the reply was made. Not part of the JSON.
    pub stats: Stats,
}

/// What is known of a [`Reply`] when it begins. It serialises to a `message` with no content.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Start {
    /// The reply's `id`.
    pub id: String,
    /// The reply's `model`.
    pub model: String,
    /// The tokens of the prompt.
    pub usage: Usage,
}

/// The API's `message` object.
#[derive(Serialize)]
#[serde(tag = "type", rename = "message")]
struct Wire<'a, S> {
    id: &'a str,
    role: Role,
    model: &'a str,
    content: &'a [Block],
    #[serde(flatten)]
    stop: S,
    usage: &'a Usage,
}

impl Serialize for Reply {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { id, model, content, stop, usage, stats: _ } = self;
        Wire { id, role: Role::Assistant, model, content, stop, usage }.serialize(serializer)
    }
}

impl Serialize for Start {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self { id, model, usage } = self;
        let stop = json!({ "stop_reason": null, "stop_sequence": null, "stop_details": null });
        Wire { id, role: Role::Assistant, model, content: &[], stop, usage }.serialize(serializer)
    }
}

impl Reply {
    /// The text of the reply, whether or not it is complete.
    pub fn text(&self) -> String {
        let texts = self.content.iter().filter_map(|block| match block {
            Block::Text { text } => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    /// Whether the text is a valid answer: the turn ended by itself, or the format's value was
    /// [`finished`](Stop::finished), which may have cost content.
    pub fn has_value(&self) -> bool {
        let has_calls = self.content.iter().any(|block| matches!(block, Block::ToolUse(_)));
        self.stop.reason == StopReason::EndTurn || (self.stop.finished.is_some() && !has_calls)
    }

    /// The calls to run. A turn that was cut or refused has none. Nor has one that was finished,
    /// since its calls may have arguments that the model never meant.
    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolUse> {
        let runnable = self.stop.reason == StopReason::ToolUse;
        self.content.iter().filter_map(move |block| match block {
            Block::ToolUse(call) if runnable => Some(call),
            _ => None,
        })
    }
}

/// The reply as the next entry of the conversation.
impl From<Reply> for Message {
    fn from(reply: Reply) -> Self {
        Self::new(Role::Assistant, reply.content)
    }
}

/// Tokens read and written. The three input counts are disjoint.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// Tokens of the prompt that were not in the cache.
    pub input_tokens: usize,
    /// Tokens generated, forced and sampled alike.
    pub output_tokens: usize,
    /// Always zero: every prompt is cached, at no extra cost.
    pub cache_creation_input_tokens: usize,
    /// Tokens of the prompt that were reused from the KV cache.
    pub cache_read_input_tokens: usize,
}

impl Usage {
    /// The length of the whole prompt.
    pub fn prompt_tokens(&self) -> usize {
        self.input_tokens + self.cache_creation_input_tokens + self.cache_read_input_tokens
    }
}

/// How a reply was made.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// Output tokens that the grammar determined, and that needed no pass of their own.
    pub forced_tokens: usize,
    /// Output tokens that the model chose.
    pub sampled_tokens: usize,
    /// Forward passes that gave it logits. A pass serves several tokens where a draft was right.
    pub passes: usize,
    /// Tokens of wrong drafts, which the model read for nothing.
    pub wasted_tokens: usize,
    /// Time spent waiting for a slot.
    pub queue_time: Duration,
    /// Time from then until the model had read the prompt.
    pub prompt_time: Duration,
    /// Time from then until the stop.
    pub generation_time: Duration,
}
