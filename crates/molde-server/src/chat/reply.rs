//! Turns a reply's events into the chunks of a chat completion, and into the whole of it.
//!
//! Clients join the strings of the chunks, so the role and each call's id and name are sent once.
//! A call that was cut keeps its raw arguments, which no client can take for a complete value.

use molde_engine::{Block, Delta, Event, Stop, StopReason, Usage};
use serde_json::{Map, Value, json};

use crate::fault::Fault;
use crate::openai;

#[derive(Default)]
pub(super) struct Completion {
    id: String,
    model: String,
    created: i64,
    text: String,
    thinking: String,
    calls: Vec<Call>,
    refusal: Option<String>,
    /// What the choice gains at the stop: `finish_reason`, and molde's own findings.
    ending: Map<String, Value>,
    usage: Usage,
}

struct Call {
    id: String,
    name: String,
    arguments: String,
}

impl Call {
    fn to_json(&self) -> Value {
        let function = json!({ "name": self.name, "arguments": self.arguments });
        json!({ "id": self.id, "type": "function", "function": function })
    }
}

impl Completion {
    /// Takes in an event, and gives its chunk if it has one.
    pub fn add(&mut self, event: Event) -> Result<Option<Value>, Fault> {
        let delta = match event {
            Event::MessageStart { message } => {
                self.id = message.id.replace("msg_", "chatcmpl-");
                self.model = message.model;
                self.created = jiff::Timestamp::now().as_second();
                Some(json!({ "role": "assistant" }))
            }
            Event::ContentBlockStart { content_block: Block::ToolUse(call), .. } => {
                let call = Call { id: call.id, name: call.name, arguments: String::new() };
                let mut opening = call.to_json();
                opening["index"] = self.calls.len().into();
                self.calls.push(call);
                Some(json!({ "tool_calls": [opening] }))
            }
            Event::ContentBlockDelta { delta, .. } => self.grow(delta),
            Event::MessageDelta { stop, usage, .. } => {
                self.usage = usage;
                Some(self.stop(stop)?)
            }
            _ => None,
        };
        Ok(delta.map(|delta| self.envelope("chat.completion.chunk", self.choices("delta", delta))))
    }

    pub fn usage_chunk(&self) -> Value {
        self.with_usage(self.envelope("chat.completion.chunk", json!([])))
    }

    pub fn whole(&self) -> Value {
        let content = (!self.text.is_empty() || self.calls.is_empty()).then_some(&self.text);
        let mut message =
            json!({ "role": "assistant", "content": content, "refusal": self.refusal });
        if !self.thinking.is_empty() {
            message["reasoning_content"] = json!(self.thinking);
        }
        if !self.calls.is_empty() {
            message["tool_calls"] = self.calls.iter().map(Call::to_json).collect();
        }
        self.with_usage(self.envelope("chat.completion", self.choices("message", message)))
    }

    fn grow(&mut self, delta: Delta) -> Option<Value> {
        match delta {
            Delta::Text { text } => {
                self.text += &text;
                Some(json!({ "content": text }))
            }
            Delta::Thinking { thinking } => {
                self.thinking += &thinking;
                Some(json!({ "reasoning_content": thinking }))
            }
            Delta::InputJson { partial_json } => {
                self.calls.last_mut()?.arguments += &partial_json;
                let (index, function) =
                    (self.calls.len() - 1, json!({ "arguments": partial_json }));
                Some(json!({ "tool_calls": [{ "index": index, "function": function }] }))
            }
            _ => None,
        }
    }

    fn stop(&mut self, stop: Stop) -> Result<Value, Fault> {
        let finish_reason = match stop.reason {
            StopReason::EndTurn | StopReason::StopSequence => "stop",
            StopReason::ToolUse => "tool_calls",
            StopReason::MaxTokens | StopReason::ModelContextWindowExceeded => "length",
            StopReason::Refusal => "content_filter",
            _ => return Err(openai::failure(&stop)),
        };
        self.ending.insert("finish_reason".into(), finish_reason.into());
        self.ending.extend(openai::findings(&stop));
        self.refusal = stop.refusal.and_then(|why| why.explanation.or(why.category));
        Ok(self.refusal.as_ref().map_or(json!({}), |refusal| json!({ "refusal": refusal })))
    }

    fn choices(&self, key: &str, content: Value) -> Value {
        let mut choice =
            json!({ "index": 0, key: content, "logprobs": null, "finish_reason": null });
        for (key, value) in &self.ending {
            choice[key] = value.clone();
        }
        json!([choice])
    }

    fn envelope(&self, object: &str, choices: Value) -> Value {
        let Self { id, created, model, .. } = self;
        json!({
            "id": id, "object": object, "created": created, "model": model, "choices": choices,
        })
    }

    fn with_usage(&self, mut envelope: Value) -> Value {
        let (prompt, output) = (self.usage.prompt_tokens(), self.usage.output_tokens);
        envelope["usage"] = json!({
            "prompt_tokens": prompt,
            "completion_tokens": output,
            "total_tokens": prompt + output,
            "prompt_tokens_details": { "cached_tokens": self.usage.cache_read_input_tokens },
        });
        envelope
    }
}
