//! The ways to say what is wanted, other than a file of standard JSON Schema.

use serde_json::json;

use crate::support::{Scratch, parse, windows_encodings};

#[test]
fn a_schema_may_be_the_argument_itself() {
    let scratch = Scratch::new();
    assert_eq!(scratch.run(r#"sample -s {"const":[1]}"#).success(), "[1]\n");
    scratch.run(r#"check {"minLength":"one"}"#).fails(2, &["#/minLength", "<argument>:1:2"]);
    scratch.run(r#"check {"$ref":"a.json"}"#).fails(2, &["cannot refer to files"]);
}

#[test]
fn yaml_keeps_words_and_codes_as_they_are_written() {
    let scratch = Scratch::new();
    scratch.write("part.yml", "const: &all [no, On, 007, 2026-01-02, 0.1, true, null, {200: ok}]");
    let meant = parse(r#"["no", "On", "007", "2026-01-02", 0.1, true, null, {"200": "ok"}]"#);
    for bytes in windows_encodings("# A comment\n---\n$ref: part.yml\n") {
        assert_eq!(parse(&scratch.write("s.YAML", bytes).run("sample -s s.YAML").success()), meant);
    }
    for unclear in ["type: string\ntype: number", "type: string\n---\ntype: number", "a: [", ""] {
        let outcome = scratch.write("s.yaml", unclear).run("check s.yaml");
        assert!(outcome.status == Some(2) && outcome.stderr.contains("s.yaml"), "{outcome:?}");
    }
}

#[test]
fn yaml_that_would_be_misread_is_refused_in_plain_words() {
    let scratch = Scratch::new();
    for (yaml, cause) in [
        ("title: é\n$ref: #/$defs/A\ntype: string", "`#` begins a comment"),
        ("pattern: #[0-9a-f]{6}", "`#` begins a comment"),
        ("enum:\n  - red # a word\n  - #fff\n", "`#` begins a comment"),
        ("enum:\n- #fff\n- red", "`#` begins a comment"),
        ("const: 0b1", "put it in quotes"),
        ("type: string\ntype: number", "`type` is not allowed here"),
    ] {
        scratch.write("s.yaml", yaml).run("check s.yaml").fails(2, &[cause, "s.yaml"]);
    }
    scratch.write("s.yaml", "title: # none\nformat:\n#unset\nconst: #list\n  - 1_000\n  - '0b1'");
    assert_eq!(parse(&scratch.run("sample -s s.yaml").success()), json!(["1_000", "0b1"]));
}

#[test]
fn a_sibling_is_found_by_its_id() {
    let scratch = Scratch::new();
    scratch.write("s/broken.json", "{ size");
    scratch.write("s/a.json", json!({ "$id": "https://example.com/size", "const": 1 }).to_string());
    scratch.write("s/b.yaml", "$id: urn:example:colour\nconst: red");
    scratch.write("c.json", json!({ "$id": "urn:example:above", "const": 2 }).to_string());
    let root =
        |reference| json!({ "$id": "https://example.com/root", "$ref": reference }).to_string();
    let sample =
        |reference| scratch.write("s/root.json", root(reference)).run("sample -s s/root.json");
    assert_eq!(sample("size").success(), "1\n");
    assert_eq!(sample("urn:example:colour").success(), "\"red\"\n");
    sample("urn:example:above").fails(2, &["nothing is fetched"]);
}

#[test]
fn check_says_what_it_assumed_or_what_a_draft_ignores() {
    let scratch = Scratch::new();
    scratch.write("s.json", r#"{"type": "string", "nullable": true, "pattern": "(?i)a"}"#);
    let meant = scratch.run("check s.json").stderr;
    assert!(meant.contains("assumed: #/nullable: null is allowed too"), "{meant}");
    assert!(
        meant.contains("assumed: #/pattern") && meant.contains("Rust, Go and Python"),
        "{meant}"
    );
    let to_the_letter = scratch.run("check s.json --draft 7").stderr;
    assert!(to_the_letter.contains("warning: #/nullable: draft 7 has no"), "{to_the_letter}");
}

#[test]
fn formats_can_be_annotations() {
    let (scratch, check) = (Scratch::new(), r#"check {"format":"date","const":"soon"}"#);
    scratch.run(check).fails(2, &["no value satisfies"]);
    assert_eq!(scratch.run(&format!("{check} --ignore-formats")).success(), "ok\n");
}

#[test]
fn a_choice_or_a_pattern_gives_bare_text() {
    let scratch = Scratch::with_model();
    let answer =
        |prompt, arguments: &str| scratch.pipe(prompt, &format!("generate {arguments}")).success();
    assert_eq!(answer("What is the capital of France?", "--choice Rome,Paris,Oslo"), "Paris\n");
    assert_eq!(
        answer("My order is AB-1234. Which order is it?", r"--regex [A-Z]{2}-\d{4}"),
        "AB-1234\n"
    );
    assert_eq!(scratch.run(r#"sample --regex "\\"#).success(), "\"\\\n");
    scratch.run("sample --regex a)|(b").fails(2, &["--regex", "closes no group"]);
    assert_eq!(scratch.run("sample --choice -1,-1").success(), "-1\n");
    assert_eq!(scratch.run("sample --choice a,,b").status, Some(2));
    assert_eq!(scratch.run("sample --choice a --regex b").status, Some(2));
}
