//! What a template can be relied on to render.

use molde_grammar::{Layout, Notation};
use serde_json::Value;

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
    /// Whether text before calls needs a message of its own. Gemma 4's template would put it after their
    /// results, and end the turn there.
    pub has_text_apart: bool,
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
        let cuts_a_key =
            |layout| request.tools.iter().any(|it| has_cut_key(&it.input_schema, layout));
        (self.syntax.quotes_name() || !is_learnt)
            && !self.syntax.layout.as_ref().is_some_and(cuts_a_key)
            && !self.terminators.iter().any(|terminator| holds(request, terminator))
    }
}

fn has_cut_key(schema: &Value, layout: &Layout) -> bool {
    let mut keys = schema["properties"].as_object().into_iter().flat_map(|it| it.keys());
    let members = schema.as_object().into_iter().flat_map(|it| it.values());
    let mut inner = members.chain(schema.as_array().into_iter().flatten());
    keys.any(|key| layout.cuts_key(key)) || inner.any(|it| has_cut_key(it, layout))
}

/// Whether the model might have to copy `text` from the request into a call.
fn holds(request: &Request, text: &str) -> bool {
    let quoted = Value::from(text).to_string();
    let mut blocks = request.messages.iter().flat_map(|message| &message.content);
    request.system.as_ref().is_some_and(|system| system.contains(text))
        || blocks.any(|block| match block {
            Block::Text { text: said } => said.contains(text),
            Block::ToolResult(result) => result.content.contains(text),
            Block::ToolUse(call) => call.input.to_string().contains(&quoted[1..quoted.len() - 1]),
            Block::Thinking { .. } => false,
        })
}
