//! The rules that a request must keep, whatever the model. Its schemas are checked when compiled.

use std::collections::HashSet;

use serde_json::Value;

use super::{Block, Message, Request, Role, Thinking, ToolChoice};
use crate::{Error, json};

const MAX_NAME_BYTES: usize = 128;
/// A cap on calls is unrolled in the grammar.
const MAX_TOOL_CALLS: u32 = 32;
/// Every stop sequence is tried against the end of the text at every step.
const MAX_STOP_SEQUENCES: usize = 256;
const MAX_STOP_BYTES: usize = 256;

fn require(holds: bool, field: impl Into<String>, reason: impl Into<String>) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(Error::invalid(field, reason)) }
}

pub(super) fn require_shallow(value: &Value, field: impl Fn() -> String) -> Result<(), Error> {
    let too_deep = || format!("the JSON is over {} levels deep", molde_schema::Limits::NESTING);
    if json::is_shallow(value) { Ok(()) } else { Err(Error::invalid(field(), too_deep())) }
}

impl Request {
    pub(crate) fn validate(&self, is_hosted: bool) -> Result<(), Error> {
        self.validate_depth()?;
        self.validate_messages()?;
        self.validate_tools(is_hosted)?;
        self.validate_limits()?;
        self.validate_sampling()
    }

    /// Whether the conversation ends inside the assistant's turn, for the model to continue.
    pub(crate) fn has_prefill(&self) -> bool {
        self.messages.last().is_some_and(|message| message.role == Role::Assistant)
    }

    fn validate_depth(&self) -> Result<(), Error> {
        if let Some(format) = &self.format {
            format.values().try_for_each(|it| require_shallow(it, || format.field().to_owned()))?;
        }
        for (index, tool) in self.tools.iter().enumerate() {
            for value in tool.values() {
                require_shallow(value, || format!("tools.{index}"))?;
            }
        }
        for (index, message) in self.messages.iter().enumerate() {
            for block in &message.content {
                if let Block::ToolUse(call) = block {
                    require_shallow(&call.input, || format!("messages.{index}"))?;
                }
            }
        }
        Ok(())
    }

    fn validate_messages(&self) -> Result<(), Error> {
        require(!self.messages.is_empty(), "messages", "at least one message is required")?;
        require(
            self.format.is_none() || !self.has_prefill(),
            "messages",
            "a final assistant message (prefill) cannot be used with `output_config.format`",
        )?;
        let mut calls = OpenCalls::default();
        let mut previous = None;
        for (index, message) in self.messages.iter().enumerate() {
            require(
                message.role != Role::System || matches!(previous, Some(Role::User | Role::System)),
                format!("messages.{index}"),
                "a system message must follow a user message; use the top-level `system` field",
            )?;
            if message.role == Role::Assistant && previous != Some(Role::Assistant) {
                calls.require_answered()?;
            }
            calls.read(index, message)?;
            previous = Some(message.role);
        }
        calls.require_answered()
    }

    fn validate_tools(&self, is_hosted: bool) -> Result<(), Error> {
        // MCP servers put the other marks in their tools' names.
        let marks = if is_hosted { "_-" } else { "_./:-" };
        let mut names = HashSet::new();
        for (index, tool) in self.tools.iter().enumerate() {
            let name = tool.name.as_str();
            let legal = |byte: u8| byte.is_ascii_alphanumeric() || marks.as_bytes().contains(&byte);
            require(
                (1..=MAX_NAME_BYTES).contains(&name.len()) && name.bytes().all(legal),
                format!("tools.{index}.custom.name"),
                format!("String should match pattern '^[a-zA-Z0-9{marks}]{{1,{MAX_NAME_BYTES}}}$'"),
            )?;
            let repeated = format!("Tool names must be unique, and `{name}` is repeated");
            require(names.insert(name), "tools", repeated)?;
            let is_meant_as_object = || {
                molde_schema::standard_form(&tool.input_schema, &Default::default())["type"]
                    == "object"
            };
            require(
                tool.input_schema["type"] == "object" || !is_hosted && is_meant_as_object(),
                format!("tools.{index}.custom.input_schema.type"),
                "Input should be 'object'",
            )?;
        }
        require(
            self.max_tool_calls.is_none_or(|calls| (1..=MAX_TOOL_CALLS).contains(&calls)),
            "max_tool_calls",
            format!("must be from 1 to {MAX_TOOL_CALLS}"),
        )?;
        match &self.tool_choice {
            ToolChoice::Any => require(!names.is_empty(), "tool_choice", "`any` needs a tool"),
            ToolChoice::Tool(name) => require(
                names.contains(name.as_str()),
                "tool_choice.name",
                format!("no tool named `{name}` is in `tools`"),
            ),
            ToolChoice::Auto | ToolChoice::None => Ok(()),
        }
    }

