//! What a conversation is made of: messages and their content blocks.

use serde::Serialize;
use serde_json::Value;

/// One entry of a conversation.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Message {
    /// Who speaks.
    pub role: Role,
    /// What is said.
    pub content: Vec<Block>,
}

impl Message {
    /// A message of any blocks.
    pub fn new(role: Role, content: impl IntoIterator<Item = Block>) -> Self {
        Self { role, content: content.into_iter().collect() }
    }

    /// A user's message of plain text.
    pub fn user(text: impl Into<String>) -> Self {
        Self::new(Role::User, [Block::text(text)])
    }

    /// An assistant's message of plain text. As the last of a request, it is a prefill.
    pub fn assistant(text: impl Into<String>) -> Self {
        Self::new(Role::Assistant, [Block::text(text)])
    }

    /// The user's message that answers the calls of the previous turn.
    pub fn tool_results(results: impl IntoIterator<Item = ToolResult>) -> Self {
        Self::new(Role::User, results.into_iter().map(Block::ToolResult))
    }
}

/// Who speaks in a [`Message`].
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// The user, or the application with its tool results.
    User,
    /// The model.
    Assistant,
    /// An instruction in mid-conversation. It joins the user's turn before it.
    System,
}

/// One part of a message.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Block {
    /// Prose, or the JSON that a format asked for.
    Text {
        /// The text.
        text: String,
    },
    /// What the model thought before it answered.
    Thinking {
        /// The thoughts; empty if the request omitted them.
        thinking: String,
        /// Opaque, and never verified.
        signature: String,
    },
    /// A call of a tool.
    ToolUse(ToolUse),
    /// The answer to a call.
    ToolResult(ToolResult),
}

impl Block {
    /// A block of text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }
}

/// A call of a tool.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolUse {
    /// What the result must refer to.
    pub id: String,
    /// The name of a declared tool.
    pub name: String,
    /// A JSON object. Its numbers have as many digits as the application's `serde_json` keeps;
    /// [`Self::parse`] and [`Self::input_text`] have them all.
    pub input: Value,
    /// The input as the model wrote it, if that has digits which `input` lacks.
    #[serde(skip)]
    pub(crate) exact_text: Option<Box<str>>,
}

impl ToolUse {
    /// A call from an earlier conversation, or one that is made up as an example.
    pub fn new(id: impl Into<String>, name: impl Into<String>, input: Value) -> Self {
        Self { id: id.into(), name: name.into(), input, exact_text: None }
    }

    /// The input as JSON text, with every digit that the model wrote.
    pub fn input_text(&self) -> String {
        // The application may have changed `input` since.
        let is_current = |text: &&str| text.parse::<Value>().is_ok_and(|it| it == self.input);
        let exact = self.exact_text.as_deref().filter(is_current);
        exact.map_or_else(|| self.input.to_string(), str::to_owned)
    }

    /// Answers this call with the tool's output.
    pub fn result(&self, content: impl Into<String>) -> ToolResult {
        ToolResult::new(&self.id, content)
    }

    /// Answers this call with the reason why it failed, so that the model can try another way.
    pub fn error(&self, reason: impl Into<String>) -> ToolResult {
        ToolResult { is_error: true, ..self.result(reason) }
    }
}

/// The answer to a call, from [`ToolUse::result`] or [`ToolUse::error`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// The `id` of the call.
    pub tool_use_id: String,
    /// The tool's output, or the reason why it failed.
    pub content: String,
    /// Whether it failed.
    pub is_error: bool,
}

impl ToolResult {
    /// The output of the call that has this id.
    pub fn new(tool_use_id: impl Into<String>, content: impl Into<String>) -> Self {
        Self { tool_use_id: tool_use_id.into(), content: content.into(), is_error: false }
    }
}
