//! Turns a reply's events into those of a response, and into the whole of it.
//!
//! Whether a block was cut is known only at the stop, so an item stays open until the next begins.

use molde_engine::{Block, Delta, Event, Field, Message, Request, Stop, StopReason, Usage};
use serde_json::{Value, json};

use super::item::{Item, Kind, new_response_id};
use super::request::Items;
use super::store::{Shelf, Stored};
use crate::body::ValueBudget;
use crate::fault::Fault;
use crate::openai;

/// A response that is being written.
pub(super) struct Draft {
    id: String,
    response: Value,
    output: Vec<Value>,
    open: Option<Item>,
    wants_summary: bool,
    shelf: Shelf,
    /// The conversation before it, if it is to be stored.
    history: Option<Vec<Message>>,
    events_sent: usize,
}

impl Draft {
    pub fn new(
        body: &Value,
        request: &Request,
        shelf: Shelf,
        history: Option<Vec<Message>>,
    ) -> Result<Self, Fault> {
        let id = new_response_id().map_err(|error| Fault::internal(error.to_string()))?;
        let mut response = json!({
            "id": id, "object": "response", "created_at": jiff::Timestamp::now().as_second(),
            "status": "in_progress", "error": null, "incomplete_details": null, "model": null,
            "output": [], "usage": null, "store": history.is_some(), "truncation": "disabled",
        });
        let Value::Object(echoed) = json!({
            "instructions": null, "max_output_tokens": request.max_tokens, "metadata": {},
            "parallel_tool_calls": true, "previous_response_id": null, "reasoning": null,
            "temperature": 0, "text": { "format": { "type": "text" } }, "tool_choice": "auto",
            "tools": [], "top_p": 1,
        }) else {
            unreachable!("it is an object")
        };
        for (key, default) in echoed {
            response[&key] = body.get(&key).filter(|it| !it.is_null()).cloned().unwrap_or(default);
        }
        let wants_summary = body["reasoning"]["summary"].is_string();
        Ok(Self {
            id,
            response,
            output: Vec::new(),
            open: None,
            wants_summary,
            shelf,
            history,
            events_sent: 0,
        })
    }

    /// Takes in an event, and gives those that it stands for.
    pub fn add(&mut self, event: Event) -> Result<Vec<Value>, Fault> {
        let events = match event {
            Event::MessageStart { message } => {
                self.response["model"] = message.model.into();
                vec![self.of_response("created"), self.of_response("in_progress")]
            }
            Event::ContentBlockStart { content_block, .. } => self.begin(match content_block {
                Block::ToolUse(call) => {
                    Kind::Call { id: call.id.replace("toolu_", "call_"), name: call.name }
                }
                Block::Thinking { .. } if self.wants_summary => Kind::Summary,
                Block::Thinking { .. } => Kind::Thoughts,
                _ => Kind::Text,
            }),
            Event::ContentBlockDelta {
                delta:
                    Delta::Text { text }
                    | Delta::Thinking { thinking: text }
                    | Delta::InputJson { partial_json: text },
                ..
            } => Vec::from_iter(self.open.as_mut().map(|item| item.grow(&text))),
            Event::MessageDelta { stop, usage, .. } => self.stop(&stop, usage)?,
            _ => Vec::new(),
        };
        Ok(self.numbered(events))
    }

    /// The events that end a stream on an error, which is in the form of an error's body.
    pub fn fail(&mut self, body: Value) -> Vec<Value> {
        let (error, code) = (&body["error"], "server_error");
        self.response["status"] = "failed".into();
        self.response["error"] = json!({ "code": code, "message": error["message"] });
        // OpenAI's own SDK raises only on a member named `error`.
        let event = json!({
            "type": "error", "code": code, "message": error["message"], "param": null, "error": error,
        });
        self.numbered(vec![event, self.of_response("failed")])
    }

    pub fn into_response(self) -> Value {
        self.response
    }

    fn begin(&mut self, kind: Kind) -> Vec<Value> {
        let mut events = self.close(true);
        let (item, opening) = Item::open(kind, &self.id, self.output.len());
        self.open = Some(item);
        events.extend(opening);
        events
    }

    fn close(&mut self, is_complete: bool) -> Vec<Value> {
        let Some((item, events)) = self.open.take().map(|it| it.close(is_complete)) else {
            return Vec::new();
        };
        self.output.push(item);
        events
    }

    fn stop(&mut self, stop: &Stop, usage: Usage) -> Result<Vec<Value>, Fault> {
        let shortfall = match stop.reason {
            StopReason::EndTurn | StopReason::StopSequence | StopReason::ToolUse => None,
            StopReason::MaxTokens | StopReason::ModelContextWindowExceeded => {
                Some("max_output_tokens")
            }
            StopReason::Refusal => Some("content_filter"),
            _ => return Err(openai::failure(stop)),
        };
        let mut events = self.close(shortfall.is_none());
        if let Some(refusal) = &stop.refusal {
            let why = refusal.explanation.as_deref().or(refusal.category.as_deref());
            events.extend(self.begin(Kind::Refusal));
            events.extend(self.open.as_mut().map(|item| item.grow(why.unwrap_or("Refused."))));
            events.extend(self.close(true));
        }
        let status = if shortfall.is_some() { "incomplete" } else { "completed" };
        let (input, output) = (usage.prompt_tokens(), usage.output_tokens);
        let response = &mut self.response;
        response["status"] = status.into();
        response["incomplete_details"] = json!(shortfall.map(|reason| json!({ "reason": reason })));
        response["output"] = std::mem::take(&mut self.output).into();
        response["usage"] = json!({
            "input_tokens": input, "output_tokens": output, "total_tokens": input + output,
            "input_tokens_details": {
                "cached_tokens": usage.cache_read_input_tokens,
                "cache_write_tokens": usage.cache_creation_input_tokens,
            },
            "output_tokens_details": { "reasoning_tokens": 0 },
        });
        openai::findings(stop).into_iter().for_each(|(key, found)| response[key] = found);
        self.store()?;
        events.push(self.of_response(status));
        Ok(events)
    }

    /// The output is read back as a client's would be, so referring to it and sending it are alike.
    fn store(&mut self) -> Result<(), Fault> {
        let Some(mut history) = self.history.take() else { return Ok(()) };
        let mut reader = Items { shelf: &self.shelf, budget: ValueBudget::new() };
        for item in self.response["output"].as_array().into_iter().flatten() {
            history.push(reader.item(&Field::root(item))?);
        }
        let stored = Stored { response: self.response.clone(), history };
        self.response["store"] = self.shelf.put(&self.id, stored).into();
        Ok(())
    }

    fn of_response(&self, stage: &str) -> Value {
        json!({ "type": format!("response.{stage}"), "response": self.response })
    }

    fn numbered(&mut self, mut events: Vec<Value>) -> Vec<Value> {
        for event in &mut events {
            event["sequence_number"] = self.events_sent.into();
            self.events_sent += 1;
        }
        events
    }
}
