//! What the model is given, and what the command says when that cannot be what was meant.

use serde_json::json;

use crate::support::Scratch;

const SCHEMA: &str = r#"{"type": "null"}"#;

#[test]
fn each_command_shows_the_same_prompt_and_writes_nothing() {
    let scratch = Scratch::with_model();
    let format = json!({ "type": "json_schema", "schema": { "type": "null" } });
    let messages = json!([{ "role": "user", "content": "Olá" }]);
    let request =
        json!({ "max_tokens": 9, "messages": messages, "output_config": { "format": format } });
    scratch
        .write("s.json", SCHEMA)
        .write("r.json", request.to_string())
        .write("t.csv", "id,text\n1,\n2,Olá\n");
    let expected = "<|im_start|>system\nAnswer in JSON (null).<|im_end|>\n\
         <|im_start|>user\nOlá<|im_end|>\n<|im_start|>assistant\n";
    for command in [
        "generate -s s.json Olá",
        "run r.json",
        "batch -s s.json t.csv",
        "batch -s s.json t.csv -o o",
    ] {
        assert_eq!(
            scratch.run(&format!("{command} --show-prompt")).success(),
            expected,
            "{command}"
        );
    }
    assert!(!scratch.path("o").exists());
}

#[test]
fn a_file_name_is_not_taken_for_the_system_text() {
    let scratch = Scratch::new();
    scratch.write("s.json", SCHEMA).write("notes.txt", "Be brief.");
    scratch.run("generate -s s.json --system notes.txt Hi").fails(2, &["--system-file notes.txt"]);
}

#[test]
fn a_context_that_the_model_lacks_is_named_and_never_advised() {
    let scratch = Scratch::with_model();
    scratch.write("s.json", SCHEMA);
    let outcome = scratch.pipe("word ".repeat(9000), "generate -s s.json --context 16384");
    assert!(outcome.stderr.starts_with("warning: this model reads at most 8192"), "{outcome:?}");
    assert!(
        outcome.stderr.contains("a model that reads more") && !outcome.stderr.contains("raise")
    );
}

#[test]
fn a_loop_is_not_blamed_on_the_limit() {
    let scratch = Scratch::with_model();
    scratch.write("s.json", r#"{"type": "array", "items": {"const": "again"}, "minItems": 5000}"#);
    let outcome = scratch.run("generate -s s.json --hide-schema Go");
    outcome.fails(3, &["repeating itself", "after 2048 tokens"]);
    assert!(!outcome.stderr.contains("--max-tokens"), "{outcome:?}");
}
