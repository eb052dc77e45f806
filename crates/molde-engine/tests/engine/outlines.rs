//! How the prompt shows a format's schema.

use serde_json::{Value, json};

use crate::support::scripted::Setup;
use crate::support::*;

fn shown(schema: &Value, plain: bool) -> String {
    let engine = Setup::fitted(PLAIN).start().engine;
    let prompt = engine.prompt_text(&for_value("Go.", schema).with_plain(plain)).unwrap();
    let (_, rest) = prompt.split_once("Answer in JSON").unwrap();
    rest.split_once("\n\nGo.").unwrap().0.to_owned()
}

#[test]
fn a_schema_is_shown_as_a_list_of_fields() {
    let guest = object(json!({ "born": { "type": ["string", "null"], "format": "date" } }));
    let schema = json!({
        "type": "object",
        "properties": {
            "intent": { "enum": ["buy", "sell"], "description": "What they want" },
            "size": { "enum": [1, 2] },
            "level": { "oneOf": [{ "const": "P1", "description": "Outage" }, { "const": "P2", "title": "Slow" }] },
            "code": { "type": "string", "maxLength": 3 },
            "guests": { "type": "array", "items": { "$ref": "#/$defs/guest" } },
        },
        "required": ["intent", "size", "level", "code"],
        "$defs": { "guest": guest },
    });
    let expected = r#" with these fields:
- intent (string): What they want
- size (one of 1, 2)
- level (string)
  - "P1": Outage
  - "P2": Slow
- code (string, maxLength 3)
- guests (array of object, optional)
  - born (date as YYYY-MM-DD or null)"#;
    assert_eq!(shown(&schema, false), expected);
}

#[test]
fn what_a_list_cannot_show_is_shown_as_written() {
    let recursive = json!({ "type": "array", "items": { "$ref": "#" } });
    let union = json!({ "anyOf": [object(json!({ "a": {} })), object(json!({ "b": {} }))] });
    let listed = object(json!({ "a": { "enum": ["x", "y"] } }));
    for (schema, plain) in [(recursive, false), (union, false), (listed, true)] {
        let shown = shown(&schema, plain);
        let json = shown.strip_prefix(" that follows this schema:\n").expect(&shown);
        assert_eq!(serde_json::from_str::<Value>(json).unwrap(), schema);
    }
}

#[test]
fn references_cannot_multiply_a_description() {
    let fields = (0..600).map(|n| (format!("f{n}"), json!({ "$ref": "#/$defs/long" })));
    let defs = json!({ "long": { "description": "x".repeat(2000) } });
    let schema = json!({ "properties": Value::from_iter(fields), "$defs": defs });
    assert!(shown(&schema, false).starts_with(" that follows this schema:"));
}
