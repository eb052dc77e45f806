//! References from a schema file to other files.

use serde_json::json;

use crate::support::Scratch;

#[test]
fn files_beside_and_below_are_followed() {
    let scratch = Scratch::new();
    scratch.write("s/parts/list.json", r#"{"type": "array", "minItems": 1, "maxItems": 1, "items": {"$ref": "../a%20leaf.json#/$defs/x"}}"#);
    scratch.write("s/a leaf.json", r#"{"$defs": {"x": {"const": 7}}}"#);
    for root in [
        json!({"$ref": "parts/list.json"}),
        json!({"$ref": "./parts/../parts/list.json"}),
        json!({"$id": "https://example.com/schemas/root.json", "$ref": "parts/list.json"}),
    ] {
        assert_eq!(
            scratch.write("s/root.json", root.to_string()).run("sample -s s/root.json").success(),
            "[7]\n"
        );
    }
}

#[test]
fn an_error_is_shown_in_the_file_that_has_it() {
    let scratch = Scratch::new();
    scratch.write("root.json", "{\n\"$ref\": \"part.json\"}");
    scratch.run("check root.json").fails(2, &["part.json", "root.json:2:1"]);
    scratch
        .write("part.json", "{\n\n \"minLength\": \"one\"}")
        .run("check root.json")
        .fails(2, &["part.json:3:2"]);
    scratch
        .write("part.json", "{,")
        .run("check root.json")
        .fails(2, &["not valid JSON", "part.json:1:2"]);
}

#[test]
fn nothing_outside_the_folder_is_read() {
    let scratch = Scratch::new();
    scratch.write("outside.json", "{}").write("s/root.json", "");
    let absolute = scratch.path("outside.json").display().to_string();
    let mut targets =
        vec!["../outside.json", "%2e%2e/outside.json", "..%2Foutside.json", &absolute];
    let as_uri = format!("file://{absolute}");
    targets.push(&as_uri);
    #[cfg(unix)]
    for (link, to, target) in
        [("link.json", "../outside.json", "link.json"), ("up", "..", "up/outside.json")]
    {
        std::os::unix::fs::symlink(to, scratch.path("s").join(link)).unwrap();
        targets.push(target);
    }
    for target in targets {
        scratch.write("s/root.json", json!({"$ref": target}).to_string());
        scratch.run("check s/root.json").fails(2, &["its own folder or below"]);
    }
    scratch.pipe(r#"{"$ref": "outside.json"}"#, "check -").fails(2, &["standard input"]);
}