    fn validate_limits(&self) -> Result<(), Error> {
        if let Thinking::Enabled { budget_tokens } = self.thinking {
            require(
                self.max_tokens.is_none_or(|max_tokens| budget_tokens < max_tokens),
                "max_tokens",
                "must be greater than `thinking.budget_tokens`",
            )?;
        }
        let wants_output = self.stream || self.format.is_some() || self.tool_choice.is_forced();
        require(
            self.max_tokens != Some(0) || !wants_output,
            "max_tokens",
            "0 only warms the cache; it cannot go with streaming, a format or a forced tool",
        )?;
        let stops = &self.stop_sequences;
        require(
            stops.len() <= MAX_STOP_SEQUENCES
                && stops.iter().all(|stop| (1..=MAX_STOP_BYTES).contains(&stop.len())),
            "stop_sequences",
            format!("at most {MAX_STOP_SEQUENCES} are allowed, of 1 to {MAX_STOP_BYTES} bytes"),
        )
    }

    fn validate_sampling(&self) -> Result<(), Error> {
        let sampling = &self.sampling;
        let temperature_is_legal = (0.0..f32::INFINITY).contains(&sampling.temperature);
        require(temperature_is_legal, "temperature", "must be a number, 0 or more")?;
        for (field, share) in [("top_p", sampling.top_p), ("min_p", sampling.min_p)] {
            let is_legal = share.is_none_or(|share| (0.0..=1.0).contains(&share));
            require(is_legal, field, "must be from 0 to 1")?;
        }
        for (field, penalty) in [
            ("presence_penalty", sampling.presence_penalty),
            ("frequency_penalty", sampling.frequency_penalty),
        ] {
            require((-2.0..=2.0).contains(&penalty), field, "must be from -2 to 2")?;
        }
        let is_legal = sampling.repetition_penalty.is_none_or(|it| it > 0.0 && it.is_finite());
        require(is_legal, "repetition_penalty", "must be a number above 0")
    }
}

/// The calls of the latest assistant turn that have no result yet.
#[derive(Default)]
struct OpenCalls<'a> {
    ids: HashSet<&'a str>,
    /// The message that made the latest of them.
    message: usize,
}

impl<'a> OpenCalls<'a> {
    fn read(&mut self, index: usize, message: &'a Message) -> Result<(), Error> {
        for (position, block) in message.content.iter().enumerate() {
            let fault = match (message.role, block) {
                (Role::Assistant, Block::ToolUse(call)) => {
                    self.message = index;
                    if self.ids.insert(&call.id) {
                        continue;
                    }
                    "`tool_use` ids must be unique".to_owned()
                }
                (Role::User, Block::ToolResult(result)) => {
                    let id = result.tool_use_id.as_str();
                    if self.ids.remove(id) {
                        continue;
                    }
                    format!(
                        "unexpected `tool_use_id` {id}: the previous turn has no such open call"
                    )
                }
                (Role::Assistant, Block::Text { .. } | Block::Thinking { .. }) => continue,
                (_, Block::Text { .. }) => {
                    self.require_answered()?;
                    continue;
                }
                (_, Block::ToolResult(_)) => "this block belongs in a user message".to_owned(),
                _ => "this block belongs in an assistant message".to_owned(),
            };
            return Err(Error::invalid(format!("messages.{index}.content.{position}"), fault));
        }
        Ok(())
    }

    fn require_answered(&self) -> Result<(), Error> {
        let mut ids: Vec<_> = self.ids.iter().copied().collect();
        ids.sort_unstable();
        require(
            ids.is_empty(),
            format!("messages.{}", self.message),
            format!(
                "`tool_use` ids were found without `tool_result` blocks immediately after: {}. \
                 Answer each in the next user message, ahead of any text",
                ids.join(", ")
            ),
        )
    }
}
