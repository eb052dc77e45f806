//! Finds what is legal in a schema, but almost surely not what its author meant.
//!
//! JSON Schema ignores the keywords that it does not know, so a slip of the pen loses an
//! assertion without any error.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::read::{Documents, standard_name, subschemas};
use crate::{Pointer, SchemaError, Warning, format};

const ASSERTIONS: &str = "$dynamicRef $recursiveRef $ref additionalItems additionalProperties allOf \
    anyOf const contains dependencies dependentRequired dependentSchemas else enum exclusiveMaximum \
    exclusiveMinimum format if items maxContains maxItems maxLength maxProperties maximum minContains \
    minItems minLength minProperties minimum multipleOf not oneOf pattern patternProperties \
    prefixItems properties propertyNames required then type unevaluatedItems unevaluatedProperties \
    uniqueItems";

const ANNOTATIONS: &str = "contentEncoding contentMediaType contentSchema default definitions \
    deprecated description examples id readOnly title writeOnly";

/// Formats that only say how a number is stored, or that are read as a type.
const HARMLESS_FORMATS: [&str; 3] = ["float", "double", "int-or-string"];

/// Likely mistakes in a schema that a person wrote: misspelt keywords and required names, empty
/// lists, and formats that are not enforced. Compiling does not look for them.
///
/// It is an error if the document has no assertion but has other keys, as an example value does.
///
/// ```
/// use serde_json::json;
///
/// let warnings = molde_schema::lint(&json!({ "type": "string", "maxlength": 3 }))?;
/// assert!(warnings[0].message.contains("`maxLength`"));
/// assert!(molde_schema::lint(&json!({ "name": "Ana", "age": 31 })).is_err());
/// # Ok::<(), molde_schema::SchemaError>(())
/// ```
pub fn lint(schema: &Value) -> Result<Vec<Warning>, SchemaError> {
    refuse_wrapper(schema)?;
    schema.as_object().map_or(Ok(()), check_is_schema)?;
    let (mut found, mut stack) = (Vec::new(), vec![schema]);
    while let Some(schema) = stack.pop().filter(|_| found.len() < Warning::MOST) {
        let Some(keywords) = schema.as_object() else { continue };
        found.extend(doubts(keywords).take(Warning::MOST - found.len()));
        stack.extend(subschemas(keywords).rev());
    }
    Ok(Documents::new(schema, &BTreeMap::new()).warnings(found))
}

/// Refuses an SDK's wrapper, such as `{"name": …, "schema": …}`. Read as a schema it would
/// constrain nothing, and the schema inside it would be lost. Some APIs add `"type": "object"`.
pub(crate) fn refuse_wrapper(schema: &Value) -> Result<(), SchemaError> {
    const KEYS: [&str; 6] =
        ["schema", "json_schema", "input_schema", "inputSchema", "parameters", "function"];
    let is_constraint =
        |(key, value): (&String, &Value)| is_assertion(key) && (key != "type" || value != "object");
    fn is_wrapped(value: &Value) -> bool {
        let holds_schema = |(key, inner): (&String, &Value)| {
            is_assertion(key) || KEYS.contains(&key.as_str()) && inner.is_object()
        };
        value.as_object().is_some_and(|members| members.iter().any(holds_schema))
    }
    let Some(root) = schema.as_object().filter(|root| !root.iter().any(is_constraint)) else {
        return Ok(());
    };
    let Some(key) = KEYS.into_iter().find(|key| root.get(*key).is_some_and(is_wrapped)) else {
        return Ok(());
    };
    let reason = format!(
        "`{key}` is not a keyword, and nothing here constrains the value; \
         give only what is under `{key}`"
    );
    Err(SchemaError::Invalid { at: Pointer::default().join(key), reason })
}

pub(crate) fn is_assertion(key: &str) -> bool {
    is_in(ASSERTIONS, key)
}

fn check_is_schema(root: &Map<String, Value>) -> Result<(), SchemaError> {
    let has_assertion =
        root.iter().any(|(key, it)| is_assertion(key) || standard_name(key, it).is_some());
    let Some(key) = root.keys().find(|key| !has_assertion && is_unknown(key)) else {
        return Ok(());
    };
    let remedy = match nearest(key, ASSERTIONS.split(' ')) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => r#"a schema looks like {"type": "object", "properties": {…}}"#.to_owned(),
    };
    let reason =
        format!("`{key}` is not a keyword, and nothing here constrains the value; {remedy}");
    Err(SchemaError::Invalid { at: Pointer::default().join(key), reason })
}

