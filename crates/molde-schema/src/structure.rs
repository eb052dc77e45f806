//! A schema without its annotations, as a key for caches of compiled schemas.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::read::{Documents, Holds, holds, refers_only_to_subschemas};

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

/// The schema less its annotations, which means the same under the default options.
///
/// The compiler's own resolver is asked where each reference leads. Unless all lead to subschemas,
/// an annotation might be read as something else, and the schema is given whole.
///
/// Only keywords are dropped: a *property* named `description` stays. Key order is part of the
/// structure, so compare the serialised texts, not the values.
pub fn structure(schema: &Value) -> Value {
    let is_safe = refers_only_to_subschemas(&Documents::new(schema, &BTreeMap::new()));
    if is_safe { stripped(schema) } else { schema.clone() }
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
        for schema in [
            json!({ "default": { "type": "null" }, "$ref": "#/default" }),
            json!({ "$ref": "#/$defs", "$defs": { "properties": { "title": { "const": 1 } } } }),
        ] {
            assert_eq!(structure(&schema), schema);
        }
    }
}
