//! A labelled task, as `NAME.task.json` and `NAME.dev.jsonl` give it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use clap::ValueEnum;
use serde::Deserialize;
use serde_json::Value;

use crate::workload::{Name, Workload};

#[derive(Deserialize)]
pub(super) struct Task {
    pub system: Option<String>,
    /// `None` where each record brings tools.
    pub schema: Option<Value>,
    #[serde(skip)]
    pub records: Vec<Record>,
}

#[derive(Deserialize)]
pub(super) struct Record {
    pub text: String,
    pub expected: Value,
    pub tools: Option<Vec<Value>>,
}

impl Task {
    /// Reads the task whose files begin with `stem`, or the built-in workload of that name.
    pub fn read(stem: &Path) -> Result<Self> {
        if let Ok(name) = Name::from_str(&stem.to_string_lossy(), false) {
            let Workload { schema, records } = Workload::new(name)?;
            let records = records.into_iter();
            let records =
                records.map(|it| Record { text: it.text, expected: it.expected, tools: None });
            return Ok(Self { system: None, schema: Some(schema), records: records.collect() });
        }
        let read = |extension| {
            let path = stem.with_added_extension(extension);
            fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
        };
        let task: Self = serde_json::from_str(&read("task.json")?)?;
        let lines = read("dev.jsonl")?;
        let records = lines.lines().map(serde_json::from_str);
        Ok(Self { records: records.collect::<Result<_, _>>()?, ..task })
    }

    /// Lists the options of each member's enum in the opposite order.
    pub fn reverse_enums(&mut self) {
        let properties =
            self.schema.as_mut().and_then(|it| it.get_mut("properties")?.as_object_mut());
        for property in properties.into_iter().flat_map(|properties| properties.values_mut()) {
            if let Some(Value::Array(options)) = property.get_mut("enum") {
                options.reverse();
            }
        }
    }

    /// The key of its one enum, if that is all that it asks for.
    pub fn label_key(&self) -> Option<&str> {
        let properties = self.schema.as_ref()?["properties"].as_object()?;
        let (key, property) = properties.iter().next()?;
        (properties.len() == 1 && property.get("enum").is_some()).then_some(key)
    }
}
