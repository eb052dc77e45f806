use serde_json::json;

use crate::support::{Scratch, example, parse, windows_encodings};

const BOUNDED: &str = r#"{
  "type": "object",
  "properties": {
    "age": { "type": "integer", "minimum": 0 }
  },
  "additionalProperties": false
}"#;

#[test]
fn a_good_schema_is_ok() {
    let scratch = Scratch::new();
    assert_eq!(scratch.write("s.json", BOUNDED).run("check s.json").success(), "ok\n");
    assert_eq!(scratch.pipe(example("contact.json"), "check - --hosted --tool").success(), "ok\n");
}

#[test]
fn an_error_shows_its_place_however_the_file_was_saved() {
    let scratch = Scratch::new();
    let schema = "{\n  \"title\": \"Año\",\n  \"type\": \"string\", \"pattern\": \"(a)\\\\1\"\n}";
    for saved in windows_encodings(schema).into_iter().chain([schema.into()]) {
        let excerpt = "s.json:3:21\n3 |   \"type\": \"string\", \"pattern\": \"(a)\\\\1\"\n  |                     ^";
        scratch.write("s.json", saved).run("check s.json").fails(2, &["#/pattern", excerpt]);
    }
}

#[test]
fn malformed_json_names_its_line_and_column() {
    let scratch = Scratch::new();
    for (text, place) in [
        ("", "s.json:1:1"),
        ("{\"título\": 1,}", "s.json:1:14"),
        ("{\n  // a comment\n}", "s.json:2:3"),
        ("{\"a\": \"unclosed\n}", "s.json:1:16"),
    ] {
        scratch.write("s.json", text).run("check s.json").fails(2, &["not valid JSON", place]);
    }
    scratch.write("s.json", "[".repeat(10_000));
    scratch.run("check s.json").fails(2, &["over 127 levels deep", "s.json:1:128"]);
}

#[test]
fn a_repeated_key_is_ambiguous() {
    let scratch = Scratch::new();
    scratch.write("part.json", "{\"minimum\": 1.5,\n \"minimum\": -1}");
    for (text, key, place) in [
        (r#"{"type": "string", "type": "null"}"#, "type", "s.json:1:25"),
        (r#"{"anyOf": [true, {"enum": [{"a": 1, "\u0061": 2}]}]}"#, "a", "s.json:1:44"),
        (r#"{"$ref": "part.json"}"#, "minimum", "part.json:2:10"),
    ] {
        let cause = format!("the key {key:?} appears twice");
        scratch.write("s.json", text).run("check s.json").fails(2, &[&cause, place]);
    }
    let apart = r#"{"enum": [{"a": 1e99}, {"a": {"a": null}}, -1, "a"]}"#;
    assert_eq!(scratch.write("s.json", apart).run("check s.json").success(), "ok\n");
}

#[test]
fn the_draft_applies_where_none_is_declared() {
    let scratch = Scratch::new();
    scratch.write(
        "s.json",
        r#"{"type": "integer", "minimum": 1, "exclusiveMinimum": true, "maximum": 2}"#,
    );
    assert_eq!(scratch.run("sample -s s.json --draft 4 -n 5").success(), "2\n".repeat(5));

    let schema =
        r##"{"$ref": "#/definitions/a", "maximum": 1, "definitions": {"a": {"const": 2}}}"##;
    scratch.write("s.json", schema).run("check s.json").fails(2, &["s.json:1:"]);
    let outcome = scratch.run("check s.json --draft 7");
    assert!(outcome.status == Some(0) && outcome.stderr.starts_with("warning: "), "{outcome:#?}");
}

#[test]
fn hosted_rejects_what_fix_repairs() {
    let scratch = Scratch::new();
    let reason =
        "#/properties/age/minimum: For 'integer' type, property 'minimum' is not supported";
    scratch
        .write("s.json", BOUNDED)
        .run("check s.json --hosted")
        .fails(2, &[reason, "s.json:4:33"]);

    let fixed = scratch.run("check s.json --hosted --fix").success();
    assert_eq!(
        parse(&fixed)["properties"]["age"],
        json!({"type": "integer", "description": "{minimum: 0}"})
    );
    assert_eq!(scratch.pipe(fixed, "check - --hosted").success(), "ok\n");
}

#[test]
fn hosted_counts_optional_parameters() {
    let properties: serde_json::Map<_, _> =
        (0..25).map(|n| (n.to_string(), json!({"type": "null"}))).collect();
    let schema = json!({"type": "object", "properties": properties, "additionalProperties": false});
    Scratch::new()
        .pipe(schema.to_string(), "check - --hosted")
        .fails(2, &["too many optional parameters (25)"]);
}

#[test]
fn fix_says_what_it_cannot_repair() {
    let outcome = Scratch::new()
        .pipe(r##"{"type": "array", "items": {"$ref": "#"}}"##, "check - --hosted --fix");
    assert!(outcome.status == Some(2) && outcome.stderr.contains("Circular"), "{outcome:#?}");
}

#[test]
fn the_usual_mistakes_are_named() {
    let scratch = Scratch::new();
    scratch
        .write("s.json", r#"{"name": "Ana"}"#)
        .run("check -s s.json")
        .fails(2, &["not a keyword"]);
    scratch.write("s.json", "{\n  // why\n}").run("check s.json").fails(2, &["has no comments"]);
    let outcome =
        scratch.write("s.json", r#"{"type": "string", "maxlength": 1}"#).run("check s.json");
    assert!(outcome.status == Some(0) && outcome.stderr.contains("`maxLength`?"), "{outcome:#?}");
}
