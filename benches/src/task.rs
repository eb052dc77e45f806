//! A labelled task, as `NAME.task.json` and `NAME.dev.jsonl` give it.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use clap::ValueEnum;
use molde::learn::Example;
use molde::{Format, Request};
use serde::Deserialize;
use serde_json::Value;

use crate::workload::{MAX_TOKENS, Name, Workload};

#[derive(Deserialize)]
pub(crate) struct Task {
    pub system: Option<String>,
    /// `None` where each record brings tools.
    pub schema: Option<Value>,
    #[serde(skip)]
    pub records: Vec<Record>,
    /// The labelled records that a contender may learn from.
    #[serde(skip)]
    pub examples: Vec<Record>,
}

#[derive(Deserialize)]
pub(crate) struct Record {
    pub text: String,
    pub expected: Value,
    pub tools: Option<Vec<Value>>,
}

impl Record {
    pub fn example(&self) -> Example {
        Example::new(&self.text, self.expected.clone())
    }
}

impl Task {
    /// Reads the task whose files begin with `stem`, or the built-in workload of that name.
    /// It has so many `examples`, which are the first of `NAME.pool.jsonl`.
    pub fn read(stem: &Path, examples: usize) -> Result<Self> {
        if let Ok(name) = Name::from_str(&stem.to_string_lossy(), false) {
            let Workload { schema, records } = Workload::new(name)?;
            let records = records.into_iter();
            let records =
                records.map(|it| Record { text: it.text, expected: it.expected, tools: None });
            let (records, examples) = (records.collect(), Vec::new());
            return Ok(Self { system: None, schema: Some(schema), records, examples });
        }
        let read = |extension| {
            let path = stem.with_added_extension(extension);
            fs::read_to_string(&path).with_context(|| format!("cannot read {}", path.display()))
        };
        let task: Self = serde_json::from_str(&read("task.json")?)?;
        let records = |extension, most| -> Result<_> {
            Ok(read(extension)?
                .lines()
                .take(most)
                .map(serde_json::from_str)
                .collect::<Result<_, _>>()?)
        };
        let examples = if examples > 0 { records("pool.jsonl", examples)? } else { Vec::new() };
        Ok(Self { records: records("dev.jsonl", usize::MAX)?, examples, ..task })
    }

    /// What all its requests share.
    pub fn request(&self) -> Request {
        let mut request = Request::default().with_max_tokens(MAX_TOKENS);
        (request.system, request.format) =
            (self.system.clone(), self.schema.clone().map(Format::new));
        request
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
