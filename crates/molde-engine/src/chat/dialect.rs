//! What a template can be relied on to render.

use molde_grammar::Notation;

use super::syntax::CallSyntax;
use crate::{Block, Request};

#[derive(Clone)]
pub(super) struct Dialect {
    /// Without a system role, the system text opens the first user message.
    pub system_role: bool,
    /// Without native calls, tools, calls and results are written as ordinary text.
    pub native: Option<Native>,
}

/// A model's own way with tools.
#[derive(Clone)]
pub(super) struct Native {
    pub syntax: &'static CallSyntax,
    /// The syntax's layout, compiled for the vocabulary.
    pub notation: Option<Notation>,
    /// The texts that a string cannot hold in it.
    pub terminators: Vec<String>,
    /// If the template does not show the tools, the system text does.
    pub declares_tools: bool,
    pub history: History,
}

/// How a template wants past calls.
#[derive(Clone, Copy)]
pub(super) enum History {
    /// As `tool_calls`.
    Listed { one_per_message: bool, has_input_as_text: bool, has_null_content: bool },
    /// It drops those, so they are written into the message's content.
    Written,
}

impl Native {
    /// False where the generic syntax serves the request better.
    pub fn suits(&self, request: &Request) -> bool {
        // Examples teach a choice among names that are weighed.
        let is_learnt = request.fit.is_some() && !request.tools.is_empty();
        (self.syntax.quotes_name() || !is_learnt)
            && !self.terminators.iter().any(|terminator| holds(request, terminator))
    }
}

/// Whether the model might have to copy `text` from the request into a call.
fn holds(request: &Request, text: &str) -> bool {
    let quoted = serde_json::Value::from(text).to_string();
    let mut blocks = request.messages.iter().flat_map(|message| &message.content);
    request.system.as_ref().is_some_and(|system| system.contains(text))
        || blocks.any(|block| match block {
            Block::Text { text: said } => said.contains(text),
            Block::ToolResult(result) => result.content.contains(text),
            Block::ToolUse(call) => call.input.to_string().contains(&quoted[1..quoted.len() - 1]),
            Block::Thinking { .. } => false,
        })
}
