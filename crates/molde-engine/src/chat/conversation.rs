//! A request as the variables that chat templates expect.
//!
//! All that a user wrote passes through the [`Shield`] here, and nowhere else. The system text,
//! the tools and the schema come first, so that requests which share them share a KV prefix.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::dialect::{Dialect, History, Native};
use super::family::{BARE, GENERIC};
use super::instructions::{self, Showing, paragraphs};
use super::opening::Opening;
use super::shield::Shield;
use super::syntax::CallSyntax;
use super::tojson::dumps;
use crate::{Block, Message, Request, Role, Tool, ToolResult, ToolUse};

pub(super) struct Conversation<'a> {
    pub request: &'a Request,
    pub dialect: &'a Dialect,
    pub opening: &'a Opening,
    pub shield: &'a Shield,
    pub showing: Showing,
}

/// Neighbouring messages of one side, merged.
#[derive(Default)]
struct Speech<'a> {
    is_assistant: bool,
    texts: Vec<&'a str>,
    thoughts: Vec<&'a str>,
    calls: Vec<&'a ToolUse>,
    results: HashMap<&'a str, &'a ToolResult>,
}

impl<'a> Speech<'a> {
    fn all(messages: &'a [Message]) -> Vec<Self> {
        let is_assistant = |message: &Message| message.role == Role::Assistant;
        let sides = messages.chunk_by(|a, b| is_assistant(a) == is_assistant(b));
        let merge = |side: &'a [Message]| {
            let mut turn = Self { is_assistant: is_assistant(&side[0]), ..Self::default() };
            for block in side.iter().flat_map(|message| &message.content) {
                match block {
                    Block::Text { text } => turn.texts.push(text),
                    Block::Thinking { thinking, .. } => turn.thoughts.push(thinking),
                    Block::ToolUse(call) => turn.calls.push(call),
                    Block::ToolResult(result) => {
                        turn.results.insert(&result.tool_use_id, result);
                    }
                }
            }
            turn
        };
        sides.map(merge).collect()
    }
}

/// A past call and its result.
type Exchange<'a> = (&'a ToolUse, &'a ToolResult);

