//! What an application asks of the model.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use molde_schema::{Options, Schema, SchemaError, Warning};
use serde_json::Value;

use super::{Block, Message};
use crate::Sampling;

/// A Messages request. Build one with [`Request::new`] and struct update syntax, or read one
/// with [`Request::from_json`].
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// The name to echo in the reply. It never selects or loads a model.
    pub model: Option<String>,
    /// The most tokens to generate, thinking included. `None` allows all that the context holds,
    /// and zero only reads the prompt into the cache.
    pub max_tokens: Option<u32>,
    /// Narrows the mask in time, so that the answer is complete and valid within `max_tokens` and
    /// the context. That can lose content: [`Reply::finished`](crate::Reply::finished) says where.
    pub finish: bool,
    /// Fills in the reply's [`confidence`](crate::Reply::confidence) and
    /// [`trace`](crate::Reply::trace).
    pub confidence: bool,
    /// The system prompt.
    pub system: Option<String>,
    /// The conversation so far.
    pub messages: Vec<Message>,
    /// The schema of the final text.
    pub format: Option<Format>,
    /// Leaves the format's schema out of the prompt. It is enforced all the same.
    pub hide_schema: bool,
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
    /// How tokens are chosen. The default is greedy.
    pub sampling: Sampling,
    /// Whether the client asked for events. It is for a server to act on: the engine streams when
    /// [`Engine::stream`](crate::Engine::stream) is called.
    pub stream: bool,
}

impl Request {
    /// A request of one user message.
    pub fn new(prompt: impl Into<String>) -> Self {
        Self { messages: vec![Message::user(prompt)], ..Self::default() }
    }

    /// The prose of the request, for a [`Guard`](crate::Guard) to read: the system prompt, tool
    /// descriptions, and every text, thought and tool result of the conversation.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        let descriptions = self.tools.iter().filter_map(|tool| tool.description.as_ref());
        let blocks = self.messages.iter().flat_map(|message| &message.content);
        let said = blocks.filter_map(|block| match block {
            Block::Text { text } | Block::Thinking { thinking: text, .. } => Some(text),
            Block::ToolResult(result) => Some(&result.content),
            Block::ToolUse(_) => None,
        });
        self.system.iter().chain(descriptions).chain(said).map(String::as_str)
    }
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

/// The JSON Schema that the final text must follow. Clones share the schema.
#[derive(Clone)]
pub struct Format {
    pub(crate) schema: Arc<Value>,
    /// Other documents that the schema refers to, which the model is shown too.
    pub(crate) documents: Arc<BTreeMap<String, Value>>,
    pub(crate) compiled: Option<Schema>,
}

impl Format {
    /// A format that the engine compiles, and caches, when a request uses it.
    pub fn new(schema: Value) -> Self {
        Self { schema: Arc::new(schema), documents: Arc::default(), compiled: None }
    }

    /// A format compiled now, with no model, and with a choice of style, draft and referenced
    /// documents.
    pub fn compile(schema: Value, options: &Options) -> Result<Self, SchemaError> {
        Ok(Self {
            compiled: Some(Schema::compile_with(&schema, options)?),
            schema: Arc::new(schema),
            documents: Arc::new(options.documents.clone()),
        })
    }

    /// The schema as written.
    pub fn schema(&self) -> &Value {
        &self.schema
    }

    /// What [`Format::compile`] found doubtful in the schema.
    pub fn warnings(&self) -> &[Warning] {
        self.compiled.as_ref().map_or(&[], Schema::warnings)
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Format({})", self.schema)
    }
}

/// A tool that the model may call.
#[derive(Clone, Debug)]
pub struct Tool {
    /// One to 128 letters, digits, `_` or `-`.
    pub name: String,
    /// What it does and when to use it.
    pub description: Option<String>,
    /// The JSON Schema of its input, with `"type": "object"` at the root.
    pub input_schema: Value,
    /// Whether a schema that cannot be enforced rejects the request. Otherwise the input of such
    /// a tool is any JSON object. A schema that can be enforced always is.
    pub strict: bool,
    /// Inputs to show the model.
    pub input_examples: Vec<Value>,
}

impl Tool {
    /// A strict tool.
    pub fn new(name: impl Into<String>, description: impl Into<String>, schema: Value) -> Self {
        Self {
            name: name.into(),
            description: Some(description.into()),
            input_schema: schema,
            strict: true,
            input_examples: Vec::new(),
        }
    }
}

/// Whether the model calls a tool.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// It calls some tool, with no text or thinking first.
    Any,
    /// It calls this tool, with no text or thinking first.
    Tool(String),
    /// It calls none.
    None,
}

impl ToolChoice {
    pub(crate) fn is_forced(&self) -> bool {
        matches!(self, Self::Any | Self::Tool(_))
    }
}

/// Whether the model thinks before it answers. A model that cannot think just answers.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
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
