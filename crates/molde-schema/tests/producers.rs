//! Schemas that are nearly standard: what is assumed of them, and what a declared draft changes.

use molde_schema::{Draft, Options, Schema, standard_form};
use serde_json::{Value, json};

fn standard(schema: &Value) -> Value {
    standard_form(schema, &Options::default()).into_owned()
}

#[test]
fn each_habit_has_a_standard_form_that_is_final() {
    let null_type = json!({ "type": "null" });
    for (written, meant) in [
        (json!({ "enum": ["a"], "x-nullable": true }), json!({ "enum": ["a", null] })),
        (
            json!({ "anyOf": [{ "type": "string" }], "nullable": true }),
            json!({ "anyOf": [{ "type": "string" }, null_type] }),
        ),
        (
            json!({ "title": "T", "allOf": [{ "type": "array" }], "nullable": true }),
            json!({ "title": "T", "anyOf": [{ "allOf": [{ "type": "array" }] }, null_type] }),
        ),
        (
            json!({ "type": "string", "format": "int-or-string", "nullable": true }),
            json!({ "type": ["integer", "string", "null"] }),
        ),
        (
            json!({ "type": ["STR", "String", null, "undefined"] }),
            json!({ "type": ["string", "null"] }),
        ),
        (json!({ "type": null }), null_type.clone()),
        (json!({ "type": null, "enum": [1], "items": null }), json!({ "enum": [1] })),
        (json!({ "type": "ARRAY", "maxItems": "3" }), json!({ "type": "array", "maxItems": 3 })),
        (
            json!({ "additionalProperties": [], "required": {} }),
            json!({ "additionalProperties": {} }),
        ),
        (
            json!({ "properties": { "a": { "required": true }, "b": [] }, "required": true }),
            json!({ "properties": { "a": {}, "b": {} }, "required": ["a"] }),
        ),
    ] {
        assert_eq!(standard(&written), meant);
        assert_eq!(standard(&meant), meant);
        assert!(!Schema::compile(&written).unwrap().assumptions().is_empty(), "{written}");
        assert!(Schema::compile(&meant).unwrap().assumptions().is_empty(), "{meant}");
    }
}

#[test]
fn data_and_names_are_no_keywords() {
    let habits = json!({ "type": "STRING", "nullable": true });
    let schema = json!({
        "properties": { "nullable": true, "required": true, "a": { "const": habits, "default": habits } },
    });
    assert_eq!(standard(&schema), schema);
}

#[test]
fn a_declared_draft_is_followed_to_the_letter_with_a_warning() {
    let draft = "https://json-schema.org/draft/2020-12/schema";
    for habit in [
        json!({ "nullable": true }),
        json!({ "format": "uuid4" }),
        json!({ "format": "int-or-string" }),
        json!({ "min_items": 1 }),
    ] {
        let mut declared = habit.clone();
        declared["$schema"] = draft.into();
        let inside = json!({ "items": declared });
        let by_option = Options::default().with_draft(Draft::Draft7);
        for (schema, options) in
            [(&declared, &Options::default()), (&inside, &Options::default()), (&habit, &by_option)]
        {
            assert_eq!(*standard_form(schema, options), *schema);
            let compiled = Schema::compile_with(schema, options).unwrap();
            assert!(compiled.assumptions().is_empty(), "{schema}");
            assert!(compiled.warnings()[0].message.contains("declare no draft"), "{schema}");
        }
    }
}

#[test]
fn pointers_are_those_of_the_schema_as_written() {
    let schema = |inner: Value| {
        json!({
            "properties": {
                "a": { "nullable": true, "allOf": [{ "items": inner }] },
                "b": { "$ref": "#/properties/a/allOf/0/items" },
            },
        })
    };
    let renamed = json!({ "any_of": [{ "min_items": -1 }], "not": false, "nullable": true });
    assert_eq!(Schema::compile(&renamed).unwrap_err().at().path(), "/any_of/0/min_items");
    let error = Schema::compile(&schema(json!({ "pattern": "(" }))).unwrap_err();
    assert_eq!(error.at().path(), "/properties/a/allOf/0/items/pattern");
    let sound = standard(&schema(json!({ "const": 1 })));
    let reference = sound["properties"]["b"]["$ref"].as_str().unwrap();
    assert_eq!(sound.pointer(&reference[1..]), Some(&json!({ "const": 1 })));
}

#[test]
fn another_document_has_habits_too() {
    let options =
        Options::default().with_document("a.json", json!({ "$defs": { "A": { "type": "NULL" } } }));
    let compiled = Schema::compile_with(&json!({ "$ref": "a.json#/$defs/A" }), &options).unwrap();
    assert_eq!(compiled.assumptions()[0].to_string(), "a.json#/$defs/A/type: the type is null");
}
