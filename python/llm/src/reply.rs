//! A reply as Python gets it: the API's message, with the engine's verdicts on it.

use molde::{Error, Reply};
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use crate::error::{class_of, message_of};

pub fn to_json(reply: &Reply) -> String {
    let mut message = json!(reply);
    let calls = reply.tool_calls().map(|call| json!([call.id, call.name, call.input_text()]));
    message["calls"] = calls.collect();
    message["text"] = reply.text().into();
    message["has_value"] = reply.has_value().into();
    // Prose is no JSON, and is no worse for that.
    let error = reply.parse::<IgnoredAny>().err().filter(|it| !matches!(it, Error::Deserialize(_)));
    message["fault"] = error.map_or(Value::Null, |it| json!([class_of(&it), message_of(&it)]));
    message.to_string()
}

/// For a text of many that never reached the model.
pub fn of_rejection(error: &Error) -> String {
    json!({ "fault": [class_of(error), message_of(error)] }).to_string()
}
