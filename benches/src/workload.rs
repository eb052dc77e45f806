//! Texts to extract from, with a schema and the right answers.
//!
//! The texts are invented, and both they and their answers were written by a model.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use molde::{Format, Request};
use serde_json::{Map, Value};

/// Several times what any right answer takes.
pub const MAX_TOKENS: u32 = 160;

/// A set of records.
#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Name {
    /// 24 support tickets, each with a category, a name and an account number
    Tickets,
    /// 8 requests for a flight, each answered by a nested tool call
    Calls,
}

/// Records that share a schema.
pub struct Workload {
    /// The schema of every answer.
    pub schema: Value,
    /// The records.
    pub records: Vec<Record>,
}

/// A text, and what should be extracted from it.
pub struct Record {
    /// The user's message.
    pub text: String,
    /// The right answer.
    pub expected: Value,
    /// The pointer and the right value of each scalar of the answer.
    pub labels: Vec<(String, Value)>,
}

impl Workload {
    /// Reads a set that is built into the program.
    pub fn new(name: Name) -> Result<Self> {
        let (schema, lines) = match name {
            Name::Tickets => {
                (include_str!("../data/tickets.schema.json"), include_str!("../data/tickets.jsonl"))
            }
            Name::Calls => {
                (include_str!("../data/calls.schema.json"), include_str!("../data/calls.jsonl"))
            }
        };
        let records = lines.lines().map(Record::parse).collect::<Result<_>>()?;
        Ok(Self { schema: serde_json::from_str(schema)?, records })
    }

    /// The greedy request for one text.
    pub fn request(&self, text: &str) -> Request {
        let format = Format::new(self.schema.clone());
        Request::new(text).with_format(format).with_max_tokens(MAX_TOKENS)
    }
}

impl Record {
    fn parse(line: &str) -> Result<Self> {
        let mut fields: Map<String, Value> = serde_json::from_str(line)?;
        fields.shift_remove("id");
        let text = serde_json::from_value(fields.shift_remove("text").unwrap_or_default())?;
        let expected = Value::from(fields);
        Ok(Self { text, labels: scalars(String::new(), expected.clone()), expected })
    }
}

/// Each value that is no object, with its pointer.
pub(crate) fn scalars(pointer: String, value: Value) -> Vec<(String, Value)> {
    match value {
        Value::Object(members) => members
            .into_iter()
            .flat_map(|(key, value)| scalars(format!("{pointer}/{key}"), value))
            .collect(),
        scalar => vec![(pointer, scalar)],
    }
}

/// The GGUF file of a model that is named as for the `molde` command.
pub fn model_file(model: &str) -> Result<PathBuf> {
    Ok(molde::store().fetch(model, |_| {})?)
}
