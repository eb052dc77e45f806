//! The arguments that say what an answer must be: a schema, one of some options, or a match.

use std::path::{Path, PathBuf};

use clap::Args;
use molde::Format;

use crate::failure::{Failure, Result};
use crate::schema::SchemaFile;

#[derive(Args)]
#[group(id = "constraint", required = true, multiple = false)]
pub struct Constraint {
    /// The JSON Schema that the value must follow: a JSON or YAML file, or the JSON itself
    #[arg(short, long, value_name = "SCHEMA")]
    pub schema: Option<PathBuf>,

    /// Answer with one of these, as bare text
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', value_parser = option)]
    #[arg(allow_hyphen_values = true)]
    choice: Vec<String>,

    /// Answer with bare text, all of which matches this
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    regex: Option<String>,
}

impl Constraint {
    pub fn path(&self) -> Option<&Path> {
        self.schema.as_deref()
    }

    pub fn read(&self) -> Result<SchemaFile> {
        match (&self.schema, &self.regex) {
            (Some(schema), _) => SchemaFile::read(schema),
            (_, Some(regex)) => {
                let refuse =
                    |error| Failure::BadInput(format!("--regex{error}").replacen('#', "", 1));
                SchemaFile::inline(
                    "--regex",
                    &Format::regex(regex).map_err(refuse)?.schema().to_string(),
                )
            }
            _ => SchemaFile::inline("--choice", &Format::choice(&self.choice).schema().to_string()),
        }
    }

    /// What to print for a value.
    pub fn spell(&self, json: String) -> String {
        let text = self.schema.is_none().then(|| serde_json::from_str(&json).ok());
        text.flatten().unwrap_or(json)
    }
}

fn option(text: &str) -> std::result::Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|it| !it.is_empty()).ok_or("an option is empty")
}
