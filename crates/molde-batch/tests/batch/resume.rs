use std::fs;

use molde_batch::Fingerprint;
use molde_engine::{Format, Thinking};
use serde_json::json;

use crate::support::{QUOTING, Setup, engine, quote};

const TABLE: &str = "id,text\né,one\nb,\né,\"two\nlines\"\n";

/// A job that was stopped after its first record.
fn interrupted() -> Setup {
    let setup = Setup::new("t.csv", TABLE);
    setup.run(&QUOTING).unwrap();
    setup.write("out.jsonl", setup.read("out.jsonl").split_inclusive('\n').next().unwrap());
    setup
}

#[test]
fn a_job_carries_on_from_any_byte() {
    let setup = Setup::new("t.csv", TABLE);
    let first = setup.run(&QUOTING).unwrap();
    let whole = setup.read("out.jsonl");
    for length in 0..=whole.len() {
        for zeros in [0, 300].into_iter().filter(|&zeros| zeros == 0 || length < whole.len()) {
            let kept = &whole.as_bytes()[..length];
            setup.write("out.jsonl", [kept, &vec![0; zeros]].concat());
            let summary = setup.run(&QUOTING).unwrap();
            assert_eq!(setup.read("out.jsonl"), whole, "{length} bytes and {zeros} zeros");
            assert_eq!(summary.resumed, kept.split(|&byte| byte == b'\n').count() as u64 - 1);
            assert_eq!((&summary.stop_reasons, summary.without_value), (&first.stop_reasons, 1));
        }
    }
}

#[test]
fn a_record_that_the_engine_failed_on_is_tried_again() {
    let setup = Setup::new("t.txt", "a\nb\nc");
    let failing = engine(|prompt| (prompt != "c").then(|| quote(prompt)));
    assert!(setup.run(&failing).unwrap_err().to_string().contains("out of memory"));
    assert_eq!(setup.run(&QUOTING).unwrap().without_value, 0);
    assert_eq!(setup.lines().len(), 3);
}

#[test]
fn another_job_is_never_mixed_in() {
    type Change = fn(&mut Setup);
    let changes: [(&str, Change); 7] = [
        ("schema", |setup| setup.request.format = Some(Format::new(json!({"type": "string"})))),
        ("prompt", |setup| setup.input.template = "Say {text}".parse().unwrap()),
        ("prompt", |setup| setup.request.system = Some("Be brief.".into())),
        ("model", |setup| setup.fingerprint = Fingerprint::default().with("model", &json!("new"))),
        ("choice of confidence", |setup| setup.request.confidence = true),
        ("thinking", |setup| setup.request.thinking = Thinking::Adaptive),
        ("sampling", |setup| setup.request.sampling.temperature = 0.5),
    ];
    for (part, change) in changes {
        let mut setup = interrupted();
        let before = setup.read("out.jsonl");
        change(&mut setup);
        setup.is_refused(part, &[&format!("a different {part};")]);
        assert_eq!(setup.read("out.jsonl"), before, "{part}");

        fs::remove_file(setup.folder.join("out.jsonl")).unwrap();
        assert_eq!(setup.run(&QUOTING).unwrap().resumed, 0, "{part}");
    }
}

#[test]
fn the_same_records_may_be_saved_again_or_edited_meanwhile() {
    let setup = interrupted();
    setup.write("t.csv", TABLE.replace(',', ";").replace('\n', "\r\n"));
    let job = setup.open().unwrap();
    setup.write("t.csv", "id,text\nx,y\n");
    assert_eq!(job.run(&QUOTING, |_| {}).unwrap().resumed, 1);
    assert_eq!(setup.lines()[2]["value"], "two\nlines");
}

#[test]
fn other_files_are_never_overwritten() {
    for name in ["out.jsonl", "out.csv", "t.csv"] {
        let mut setup = Setup::new("t.csv", TABLE);
        setup.output = name;
        setup.write(name, TABLE);
        setup.is_refused(name, &[name, "already exists"]);
        assert_eq!(setup.read(name), TABLE);
    }
    let first = interrupted().read("out.jsonl");
    let foreign = [r#"{"id":"é","text":"x"}"#, "{\"id\":1,\"stop_reason\":null}\n"];
    for replacement in ["notes", "\0binary", &(first + "notes\n")].into_iter().chain(foreign) {
        let setup = interrupted();
        setup.write("out.jsonl", replacement);
        setup.is_refused(replacement, &["edited or replaced"]);
        assert_eq!(setup.read("out.jsonl"), replacement);
    }
}

#[test]
fn a_sheet_is_written_last_and_then_left_to_its_owner() {
    let mut setup = Setup::new("t.csv", TABLE);
    setup.output = "out.tsv";
    setup.run(&engine(|_| None)).unwrap_err();
    assert!(!setup.folder.join("out.tsv").exists());
    setup.run(&QUOTING).unwrap();
    let sheet = setup.read("out.tsv");
    assert!(sheet.contains("\n\"é\"\t\"one\"\t\"end_turn\"\t\"one\"\t"), "{sheet}");
    assert_eq!(setup.run(&QUOTING).unwrap().resumed, 3);

    setup.write("out.tsv", "corrected by hand");
    setup.is_refused("an edited sheet", &["edited or replaced"]);
    assert_eq!(setup.read("out.tsv"), "corrected by hand");
    fs::remove_file(setup.folder.join("out.tsv")).unwrap();
    assert_eq!(setup.run(&QUOTING).unwrap().resumed, 3);
    assert_eq!(setup.read("out.tsv"), sheet);
}

#[test]
fn two_runs_cannot_share_an_output() {
    let setup = interrupted();
    let _first = setup.open().unwrap();
    setup.is_refused("a second run", &["another run"]);
}

#[test]
fn an_input_that_is_named_like_the_state_is_left_alone() {
    let mut setup = Setup::new("out.jsonl.molde-state", TABLE);
    setup.input.layout = Some(molde_batch::Layout::Table);
    setup.is_refused("the input", &["already exists"]);
    assert_eq!(setup.read("out.jsonl.molde-state"), TABLE);
}
