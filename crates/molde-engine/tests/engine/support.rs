//! Models, requests and judges that the tests share.

use molde_engine::{Engine, Error, Event, Reply, Request};
pub use molde_testkit::{scripted, vocabularies};
use serde_json::{Value, json};

pub const TAGGED: &str = include_str!("templates/tagged.jinja");
pub const BARE: &str = include_str!("templates/bare.jinja");
pub const LISTED: &str = include_str!("templates/listed.jinja");
pub const PLAIN: &str = include_str!("templates/plain.jinja");
pub const THINKING: &str = include_str!("templates/thinking.jinja");
pub const CHANNELS: &str = include_str!("templates/channels.jinja");
pub const HARMONY: &str = include_str!("templates/harmony.jinja");

macro_rules! framed {
    ($calls:literal) => {
        concat!(include_str!($calls), include_str!("templates/framed.jinja"))
    };
}

pub const NAMED_CALLS: &str = framed!("templates/named.jinja");
pub const PARAMETER_TAGS: &str = framed!("templates/parameter-tags.jinja");
pub const ARGUMENT_TAGS: &str = framed!("templates/argument-tags.jinja");
pub const DELIMITED_STRINGS: &str = framed!("templates/delimited.jinja");
pub const PYTHONIC_CALLS: &str = framed!("templates/pythonic.jinja");

/// The folder that `make templates` fills.
pub fn gathered_templates() -> std::path::PathBuf {
    std::env::var_os("MOLDE_TEMPLATES").expect("MOLDE_TEMPLATES names a folder").into()
}

#[cfg(feature = "llama")]
pub use self::smollm2::*;

#[cfg(feature = "llama")]
mod smollm2 {
    use std::sync::LazyLock;

    use molde_engine::backend::Tokenizer;
    use molde_engine::{Engine, EngineOptions};
    use molde_testkit::vocabularies::SMOLLM2_PATH;

    /// smollm2-135m with weights. One thread, because tests run side by side.
    pub fn load_smollm2(options: EngineOptions) -> Engine {
        Engine::load(&*SMOLLM2_PATH, options.with_threads(1)).unwrap()
    }

    pub static SMOLLM2: LazyLock<Engine> = LazyLock::new(|| load_smollm2(EngineOptions::default()));

    /// It has no token for `<think>` or `<tool_call>`, so those span several tokens.
    pub static SMOLLM2_TOKENIZER: LazyLock<Tokenizer> =
        LazyLock::new(|| Tokenizer::load(&*SMOLLM2_PATH).unwrap());
}

/// The body of a request of one user turn and 256 tokens, with these fields added or replaced.
pub fn body(prompt: &str, fields: Value) -> Value {
    let messages = json!([{ "role": "user", "content": prompt }]);
    let mut body = json!({ "model": "any", "max_tokens": 256, "messages": messages });
    body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    body
}

pub fn request(prompt: &str, fields: Value) -> Request {
    Request::from_json(&body(prompt, fields)).unwrap()
}

/// An `output_config` with this schema.
pub fn format(schema: &Value) -> Value {
    json!({ "format": { "type": "json_schema", "schema": schema } })
}

/// A closed object that requires all its properties.
pub fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().unwrap().keys().collect();
    json!({
        "type": "object", "properties": properties, "required": required,
        "additionalProperties": false,
    })
}

pub fn strict_tool(name: &str, schema: Value) -> Value {
    json!({ "name": name, "description": "", "strict": true, "input_schema": schema })
}

pub fn flight_tool() -> Value {
    let mut schema = object(json!({
        "destination": { "type": "string" },
        "date": { "type": "string", "format": "date" },
    }));
    schema["properties"]["passengers"] = json!({ "type": "integer", "enum": [1, 2, 3, 4, 5, 6] });
    let mut tool = strict_tool("search_flights", schema);
    tool["description"] = "Finds flights.".into();
    tool
}

