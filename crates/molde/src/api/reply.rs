//! The model's reply, and why it stopped.

use std::fmt;
use std::time::Duration;

use serde::{Serialize, Serializer};

use super::{Block, Confidence, Finished, Message, Role, Step, ToolUse};

/// A Messages reply. It serialises to the API's `message` object.
///
/// Its content follows the request's schemas only if `stop_reason` is [`StopReason::EndTurn`] or
/// [`StopReason::ToolUse`], or if it was [`finished`](Reply::finished). [`Reply::parse`] and
/// [`Reply::tool_calls`] check that.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename = "message")]
#[non_exhaustive]
pub struct Reply {
    /// A fresh `msg_…` identifier.
    pub id: String,
    /// Always the assistant.
    pub role: Role,
    /// The name that the request gave, or else the loaded model's.
    pub model: String,
    /// Thinking, then text, then calls.
    pub content: Vec<Block>,
    /// Why it stopped. `None` only inside [`Event::MessageStart`](super::Event::MessageStart).
    pub stop_reason: Option<StopReason>,
    /// The stop sequence that matched.
    pub stop_sequence: Option<String>,
    /// The guard's reason for a refusal.
    pub stop_details: Option<Refusal>,
    /// Where finishing stepped in, if it did. The values are then complete and valid, although
    /// `stop_reason` names the budget.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished: Option<Finished>,
    /// If it was asked for, one entry for each leaf of the complete values, in order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<Vec<Confidence>>,
    /// If confidence was asked for, every token of the output. Not part of the JSON.
    #[serde(skip)]
    pub trace: Vec<Step>,
    /// Tokens read and written.
    pub usage: Usage,
    /// How the reply was made. Not part of the JSON.
    #[serde(skip)]
    pub stats: Stats,
}

impl Reply {
    pub(crate) fn begin(model: String, usage: Usage) -> Self {
        Self {
            id: super::new_id("msg_"),
            role: Role::Assistant,
            model,
            content: Vec::new(),
            stop_reason: None,
            stop_sequence: None,
            stop_details: None,
            finished: None,
            confidence: None,
            trace: Vec::new(),
            usage,
            stats: Stats::default(),
        }
    }

    /// The text of the reply, whether or not it is complete.
    pub fn text(&self) -> String {
        let texts = self.content.iter().filter_map(|block| match block {
            Block::Text { text } => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    /// Whether the text is a whole answer: the turn ended by itself, or finishing completed the
    /// format's value.
    pub fn has_value(&self) -> bool {
        let has_calls = self.content.iter().any(|block| matches!(block, Block::ToolUse(_)));
        self.stop_reason == Some(StopReason::EndTurn) || (self.finished.is_some() && !has_calls)
    }

    /// The calls to run. A turn that was cut or refused has none. Nor has one that was finished,
    /// since its calls may have arguments that the model never meant.
    pub fn tool_calls(&self) -> impl Iterator<Item = &ToolUse> {
        let runnable = self.stop_reason == Some(StopReason::ToolUse);
        self.content.iter().filter_map(move |block| match block {
            Block::ToolUse(call) if runnable => Some(call),
            _ => None,
        })
    }

    pub(crate) fn stop_name(&self) -> &'static str {
        self.stop_reason.map_or("null", StopReason::name)
    }
}

/// The reply as the next entry of the conversation.
impl From<Reply> for Message {
    fn from(reply: Reply) -> Self {
        Self { role: reply.role, content: reply.content }
    }
}

/// Why generation stopped.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
#[non_exhaustive]
pub enum StopReason {
    /// The answer is complete.
    EndTurn,
    /// The turn ends with one or more complete calls.
    ToolUse,
    /// `max_tokens` was spent. The content is the raw prefix, never repaired, unless the reply was
    /// [`finished`](Reply::finished).
    MaxTokens,
    /// A stop sequence appeared in free text.
    StopSequence,
    /// The context filled up.
    ModelContextWindowExceeded,
    /// The application's guard refused the request or the output.
    Refusal,
    /// No token of this model could continue the value. The content must be discarded.
    SchemaEnforcementFailed,
}

impl StopReason {
    /// Its name in the API, such as `end_turn`.
    pub fn name(self) -> &'static str {
        match self {
            Self::EndTurn => "end_turn",
            Self::ToolUse => "tool_use",
            Self::MaxTokens => "max_tokens",
            Self::StopSequence => "stop_sequence",
            Self::ModelContextWindowExceeded => "model_context_window_exceeded",
            Self::Refusal => "refusal",
            Self::SchemaEnforcementFailed => "schema_enforcement_failed",
        }
    }
}

impl fmt::Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for StopReason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A guard's reason for refusing, which becomes the reply's `stop_details`.
#[derive(Clone, Debug, Default, Eq, PartialEq, Serialize)]
#[serde(tag = "type", rename = "refusal")]
pub struct Refusal {
    /// A short name for the kind of content, such as `cyber`.
    pub category: Option<String>,
    /// A sentence for the client.
    pub explanation: Option<String>,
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
    /// Forward passes that gave it logits. A pass serves several choices where a draft was right.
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