impl Conversation<'_> {
    /// The template's variables for these messages, and the prefill that follows its output.
    pub fn variables(&self, messages: &[Message], enable_thinking: bool) -> (Value, String) {
        let mut turns = Speech::all(messages);
        let prefill = turns.pop_if(|turn| turn.is_assistant).map(|turn| self.join(&turn.texts));

        let mut entries = Vec::new();
        let mut system = self.system_text();
        if self.dialect.system_role && !system.is_empty() {
            entries.push(json!({ "role": "system", "content": std::mem::take(&mut system) }));
        }
        // What the next user message must start with, for want of a role of its own.
        let mut carried = system;
        for (index, turn) in turns.iter().enumerate() {
            if !turn.is_assistant {
                let content = paragraphs([std::mem::take(&mut carried), self.join(&turn.texts)]);
                if !content.is_empty() || turn.results.is_empty() {
                    entries.push(json!({ "role": "user", "content": content }));
                }
                continue;
            }
            // Results follow in the order of their calls, since templates pair them by position.
            let result = |call: &ToolUse| turns.get(index + 1)?.results.get(&*call.id).copied();
            let exchanges: Vec<_> =
                turn.calls.iter().filter_map(|&call| Some((call, result(call)?))).collect();
            match &self.dialect.native {
                Some(native) if !exchanges.is_empty() => {
                    self.push_native(turn, &exchanges, native, &mut entries);
                }
                _ => {
                    let (calls, results) = self.generic_exchanges(&exchanges);
                    entries.push(self.assistant(turn, calls));
                    carried = paragraphs([carried, results]);
                }
            }
        }

        let mut variables = json!({ "messages": entries, "tools": null });
        self.opening.switch.set(enable_thinking, &mut variables);
        // An empty list would still switch some templates to their tool prompt.
        if self.dialect.native.is_some() && !self.request.tools.is_empty() {
            let wrap = |tool| json!({ "type": "function", "function": self.declaration(tool) });
            variables["tools"] = self.request.tools.iter().map(wrap).collect();
        }
        (variables, prefill.unwrap_or_default())
    }

    pub fn call_syntax(&self) -> &'static CallSyntax {
        match &self.dialect.native {
            Some(native) => native.syntax,
            None if self.settled_tool().is_some() => BARE,
            None => GENERIC,
        }
    }

    /// The one tool that must be called, for a model that need not learn any syntax to do so.
    fn settled_tool(&self) -> Option<&Tool> {
        let Request { tools, tool_choice, messages, format, .. } = self.request;
        let mut blocks = messages.iter().flat_map(|message| &message.content);
        let has_seen_calls = blocks.any(|block| matches!(block, Block::ToolUse(_)));
        let [tool] = Vec::from_iter(tools.iter().filter(|tool| tool_choice.offers(tool)))[..]
        else {
            return None;
        };
        let is_taught = self.dialect.native.is_none();
        // A format shows that more turns will follow, and they can reuse only a prompt that teaches.
        (is_taught && tool_choice.is_forced() && !has_seen_calls && format.is_none())
            .then_some(tool)
    }

    fn join(&self, texts: &[&str]) -> String {
        paragraphs(texts.iter().map(|text| self.shield.text(text)))
    }

    fn system_text(&self) -> String {
        let Self { request, showing, .. } = *self;
        let are_declared = self.dialect.native.as_ref().is_some_and(|it| it.declares_tools);
        let tools = (!are_declared && !request.tools.is_empty()).then(|| {
            let declarations = request.tools.iter().map(|it| instructions::for_tool(it, showing));
            let declarations = self.shield.text(&paragraphs(declarations));
            instructions::for_tools(&declarations, self.call_syntax())
        });
        let format = request.format.as_ref().filter(|_| !request.hide_schema);
        let format = format.map(|format| instructions::for_format(format, request, showing));
        let (tools, format) = match self.settled_tool() {
            Some(tool) => (None, Some(instructions::for_input(tool, showing))),
            None => (tools, format),
        };
        let [system, format] =
            [&request.system, &format].map(|text| text.as_ref().map(|text| self.shield.text(text)));
        paragraphs([system, tools, format].into_iter().flatten())
    }

    fn declaration(&self, tool: &Tool) -> Value {
        json!({
            "name": self.shield.text(&tool.name),
            "description": self.shield.text(&instructions::description(tool)),
            "parameters": self.shield.json(&tool.input_schema),
        })
    }

    fn assistant(&self, turn: &Speech, calls: String) -> Value {
        let content = paragraphs([self.join(&turn.texts), calls]);
        let mut entry = json!({ "role": "assistant", "content": content });
        let thoughts = self.join(&turn.thoughts);
        if !thoughts.is_empty() {
            entry[self.opening.thoughts_key] = thoughts.into();
        }
        entry
    }

    fn push_native(
        &self,
        turn: &Speech,
        exchanges: &[Exchange],
        native: &Native,
        entries: &mut Vec<Value>,
    ) {
        let History::Listed { one_per_message, has_input_as_text, has_null_content } =
            native.history
        else {
            entries.push(self.assistant(turn, self.written_calls(native.syntax, exchanges)));
            let first = entries.len();
            return entries.extend((first..).zip(exchanges).map(|it| self.result_entry(it)));
        };
        let mut spoken = Some(self.assistant(turn, String::new()));
        if !turn.texts.is_empty() && (has_null_content || native.has_text_apart) {
            entries.extend(spoken.take());
        }
        spoken.take_if(|_| has_null_content);
        let silent = json!({ "role": "assistant", "content": (!has_null_content).then_some("") });
        for group in exchanges.chunks(if one_per_message { 1 } else { exchanges.len() }) {
            let numbered = (entries.len()..).zip(group);
            let call = |(number, (call, _)): (usize, &Exchange)| {
                let input = self.shield.json(&call.input);
                let arguments = if has_input_as_text { dumps(&input).into() } else { input };
                let function =
                    json!({ "name": self.shield.text(&call.name), "arguments": arguments });
                json!({ "id": call_id(number), "type": "function", "function": function })
            };
            let mut entry = spoken.take().unwrap_or_else(|| silent.clone());
            entry["tool_calls"] = numbered.clone().map(call).collect();
            entries.push(entry);
            entries.extend(numbered.map(|it| self.result_entry(it)));
        }
    }

    fn result_entry(&self, (number, (call, result)): (usize, &Exchange)) -> Value {
        let (name, content) = (self.shield.text(&call.name), self.result_text(result));
        json!({ "role": "tool", "tool_call_id": call_id(number), "name": name, "content": content })
    }

    fn written_calls(&self, syntax: &CallSyntax, exchanges: &[Exchange]) -> String {
        syntax.write_calls(exchanges.iter().map(|(call, _)| {
            (self.shield.text(&call.name), self.shield.text(&syntax.write_input(&call.input)))
        }))
    }

    /// The calls as the assistant's text, and the results as the user's.
    fn generic_exchanges(&self, exchanges: &[Exchange]) -> (String, String) {
        if exchanges.is_empty() {
            return Default::default();
        }
        let results = exchanges.iter().map(|(_, result)| {
            format!("<tool_response>\n{}\n</tool_response>", self.result_text(result))
        });
        (self.written_calls(GENERIC, exchanges), Vec::from_iter(results).join("\n"))
    }

    fn result_text(&self, result: &ToolResult) -> String {
        let label = if result.is_error { "Error: " } else { "" };
        format!("{label}{}", self.shield.text(&result.content))
    }
}

/// Mistral's template insists on nine alphanumerics, and the others take any id.
fn call_id(number: usize) -> String {
    format!("{number:09}")
}
