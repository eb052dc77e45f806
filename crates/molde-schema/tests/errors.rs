//! Refusals name their cause and their place, and come soon.

use molde_schema::{Draft, Options, Schema, SchemaError};
use serde_json::{Value, json};

fn refusal(schema: &Value) -> SchemaError {
    Schema::compile(schema).expect_err("the schema should be refused")
}

#[test]
fn errors_point_at_the_cause() {
    let nested =
        |schema| json!({ "type": "object", "properties": { "a/b": schema }, "required": ["a/b"] });
    for (schema, expected) in [
        (
            json!({ "pattern": "(a)\\1" }),
            "#/properties/a~1b/pattern: cannot enforce `pattern`: it has a backreference",
        ),
        (json!({ "pattern": "(" }), "#/properties/a~1b/pattern: `pattern` is not a regular"),
        (json!({ "type": "text" }), "#/properties/a~1b/type: expected a type"),
        (json!({ "minLength": -1 }), "#/properties/a~1b/minLength: expected a count"),
        (
            json!({ "required": "a" }),
            "#/properties/a~1b/required: expected an array of property names",
        ),
        (json!({ "$ref": "#/$defs/gone" }), "#/properties/a~1b/$ref: `#/$defs/gone` leads nowhere"),
        (
            json!({ "$ref": "#/properties/a~1b" }),
            "#/properties/a~1b: cannot enforce `$ref`: it leads back to itself",
        ),
        (
            json!({ "type": "integer", "minimum": 9, "maximum": 2 }),
            "#/properties/a~1b: no value satisfies",
        ),
        (
            json!({ "type": "array", "items": { "type": "boolean" }, "uniqueItems": true, "minItems": 3 }),
            "#/properties/a~1b: no value",
        ),
        (
            json!({ "type": "number", "exclusiveMinimum": 0.1, "exclusiveMaximum": 0.10000000000000002 }),
            "#/properties/a~1b: too complex: its numbers are all too large or too fine",
        ),
        (
            json!({ "maxItems": 5, "not": { "uniqueItems": true } }),
            "#/properties/a~1b: cannot enforce `uniqueItems`",
        ),
        (
            json!({ "$schema": "http://json-schema.org/draft-03/schema#" }),
            "#/properties/a~1b/$schema: cannot enforce",
        ),
    ] {
        let message = refusal(&nested(schema)).to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}

#[test]
fn what_is_not_reached_is_not_read() {
    Schema::compile(&json!({ "$defs": { "broken": { "$ref": "#/nowhere", "type": 7 } } })).unwrap();
}

#[test]
fn ignored_keywords_are_warned_of() {
    let schema = json!({ "const": 1, "properties": { "a": { "$ref": "#", "title": "fine", "maxLength": 1 } } });
    let schema =
        Schema::compile_with(&schema, &Options::default().with_draft(Draft::Draft4)).unwrap();
    let places: Vec<_> = schema.warnings().iter().map(|warning| warning.at.path()).collect();
    assert_eq!(places, ["/const", "/properties/a/maxLength"]);
}

#[test]
fn a_missing_document_is_named_by_the_key_that_supplies_it() {
    for (id, reference, key) in [
        (None, "defs/my address.json#/x", "defs/my address.json"),
        (None, "./a/../b.json#/x", "b.json"),
        (None, "../up.json#/x", "../up.json"),
        (None, "/etc/root.json#/x", "/etc/root.json"),
        (None, "https://example.com/a.json#/x", "https://example.com/a.json"),
        (Some("https://example.com/dir/root.json"), "sibling.json#/x", "sibling.json"),
    ] {
        let mut schema = json!({ "$ref": reference });
        if let Some(id) = id {
            schema["$id"] = id.into();
        }
        assert!(
            matches!(refusal(&schema), SchemaError::MissingDocument { uri, .. } if uri == key),
            "{reference}"
        );

        let options = Options::default().with_document(key, json!({ "x": { "type": 1 } }));
        let error = Schema::compile_with(&schema, &options).unwrap_err();
        assert_eq!(
            (error.at().document(), error.at().path()),
            (Some(key), "/x/type"),
            "{reference}"
        );
    }
}

/// `json!` copies what it is given, by recursion.
fn wrapped(keyword: &str, inner: Value) -> Value {
    Value::Object([(keyword.to_owned(), inner)].into_iter().collect())
}

#[test]
fn hostile_schemas_are_too_complex() {
    let choices = (0..40).map(|i| json!({ "anyOf": [{ "required": [format!("a{i}")] }, { "required": [format!("b{i}")] }] }));
    let chain = |link: &dyn Fn(Value) -> Value, length| {
        let links = (0..length)
            .map(|i| (format!("d{i}"), link(json!({ "$ref": format!("#/$defs/d{}", i + 1) }))));
        let definitions: Value =
            links.chain([(format!("d{length}"), json!({ "minimum": 0 }))]).collect();
        json!({ "$ref": "#/$defs/d0", "$defs": definitions })
    };
    for (why, schema) in [
        ("allOf of anyOf", json!({ "allOf": choices.collect::<Value>() })),
        ("an exploding pattern", json!({ "pattern": "^[ab]*a[ab]{30}$" })),
        ("nested repeats", json!({ "pattern": "((a{1000}){1000}){1000}b" })),
        ("nested groups", json!({ "pattern": "(".repeat(10_000) })),
        ("a long pattern length", json!({ "pattern": "^(ab)*$", "minLength": 2_000_000_000 })),
        (
            "a huge contains count",
            json!({ "contains": { "const": 1 }, "minContains": 2_000_000_000 }),
        ),
        ("a huge number", serde_json::from_str(r#"{"maximum": 1e999999}"#).unwrap()),
        ("a chain of references", chain(&|next| json!({ "not": next }), 10_000)),
        ("references that double", chain(&|next| json!({ "allOf": [next, next] }), 60)),
        ("deep nesting", (0..10_000).fold(json!({}), |inner, _| wrapped("items", inner))),
    ] {
        assert!(matches!(refusal(&schema), SchemaError::TooComplex { .. }), "{why}");
        // Dropping a value recurses as deeply as it nests.
        std::mem::forget(schema);
    }
    Schema::compile(&chain(&|next| json!({ "type": "array", "items": next }), 10_000)).unwrap();
    let needed = |next| json!({ "type": "array", "items": next, "minItems": 1 });
    Schema::compile(&chain(&needed, 127)).unwrap();
    assert!(refusal(&chain(&needed, 128)).to_string().contains("more than 127 levels"));
}
