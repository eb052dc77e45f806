//! Jobs that were begun in format version 1.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{QUOTING, Setup};

/// Every later release must carry on from this file, so it is never regenerated.
const STATE: &str = include_str!("version-1.molde-state");

/// The input of that state, and its results. A new one would not have the value `old`.
const TABLE: &str = "id,text\né,one\nb,\né,\"two\nlines\"\n";
const RESULTS: [&str; 3] = [
    "{\"id\":\"é\",\"stop_reason\":\"end_turn\",\"value\":\"old\"}\n",
    "{\"id\":\"b\",\"stop_reason\":null,\"error\":\"line 3: there is no text to put in the prompt\"}\n",
    "{\"id\":\"é\",\"stop_reason\":\"end_turn\",\"value\":\"old\"}\n",
];

fn begun(input: &str, output: &'static str, results: &[&str]) -> Setup {
    let mut setup = Setup::new("t.csv", input);
    let lines =
        if output.ends_with(".csv") { format!("{output}.jsonl") } else { output.to_owned() };
    setup.write(&format!("{lines}.molde-state"), STATE);
    setup.write(&lines, results.concat());
    setup.output = output;
    setup
}

fn values(setup: &Setup) -> Value {
    setup.lines().iter().map(|line| line["value"].clone()).collect()
}

#[test]
fn its_results_are_kept_whatever_rows_were_added() {
    let prepended = TABLE.replace("text\n", "text\nx,new\n");
    for (input, results, expected) in [
        (TABLE, &RESULTS[..], json!(["old", null, "old"])),
        (TABLE, &[RESULTS[0], &RESULTS[1][..20]], json!(["old", null, "two\nlines"])),
        (&format!("{TABLE}x,new\n"), &RESULTS[..1], json!(["old", null, "two\nlines", "new"])),
        (&prepended, &RESULTS, json!(["new", "old", null, "old"])),
    ] {
        let setup = begun(input, "out.jsonl", results);
        setup.run(&QUOTING).unwrap();
        assert_eq!(values(&setup), expected, "{input}");
        setup.write("t.csv", "id,text\nz,one\n");
        setup.run(&QUOTING).unwrap();
        assert_eq!(values(&setup), json!(["old"]), "{input}");
    }
}

#[test]
fn its_results_are_never_taken_for_those_of_edited_rows() {
    let setup = begun(&TABLE.replace("one", "uno"), "out.jsonl", &RESULTS);
    setup.is_refused("an edited row", &["the input that it began with"]);
    assert_eq!(setup.read("out.jsonl"), RESULTS.concat());
    assert_eq!(setup.read("out.jsonl.molde-state"), STATE);
}

#[test]
fn its_sheet_may_have_been_edited_and_is_set_aside() {
    let setup = begun(TABLE, "out.csv", &RESULTS);
    setup.write("out.csv", "corrected by hand");
    assert_eq!(setup.run(&QUOTING).unwrap().set_aside, Some(setup.folder.join("out.before.csv")));
    assert_eq!(setup.read("out.before.csv"), "corrected by hand");
    assert_eq!(setup.run(&QUOTING).unwrap().set_aside, None);
    assert_eq!(setup.sheet(b',')[1][..4], ["é", "one", "end_turn", "old"]);
}

#[test]
fn a_state_that_cannot_be_read_is_refused() {
    let setup = begun(TABLE, "out.jsonl", &RESULTS);
    setup.write("out.jsonl.molde-state", STATE.replace("\"version\": 1", "\"version\": 99"));
    setup.is_refused("a later format", &["version 99", "newer release"]);
    setup.write("out.jsonl.molde-state", &STATE[..40]);
    setup.is_refused("half a file", &["damaged"]);
}

/// Version 1 counted only the rows that it kept, and numbered all records if the first had no id.
#[test]
fn a_job_of_the_first_format_ends_with_the_ids_that_it_began_with() {
    let state: Value = STATE.parse().unwrap();
    for (name, content, records) in [
        ("t.csv", "Title\ntext\na\n\ntext\nb\n", json!([[1, ["a"]], [2, ["b"]]])),
        ("t.tsv", "id\ttext\n\t\"a\nx\tb\"\n7\tc\n", json!([[null, ["a\nx\tb"]], ["7", ["c"]]])),
        (
            "t.jsonl",
            "{\"text\":\"a\"}\n\n{\"id\":7,\"text\":\"b\"}",
            json!([[1, ["a"]], [2, ["b"]]]),
        ),
        (
            "t.jsonl",
            "{\"id\":7,\"text\":\"a\"}\n{\"text\":\"b\"}",
            json!([[7, ["a"]], [null, null]]),
        ),
    ] {
        let hex = |text: String| {
            Sha256::digest(text).iter().map(|it| format!("{it:02x}")).collect::<String>()
        };
        let (setup, mut state) = (Setup::new(name, content), state.clone());
        state["fingerprint"]["input"] =
            hex(json!(hex(format!("{}{}", records[0], records[1]))).to_string()).into();
        setup.write("out.jsonl.molde-state", state.to_string());
        setup.write(
            "out.jsonl",
            format!("{}\n", json!({ "id": records[0][0], "stop_reason": "end_turn", "value": 0 })),
        );
        assert_eq!(setup.run(&QUOTING).unwrap().resumed, 1, "{content}");
        assert_eq!(setup.lines()[1]["id"], records[1][0], "{content}");
    }
}
