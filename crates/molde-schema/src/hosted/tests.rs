use serde_json::{Value, json};

use super::*;

fn object(properties: Value, required: &[&str]) -> Value {
    json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false})
}

#[test]
fn accepts_the_subset() {
    let text = json!({"type": "string"});
    for schema in [
        json!({"type": ["string", "null"], "format": "uuid", "title": "t", "default": {"minimum": 1}}),
        json!({"type": "string", "pattern": r"^(?:a|b)[\b(?=]\\b\d{2,3}$"}),
        json!({"enum": ["a", 1, true, null]}),
        json!({"const": null}),
        json!({"type": "array", "minItems": 1}),
        json!({"anyOf": [text, {"type": "null"}]}),
        json!({"allOf": [{"$ref": "#/definitions/a%20b"}], "definitions": {"a b": text}}),
        json!({"anyOf": [{"$ref": "#/$defs/a"}, {"$ref": "#/$defs/a"}], "$defs": {"a": text}}),
        object(json!({"minimum": text, "$ref": text}), &[]),
    ] {
        assert_eq!(check(&schema, Role::Format).err(), None, "{schema}");
    }
}

#[test]
fn rejects_the_rest_and_says_where() {
    let text = json!({"type": "string"});
    let list = |name: &str| json!({"type": "array", "items": {"$ref": format!("#/$defs/{name}")}});
    for (schema, at, reason) in [
        (json!({}), "", "Empty schema"),
        (json!({"type": "array", "items": true}), "/items", "must be an object"),
        (json!({"type": "text"}), "/type", "not valid"),
        (json!({"enum": [[1]]}), "/enum", "strings, numbers"),
        (json!({"const": {}}), "/const", "string, number"),
        (json!({"type": ["string", "null"], "enum": ["a"]}), "/enum", "type array"),
        (json!({"type": "object"}), "", "'additionalProperties'"),
        (json!({"type": "object", "additionalProperties": text}), "/additionalProperties", "false"),
        (json!({"type": "array", "minItems": 2}), "/minItems", "other than 0 or 1"),
        (
            json!({"type": "array", "maxItems": 2}),
            "/maxItems",
            "For 'array' type, property 'maxItems'",
        ),
        (
            object(json!({"a/b": {"type": "number", "maximum": 1}}), &[]),
            "/properties/a~1b/maximum",
            "'number'",
        ),
        (json!({"type": "string", "minLength": 1}), "/minLength", "'minLength'"),
        (json!({"type": "string", "format": "regex"}), "/format", "format 'regex'"),
        (json!({"type": "string", "pattern": r"(a)\1"}), "/pattern", "backreference"),
        (json!({"type": "string", "pattern": "(?<!a)b"}), "/pattern", "lookbehind"),
        (json!({"type": "string", "pattern": r"[a]\b"}), "/pattern", "word boundary"),
        (json!({"type": "string", "pattern": "(?i)a"}), "/pattern", "inline flag"),
        (json!({"type": "string", "pattern": r"[\pL]"}), "/pattern", "ECMA-262 lacks"),
        (json!({"type": "string", "x-order": 1}), "/x-order", "'x-order'"),
        (json!({"oneOf": [text]}), "/oneOf", "'oneOf'"),
        (json!({"not": text}), "/not", "'not'"),
        (json!({"type": "string", "anyOf": [text]}), "/type", "For 'anyOf'"),
        (json!({"allOf": [text, {"type": "null"}]}), "/allOf", "conflict"),
        (json!({"allOf": [text, {"anyOf": [text]}]}), "/allOf", "'anyOf'"),
        (json!({"$ref": "other.json"}), "/$ref", "External"),
        (json!({"$ref": "#/$defs/a"}), "/$ref", "non-existent"),
        (object(json!({"next": {"$ref": "#"}}), &[]), "/properties/next/$ref", "Circular"),
        (
            json!({"$ref": "#/$defs/a", "$defs": {"a": list("b"), "b": list("a")}}),
            "/$defs/b/items/$ref",
            "Circular",
        ),
    ] {
        let found = check(&schema, Role::Format).expect_err(&schema.to_string());
        assert!(found.at == at && found.reason.contains(reason), "{schema}: {found:?}");
    }
}

