//! JSON as Python's `json.dumps` writes it, which is what models saw in training.
//!
//! minijinja's own `tojson` escapes HTML characters and spaces its output differently.

use minijinja::value::{Kwargs, Value, ValueKind};
use minijinja::{Error, ErrorKind};

use super::printing::printed;
use super::shield::SEAM;

/// A JSON value as a template's value. Going through serde would turn exact numbers into maps.
pub(super) fn template_value(json: &serde_json::Value) -> Value {
    use serde_json::Value as Json;
    match json {
        Json::Null => ().into(),
        Json::Bool(boolean) => (*boolean).into(),
        Json::Number(number) => (number.as_i128().map(Value::from))
            .or_else(|| number.as_f64().map(Value::from))
            .unwrap_or_else(|| number.to_string().into()),
        Json::String(text) => text.into(),
        Json::Array(items) => items.iter().map(template_value).collect(),
        Json::Object(members) => {
            Value::from_pairs(members.iter().map(|(key, value)| (key, template_value(value))))
        }
    }
}

/// One line of JSON, with a space after each `:` and `,`.
pub(super) fn dumps(json: &serde_json::Value) -> String {
    let mut writer = Writer::new(None);
    writer.value(&template_value(json), 0);
    writer.text
}

/// The `tojson` filter of transformers.
pub(super) fn filter(value: &Value, options: Kwargs) -> Result<String, Error> {
    let mut writer = Writer::new(options.get("indent")?);
    writer.ensure_ascii = options.get::<Option<bool>>("ensure_ascii")?.unwrap_or(false);
    writer.sort_keys = options.get::<Option<bool>>("sort_keys")?.unwrap_or(false);
    if let Some(separators) = options.get::<Option<Vec<String>>>("separators")? {
        [writer.comma, writer.colon] = separators
            .try_into()
            .map_err(|_| Error::new(ErrorKind::InvalidOperation, "`separators` is not a pair"))?;
    }
    options.assert_all_used()?;
    writer.value(value, 0);
    Ok(writer.text)
}

struct Writer {
    text: String,
    indent: Option<u8>,
    comma: String,
    colon: String,
    ensure_ascii: bool,
    sort_keys: bool,
}

impl Writer {
    fn new(indent: Option<u8>) -> Self {
        Self {
            text: String::new(),
            indent,
            comma: if indent.is_some() { "," } else { ", " }.into(),
            colon: ": ".into(),
            ensure_ascii: false,
            sort_keys: false,
        }
    }

    fn value(&mut self, value: &Value, depth: usize) {
        match value.kind() {
            ValueKind::Undefined | ValueKind::None => self.text += "null",
            ValueKind::Bool => self.text += if value.is_true() { "true" } else { "false" },
            ValueKind::Number => self.text += &printed(value),
            ValueKind::Map | ValueKind::Seq | ValueKind::Iterable => self.container(value, depth),
            _ => self.string(&value.to_string()),
        }
    }

    fn container(&mut self, container: &Value, depth: usize) {
        let is_map = container.kind() == ValueKind::Map;
        let mut entries: Vec<_> = container.try_iter().into_iter().flatten().collect();
        if is_map && self.sort_keys {
            entries.sort();
        }
        self.text.push(if is_map { '{' } else { '[' });
        for (index, entry) in entries.iter().enumerate() {
            if index > 0 {
                self.text += &self.comma;
            }
            self.new_line(depth + 1);
            if is_map {
                self.string(&entry.to_string());
                self.text += &self.colon;
                self.value(&container.get_item(entry).unwrap_or_default(), depth + 1);
            } else {
                self.value(entry, depth + 1);
            }
        }
        if !entries.is_empty() {
            self.new_line(depth);
        }
        self.text.push(if is_map { '}' } else { ']' });
    }

    fn new_line(&mut self, depth: usize) {
        if let Some(indent) = self.indent {
            self.text.push('\n');
            self.text += &" ".repeat(usize::from(indent) * depth);
        }
    }

    fn string(&mut self, string: &str) {
        for character in serde_json::Value::from(string).to_string().chars() {
            if !self.ensure_ascii || character.is_ascii() || character == SEAM {
                self.text.push(character);
            } else {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    self.text += &format!("\\u{unit:04x}");
                }
            }
        }
    }
}
