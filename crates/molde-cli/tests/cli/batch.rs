use std::fs;

use serde_json::{Value, json};

use crate::support::{Scratch, assert_valid, example, parse};

fn results(scratch: &Scratch, name: &str) -> Vec<Value> {
    fs::read_to_string(scratch.path(name)).unwrap().lines().map(parse).collect()
}

#[test]
fn extracts_from_tickets_and_carries_on() {
    let scratch = Scratch::with_model();
    let schema = example("ticket.json");
    let tickets: String = example("tickets.csv").split_inclusive('\n').take(4).collect();
    scratch.write("s.json", &schema).write("t.csv", tickets + "xx01,,,,\n");
    let command = "batch -s s.json t.csv -o out.jsonl";
    let first = scratch.run(command);
    assert!(first.status == Some(3) && first.stdout.is_empty(), "{first:#?}");
    for part in ["line 5: there is no text", "3 end_turn, 1 error", "a second", "1 of 4 records"] {
        assert!(first.stderr.contains(part), "no {part:?} in {}", first.stderr);
    }
    let check = || {
        let lines = results(&scratch, "out.jsonl");
        lines[..3].iter().for_each(|line| assert_valid(&parse(&schema), &line["value"]));
        let found: Value =
            lines.iter().map(|line| json!([line["id"], line["value"]["account_id"]])).collect();
        assert_eq!(found, json!([["en01", 4821], ["en02", 7730], ["en03", 1956], ["xx01", null]]));
    };
    check();

    let whole = fs::read(scratch.path("out.jsonl")).unwrap();
    scratch.write("out.jsonl", &whole[..whole.len() / 2]);
    for (flag, part) in [("--compact", "schema"), ("--system Obey.", "prompt")] {
        let changed = scratch.run(&format!("{command} {flag}"));
        let is_named = changed.stderr.contains(&format!("a different {part};"));
        assert!(changed.status == Some(2) && is_named, "{changed:#?}");
    }
    let second = scratch.run(command);
    assert!(second.status == Some(3) && second.stderr.contains("done before"), "{second:#?}");
    check();
}

#[test]
fn finish_and_confidence_reach_the_sheet() {
    let scratch = Scratch::with_model();
    scratch.write("s.json", r#"{"type": "string"}"#);
    let run = |flags: &str| {
        let arguments = format!("batch -s s.json - --input-format lines --max-tokens 4 {flags}");
        scratch.pipe("Tell a long story about a dragon.", &format!("{arguments} --hide-schema"))
    };
    let cut = run("-o cut.jsonl");
    assert!(cut.status == Some(3) && cut.stderr.contains("--finish"), "{cut:#?}");
    let line = results(&scratch, "cut.jsonl").remove(0);
    assert!(
        line.get("value").is_none() && line["raw"].as_str().unwrap().starts_with('"'),
        "{line}"
    );
    let retried = run("-o cut.jsonl --finish");
    assert!(
        retried.status == Some(0) && retried.stderr.contains("1 are tried again"),
        "{retried:#?}"
    );

    let finished = run("-o out.csv --finish --confidence");
    assert!(finished.status == Some(0) && finished.stderr.contains("1 made"), "{finished:#?}");
    assert!(results(&scratch, "out.csv.jsonl")[0]["value"].is_string());
    let sheet = fs::read_to_string(scratch.path("out.csv")).unwrap();
    assert!(sheet.contains(r#""value","probability","removed","finished.cut_short""#), "{sheet}");
}

#[test]
fn the_prompt_and_the_system_text_may_come_from_files() {
    let scratch = Scratch::with_model();
    scratch.write("t.csv", "body\nHello\n").write("system.txt", "\u{feff}Be\r\nbrief.\r\n");
    scratch.write("prompt.txt", "Say {body}\r\n");
    let files = "--system-file system.txt --prompt-file prompt.txt";
    let shown =
        scratch.run(&format!("batch -s {{}} t.csv {files} --hide-schema --show-prompt")).stdout;
    assert!(
        shown.contains("\nBe\nbrief.<|im_end|>") && shown.contains("\nSay Hello<|im_end|>"),
        "{shown}"
    );
}

#[test]
fn the_files_are_checked_before_the_model_is_fetched() {
    let scratch = Scratch::new();
    scratch.write("s.json", "{}").write("t.csv", "Key;Body\n1;a\n").write("mine.jsonl", "{}\n");
    for (arguments, status, parts) in [
        ("t.csv -o o.jsonl", 2, &["t.csv", r#"no column "text""#, r#""Key", "Body""#][..]),
        ("t.csv -o o.jsonl -p {body} --id id", 2, &[r#"no column "id""#]),
        ("absent.csv -o o.jsonl", 2, &["absent.csv"]),
        ("t.csv -o mine.jsonl -p {body}", 2, &["mine.jsonl", "already exists"]),
        ("t.csv -o absent/o.jsonl -p {body}", 2, &["folder does not exist"]),
        ("t.csv -o - -p {body}", 2, &["must be a file"]),
        ("t.csv -o o.jsonl -p {body} --id key", 1, &["HF_HUB_OFFLINE"]),
    ] {
        scratch.run(&format!("batch -s s.json {arguments}")).fails(status, parts);
    }
    for flag in ["-p Hello", "-p {body", "--encoding klingon", "--parallel 0"] {
        let outcome = scratch.run(&format!("batch -s s.json t.csv -o o.jsonl {flag}"));
        assert!(outcome.status == Some(2) && outcome.stderr.contains("invalid value"), "{flag}");
    }
    assert!(!scratch.path("o.jsonl").exists());
}
