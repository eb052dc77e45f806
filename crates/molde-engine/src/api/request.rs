//! What an application asks of the model.

use std::sync::Arc;

use molde_schema::KeyOrder;
use serde_json::Value;

use super::{Block, Format, Message, Role, Tool, ToolChoice};
use crate::Sampling;
use crate::learn::{Fit, Lesson};

/// A Messages request. Build one from [`Request::new`], or read one with [`Request::from_slice`].
/// Its fields may be changed between turns.
///
/// ```
/// # use molde_engine as molde;
/// use molde::{Format, Request};
///
/// let request = Request::new("Name three rivers.")
///     .with_system("You are a geographer.")
///     .with_format(Format::of::<[String; 3]>())
///     .with_max_tokens(100);
/// assert_eq!(request.max_tokens, Some(100));
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Request {
    /// The name to echo in the reply. It never selects or loads a model.
    pub model: Option<String>,
    /// The most tokens to generate, thinking included. `None` allows all that the context holds,
    /// and zero only reads the prompt into the cache.
    pub max_tokens: Option<u32>,
    /// Narrows the mask in time, so that the answer is complete and valid within `max_tokens` and
    /// the context. That can lose content: [`Stop::finished`](crate::Stop::finished) says where.
    pub finish: bool,
    /// Fills in the reply's [`confidence`](crate::Stop::confidence) and
    /// [`trace`](crate::Stop::trace).
    pub confidence: bool,
    /// Decodes token by token, and shows the model its schema as written. By default, at temperature
    /// 0, whole values are weighed against each other.
    pub plain: bool,
    /// Copies each string that has no pattern, format or list from the user's text, as
    /// `"x-quote": true` does for one string.
    pub quote: bool,
    /// The texts to quote from, where they are only a part of the messages.
    pub quotable: Option<Vec<String>>,
    /// The system prompt.
    pub system: Option<String>,
    /// The conversation so far.
    pub messages: Vec<Message>,
    /// The schema of the final text.
    pub format: Option<Format>,
    /// Leaves the format's schema out of the prompt. It is enforced all the same.
    pub hide_schema: bool,
    /// The order of keys in the format's value and in calls. By default the first keeps the
    /// declared order, or the one that it was compiled with, and calls take any.
    pub key_order: Option<KeyOrder>,
    /// How much of other requests' prompts this one may reuse from the cache.
    pub sharing: Sharing,
    /// The tools that the model may call.
    pub tools: Vec<Tool>,
    /// Whether it must call one.
    pub tool_choice: ToolChoice,
    /// The most calls in one turn, from 1 to 32. `disable_parallel_tool_use` is `Some(1)`.
    pub max_tool_calls: Option<u32>,
    /// Whether the model may think before it answers.
    pub thinking: Thinking,
    /// Leaves the text out of thinking blocks.
    pub omit_thinking: bool,
    /// Strings that end the turn. They apply to free text, never to thinking, JSON or calls.
    pub stop_sequences: Vec<String>,
    /// How tokens are chosen. The default is greedy, but for thoughts.
    pub sampling: Sampling,
    /// Whether the client asked for events. It is for a server to act on: the engine streams when
    /// [`Engine::stream`](crate::Engine::stream) is called.
    pub stream: bool,
    pub(crate) fit: Option<Arc<Fit>>,
    /// The labels, where the request is an example that is being studied.
    pub(crate) lesson: Option<Lesson>,
}

impl Request {
    /// A request of one user message.
    pub fn new(prompt: impl Into<String>) -> Self {
        Self { messages: vec![Message::user(prompt)], ..Self::default() }
    }

    /// Sets [`system`](Self::system).
    #[must_use]
    pub fn with_system(mut self, system: impl Into<String>) -> Self {
        self.system = Some(system.into());
        self
    }

    /// Adds a message to the conversation.
    #[must_use]
    pub fn with_message(mut self, message: impl Into<Message>) -> Self {
        self.messages.push(message.into());
        self
    }

