//! `--examples`, `--fit` and `molde eval`, on smollm2-135m.

use serde_json::{Value, json};

use crate::support::{Scratch, example};

fn scratch() -> Scratch {
    let (scratch, labelled) = (Scratch::with_model(), example("labelled.csv"));
    let some = Vec::from_iter(labelled.lines().take(21)).join("\n");
    scratch.write("s.json", example("triage.json")).write("labelled.csv", some);
    scratch.write("in.txt", "Where is my parcel F-3120?\nI forgot my password.\n");
    scratch
}

#[test]
fn a_fit_is_scored_saved_and_used_again() {
    let scratch = scratch();
    let eval = "eval -s s.json --examples labelled.csv labelled.csv --json --no-baseline";
    let outcome = scratch.run(&format!("{eval} --save-fit a.fit --min-score 100%"));
    let scores: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    assert!(
        outcome.status == Some(4) && outcome.stderr.contains("below --min-score"),
        "{outcome:#?}"
    );
    // The examples that stand in the prompt cannot be scored.
    assert_eq!((&scores["rows"], &scores["skipped"]), (&json!(10), &json!(10)));
    assert_eq!(scores["fields"][0]["field"], "team");

    let batch = scratch.run("batch -s s.json --fit a.fit --max-error 10% in.txt -o out.jsonl");
    for part in ["No row can be accepted", "2 of 2 records are marked for review", "\nteam: "] {
        assert!(batch.status == Some(0) && batch.stderr.contains(part), "{batch:#?}");
    }
    let lines = std::fs::read_to_string(scratch.path("out.jsonl")).unwrap();
    let first: Value = serde_json::from_str(lines.lines().next().unwrap()).unwrap();
    assert_eq!(
        (&first["review"], &first["confidence"][0]["pointer"]),
        (&json!(true), &json!("/team"))
    );

    let prompt = scratch.run("generate -s s.json --fit a.fit --show-prompt Hi").success();
    assert_eq!(prompt.matches(r#"{"team": "#).count(), 10);
    scratch.run("generate -s s.json --fit a.fit --system Be Hi").fails(2, &["another system text"]);
    scratch
        .run("batch -s s.json --fit a.fit -p Q:{text} in.txt -o o")
        .fails(2, &["another --prompt"]);
    let learnt = scratch.run("eval -s s.json --fit a.fit labelled.csv");
    assert!(learnt.status == Some(2) && learnt.stderr.contains("every row was learnt from"));
}

#[test]
fn faults_are_found_before_a_model_is_needed() {
    let scratch = Scratch::new();
    scratch.write("s.json", example("triage.json")).write("in.txt", "Hi");
    scratch
        .write("bad.csv", "text,team,order\nHi,sales,\n")
        .write("good.csv", "text,team,order\nHi,billing,\n");
    for (command, part) in [
        ("generate -s s.json --examples bad.csv Hi", "bad.csv: line 2"),
        ("eval -s s.json bad.csv", "\"sales\" at #/team"),
        ("batch -s s.json --max-error 0.1 in.txt -o o", "--examples"),
        ("batch -s s.json --fit good.csv in.txt -o o", "not a fit"),
        ("batch -s s.json --examples good.csv --save-fit good.csv in.txt -o o", "already exists"),
        ("batch -s s.json --report in.txt in.txt -o o", "already exists"),
    ] {
        scratch.run(command).fails(2, &[part]);
    }
}
