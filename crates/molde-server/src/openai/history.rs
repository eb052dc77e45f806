//! A conversation, from messages or from items.

use std::collections::HashSet;

use molde_engine::{Block, Error, Field, Message, Request, Role, ToolChoice, ToolUse};
use serde_json::{Value, json};

use super::Names;
use crate::body::ValueBudget;
use crate::fault::Fault;

/// A chat template takes no two turns of the assistant in a row, so this stands between them.
const ASK_AGAIN: &str = "Now give that answer in the required form.";

/// Messages, each with the field that it came in.
#[derive(Default)]
pub(crate) struct History(Vec<(Message, String)>);

impl History {
    pub fn push(&mut self, field: &Field, message: Message) {
        self.0.push((message, field.path.clone()));
    }

    pub fn messages(&self) -> impl Iterator<Item = &Message> {
        self.0.iter().map(|(message, _)| message)
    }

    /// Leading instructions are the system prompt, and later ones are the user's.
    pub(super) fn finish(mut self, request: &mut Request, names: &mut Names) {
        self.settle_cut_calls();
        // Instructions that nothing follows are themselves what the model is to answer.
        let leading = self.messages().position(|it| it.role != Role::System).unwrap_or(0);
        let blocks = self.0.drain(..leading).flat_map(|(message, _)| message.content);
        let texts = Vec::from_iter(blocks.filter_map(|block| match block {
            Block::Text { text } => Some(text),
            _ => None,
        }));
        request.system = (!texts.is_empty()).then(|| texts.join("\n\n"));
        (request.messages, names.messages) = self.0.into_iter().unzip();
        let instructions = request.messages.iter_mut().filter(|it| it.role == Role::System);
        instructions.for_each(|message| message.role = Role::User);

        // A final message of the assistant is a prefill, unless the answer has a form to start with.
        let is_forced = !matches!(request.tool_choice, ToolChoice::Auto | ToolChoice::None);
        let has_answered = request.messages.last().is_some_and(|it| it.role == Role::Assistant);
        if has_answered && (is_forced || request.format.is_some()) {
            request.quotable = Some(request.quotable_texts().map(str::to_owned).collect());
            request.messages.push(Message::user(ASK_AGAIN));
        }
    }

    /// A call that was cut needs no result. With one it is shown with no arguments, and else not at all.
    fn settle_cut_calls(&mut self) {
        let mut answered = HashSet::new();
        self.0.reverse();
        self.0.retain_mut(|(message, _)| {
            let was_empty = message.content.is_empty();
            message.content.retain_mut(|block| match block {
                Block::ToolResult(result) => {
                    answered.insert(result.tool_use_id.clone());
                    true
                }
                Block::ToolUse(call) if call.input.is_null() => {
                    call.input = json!({});
                    answered.remove(&call.id)
                }
                Block::ToolUse(call) => {
                    answered.remove(&call.id);
                    true
                }
                _ => true,
            });
            was_empty || !message.content.is_empty()
        });
        self.0.reverse();
    }
}

/// A string, or a list of parts that all are text.
pub(crate) fn text(content: &Field) -> Result<Vec<String>, Error> {
    match content.value {
        Value::String(text) => Ok(vec![text.clone()]),
        Value::Array(_) => content.each(text_part),
        _ => Err(content.expected("a string or a list")),
    }
}

/// What a tool gave, as [`text`] or as any other JSON.
pub(crate) fn tool_output(output: &Field) -> Result<String, Error> {
    let is_part = |item: &Value| item["type"].is_string();
    if output.value.is_string() || output.value.as_array().is_some_and(|it| it.iter().all(is_part))
    {
        return Ok(text(output)?.join("\n\n"));
    }
    Ok(output.value.to_string())
}

fn text_part(part: &Field) -> Result<String, Error> {
    match part.required("type")?.str()? {
        "text" | "input_text" | "output_text" | "summary_text" | "reasoning_text" => {
            part.required("text")?.string()
        }
        "refusal" => part.required("refusal")?.string(),
        _ => Err(part.error("only text parts are supported")),
    }
}

/// As [`text`], but the parts may also be thoughts.
pub(crate) fn assistant_blocks(content: &Field) -> Result<Vec<Block>, Error> {
    if !content.value.is_array() {
        return Ok(text(content)?.into_iter().map(Block::text).collect());
    }
    let blocks = content.each(|part| match part.required("type")?.str()? {
        "thinking" | "reasoning" | "redacted_thinking" => {
            thinking(part, &["thinking", "reasoning", "text", "content", "summary"])
        }
        _ => text_part(part).map(|text| Some(Block::text(text))),
    });
    Ok(blocks?.into_iter().flatten().collect())
}

/// The thoughts under the first of `keys` that has any.
pub(crate) fn thinking(holder: &Field, keys: &[&str]) -> Result<Option<Block>, Error> {
    for key in keys {
        let thinking = holder.optional(key, text)?.unwrap_or_default().join("\n\n");
        if !thinking.is_empty() {
            return Ok(Some(Block::Thinking { thinking, signature: String::new() }));
        }
    }
    Ok(None)
}

/// A past call. One that was cut has null for its input, until [`History::finish`].
pub(crate) fn call(id: &Field, function: &Field, budget: &mut ValueBudget) -> Result<Block, Fault> {
    let input = match function.get("arguments")? {
        _ if function.value["status"] == "incomplete" => Value::Null,
        None => json!({}),
        Some(Field { value: Value::String(text), path }) => {
            budget.charge(text)?;
            match molde_engine::json::parse(text) {
                Ok(Value::Null) => json!({}),
                Ok(parsed) => Field { value: &parsed, path }.object()?.clone().into(),
                Err(_) => Value::Null,
            }
        }
        Some(arguments) => arguments.object()?.clone().into(),
    };
    Ok(Block::ToolUse(ToolUse::new(id.str()?, function.required("name")?.str()?, input)))
}
