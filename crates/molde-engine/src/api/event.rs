//! The events of a streamed reply, and the fold that makes a whole reply of them.
//!
//! The engine only ever produces events, so a streamed and an unstreamed reply cannot differ.

use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserializer, Serialize};
use serde_json::{Map, Value};

use super::{Block, Reply, Start, Stats, Stop, Usage};
use crate::{Error, json};

/// One event of a streamed reply. It serialises to the `data` of the API's server-sent event.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
#[expect(
    clippy::large_enum_variant,
    reason = "a box would break the patterns that match on `stop`"
)]
pub enum Event {
    /// The first event.
    MessageStart {
        /// What is known of the reply so far.
        message: Start,
    },
    /// A block opens. Blocks never overlap.
    ContentBlockStart {
        /// Its place in the reply's content.
        index: usize,
        /// The block, still empty.
        content_block: Block,
    },
    /// The open block grows.
    ContentBlockDelta {
        /// Its place in the reply's content.
        index: usize,
        /// What it gains.
        delta: Delta,
    },
    /// The open block closes, complete or not.
    ContentBlockStop {
        /// Its place in the reply's content.
        index: usize,
    },
    /// Generation has stopped.
    #[non_exhaustive]
    MessageDelta {
        /// Why.
        #[serde(rename = "delta")]
        stop: Stop,
        /// The final counts.
        usage: Usage,
        /// How the reply was made. Not part of the JSON.
        #[serde(skip)]
        stats: Stats,
    },
    /// The last event.
    MessageStop,
}

impl Event {
    /// Its name in the API, such as `message_start`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::MessageStart { .. } => "message_start",
            Self::ContentBlockStart { .. } => "content_block_start",
            Self::ContentBlockDelta { .. } => "content_block_delta",
            Self::ContentBlockStop { .. } => "content_block_stop",
            Self::MessageDelta { .. } => "message_delta",
            Self::MessageStop => "message_stop",
        }
    }
}

/// What a block gains. It always holds whole characters.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[serde(tag = "type")]
#[non_exhaustive]
pub enum Delta {
    /// More of a text block.
    #[serde(rename = "text_delta")]
    Text {
        /// The new text.
        text: String,
    },
    /// More of a thinking block.
    #[serde(rename = "thinking_delta")]
    Thinking {
        /// The new text.
        thinking: String,
    },
    /// The last delta of a thinking block.
    #[serde(rename = "signature_delta")]
    Signature {
        /// Opaque.
        signature: String,
    },
    /// More of a call's input.
    #[serde(rename = "input_json_delta")]
    InputJson {
        /// The new part of its JSON text.
        partial_json: String,
    },
}

impl Reply {
    /// Folds the events of one stream into its reply.
    ///
    /// The first error is returned as it is. A stream that ends early is [`Error::Cancelled`].
    pub fn from_events(
        events: impl IntoIterator<Item = Result<Event, Error>>,
    ) -> Result<Self, Error> {
        let mut events = events.into_iter();
        let Some(Event::MessageStart { message: start }) = events.next().transpose()? else {
            return Err(Error::Cancelled);
        };
        let (mut content, mut input_json) = (Vec::new(), String::new());
        for event in events {
            match event? {
                Event::MessageStart { .. } | Event::MessageStop => break,
                Event::ContentBlockStart { content_block, .. } => content.push(content_block),
                Event::ContentBlockDelta { delta, .. } => match (content.last_mut(), delta) {
                    (Some(Block::Text { text: all }), Delta::Text { text: more })
                    | (
                        Some(Block::Thinking { thinking: all, .. }),
                        Delta::Thinking { thinking: more },
                    )
                    | (
                        Some(Block::Thinking { signature: all, .. }),
                        Delta::Signature { signature: more },
                    ) => all.push_str(&more),
                    (_, Delta::InputJson { partial_json }) => input_json.push_str(&partial_json),
                    _ => break,
                },
                Event::ContentBlockStop { .. } => {
                    if let Some(Block::ToolUse(call)) = content.last_mut() {
                        let text = std::mem::take(&mut input_json);
                        call.input = complete_members(&text).into();
                        call.exact_text = json::parse(&text).is_err().then(|| text.into());
                    }
                }
                Event::MessageDelta { stop, usage, stats } => {
                    let Start { id, model, .. } = start;
                    return Ok(Self { id, model, content, stop, usage, stats });
                }
            }
        }
        Err(Error::Cancelled)
    }
}

/// The members of a JSON object that were written to their end, even if the object was not.
fn complete_members(json: &str) -> Map<String, Value> {
    struct Collect<'a>(&'a mut Map<String, Value>);

    impl<'de> Visitor<'de> for Collect<'_> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<(), A::Error> {
            while let Some((key, value)) = object.next_entry()? {
                self.0.insert(key, value);
            }
            Ok(())
        }
    }

    // A number at the cut may have lost digits, so it must not parse.
    let json = json.trim_end_matches(|c: char| c.is_ascii_digit());
    let mut members = Map::new();
    // An error marks the cut. The members before it are collected by then.
    let _ = serde_json::Deserializer::from_str(json).deserialize_map(Collect(&mut members));
    members
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_input_keeps_only_its_finished_members() {
        for (why, text, expected) in [
            ("whole", r#"{"a": 1, "b": [2]}"#, r#"{"a":1,"b":[2]}"#),
            ("cut in a string", r#"{"a": 1, "b": "xy"#, r#"{"a":1}"#),
            ("cut in a key", r#"{"a": true, "b"#, r#"{"a":true}"#),
            ("cut in a number", r#"{"a": "x", "b": 12"#, r#"{"a":"x"}"#),
            ("cut in a fraction", r#"{"b": 1.5"#, "{}"),
            ("nothing yet", "", "{}"),
        ] {
            assert_eq!(Value::from(complete_members(text)).to_string(), expected, "{why}");
        }
    }
}
