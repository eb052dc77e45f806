//! Formats whose answer is bare text: one of some options, or a match of a pattern.
//!
//! The model still writes a JSON string, so its options are weighed and its bounds kept like any
//! other's. Only the reply has the string's text in place of its JSON.

use molde_schema::SchemaError;
use serde_json::{Value, json};

use super::{Field, Format};
use crate::Error;

impl Format {
    /// The reply's [text](crate::Reply::text) is one of `options`, with no quotes around it.
    ///
    /// ```
    /// # use molde_engine as molde;
    /// let request = molde::Request::new("Is this spam? WIN A PRIZE")
    ///     .with_format(molde::Format::choice(["yes", "no"]));
    /// ```
    pub fn choice(options: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let options = Vec::from_iter(options.into_iter().map(Into::into));
        Self::bare(json!({ "type": "string", "enum": options }))
    }

    /// The whole of the reply's [text](crate::Reply::text) matches `regex`, which is read as a
    /// schema's `pattern` is.
    pub fn regex(regex: &str) -> Result<Self, SchemaError> {
        Ok(Self::bare(json!({ "type": "string", "pattern": molde_schema::whole_match(regex)? })))
    }

    fn bare(schema: Value) -> Self {
        Self { is_bare: true, ..Self::new(schema) }
    }
}

/// The fields of SGLang, Ollama and llama.cpp, each with vLLM's word for it.
const OTHER_FIELDS: [(&str, &str); 5] = [
    ("regex", "regex"),
    ("ebnf", "grammar"),
    ("structural_tag", "structural_tag"),
    ("format", "json"),
    ("grammar", "grammar"),
];

/// The format that a request asks for in another server's words, and the field that holds it.
pub(super) fn read<'a>(body: &Field<'a>) -> Result<Option<(Format, Field<'a>)>, Error> {
    let mut asked = Vec::new();
    let (outputs, nvidia) = (body.get("structured_outputs")?, body.get("nvext")?);
    for kind in ["choice", "regex", "json", "json_object", "grammar", "structural_tag"] {
        let guided = &*format!("guided_{kind}");
        for (holder, key) in
            [(outputs.as_ref(), kind), (Some(body), guided), (nvidia.as_ref(), guided)]
        {
            let field = holder.map(|holder| holder.get(key)).transpose()?.flatten();
            asked.extend(field.map(|field| (kind, field)));
        }
    }
    for (key, kind) in OTHER_FIELDS {
        asked.extend(body.get(key)?.filter(|field| field.value != "").map(|field| (kind, field)));
    }
    asked.retain(|(_, field)| *field.value != false);
    let (kind, field) = match (&asked[..], outputs) {
        ([], None) => return Ok(None),
        ([], Some(outputs)) => {
            return Err(outputs.expected("an object with `choice`, `regex` or `json`"));
        }
        ([only], _) => only.clone(),
        ([(_, first), (_, second), ..], _) => {
            return Err(second.error(format!("cannot be used with `{}`", first.path)));
        }
    };
    let format = match (kind, field.value) {
        ("choice", _) => Format::choice(field.each(Field::str)?),
        ("regex", _) => Format::regex(field.str()?)
            .map_err(|error| Error::Schema { field: field.path.clone(), error: error.into() })?,
        ("json", word) if word == "json" => Format::any_object(),
        ("json", Value::String(text)) if crate::json::count_values(text) <= MOST_VALUES => {
            Format::new(crate::json::parse(text).map_err(|error| field.error(error.to_string()))?)
        }
        ("json", schema) => Format::new(schema.clone()),
        ("json_object", _) => Format::any_object(),
        _ => return Err(field.error("grammars are not supported; use `regex` or `json`")),
    };
    Ok(Some((format, field)))
}

/// In a schema that comes as a string, which no limit on the body's values has seen.
const MOST_VALUES: usize = 250_000;