#[test]
fn only_a_tool_may_not_start_with_a_combinator() {
    let schema = json!({"anyOf": [object(json!({}), &[])]});
    assert!(check(&schema, Role::Format).is_ok());
    assert_eq!(check(&schema, Role::Tool).unwrap_err().at, "/anyOf");
}

#[test]
fn long_chains_pass_and_deep_nesting_is_refused() {
    let link = |n: usize| (n.to_string(), json!({"$ref": format!("#/$defs/{}", n + 1)}));
    let mut definitions: serde_json::Map<_, _> = (0..20_000).map(link).collect();
    definitions.insert("20000".to_owned(), json!({"type": "null"}));
    assert!(check(&json!({"$ref": "#/$defs/0", "$defs": definitions}), Role::Format).is_ok());

    let deep =
        (0..200).fold(json!({"type": "null"}), |items, _| json!({"type": "array", "items": items}));
    assert!(check(&deep, Role::Format).unwrap_err().reason.starts_with("Schema is too complex"));
    assert!(transform(&deep).is_err());
}

#[test]
fn each_written_property_counts_once() {
    let shared = json!({"$ref": "#/$defs/inner"});
    let either = json!({"anyOf": [{"type": "string"}, {"type": "number"}]});
    let mut schema = object(json!({"a": shared, "b": shared, "c": either}), &["a", "c"]);
    schema["$defs"] = json!({"inner": object(json!({"d": {"type": ["string", "null"]}}), &[])});
    assert_eq!(check(&schema, Role::Tool), Ok(Counts { optional: 2, unions: 2 }));
}

#[test]
fn the_limits_are_inclusive() {
    let total = |optional, unions| {
        [Counts { optional, unions: 1 }, Counts { optional: 1, unions }].into_iter().sum()
    };
    assert_eq!(check_limits(20, total(23, 15)), Ok(()));
    for (tools, counts, start) in [
        (21, total(23, 15), "Too many strict tools (21)"),
        (20, total(24, 15), "Schemas contains too many optional parameters (25)"),
        (20, total(23, 16), "Schemas contains too many parameters with union types (17"),
    ] {
        let message = check_limits(tools, counts).expect_err(start).to_string();
        assert!(message.starts_with(start), "{message}");
    }
}

#[test]
fn transforms_as_the_sdk_does() {
    for (before, after) in [
        (
            r#"{"type":"string","format":"regex","pattern":"^a+$","description":"d","default":null}"#,
            r#"{"type":"string","description":"d\n\n{pattern: ^a+$, default: None, format: regex}"}"#,
        ),
        (r#"{"type":"string","enum":["a"],"title":"T"}"#, r#"{"enum":["a"],"title":"T"}"#),
        (
            r#"{"type":"string","format":"","examples":["ñ\u00ad\u200b\n"]}"#,
            r#"{"type":"string","description":"{examples: ['ñ\\xad\\u200b\\n']}"}"#,
        ),
        (r#"{"oneOf":[{"const":null}]}"#, r#"{"anyOf":[{"const":null}]}"#),
        (
            r#"{"type":"object","additionalProperties":{"type":"integer"}}"#,
            r#"{"type":"object","properties":{},"additionalProperties":false}"#,
        ),
        (
            r#"{"type":"array","minItems":2,"prefixItems":[{"const":"it's"},true]}"#,
            r#"{"type":"array","description":"{prefixItems: [{'const': \"it's\"}, True], minItems: 2}"}"#,
        ),
        (
            r#"{"type":"number","minimum":0.00001,"maximum":1.50,"multipleOf":1e2}"#,
            r#"{"type":"number","description":"{minimum: 1e-05, maximum: 1.5, multipleOf: 100.0}"}"#,
        ),
        (
            r##"{"$ref":"#/$defs/a","title":"gone","$defs":{"a":{"type":"array","minItems":1}}}"##,
            r##"{"$defs":{"a":{"type":"array","minItems":1}},"$ref":"#/$defs/a"}"##,
        ),
    ] {
        let schema = serde_json::from_str(before).unwrap();
        assert_eq!(transform(&schema).unwrap().to_string(), after, "{before}");
    }
    assert_eq!(transform(&object(json!({"any": {}}), &[])).unwrap_err().at, "/properties/any");
}
