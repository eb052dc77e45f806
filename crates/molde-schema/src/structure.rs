//! A schema without its annotations, as a key for caches of compiled schemas.

use serde_json::{Map, Value};

use crate::Limits;
use crate::read::{Holds, holds};

const ANNOTATIONS: [&str; 8] = [
    "title",
    "description",
    "$comment",
    "default",
    "examples",
    "deprecated",
    "readOnly",
    "writeOnly",
];

/// The schema less its annotations. Schemas whose structures are written alike compile alike.
///
/// Only keywords are dropped: a *property* named `description` stays. Key order is part of the
/// structure, so compare the serialised texts, not the values.
pub fn structure(schema: &Value) -> Value {
    if refers_into_annotation(schema, 0) { schema.clone() } else { stripped(schema) }
}

fn stripped(schema: &Value) -> Value {
    let Value::Object(keywords) = schema else { return schema.clone() };
    let kept = keywords.iter().filter(|(keyword, _)| !ANNOTATIONS.contains(&keyword.as_str()));
    let kept = kept.map(|(keyword, value)| {
        let value = match (holds(keyword), value) {
            (Holds::Schemas, Value::Array(schemas)) => schemas.iter().map(stripped).collect(),
            (Holds::Schemas, _) => stripped(value),
            (Holds::NamedSchemas, Value::Object(schemas)) => {
                schemas.iter().map(|(name, schema)| (name.clone(), stripped(schema))).collect()
            }
            _ => value.clone(),
        };
        (keyword.clone(), value)
    });
    Value::Object(kept.collect::<Map<_, _>>())
}

/// A pointer may lead anywhere, even into a `default`, and that makes the annotation structure.
fn refers_into_annotation(value: &Value, depth: usize) -> bool {
    let inside = |child| refers_into_annotation(child, depth + 1);
    match value {
        _ if depth > 2 * Limits::DEPTH => true,
        Value::Array(items) => items.iter().any(inside),
        Value::Object(members) => members.iter().any(|(key, child)| match (key.as_str(), child) {
            ("$ref" | "$dynamicRef", Value::String(reference)) => crosses_annotation(reference),
            _ => inside(child),
        }),
        _ => false,
    }
}

fn crosses_annotation(reference: &str) -> bool {
    let decoded = percent_encoding::percent_decode_str(reference).decode_utf8_lossy();
    let pointer = decoded.split_once('#').map_or("", |(_, pointer)| pointer);
    let mut is_name = false;
    pointer.split('/').any(|segment| {
        let is_keyword = !is_name;
        is_name = is_keyword && holds(segment) == Holds::NamedSchemas;
        is_keyword && ANNOTATIONS.contains(&segment)
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn drops_annotations_and_nothing_else() {
        let schema = json!({
            "title": "T",
            "properties": {
                "description": { "description": "d", "const": { "title": "kept" } },
                "copy": { "$ref": "#/properties/description" },
            },
            "anyOf": [{ "default": 1, "type": "object" }],
        });
        let expected = json!({
            "properties": {
                "description": { "const": { "title": "kept" } },
                "copy": { "$ref": "#/properties/description" },
            },
            "anyOf": [{ "type": "object" }],
        });
        assert_eq!(structure(&schema), expected);
    }

    #[test]
    fn keeps_an_annotation_that_is_referred_to() {
        let schema = json!({ "default": { "type": "null" }, "$ref": "#/default" });
        assert_eq!(structure(&schema), schema);
    }
}
