//! Labels as people keep them, and the scores that they give.

use molde_batch::{Error, Evaluation, Labelled, Report};
use molde_engine::Format;
use molde_engine::learn::{Threshold, Trial};
use serde_json::{Value, json};

use crate::support::*;

fn schema() -> Value {
    let properties = json!({
        "team": { "enum": ["front_desk", "it"] },
        "urgent": { "type": "boolean" },
        "sum": { "type": ["number", "null"] },
        "tags": { "type": "array", "items": { "enum": ["a", "b"] } },
        "who": { "properties": { "name": { "type": ["string", "null"] } } },
    });
    json!({ "type": "object", "properties": properties, "required": ["team", "urgent"] })
}

fn read(name: &str, content: &str, renamed: &[(&str, &str)]) -> Result<Labelled, Error> {
    let renamed = Vec::from_iter(renamed.iter().map(|&(a, b)| (a.to_owned(), b.to_owned())));
    Setup::new(name, content).input.read_labelled(&Format::new(schema()), &renamed)
}

fn labels(name: &str, content: &str) -> Value {
    read(name, content, &[]).unwrap().examples().map(|it| it.expected.clone()).collect()
}

#[test]
fn the_same_labels_are_read_from_any_layout() {
    let expected = json!([
        { "team": "front_desk", "urgent": true, "sum": 1.5, "tags": ["a", "b"], "who": { "name": "007" } },
        { "team": "it", "sum": null, "tags": [], "who": { "name": null } },
    ]);
    let lines = expected
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{}\n", json!({ "text": "x", "expected": it })));
    for (name, content) in [
        ("a.jsonl", &String::from_iter(lines)[..]),
        (
            "a.csv",
            "text,team,urgent,sum,tags,who.name\nx,front_desk,true,1.5,\"[\"\"a\"\",\"\"b\"\"]\",007\ny,it,,,,\n",
        ),
        (
            "a.csv",
            "\u{feff}Text;Team;Urgent;Sum;Tags;Who.Name\r\nx; Front Desk ;YES;1,5;a, B;007\r\ny;IT;;;;\r\nz;;;;;\r\n",
        ),
        (
            "a.tsv",
            "text\tvalue.team\tvalue.urgent\tvalue.sum\tvalue.tags\tvalue.who.name\nx\tfront_desk\t1\t1.5E+00\ta|b\t'007\ny\tit\t\tNULL\t[]\t\n",
        ),
    ] {
        assert_eq!(labels(name, content), expected, "{content}");
    }
    let flat =
        "{\"text\": \"x\", \"team\": \"IT\", \"sum\": 4.0, \"urgent\": null}\n{\"text\": \"y\"}";
    assert_eq!(labels("a.jsonl", flat), json!([{ "team": "it", "sum": 4 }]));
    let renamed = read("a.csv", "text,queue\nx,it\n", &[("team", "Queue")]).unwrap();
    assert_eq!(renamed.examples().next().unwrap().expected, json!({ "team": "it" }));
    assert_eq!(renamed.unlabelled_fields(), ["urgent", "sum", "tags", "who.name"]);
}

#[test]
fn a_doubtful_label_is_refused_with_its_row() {
    let unfinished = format!("text,sum\nx,1\n{}", "y,\n".repeat(30));
    for (name, content, renamed, part) in [
        (
            "a.csv",
            "text,team\nx,it\ny,hr\n",
            &[][..],
            r#"line 3: the schema does not allow "hr" at #/team; it lists "front_desk", "it""#,
        ),
        ("a.csv", "text,sum\nx,\"1,500\"\n", &[], "line 2: the schema does not allow \"1,500\""),
        (
            "a.jsonl",
            r#"{"text": "x", "expected": {"teem": "it"}}"#,
            &[],
            "line 1: the schema does not allow \"it\" at #/teem",
        ),
        ("a.csv", "text,team\n,it\n", &[], "line 2: there is no text"),
        ("a.csv", "text,queue\nx,it\n", &[], "--label FIELD=COLUMN"),
        ("a.csv", "text,queue\nx,it\n", &[("teem", "queue")], "no field \"teem\""),
        ("a.csv", "text,queue\nx,it\n", &[("team", "line")], "no column \"line\""),
        ("a.csv", &unfinished, &[], "from line 3 on, all labels are empty"),
    ] {
        let message = read(name, content, renamed).unwrap_err().to_string();
        assert!(message.contains(part), "{message}");
    }
}