pub const FLIGHT_INPUT: &str =
    r#"{"destination": "Atlantis", "date": "2026-06-01", "passengers": 2}"#;

/// A call in the syntax that is taught to models with none of their own.
pub fn generic_call(name: &str, input: &str) -> String {
    format!("<tool_call>[{{\"name\": \"{name}\", \"arguments\": {input}}}]</tool_call>")
}

pub fn tagged_call(name: &str, input: &str) -> String {
    format!("<tool_call>\n{{\"name\": \"{name}\", \"arguments\": {input}}}\n</tool_call>")
}

/// The independent judge.
pub fn is_valid(schema: &Value, value: &Value) -> bool {
    jsonschema::options().should_validate_formats(true).build(schema).unwrap().is_valid(value)
}

/// The message of the 400 that this body gets, or `None` if it is accepted.
pub fn rejection(engine: &Engine, body: &Value) -> Option<String> {
    let error = Request::from_json(body).and_then(|request| engine.grammar(&request)).err()?;
    let object = error.to_json();
    assert_eq!((error.status(), &object["error"]["type"]), (400, &json!("invalid_request_error")));
    Some(object["error"]["message"].as_str().unwrap().to_owned())
}

/// A reply's stop reason and blocks in brief, as in `tool_use | text: Hi | lookup: {}`.
pub fn outline(reply: &Reply) -> String {
    let reply = json!(reply);
    let blocks = reply["content"].as_array().unwrap().iter().map(|block| {
        match block["type"].as_str().unwrap() {
            "tool_use" => format!(" | {}: {}", block["name"].as_str().unwrap(), block["input"]),
            kind => format!(" | {kind}: {}", block[kind].as_str().unwrap()),
        }
    });
    reply["stop_reason"].as_str().unwrap().to_owned() + &blocks.collect::<String>()
}

/// Joins the JSON of a complete turn's events as a client would, checking their order.
pub fn join_as_a_client(events: impl Iterator<Item = Result<Event, Error>>) -> Value {
    let (mut message, mut open, mut input) = (Value::Null, None, String::new());
    for event in events.map(Result::unwrap) {
        let (name, event) = (event.name(), json!(event));
        assert_eq!(event["type"], name);
        let index = event["index"].as_u64().map(|index| index as usize);
        match name {
            "message_start" => message = event["message"].clone(),
            "content_block_start" => {
                let content = message["content"].as_array_mut().unwrap();
                assert_eq!((open, index), (None, Some(content.len())));
                content.push(event["content_block"].clone());
                open = index;
            }
            "content_block_delta" => {
                assert_eq!(open, index);
                let (key, more) = event["delta"].as_object().unwrap().iter().nth(1).unwrap();
                let more = more.as_str().unwrap();
                match message["content"][index.unwrap()].get_mut(key) {
                    Some(Value::String(text)) => *text += more,
                    _ => input += more,
                }
            }
            "content_block_stop" => {
                assert_eq!(open.take(), index);
                if let Some(slot) = message["content"][index.unwrap()].get_mut("input") {
                    *slot = serde_json::from_str(&std::mem::take(&mut input)).unwrap();
                }
            }
            "message_delta" => {
                assert_eq!(open, None);
                message
                    .as_object_mut()
                    .unwrap()
                    .extend(event["delta"].as_object().unwrap().clone());
                message["usage"] = event["usage"].clone();
            }
            _ => return message,
        }
    }
    panic!("the stream ended without `message_stop`");
}

/// A request of one user turn for a value of this schema.
pub fn for_value(prompt: &str, schema: &Value) -> Request {
    request(prompt, json!({ "output_config": format(schema) }))
}

/// A model without tools of its own that would give these answers.
pub fn knowing(answers: scripted::Answers) -> scripted::Rig {
    let rig = scripted::Setup::fitted(PLAIN).start();
    rig.state().script = scripted::Script::Knows(answers);
    rig
}
