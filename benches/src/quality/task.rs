//! A labelled task, as `NAME.task.json` and `NAME.dev.jsonl` give it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use molde::Request;
use serde::Deserialize;
use serde_json::{Value, json};

/// No right answer of a task is nearly so long.
const MAX_TOKENS: u32 = 256;

#[derive(Deserialize)]
pub(super) struct Task {
    system: String,
    /// `None` where each record brings tools.
    pub schema: Option<Value>,
    #[serde(skip)]
    pub records: Vec<Record>,
}

#[derive(Deserialize)]
pub(super) struct Record {
    text: String,
    pub expected: Value,
    tools: Option<Value>,
}

impl Task {
    /// Reads the task whose files begin with `stem`, and its first `count` records.
    pub fn read(stem: &Path, count: usize) -> Result<Self> {
        let read = |extension| {
            let path = stem.with_added_extension(extension);
            fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
        };
        let task: Self = serde_json::from_str(&read("task.json")?)?;
        let lines = read("dev.jsonl")?;
        let records = lines.lines().take(count).map(serde_json::from_str);
        Ok(Self { records: records.collect::<Result<_, _>>()?, ..task })
    }

    pub fn request(&self, record: &Record) -> Result<Request> {
        let format = |schema| json!({ "format": { "type": "json_schema", "schema": schema } });
        Ok(Request::from_json(&json!({
            "max_tokens": MAX_TOKENS,
            "system": self.system,
            "messages": [{ "role": "user", "content": record.text }],
            "output_config": self.schema.as_ref().map(format),
            "tools": record.tools,
            "confidence": true,
        }))?)
    }

    /// The key of its one enum, if that is all that it asks for.
    pub fn label_key(&self) -> Option<&str> {
        let properties = self.schema.as_ref()?["properties"].as_object()?;
        let (key, property) = properties.iter().next()?;
        (properties.len() == 1 && property.get("enum").is_some()).then_some(key)
    }
}
