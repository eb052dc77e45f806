//! One record's result. It has `value` only if that is complete and valid.

use std::fmt;

use molde_engine::{Reply, Request, StopReason};
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::cells::Cell;
use crate::key::Key;
use crate::records::Record;

/// What a record was given to get a whole value in.
#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Room {
    pub max_tokens: Option<u32>,
    /// `None` where it was the tokens that ran out.
    context: Option<usize>,
    finish: bool,
}

impl Room {
    pub fn of(request: &Request, context: usize) -> Self {
        Self { max_tokens: request.max_tokens, context: Some(context), finish: request.finish }
    }

    /// Whether a record that lacked room in `other` may fare differently in this.
    pub fn exceeds(self, other: Self) -> bool {
        let [own, others] = [self, other].map(|it| it.max_tokens.unwrap_or(u32::MAX));
        own > others
            || other.context.is_some() && self.context > other.context
            || self.finish && !other.finish
    }
}

/// A JSON object that starts with `id` and `stop_reason`.
#[derive(Debug, Serialize)]
#[serde(transparent)]
pub struct Line(pub(super) Map<String, Value>);

impl Line {
    /// Each member is parsed by itself, since a value may nest as deeply as JSON can alone.
    pub fn parse(bytes: &[u8]) -> serde_json::Result<Self> {
        let mut reader = serde_json::Deserializer::from_slice(bytes);
        let line = reader.deserialize_map(Self(Map::new()))?;
        reader.end().map(|()| line)
    }

    pub fn of_fault(id: Value, error: &str) -> Self {
        Self::new(id, Value::Null).with("error", error.into())
    }

    pub fn of_reply(id: Value, reply: &Reply, sources: Vec<Value>) -> Self {
        let mut line = Self::new(id, json!(reply.stop.reason));
        if let Some(cause) = reply.stop.cause {
            line = line.with("stop_cause", json!(cause));
        }
        if !reply.has_value() {
            let raw = Some(reply.text()).filter(|raw| !raw.is_empty());
            return raw.into_iter().fold(line, |line, raw| line.with("raw", raw.into()));
        }
        match molde_engine::json::parse(&reply.text()) {
            Ok(value) => line = line.with("value", value),
            Err(error) => return line.with("error", format!("unreadable value: {error}").into()),
        }
        if let Some(finished) = &reply.stop.finished {
            line = line.with("finished", json!(finished));
        }
        if !reply.stop.overruled.is_empty() {
            line = line.with("overruled", json!(reply.stop.overruled));
        }
        if !sources.is_empty() {
            line = line.with("sources", sources.into());
        }
        if let Some(confidence) = &reply.stop.confidence {
            line = line.with("confidence", json!(confidence));
        }
        line
    }

    /// With what a later run needs to tell whether it still holds.
    pub fn sealed(mut self, record: &Record, mut room: Room) -> Self {
        room.context.take_if(|_| self.stop_reason() == Some(StopReason::MaxTokens.name()));
        if record.fields.is_ok() && (!self.has("value") || self.has("finished")) {
            self = self.with("room", json!(room));
        }
        let digest = self.digest_for(record);
        self.with("digest", digest.into())
    }

    /// `None` if more room would change nothing.
    pub fn room(&self) -> Option<Room> {
        Room::deserialize(self.0.get("room")?).ok()
    }

    pub fn holds_for(&self, record: &Record) -> bool {
        *self.get("digest") == self.digest_for(record)
    }

    /// Sources count the characters of the text as it was given, and so depend on more than the key does.
    fn digest_for(&self, record: &Record) -> String {
        let given = record.given.as_ref().filter(|_| self.has("sources"));
        [record.key].into_iter().chain(given.map(Key::of)).map(|key| key.to_string()).collect()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = serde_json::to_vec(self).unwrap_or_default();
        bytes.push(b'\n');
        bytes
    }

    /// Whether `bytes` are a line with the record's id, whose digest is its key alone.
    pub fn is_plainly_of(bytes: &[u8], record: &Record) -> bool {
        bytes.starts_with(format!(r#"{{"id":{},"stop_reason":"#, record.id).as_bytes())
            && bytes.ends_with(format!("\"{}\"}}\n", record.key).as_bytes())
    }

    /// `None` for a record that never reached the model.
    pub fn stop_reason(&self) -> Option<&str> {
        self.0.get("stop_reason").and_then(Value::as_str)
    }

    pub fn was_repeating(&self) -> bool {
        self.0.get("stop_cause") == Some(&json!(molde_engine::Cause::Repetition))
    }

    pub fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// Null if it has no such member.
    pub fn get(&self, key: &str) -> &Value {
        self.0.get(key).unwrap_or(&Value::Null)
    }

    pub fn value(&self) -> Option<&Value> {
        self.0.get("value")
    }

    /// Those entries of its `confidence` or its `sources` that concern `cell`.
    pub fn entries(&self, key: &str, cell: &Cell) -> impl Iterator<Item = &Value> {
        let all = self.get(key).as_array().into_iter().flatten();
        all.filter(|entry| entry["pointer"].as_str().is_some_and(|it| cell.concerns(it)))
    }

    /// The probability that all of `cells` are right, by the model's own account. It is zero where the
    /// value is missing, is not the model's own, or is disputed among a document's parts.
    pub fn confidence<'a>(&self, cells: impl IntoIterator<Item = &'a Cell>) -> f32 {
        let of_cell = |cell: &Cell| {
            let overruled = self.get("overruled").as_array().into_iter().flatten();
            let is_own = !overruled.filter_map(Value::as_str).any(|it| cell.concerns(it))
                && self.entries("conflicts", cell).next().is_none();
            let leaves =
                self.entries("confidence", cell).filter_map(|it| it["probability"].as_f64());
            leaves.product::<f64>() * f64::from(is_own)
        };
        let is_whole = self.has("value") && !self.has("finished");
        (cells.into_iter().map(of_cell).product::<f64>() * f64::from(is_whole)) as f32
    }

    pub fn new(id: Value, stop_reason: Value) -> Self {
        Self(Map::new()).with("id", id).with("stop_reason", stop_reason)
    }

    pub fn with(mut self, key: &str, value: Value) -> Self {
        self.0.insert(key.to_owned(), value);
        self
    }
}

impl<'de> Visitor<'de> for Line {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a result")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((key, text)) = members.next_entry::<String, &RawValue>()? {
            self.0.insert(key, text.get().parse().map_err(serde::de::Error::custom)?);
        }
        Ok(self)
    }
}
