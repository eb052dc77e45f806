//! One record's result. It has `value` only if that is complete and valid.

use molde::Reply;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// A JSON object that starts with `id` and `stop_reason`.
#[derive(Deserialize, Serialize)]
#[serde(transparent)]
pub struct Line(pub(super) Map<String, Value>);

impl Line {
    pub fn of_fault(id: Value, error: &str) -> Self {
        Self::new(id, Value::Null).with("error", error.into())
    }

    pub fn of_reply(id: Value, reply: &Reply) -> Self {
        let mut line = Self::new(id, json!(reply.stop.reason));
        if !reply.has_value() {
            return line;
        }
        // It is read as deep as it will lie in the line, so that every line can be read back.
        match molde::json::parse(&format!("[{}]", reply.text())) {
            Ok(mut list) => line = line.with("value", list[0].take()),
            Err(error) => return line.with("error", format!("unreadable value: {error}").into()),
        }
        if let Some(finished) = &reply.stop.finished {
            line = line.with("finished", json!(finished));
        }
        if let Some(confidence) = &reply.stop.confidence {
            line = line.with("confidence", json!(confidence));
        }
        line
    }

    /// How the line of a record with this id begins.
    pub fn opening(id: &Value) -> String {
        format!(r#"{{"id":{id},"stop_reason":"#)
    }

    /// `None` for a record that never reached the model.
    pub fn stop_reason(&self) -> Option<&str> {
        self.0.get("stop_reason").and_then(Value::as_str)
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    fn new(id: Value, stop_reason: Value) -> Self {
        Self(Map::new()).with("id", id).with("stop_reason", stop_reason)
    }

    fn with(mut self, key: &str, value: Value) -> Self {
        self.0.insert(key.to_owned(), value);
        self
    }
}
