//! The tools that a request offers.

use serde::Serialize;
use serde_json::{Value, json};

/// A tool that the model may call.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Tool {
    /// One to 128 letters, digits, `_`, `-`, `.`, `/` or `:`. Hosted mode refuses the last three.
    pub name: String,
    /// What it does and when to use it.
    pub description: Option<String>,
    /// The JSON Schema of its input, with `"type": "object"` at the root.
    pub input_schema: Value,
    /// Whether a keyword that cannot be enforced rejects the request. Otherwise that keyword alone
    /// is left out, and the reply names it as [`Unenforced`]. All else is enforced either way.
    pub strict: bool,
    /// Inputs to show the model.
    pub input_examples: Vec<Value>,
}

impl Tool {
    /// A strict tool.
    pub fn new(name: impl Into<String>, description: impl Into<String>, schema: Value) -> Self {
        Self {
            name: name.into(),
            description: Some(description.into()),
            input_schema: schema,
            strict: true,
            input_examples: Vec::new(),
        }
    }

    /// The schema of a tool that takes no input.
    pub fn no_input() -> Value {
        json!({ "type": "object", "properties": {}, "additionalProperties": false })
    }

    /// Sets [`strict`](Self::strict).
    #[must_use]
    pub fn with_strict(mut self, strict: bool) -> Self {
        self.strict = strict;
        self
    }

    /// Adds an input to show the model.
    #[must_use]
    pub fn with_example(mut self, input: Value) -> Self {
        self.input_examples.push(input);
        self
    }

    /// Whether its `properties` are empty and nothing else asks for a key. That is how most clients
    /// say "no parameters", though by the letter it allows any.
    pub(crate) fn takes_nothing(&self) -> bool {
        let is_idle = |(keyword, value): (&String, &Value)| match keyword.as_str() {
            "type" | "title" | "description" | "$schema" | "$id" | "$comment" => true,
            "properties" | "required" | "$defs" | "definitions" => {
                [Value::Null, json!({}), json!([])].contains(value)
            }
            _ => value.is_null() || keyword.starts_with("x-"),
        };
        let keywords = self.input_schema.as_object();
        keywords.is_some_and(|it| it.contains_key("properties") && it.iter().all(is_idle))
    }

    /// The schema and the examples.
    pub(crate) fn values(&self) -> impl Iterator<Item = &Value> {
        [&self.input_schema].into_iter().chain(&self.input_examples)
    }
}

/// A part of a tool's schema that its calls may break, because the tool is not strict.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Unenforced {
    /// The tool's name.
    pub tool: String,
    /// The JSON pointer of the keyword or the subschema, within the tool's schema.
    pub pointer: String,
    /// Why it cannot be enforced.
    pub reason: String,
}

impl Unenforced {
    pub(crate) fn new(tool: &Tool, pointer: &str, reason: String) -> Self {
        Self { tool: tool.name.clone(), pointer: pointer.to_owned(), reason }
    }
}

/// Whether the model calls a tool.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum ToolChoice {
    /// The model decides.
    #[default]
    Auto,
    /// It calls some tool, with no text or thinking first.
    Any,
    /// It calls this tool, with no text or thinking first.
    Tool(String),
    /// It calls none.
    None,
}

impl ToolChoice {
    pub(crate) fn is_forced(&self) -> bool {
        matches!(self, Self::Any | Self::Tool(_))
    }

    pub(crate) fn offers(&self, tool: &Tool) -> bool {
        match self {
            Self::Auto | Self::Any => true,
            Self::Tool(chosen) => *chosen == tool.name,
            Self::None => false,
        }
    }
}
