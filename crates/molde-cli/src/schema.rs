//! Compiles a schema file, together with the files that it refers to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clap::builder::PossibleValue;
use clap::{Args, ValueEnum};
use molde::Format;
use molde_schema::{Draft, Options, Pointer, Schema, SchemaError, Style, Warning, lint};
use serde_json::{Value, json};

use crate::failure::{Failure, Result, note};
use crate::input::{STDIN, Text};
use crate::{neighbours, offset};

#[derive(Args)]
#[command(next_help_heading = "Schema")]
pub struct SchemaArgs {
    /// Follow this draft to the letter, where the schema declares none: 4, 6, 7, 2019-09 or 2020-12
    #[arg(long)]
    draft: Option<Draft>,

    /// Take `format` for an annotation, and do not enforce it
    #[arg(long)]
    ignore_formats: bool,

    /// The order of an object's keys
    #[arg(long, value_name = "ORDER", default_value = "declared")]
    key_order: KeyOrder,

    /// Write no space after `:` and `,`
    #[arg(long)]
    compact: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum KeyOrder {
    Declared,
    RequiredFirst,
    Any,
}

impl SchemaArgs {
    pub fn options(&self) -> Options {
        use molde_schema::{KeyOrder as Order, Whitespace};
        let key_order = match self.key_order {
            KeyOrder::Declared => Order::Declared,
            KeyOrder::RequiredFirst => Order::RequiredFirst,
            KeyOrder::Any => Order::Any,
        };
        let whitespace = if self.compact { Whitespace::Compact } else { Whitespace::Spaced };
        let style = Style::default().with_key_order(key_order).with_whitespace(whitespace);
        let mut options = Options::default().with_style(style);
        (options.draft, options.ignores_formats) = (self.draft, self.ignore_formats);
        options
    }

    /// These arguments as they are typed, which no later release will spell differently.
    pub fn to_json(&self) -> Value {
        let key_order = self.key_order.to_possible_value();
        let (draft, key_order) =
            (self.draft.unwrap_or_default(), key_order.as_ref().map(PossibleValue::get_name));
        let always = [json!(draft.to_string()), json!(key_order), json!(self.compact)];
        always.into_iter().chain(self.ignore_formats.then(|| json!("ignore formats"))).collect()
    }
}

pub struct SchemaFile {
    pub value: Value,
    text: Text,
    /// `None` for standard input and for an argument, which have no files beside them.
    folder: Option<PathBuf>,
    /// The files read so far, by the URI that the compiler asked for.
    referenced: BTreeMap<String, Text>,
}

impl SchemaFile {
    /// What begins with a brace is no path, but the schema itself.
    pub fn read(path: &Path) -> Result<SchemaFile> {
        if let Some(json) =
            path.to_str().filter(|it| it.trim_start().starts_with('{') && !path.exists())
        {
            return Self::inline("<argument>", json);
        }
        Self::of(Text::read(path)?, path.parent().filter(|_| path != STDIN).map(Path::to_owned))
    }

    pub fn inline(name: &str, json: &str) -> Result<SchemaFile> {
        let [name, content, given] = [name, json, json].map(str::to_owned);
        Self::of(Text { name, content, given }, None)
    }

    fn of(text: Text, folder: Option<PathBuf>) -> Result<SchemaFile> {
        Ok(SchemaFile { value: text.document()?, text, folder, referenced: BTreeMap::new() })
    }

    /// Adds each file that the schema refers to to `options`, and prints any warnings.
    pub fn compile(&mut self, options: &mut Options) -> Result<Schema> {
        self.compile_by(options, Schema::compile_with, Schema::warnings)
    }

    /// As [`Self::compile`], for a request.
    pub fn format(&mut self, options: &mut Options) -> Result<Format> {
        let compile = |schema: &Value, options: &Options| Format::compile(schema.clone(), options);
        self.compile_by(options, compile, Format::warnings)
    }

    fn compile_by<T>(
        &mut self,
        options: &mut Options,
        compile: fn(&Value, &Options) -> std::result::Result<T, SchemaError>,
        warnings: fn(&T) -> &[Warning],
    ) -> Result<T> {
        let doubts = lint(&self.value).map_err(|error| self.refusal(&error))?;
        doubts.iter().for_each(|warning| self.warn(warning));
        loop {
            match compile(&self.value, options) {
                Ok(schema) => {
                    warnings(&schema).iter().for_each(|warning| self.warn(warning));
                    return Ok(schema);
                }
                Err(SchemaError::MissingDocument { at, uri, .. })
                    if !self.referenced.contains_key(&uri) =>
                {
                    let path = self.locate(&uri).map_err(|reason| {
                        Failure::BadInput(format!(
                            "{at}: cannot use `{uri}`: {reason}\n{}",
                            self.show(&at)
                        ))
                    })?;
                    let text = Text::read(&path)?;
                    options.documents.insert(uri.clone(), text.document()?);
                    self.referenced.insert(uri, text);
                }
                Err(error) => return Err(self.refusal(&error)),
            }
        }
    }

    fn warn(&self, warning: &Warning) {
        note(&format!("warning: {warning}\n{}", self.show(&warning.at)));
    }

    fn refusal(&self, error: &SchemaError) -> Failure {
        Failure::BadInput(format!("{error}\n{}", self.show(error.at())))
    }

    /// Shows a place in the schema file itself.
    pub fn show_path(&self, pointer: &str) -> String {
        show(&self.text, pointer)
    }

    fn show(&self, at: &Pointer) -> String {
        let document = at.document().and_then(|uri| self.referenced.get(uri));
        show(document.unwrap_or(&self.text), at.path())
    }

    /// The file that a URI stands for, or why it may not be read.
    fn locate(&self, uri: &str) -> std::result::Result<PathBuf, String> {
        let folder = self
            .folder
            .as_ref()
            .ok_or("a schema on standard input or in an argument cannot refer to files")?;
        neighbours::locate(folder, &self.value, uri)
    }
}

fn show(text: &Text, pointer: &str) -> String {
    if text.is_yaml() {
        return format!(" --> {}", text.name);
    }
    offset::show(&text.name, &text.content, offset::of_pointer(&text.content, pointer))
}
