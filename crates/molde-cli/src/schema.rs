//! Compiles a schema file, together with the files that it refers to.
//!
//! A reference reaches only files in the schema's own folder or below it, with links resolved. So
//! a schema from a stranger cannot put other files into a prompt or an error message.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use clap::builder::PossibleValue;
use clap::{Args, ValueEnum};
use molde::Format;
use molde_schema::{Draft, Options, Pointer, Schema, SchemaError, Style, Warning, lint};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use crate::failure::{Failure, Result, note};
use crate::input::{STDIN, Text};
use crate::offset;

#[derive(Args)]
#[command(next_help_heading = "Schema")]
pub struct SchemaArgs {
    /// The draft of a schema that declares none: 4, 6, 7, 2019-09 or 2020-12
    #[arg(long, default_value_t)]
    draft: Draft,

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
        Options::default().with_style(style).with_draft(self.draft)
    }

    /// These arguments as they are typed, which no later release will spell differently.
    pub fn to_json(&self) -> Value {
        let key_order = self.key_order.to_possible_value();
        json!([
            self.draft.to_string(),
            key_order.as_ref().map(PossibleValue::get_name),
            self.compact
        ])
    }
}

pub struct SchemaFile {
    pub value: Value,
    text: Text,
    /// `None` for standard input, which has no files beside it.
    folder: Option<PathBuf>,
    /// The files read so far, by the URI that the compiler asked for.
    referenced: BTreeMap<String, Text>,
}

impl SchemaFile {
    pub fn read(path: &Path) -> Result<SchemaFile> {
        let text = Text::read(path)?;
        let folder = path.parent().filter(|_| path != STDIN).map(Path::to_owned);
        Ok(SchemaFile { value: text.json()?, text, folder, referenced: BTreeMap::new() })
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
                    options.documents.insert(uri.clone(), text.json()?);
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
        const OUTSIDE: &str = "a schema may refer only to files in its own folder or below it";
        let folder =
            self.folder.as_ref().ok_or("a schema on standard input cannot refer to files")?;
        // Where the schema has an `$id`, its neighbours' URIs start as that does.
        let id = self.value["$id"].as_str().or(self.value["id"].as_str()).unwrap_or_default();
        let relative = uri.strip_prefix(id.trim_end_matches(|c| c != '/')).unwrap_or(uri);
        if relative.contains(':') {
            return Err(format!("nothing is fetched, and {OUTSIDE}"));
        }
        let relative = PathBuf::from(&*percent_decode_str(relative).decode_utf8_lossy());
        if !relative
            .components()
            .all(|step| matches!(step, Component::Normal(_) | Component::CurDir))
        {
            return Err(OUTSIDE.to_owned());
        }

        let real = |path: &Path| {
            Path::new(".").join(path).canonicalize().map_err(|error| error.to_string())
        };
        let path = folder.join(relative);
        if !real(&path)?.starts_with(real(folder)?) {
            Err(format!("it is a link that leads elsewhere, and {OUTSIDE}"))
        } else if !path.is_file() || path == Path::new(STDIN) {
            Err("it is not a file".to_owned())
        } else {
            Ok(path)
        }
    }
}

fn show(text: &Text, pointer: &str) -> String {
    offset::show(&text.name, &text.content, offset::of_pointer(&text.content, pointer))
}
