//! A lenient compilation names just the keyword that it leaves out, and a wrapper is no schema.

use molde_schema::{Meter, Options, Schema, SchemaError};
use serde_json::{Value, json};

fn waived(schema: &Value) -> Result<Vec<String>, SchemaError> {
    let (_, waived) = Schema::compile_leniently(schema, &Options::default(), &Meter::default())?;
    Ok(waived.iter().map(|it| it.at.path().replace("/properties/a", "")).collect())
}

#[test]
fn only_the_keyword_at_fault_is_waived() {
    let either = |n| json!({ "anyOf": [{ "required": [format!("a{n}")] }, { "required": [format!("b{n}")] }] });
    let choices: Vec<_> = (0..20).map(|n| format!("/allOf/{n}/anyOf")).collect();
    let choices: Vec<_> = choices.iter().map(String::as_str).collect();
    let scarce = json!({ "enum": [1, 2] });
    for (flawed, pointers) in [
        (json!({ "type": "string", "maxLength": 3 }), &[][..]),
        (json!({ "pattern": "(a)\\1", "maxLength": 3 }), &["/pattern"]),
        (json!({ "pattern": "^[ab]*a[ab]{30}$", "type": "string" }), &["/pattern"]),
        (json!({ "$ref": "#/$defs/gone" }), &["/$ref"]),
        (json!({ "$ref": "other.json" }), &["/$ref"]),
        (json!({ "$ref": "#/properties/a" }), &["/$ref"]),
        (json!({ "type": "text", "minimum": "one" }), &["/type", "/minimum"]),
        (json!("string"), &[""]),
        (json!({ "not": { "pattern": "(a)\\1" } }), &["/not/pattern"]),
        (json!({ "patternProperties": { "(a)\\1": {}, "b": {} } }), &["/patternProperties/(a)\\1"]),
        (
            json!({ "type": "array", "prefixItems": [scarce, scarce, scarce], "minItems": 3, "uniqueItems": true }),
            &["/uniqueItems"],
        ),
        (json!({ "type": "integer", "minimum": 2, "maximum": 1 }), &["/minimum"]),
        (json!({ "type": "object", "allOf": (0..20).map(either).collect::<Value>() }), &choices),
    ] {
        let properties = json!({ "a": flawed, "b": { "pattern": "^b+$" } });
        let schema = json!({ "type": "object", "properties": properties, "required": ["a"] });
        assert_eq!(waived(&schema).unwrap(), pointers, "{flawed}");
    }
}

#[test]
fn a_wrapper_is_refused_even_leniently() {
    let inner = json!({ "type": "object", "required": ["a"] });
    for wrapper in [
        json!({ "name": "n", "strict": true, "schema": inner }),
        json!({ "json_schema": { "name": "n", "schema": inner } }),
        json!({ "name": "n", "parameters": inner, "type": "object" }),
    ] {
        for error in [Schema::compile(&wrapper).unwrap_err(), waived(&wrapper).unwrap_err()] {
            assert!(error.to_string().contains("give only what is under"), "{wrapper}: {error}");
        }
    }
    Schema::compile(&json!({ "schema": inner, "required": ["b"] })).unwrap();
}