/// Each row's text is the answer that the model gives to it.
fn echoed(rows: &[(Value, Value)]) -> Setup {
    let line = |(answer, label): &(Value, Value)| {
        let text = serde_json::to_string(answer).unwrap().replace(':', ": ").replace(',', ", ");
        format!("{}\n", json!({ "text": text, "expected": label }))
    };
    let mut setup = Setup::new("a.jsonl", String::from_iter(rows.iter().map(line)));
    (setup.request.format, setup.request.plain) = (Some(Format::new(schema())), true);
    setup
}

#[test]
fn fields_are_scored_by_accuracy_or_f1() {
    let answer =
        |team, name: Value| json!({ "team": team, "urgent": true, "who": { "name": name } });
    let label = |team, name: Value| json!({ "team": team, "who": { "name": name } });
    let setup = echoed(&[
        (answer("it", json!("ana.")), label("it", json!("Ana"))),
        (answer("it", json!("Bo")), label("front_desk", json!(null))),
        (answer("it", json!(null)), label("front_desk", json!(null))),
        (answer("front_desk", json!("Cy")), json!({ "team": "front_desk" })),
    ]);
    let labelled = setup.input.read_labelled(&Format::new(schema()), &[]).unwrap();
    let scores = Evaluation::run(&ECHOING, &setup.request, &labelled, || {}).unwrap().scores(0.1);
    let brief = scores.fields.iter().chain([&scores.whole]);
    let brief =
        brief.map(|it| format!("{} {} {:?} {:.2}", it.field, it.rows, it.measure, it.score));
    assert_eq!(
        Vec::from_iter(brief),
        ["team 4 Accuracy 0.50", "who.name 3 F1 0.67", "whole row 4 Accuracy 0.50"]
    );
    let confusions = json!([{ "expected": "front_desk", "given": "it", "count": 2 }]);
    assert_eq!(json!(scores.fields[0].confusions), confusions);
}

#[test]
fn a_job_counts_its_options_and_marks_what_is_in_doubt() {
    // The mask takes the model off its script at the 0, so that record gets no value.
    let answer = |urgent| (json!({ "team": "it", "urgent": urgent }), json!(null));
    let answers = [json!(true), json!(true), json!(0)].map(answer);
    let mut setup = echoed(&answers);
    setup.request.confidence = true;
    let threshold = Threshold::for_error(&[Trial::new(0.9, true); 50], 0.1);
    let summary = setup.open().unwrap().with_review(threshold).run(&ECHOING, |_| {}).unwrap();
    assert!(setup.lines().iter().map(|line| &line["review"]).eq([false, false, true].iter()));
    assert_eq!(summary.to_review, 1);
    assert_eq!(summary.options["team"][r#""it""#], 2);
    assert_eq!(setup.run(&ECHOING).unwrap().options, summary.options);
}

#[test]
fn a_report_replaces_only_a_report_and_holds_no_markup_of_a_users() {
    let setup = Setup::new("a.txt", "</script><b>Hi");
    let path = setup.folder.join("r.html");
    for _ in 0..2 {
        let job = setup.open().unwrap().with_report(Report::new(&path).unwrap());
        job.run(&QUOTING, |_| {}).unwrap();
        let page = setup.read("r.html");
        assert!(page.contains(r"\u003c/script>\u003cb>Hi") && !page.contains("<b>"));
    }
    setup.write("r.html", "<!doctype html>\nMine");
    assert!(Report::new(&path).unwrap_err().to_string().contains("already exists"));
}
