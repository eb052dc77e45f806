//! Rewrites the body of a chat completion as the body of a Messages request.
//!
//! Fields that the two share, and molde's own, pass through for the engine to read. Whatever would
//! constrain the output is either carried over or rejected, never dropped.

use std::collections::HashSet;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use crate::body::ValueBudget;
use crate::fault::Fault;

/// What must be remembered of a body that was rewritten.
pub(super) struct Translation {
    /// Whether a stream is to end with its usage.
    pub streams_usage: bool,
    /// The leading messages that became `system`, by which the others' indices are lower.
    instructions: usize,
}

#[derive(Deserialize)]
#[serde(expecting = "a message")]
struct Message {
    role: Role,
    #[serde(default)]
    content: Value,
    tool_calls: Option<Vec<Call>>,
    tool_call_id: Option<String>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Role {
    #[serde(alias = "developer")]
    System,
    User,
    Assistant,
    Tool,
}

#[derive(Deserialize)]
#[serde(expecting = "a tool call")]
struct Call {
    id: String,
    function: Invocation,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Invocation {
    name: String,
    arguments: String,
}

/// An entry of `tools`, or a `tool_choice` that names one.
#[derive(Deserialize)]
#[serde(expecting = "a function tool")]
struct Tool {
    function: Function,
}

/// Unknown fields are refused: a misnamed schema would pass for a function with no parameters.
#[derive(Deserialize)]
#[serde(expecting = "an object", deny_unknown_fields)]
struct Function {
    name: String,
    description: Option<String>,
    parameters: Option<Map<String, Value>>,
    strict: Option<bool>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct AllowedTools {
    mode: Mode,
    tools: Vec<Tool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Mode {
    None,
    Auto,
    Required,
}

#[derive(Deserialize)]
#[serde(expecting = "an object", deny_unknown_fields)]
struct ResponseFormat {
    r#type: String,
    json_schema: Option<NamedSchema>,
}

#[derive(Deserialize)]
#[serde(expecting = "an object", deny_unknown_fields)]
struct NamedSchema {
    schema: Option<Value>,
    description: Option<String>,
    #[serde(rename = "name")]
    _name: Option<String>,
    /// A schema is enforced whether or not it is strict.
    #[serde(rename = "strict")]
    _strict: Option<bool>,
}

impl Translation {
    /// Also gives the body of the Messages request.
    pub fn new(body: Value) -> Result<(Self, Value), Fault> {
        let mut body: Map<String, Value> = read("request", body)?;
        body.retain(|_, value| !value.is_null());
        reject_unsupported(&body)?;
        let instructions = translate_messages(&mut body)?;
        translate_tools(&mut body)?;
        if let Some(format) = take(&mut body, "response_format")?
            && let Some(schema) = schema_of(format)?
        {
            let format = json!({ "type": "json_schema", "schema": schema });
            body.insert("output_config".into(), json!({ "format": format }));
        }
        if let Some(limit) = take::<u64>(&mut body, "max_completion_tokens")? {
            body.insert("max_tokens".into(), limit.into());
        }
        if let Some(stop) = body.remove("stop") {
            body.insert(
                "stop_sequences".into(),
                if stop.is_string() { json!([stop]) } else { stop },
            );
        }
        if let Some(seed) = body.get("seed").and_then(Value::as_i64) {
            body["seed"] = seed.cast_unsigned().into();
        }
        let streams_usage =
            body.get("stream_options").is_some_and(|it| it["include_usage"] == true);
        Ok((Self { streams_usage, instructions }, body.into()))
    }

    /// Gives the engine's complaint the field names that the client used.
    pub fn rename(&self, mut fault: Fault) -> Fault {
        let Some(field) = fault.field.take() else { return fault };
        let steps: Vec<_> = field.split('.').collect();
        let renamed = match steps[..] {
            ["output_config", "format", "schema"] => {
                "response_format.json_schema.schema".to_owned()
            }
            ["stop_sequences", ..] => "stop".to_owned(),
            ["tool_choice", "name"] => "tool_choice.function.name".to_owned(),
            ["tools", index, "custom", ref rest @ ..] => {
                format!("tools.{index}.function.{}", rest.join("."))
                    .replace("input_schema", "parameters")
            }
            ["messages", index, ..] if let Ok(index) = index.parse::<usize>() => {
                format!("messages.{}", index + self.instructions)
            }
            _ => field.clone(),
        };
        fault.message = fault.message.replacen(&field, &renamed, 1);
        fault.field = Some(renamed);
        fault
    }
}

fn reject_unsupported(body: &Map<String, Value>) -> Result<(), Fault> {
    const USE_A_SCHEMA: &str = "this field belongs to another server; use `response_format`";
    let harmless = [("n", json!(1)), ("logprobs", json!(false)), ("modalities", json!(["text"]))];
    for (key, value) in body {
        let reason = match key.as_str() {
            _ if harmless.iter().any(|(name, harmless)| name == key && harmless == value) => {
                continue;
            }
            "n" => "only one choice is supported",
            "logprobs" => "log probabilities are not supported",
            "modalities" | "audio" => "only text is supported",
            "functions" | "function_call" => "this field is retired; use `tools` and `tool_choice`",
            "grammar" | "json_schema" | "structured_outputs" => USE_A_SCHEMA,
            "output_format" | "output_config" => USE_A_SCHEMA,
            _ if key.starts_with("guided_") => USE_A_SCHEMA,
            _ => continue,
        };
        return Err(Fault::invalid(key, reason));
    }
    Ok(())
}

/// Returns the number of messages that became the system prompt.
fn translate_messages(body: &mut Map<String, Value>) -> Result<usize, Fault> {
    let messages: Vec<Message> =
        take(body, "messages")?.ok_or_else(|| Fault::invalid("messages", "Field required"))?;
    // Instructions that nothing follows are themselves what the model is to answer.
    let instructions = messages.iter().position(|it| it.role != Role::System).unwrap_or(0);
    let mut budget = ValueBudget::new();
    let (mut system, mut turns) = (Vec::new(), Vec::new());
    for (index, message) in messages.into_iter().enumerate() {
        let at = format!("messages.{index}");
        let mut blocks = text_blocks(&at, message.content)?;
        match message.role {
            Role::System if index < instructions => system.extend(blocks),
            Role::System | Role::User => turns.push(json!({ "role": "user", "content": blocks })),
            Role::Assistant => {
                for (index, call) in message.tool_calls.into_iter().flatten().enumerate() {
                    blocks.push(tool_use(&format!("{at}.tool_calls.{index}"), call, &mut budget)?);
                }
                turns.push(json!({ "role": "assistant", "content": blocks }));
            }
            Role::Tool => {
                let missing = || Fault::invalid(format!("{at}.tool_call_id"), "Field required");
                let id = message.tool_call_id.ok_or_else(missing)?;
                let result = json!({ "type": "tool_result", "tool_use_id": id, "content": blocks });
                turns.push(json!({ "role": "user", "content": [result] }));
            }
        }
    }
    if !system.is_empty() {
        body.insert("system".into(), system.into());
    }
    body.insert("messages".into(), turns.into());
    Ok(instructions)
}

fn text_blocks(at: &str, content: Value) -> Result<Vec<Value>, Fault> {
    let block = |text: &str| json!({ "type": "text", "text": text });
    let part = |(index, part): (usize, &Value)| match part["type"].as_str() {
        Some(kind @ ("text" | "refusal")) if let Some(text) = part[kind].as_str() => {
            Ok(block(text))
        }
        _ => Err(Fault::invalid(format!("{at}.content.{index}"), "only text parts are supported")),
    };
    match content {
        Value::Null => Ok(Vec::new()),
        Value::String(text) => Ok(vec![block(&text)]),
        Value::Array(parts) => parts.iter().enumerate().map(part).collect(),
        _ => Err(Fault::invalid(format!("{at}.content"), "Input should be a string or a list")),
    }
}

fn tool_use(
    at: &str,
    Call { id, function }: Call,
    budget: &mut ValueBudget,
) -> Result<Value, Fault> {
    let at = format!("{at}.function.arguments");
    let input: Map<String, Value> = match function.arguments.trim() {
        "" => Map::new(),
        arguments => read(&at, budget.parse(&at, arguments)?)?,
    };
    Ok(json!({ "type": "tool_use", "id": id, "name": function.name, "input": input }))
}

fn translate_tools(body: &mut Map<String, Value>) -> Result<(), Fault> {
    let mut tools: Vec<Tool> = take(body, "tools")?.unwrap_or_default();
    let mut choice = match body.remove("tool_choice") {
        None => Mode::Auto.into(),
        Some(mode @ Value::String(_)) => read::<Mode>("tool_choice", mode)?.into(),
        Some(mut choice) if choice["type"] == "allowed_tools" => {
            const AT: &str = "tool_choice.allowed_tools";
            let allowed: AllowedTools = read(AT, choice["allowed_tools"].take())?;
            let names: HashSet<_> = allowed.tools.iter().map(|tool| &tool.function.name).collect();
            tools.retain(|tool| names.contains(&tool.function.name));
            if tools.len() < names.len() {
                return Err(Fault::invalid(AT, "it names a tool that is not in `tools`"));
            }
            allowed.mode.into()
        }
        Some(named) => {
            json!({ "type": "tool", "name": read::<Tool>("tool_choice", named)?.function.name })
        }
    };
    choice["disable_parallel_tool_use"] =
        (take(body, "parallel_tool_calls")? == Some(false)).into();
    body.insert("tool_choice".into(), choice);
    body.insert("tools".into(), tools.into_iter().map(Value::from).collect());
    Ok(())
}

impl From<Mode> for Value {
    fn from(mode: Mode) -> Self {
        json!({ "type": match mode {
            Mode::None => "none",
            Mode::Auto => "auto",
            Mode::Required => "any",
        } })
    }
}

impl From<Tool> for Value {
    fn from(Tool { function }: Tool) -> Self {
        let Function { name, description, parameters, strict } = function;
        // Here `{}` means no parameters, and the root's type goes without saying.
        let schema = parameters.filter(|schema| !schema.is_empty()).map(|mut schema| {
            schema.entry("type").or_insert_with(|| "object".into());
            schema
        });
        json!({
            "name": name, "description": description, "input_schema": schema, "strict": strict,
        })
    }
}

fn schema_of(format: ResponseFormat) -> Result<Option<Value>, Fault> {
    let any_object = || json!({ "type": "object", "additionalProperties": true });
    match (format.r#type.as_str(), format.json_schema) {
        ("text", None) => Ok(None),
        ("json_object", None) => Ok(Some(any_object())),
        ("json_schema", Some(NamedSchema { schema, description, .. })) => {
            let mut schema = schema.unwrap_or_else(any_object);
            if let (Value::Object(schema), Some(description)) = (&mut schema, description) {
                schema.entry("description").or_insert(description.into());
            }
            Ok(Some(schema))
        }
        _ => Err(Fault::invalid(
            "response_format",
            "`type` must be 'text', 'json_object', or 'json_schema' with a `json_schema` beside it",
        )),
    }
}

fn take<T: DeserializeOwned>(body: &mut Map<String, Value>, key: &str) -> Result<Option<T>, Fault> {
    body.remove(key).map(|value| read(key, value)).transpose()
}

/// Deserialises the value found `at` a place, and names the place of any fault inside it.
fn read<T: DeserializeOwned>(at: &str, value: Value) -> Result<T, Fault> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let steps = error.path().iter().map(|step| step.to_string().replace(['[', ']'], ""));
        let field = steps.fold(at.to_owned(), |field, step| format!("{field}.{step}"));
        Fault::invalid(field, error.inner().to_string())
    })
}
