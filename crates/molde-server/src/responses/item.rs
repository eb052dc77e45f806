//! One item of a response's output, and the events that tell of it.

use serde_json::{Value, json};

const RESPONSE_PREFIX: &str = "resp_";
const SECRET_DIGITS: usize = 32;

/// A fresh id for a response. Whoever has it can read the conversation, so it is drawn securely.
pub(super) fn new_response_id() -> Result<String, getrandom::Error> {
    Ok(format!("{RESPONSE_PREFIX}{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?))
}

/// An item's id spells out its response's, and its index there.
pub(super) fn place_of(item_id: &str) -> Option<(String, usize)> {
    let (secret, index) = item_id.split_once('_')?.1.split_at_checked(SECRET_DIGITS)?;
    Some((format!("{RESPONSE_PREFIX}{secret}"), index.parse().ok()?))
}

pub(super) enum Kind {
    Text,
    Refusal,
    Thoughts,
    /// The same, for a client that asked for a summary and looks only there.
    Summary,
    Call {
        id: String,
        name: String,
    },
}

/// The names that go with a kind of item.
struct Spelling {
    id_prefix: &'static str,
    /// The item's list of parts, and what its events are called.
    list: &'static str,
    part_event: &'static str,
    /// The type of the part, the key of its text, and what the text's events are called.
    part: &'static str,
    key: &'static str,
    text_event: &'static str,
}

impl Kind {
    fn spelling(&self) -> Spelling {
        let [id_prefix, list, part_event, part, key, text_event] = match self {
            Self::Text => ["msg", "content", "content_part", "output_text", "text", "output_text"],
            Self::Refusal => ["msg", "content", "content_part", "refusal", "refusal", "refusal"],
            Self::Thoughts => {
                ["rs", "content", "content_part", "reasoning_text", "text", "reasoning_text"]
            }
            Self::Summary => [
                "rs",
                "summary",
                "reasoning_summary_part",
                "summary_text",
                "text",
                "reasoning_summary_text",
            ],
            Self::Call { .. } => ["fc", "", "", "", "arguments", "function_call_arguments"],
        };
        Spelling { id_prefix, list, part_event, part, key, text_event }
    }
}

pub(super) struct Item {
    kind: Kind,
    id: String,
    index: usize,
    text: String,
}

impl Item {
    /// Also gives the events that open it.
    pub fn open(kind: Kind, response_id: &str, index: usize) -> (Self, Vec<Value>) {
        let secret = &response_id[RESPONSE_PREFIX.len()..];
        let id = format!("{}_{secret}{index}", kind.spelling().id_prefix);
        let item = Self { kind, id, index, text: String::new() };
        let added = item.of_whole("added", item.to_json("in_progress", None));
        let events = [added].into_iter().chain(item.of_part("added")).collect();
        (item, events)
    }

    pub fn grow(&mut self, delta: &str) -> Value {
        self.text += delta;
        self.event(self.kind.spelling().text_event, "delta", ("delta", delta.into()))
    }

    /// The item as it ends, and the events that say so. Nothing says that a cut call's arguments
    /// are done, since a client would run it.
    pub fn close(self, is_complete: bool) -> (Value, Vec<Value>) {
        let Spelling { key, text_event, .. } = self.kind.spelling();
        let mut done = Some(self.event(text_event, "done", (key, json!(self.text))));
        if let Kind::Call { name, .. } = &self.kind {
            done = done.filter(|_| is_complete);
            done.iter_mut().for_each(|done| done["name"] = json!(name));
        }
        let whole = self.to_json(if is_complete { "completed" } else { "incomplete" }, self.part());
        let last = self.of_whole("done", whole.clone());
        (whole, done.into_iter().chain(self.of_part("done")).chain([last]).collect())
    }

    fn to_json(&self, status: &str, part: Option<Value>) -> Value {
        let mut item = match &self.kind {
            Kind::Text | Kind::Refusal => json!({ "type": "message", "role": "assistant" }),
            Kind::Thoughts | Kind::Summary => json!({ "type": "reasoning", "summary": [] }),
            Kind::Call { id, name } => {
                json!({ "type": "function_call", "call_id": id, "name": name, "arguments": self.text })
            }
        };
        (item["id"], item["status"]) = (json!(self.id), json!(status));
        if !self.is_call() {
            item[self.kind.spelling().list] = part.into_iter().collect();
        }
        item
    }

    fn is_call(&self) -> bool {
        matches!(self.kind, Kind::Call { .. })
    }

    fn part(&self) -> Option<Value> {
        let Spelling { part, key, .. } = self.kind.spelling();
        let mut part = json!({ "type": part, key: self.text });
        if let Kind::Text = self.kind {
            (part["annotations"], part["logprobs"]) = (json!([]), json!([]));
        }
        (!self.is_call()).then_some(part)
    }

    fn of_whole(&self, stage: &str, item: Value) -> Value {
        let name = format!("response.output_item.{stage}");
        json!({ "type": name, "output_index": self.index, "item": item })
    }

    fn of_part(&self, stage: &str) -> Option<Value> {
        Some(self.event(self.kind.spelling().part_event, stage, ("part", self.part()?)))
    }

    fn event(&self, name: &str, stage: &str, (key, value): (&str, Value)) -> Value {
        let kind = format!("response.{name}.{stage}");
        let mut event =
            json!({ "type": kind, "item_id": self.id, "output_index": self.index, key: value });
        if !self.is_call() {
            event[format!("{}_index", self.kind.spelling().list)] = 0.into();
        }
        if name == "output_text" {
            event["logprobs"] = json!([]);
        }
        event
    }
}
