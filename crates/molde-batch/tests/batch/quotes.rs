use molde_engine::Format;
use serde_json::{Value, json};

use crate::support::{Setup, engine, quote};

fn quoting(name: &str, content: &str) -> Setup {
    let mut setup = Setup::new(name, content);
    setup.request.format = Some(Format::new(json!({ "type": "string", "x-quote": true })));
    setup
}

fn run(setup: &Setup) -> Vec<Value> {
    setup.run(&engine(|_| Some(quote("Göteborg")))).unwrap();
    setup.lines()
}

#[test]
fn a_source_counts_the_characters_of_the_field_as_it_was_saved() {
    for (name, content, start, end) in [
        ("t.csv", "text\nto Göteborg\n", 3, 11),
        ("t.csv", "text\r\n\"  to\r\nGo\u{308}teborg\"\r\n", 6, 15),
        ("t.jsonl", r#"{"text": "😀\u00a0Göteborg "}"#, 2, 10),
        ("t.txt", "\u{feff}   Göteborg\r\n", 3, 11),
    ] {
        let line = &run(&quoting(name, content))[0];
        assert_eq!(line["value"], "Göteborg", "{content:?}");
        let expected = json!([{ "pointer": "", "start": start, "end": end }]);
        assert_eq!(line["sources"], expected, "{content:?}");
    }
}

#[test]
fn only_fields_are_quoted_and_a_source_names_its_own() {
    let setup = quoting("t.csv", "subject,body\nHello,In Göteborg\n");
    let line = &run(&setup.prompt("A city, such as Göteborg: {subject} {body}"))[0];
    assert_eq!(line["sources"], json!([{ "pointer": "", "field": "body", "start": 3, "end": 11 }]));
}

#[test]
fn a_record_with_nothing_to_quote_fails_alone() {
    let mut setup = quoting("t.txt", "No digits.\nRoom 12\n");
    let schema = json!({ "type": "string", "pattern": "^[0-9]+$", "x-quote": true });
    setup.request.format = Some(Format::new(schema));
    let lines = run(&setup);
    assert!(lines[0]["error"].as_str().unwrap().contains("quote"), "{}", lines[0]);
    assert_eq!(lines[1]["value"], "12");
}

#[test]
fn a_line_names_what_was_overruled() {
    let mut setup = Setup::new("t.txt", "2026-02-25\n25/02/2026\n");
    setup.request.format = Some(Format::new(json!({ "type": "string", "format": "date" })));
    let summary = setup.run(&engine(|prompt| Some(quote(prompt)))).unwrap();
    let overruled = Vec::from_iter(setup.lines().iter().map(|line| line["overruled"].clone()));
    assert_eq!((overruled, summary.overruled), (vec![Value::Null, json!([""])], 1));
}
