//! The server over real sockets, on a scripted model. `tests/sdk` has the real model and clients.

mod chat;
mod fits;
mod guards;
mod isolation;
mod lifecycle;
mod load;
mod responses;
mod shapes;
mod support;

use serde_json::{Value, json};

/// A body that Messages and chat completions both accept, with these fields added or replaced.
fn body(fields: Value) -> String {
    let messages = json!([{ "role": "user", "content": "Hello" }]);
    let mut body = json!({ "model": "any", "max_tokens": 8, "messages": messages });
    body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    body.to_string()
}

fn output_config(schema: &Value) -> Value {
    json!({ "format": { "type": "json_schema", "schema": schema } })
}