    /// Sets [`format`](Self::format).
    #[must_use]
    pub fn with_format(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// Sets [`hide_schema`](Self::hide_schema).
    #[must_use]
    pub fn with_hide_schema(mut self, hide_schema: bool) -> Self {
        self.hide_schema = hide_schema;
        self
    }

    /// Sets [`key_order`](Self::key_order).
    #[must_use]
    pub fn with_key_order(mut self, key_order: KeyOrder) -> Self {
        self.key_order = Some(key_order);
        self
    }

    /// Sets [`sharing`](Self::sharing).
    #[must_use]
    pub fn with_sharing(mut self, sharing: Sharing) -> Self {
        self.sharing = sharing;
        self
    }

    /// Adds a tool.
    #[must_use]
    pub fn with_tool(mut self, tool: Tool) -> Self {
        self.tools.push(tool);
        self
    }

    /// Sets [`tool_choice`](Self::tool_choice).
    #[must_use]
    pub fn with_tool_choice(mut self, tool_choice: ToolChoice) -> Self {
        self.tool_choice = tool_choice;
        self
    }

    /// Sets [`max_tool_calls`](Self::max_tool_calls).
    #[must_use]
    pub fn with_max_tool_calls(mut self, max_tool_calls: u32) -> Self {
        self.max_tool_calls = Some(max_tool_calls);
        self
    }

    /// Sets [`max_tokens`](Self::max_tokens).
    #[must_use]
    pub fn with_max_tokens(mut self, max_tokens: u32) -> Self {
        self.max_tokens = Some(max_tokens);
        self
    }

    /// Sets [`finish`](Self::finish).
    #[must_use]
    pub fn with_finish(mut self, finish: bool) -> Self {
        self.finish = finish;
        self
    }

    /// Sets [`confidence`](Self::confidence).
    #[must_use]
    pub fn with_confidence(mut self, confidence: bool) -> Self {
        self.confidence = confidence;
        self
    }

    /// Sets [`plain`](Self::plain).
    #[must_use]
    pub fn with_plain(mut self, plain: bool) -> Self {
        self.plain = plain;
        self
    }

    /// Sets [`quote`](Self::quote).
    #[must_use]
    pub fn with_quote(mut self, quote: bool) -> Self {
        self.quote = quote;
        self
    }

    /// Sets [`thinking`](Self::thinking).
    #[must_use]
    pub fn with_thinking(mut self, thinking: Thinking) -> Self {
        self.thinking = thinking;
        self
    }

    /// Adds a stop sequence.
    #[must_use]
    pub fn with_stop_sequence(mut self, sequence: impl Into<String>) -> Self {
        self.stop_sequences.push(sequence.into());
        self
    }

    /// Sets [`sampling`](Self::sampling).
    #[must_use]
    pub fn with_sampling(mut self, sampling: Sampling) -> Self {
        self.sampling = sampling;
        self
    }

    /// Every text of the request that can reach the model, for a [`Guard`](crate::Guard) to read:
    /// the system prompt, the messages, the tools' names and descriptions, and each key and string
    /// of its [`values`](Self::values).
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let of_tools = self.tools.iter().flat_map(|it| it.description.iter().chain([&it.name]));
        let said = self.blocks().map(|block| match block {
            Block::Text { text } | Block::Thinking { thinking: text, .. } => text,
            Block::ToolResult(result) => &result.content,
            Block::ToolUse(call) => &call.name,
        });
        let uris = self.format.iter().flat_map(|format| format.options.documents.keys());
        let shots = self.fit.iter().flat_map(|fit| fit.shots.iter().flatten());
        let prose = self.system.iter().chain(shots).chain(of_tools).chain(said).chain(uris);
        prose.map(String::as_str).chain(self.values().flat_map(strings))
    }

    /// What quotes are copied from: [`quotable`](Self::quotable), or else each block of text and
    /// each tool's result in the user's messages, in order.
    pub fn quotable_texts(&self) -> impl DoubleEndedIterator<Item = &str> {
        let is_quoted = |message: &&Message| message.role == Role::User && self.quotable.is_none();
        let blocks = self.messages.iter().filter(is_quoted).flat_map(|message| &message.content);
        let said = blocks.filter_map(|block| match block {
            Block::Text { text } => Some(text),
            Block::ToolResult(result) => Some(&result.content),
            Block::Thinking { .. } | Block::ToolUse(_) => None,
        });
        said.chain(self.quotable.iter().flatten()).map(String::as_str)
    }

    /// What [`Self::with_fit`] was given.
    pub fn fit(&self) -> Option<&Fit> {
        self.fit.as_deref()
    }

    /// The text of its one message, if it has no other and that is the user's.
    pub(crate) fn sole_prompt(&self) -> Option<&str> {
        let [message] = &self.messages[..] else { return None };
        let [Block::Text { text }] = &message.content[..] else { return None };
        (message.role == Role::User).then_some(text)
    }

    /// Whether whole values are weighed.
    pub(crate) fn chooses(&self) -> bool {
        !self.plain && self.sampling.temperature == 0.0
    }

    /// The JSON of the request: its schemas, the tools' examples, and the inputs of past calls.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        let inputs = self.blocks().filter_map(|block| match block {
            Block::ToolUse(call) => Some(&call.input),
            _ => None,
        });
        let schemas = self.format.iter().flat_map(Format::values);
        schemas.chain(self.tools.iter().flat_map(Tool::values)).chain(inputs)
    }

    fn blocks(&self) -> impl Iterator<Item = &Block> {
        self.messages.iter().flat_map(|message| &message.content)
    }
}

/// The keys and strings of a value.
fn strings(value: &Value) -> Vec<&str> {
    let (mut found, mut unread) = (Vec::new(), vec![value]);
    while let Some(value) = unread.pop() {
        match value {
            Value::String(text) => found.push(text.as_str()),
            Value::Array(items) => unread.extend(items),
            Value::Object(members) => {
                found.extend(members.keys().map(String::as_str));
                unread.extend(members.values());
            }
            _ => {}
        }
    }
    found
}

/// How much of other requests' prompts a request may reuse.
///
/// A reply's usage and its speed both show how much was reused. Where any common start counts, a
/// client could therefore guess another's prompt one token at a time.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum Sharing {
    /// Any common start with a request that has no salt. It suits callers that trust each other.
    #[default]
    AnyPrefix,
    /// Only messages that are the same from their start to their end.
    WholeMessages,
    /// Any common start with a request that has the same secret, and nothing with any other.
    Salted(String),
}

impl From<&str> for Request {
    fn from(prompt: &str) -> Self {
        Self::new(prompt)
    }
}

impl From<String> for Request {
    fn from(prompt: String) -> Self {
        Self::new(prompt)
    }
}

/// Whether the model thinks before it answers. A model that cannot think just answers.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum Thinking {
    /// It does not.
    #[default]
    Disabled,
    /// It may, for up to half of the tokens available.
    Adaptive,
    /// It does.
    Enabled {
        /// The most tokens to spend on it, which must be below `max_tokens`.
        budget_tokens: u32,
    },
}