fn doubts(keywords: &Map<String, Value>) -> impl Iterator<Item = (&Value, String)> {
    let unknown =
        keywords.iter().filter(|(key, it)| is_unknown(key) && standard_name(key, it).is_none());
    let misspelt = unknown.filter_map(|(key, value)| {
        let meant = nearest(key, ASSERTIONS.split(' '))?;
        Some((value, format!("`{key}` is not a keyword, and is ignored; did you mean `{meant}`?")))
    });
    let format = keywords.get("format").and_then(|value| {
        let name = value.as_str().filter(|name| !HARMLESS_FORMATS.contains(name))?;
        let meant = nearest(name, ["date-time", "date", "time", "email", "uuid", "uri"]);
        let hint = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
        let message = format!("the format `{name}` is not known, and is not enforced{hint}");
        (!format::is_known(name)).then_some((value, message))
    });
    // It may be a list that is not set, or one with nothing to offer.
    let empty = ["enum", "anyOf", "oneOf"].into_iter().filter_map(|key| {
        let list = keywords.get(key).filter(|it| it.as_array().is_some_and(Vec::is_empty))?;
        Some((list, format!("an empty `{key}` allows no value; leave it out if it is not set")))
    });
    misspelt.chain(format).chain(empty).chain(undeclared_requirements(keywords))
}

fn undeclared_requirements(
    keywords: &Map<String, Value>,
) -> impl Iterator<Item = (&Value, String)> {
    let declared = keywords.get("properties").and_then(Value::as_object);
    let required = keywords.get("required").and_then(Value::as_array).into_iter().flatten();
    let undeclared = required.filter_map(move |value| {
        let (name, declared) = (value.as_str()?, declared?);
        (!declared.contains_key(name)).then_some((value, name, declared))
    });
    undeclared.take(Warning::MOST).filter_map(|(value, name, declared)| {
        let meant = nearest(name, declared.keys().map(String::as_str))?;
        Some((value, format!("`{name}` is not among the properties; did you mean `{meant}`?")))
    })
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// Extensions and the `$` keywords that assert nothing are let be.
fn is_unknown(key: &str) -> bool {
    !(is_in(ASSERTIONS, key)
        || is_in(ANNOTATIONS, key)
        || key.starts_with('$')
        || key.starts_with("x-"))
}

/// The candidate that `word` is a slip for: one edit away, or two in a long word, ignoring case.
fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let slips = match word.len() {
        ..3 => 0,
        3..8 => 1,
        8..64 => 2,
        _ => return None,
    };
    let word = word.to_lowercase();
    let alike = candidates.into_iter().filter(|known| known.len().abs_diff(word.len()) <= slips);
    let distances = alike.map(|known| (strsim::osa_distance(&word, &known.to_lowercase()), known));
    distances.filter(|(distance, _)| *distance <= slips).min().map(|(_, known)| known)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn slips_are_named_with_what_was_meant() {
        for (inner, at, meant) in [
            (json!({ "propertys": {} }), "/propertys", "`properties`"),
            (json!({ "requried": [] }), "/requried", "`required`"),
            (json!({ "unique_items": true }), "/unique_items", "`uniqueItems`"),
            (json!({ "enum": [] }), "/enum", "allows no value"),
            (json!({ "ref": "#" }), "/ref", "`$ref`"),
            (json!({ "format": "datetime" }), "/format", "`date-time`"),
            (json!({ "format": "url" }), "/format", "`uri`"),
            (json!({ "format": "phone" }), "/format", "is not enforced"),
            (
                json!({ "properties": { "name": {} }, "required": ["nmae"] }),
                "/required/0",
                "`name`",
            ),
        ] {
            let warnings = lint(&json!({ "anyOf": [{ "properties": { "a": inner } }] })).unwrap();
            let [warning] = &*warnings else { panic!("{inner}: {warnings:?}") };
            assert_eq!(warning.at.path(), format!("/anyOf/0/properties/a{at}"));
            assert!(warning.message.contains(meant), "{warning}");
        }
    }

    #[test]
    fn what_is_no_schema_is_refused() {
        for (document, remedy) in [
            (json!({ "name": "Ana", "title": "Dr" }), "a schema looks like"),
            (json!({ "age": { "type": "integer" } }), "a schema looks like"),
            (
                json!({ "name": "n", "strict": true, "schema": { "type": "null" } }),
                "under `schema`",
            ),
            (json!({ "Type": "object" }), "did you mean `type`"),
        ] {
            assert!(lint(&document).unwrap_err().to_string().contains(remedy), "{document}");
        }
    }

    #[test]
    fn sound_schemas_pass_in_silence() {
        for schema in [
            json!(true),
            json!({ "min_items": 1, "items": { "format": "int-or-string" } }),
            json!({ "$schema": "", "title": "Anything", "x-note": 1 }),
            json!({ "properties": { "typo": { "format": "double", "example": 1, "nullable": true } } }),
            json!({ "const": { "requried": 1 }, "required": ["inherited"], "format": "uint8" }),
        ] {
            assert_eq!(lint(&schema), Ok(Vec::new()), "{schema}");
        }
    }
}
