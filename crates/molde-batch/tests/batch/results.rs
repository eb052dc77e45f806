use molde_engine::{EngineOptions, Format, Sampling, Tool};
use serde_json::{Value, json};

use crate::support::{ECHOING, QUOTING, Setup, WINDOW, engine, engine_with, quote};

#[test]
fn results_keep_the_order_of_records_that_share_a_prefix() {
    // Every tenth record is slow, and there are more than the job holds at once.
    let texts: Vec<_> =
        (0..300).map(|n| format!("{n}{}", "x".repeat(if n % 10 == 0 { 80 } else { 0 }))).collect();
    let mut setup = Setup::new("t.txt", texts.join("\n"));
    setup.request.system = Some("Be exact. ".repeat(50));
    let mut seen = Vec::new();
    let engine = engine(|prompt| Some(quote(prompt)));
    let summary = setup.open().unwrap().run(&engine, |so_far| seen.push(so_far.done)).unwrap();

    let line = |(text, id)| json!({"id": id, "stop_reason": "end_turn", "value": text});
    assert_eq!(setup.lines(), texts.iter().zip(1..).map(line).collect::<Vec<_>>());
    assert_eq!(seen, (1..=300).collect::<Vec<_>>());
    assert!(summary.input_tokens < 300 * 50, "the system prompt was read again: {summary:?}");
}

#[test]
fn a_short_queue_only_slows_a_job() {
    let texts: Vec<_> = (0..40).map(|number| number.to_string()).collect();
    let setup = Setup::new("t.txt", texts.join("\n"));
    let options = EngineOptions::default().with_parallel(1).with_queue(0);
    setup.run(&engine_with(options, |prompt| Some(quote(prompt)))).unwrap();
    let values: Value = setup.lines().iter_mut().map(|line| line["value"].take()).collect();
    assert_eq!(values, json!(texts));
}

#[test]
fn only_a_complete_value_is_written() {
    let long = "9".repeat(WINDOW);
    let mut setup = Setup::new("t.txt", format!("null\n[1, 2, 3, 4, 5, 6]\n{long}\n1.50"));
    setup.request.max_tokens = Some(8);
    let summary = setup.run(&ECHOING).unwrap();
    let lines = Vec::from_iter(setup.lines().iter().map(Value::to_string));
    assert_eq!(lines[0], r#"{"id":1,"stop_reason":"end_turn","value":null}"#);
    assert_eq!(lines[1], r#"{"id":2,"stop_reason":"max_tokens","raw":"[1, 2, 3"}"#);
    assert!(lines[2].starts_with(r#"{"id":3,"stop_reason":null,"error":"prompt is too long"#));
    assert_eq!(lines[3], r#"{"id":4,"stop_reason":"end_turn","value":1.50}"#);
    assert_eq!(json!(summary.stop_reasons), json!({"end_turn": 2, "error": 1, "max_tokens": 1}));
    assert_eq!(summary.without_value, 2);
}

#[test]
fn a_fault_that_every_record_shares_stops_the_job() {
    let mut setup = Setup::new("t.txt", "a");
    setup.request.system = Some("x".repeat(WINDOW));
    setup.is_refused("no room for any record", &["too long"]);

    setup.request.system = None;
    setup.request.format = Some(Format::new(json!({"type": "string", "minLength": 50})));
    (setup.request.finish, setup.request.max_tokens) = (true, Some(10));
    setup.is_refused("no room for any value", &["10"]);

    setup.request.tools.push(Tool::new("t", "", json!({"type": "object"})));
    setup.is_refused("a tool", &["tools: "]);
    setup.request.format = None;
    setup.is_refused("no schema", &["format: "]);
    assert_eq!(setup.read("out.jsonl"), "");
}

#[test]
fn a_finished_value_says_what_was_cut() {
    let schema = json!({"type": "array", "items": {"type": "integer"}});
    let mut setup = Setup::new("t.txt", "[1]\n[1, 2, 3, 4, 5, 6, 7, 8, 9]");
    setup.request.format = Some(Format::new(schema.clone()));
    (setup.request.finish, setup.request.max_tokens) = (true, Some(12));
    let summary = setup.run(&ECHOING).unwrap();
    assert_eq!((summary.without_value, summary.finished), (0, 1));
    let [whole, cut] = &setup.lines()[..] else { panic!() };
    assert_eq!(*whole, json!({"id": 1, "stop_reason": "end_turn", "value": [1]}));
    assert_eq!(cut["stop_reason"], "max_tokens");
    assert!(cut["finished"]["cut_short"].as_array().unwrap().contains(&json!("")), "{cut}");
    assert!(jsonschema::is_valid(&schema, &cut["value"]), "{cut}");
}

#[test]
fn a_seed_gives_each_record_its_own_draws_in_any_run() {
    let mut setup = Setup::new("t.txt", "same\n".repeat(3));
    setup.request.format = Some(Format::new(json!({"type": "string", "pattern": "^[A-Z]{12}$"})));
    setup.request.sampling = Sampling::default().with_temperature(1.0).with_seed(7);
    setup.run(&QUOTING).unwrap();
    let whole = setup.lines();
    assert_ne!(whole[0]["value"], whole[1]["value"]);
    setup.write("out.jsonl", setup.read("out.jsonl").split_inclusive('\n').next().unwrap());
    setup.run(&QUOTING).unwrap();
    assert_eq!(setup.lines(), whole);
}

/// The sheet for records whose values are these, less the column of their texts.
fn sheet(values: &[&str], change: impl FnOnce(&mut Setup)) -> Vec<Vec<String>> {
    let mut setup = Setup::new("t.txt", values.join("\n"));
    setup.output = "out.csv";
    change(&mut setup);
    setup.run(&ECHOING).unwrap();
    let mut rows = setup.sheet(b',');
    rows.iter_mut().for_each(|row| drop(row.remove(1)));
    rows
}

#[test]
fn a_sheet_has_a_column_for_each_member() {
    let values = [
        r#"{"id": -5, "to": null, "z": null}"#,
        "\0",
        r#"{"id": 1.50, "to": {"city": "São \"P\",\n"}, "to.city": ["=a", {}], "z": null}"#,
    ];
    let nul = "line 2: it has NUL characters; if it is UTF-16, save it as UTF-8";
    let expected = [
        ["id", "stop_reason", "value.id", "value.to.city", r"value.to\.city", "value.z", "error"],
        ["1", "end_turn", "-5", "", "", "", ""],
        ["2", "", "", "", "", "", nul],
        ["3", "end_turn", "1.50", "São \"P\",\n", r#"["=a",{}]"#, "", ""],
    ];
    assert_eq!(sheet(&values, |_| {}), expected);
}

#[test]
fn a_sheet_of_endless_keys_keeps_each_value_in_one_cell() {
    let object = |n| (0..100).map(|key| format!("\"{n}-{key}\": 0")).collect::<Vec<_>>().join(", ");
    let values: Vec<_> = (0..11).map(|n| format!("{{{}}}", object(n))).collect();
    let rows = sheet(&values.iter().map(String::as_str).collect::<Vec<_>>(), |_| {});
    assert_eq!(rows[0], ["id", "stop_reason", "value"]);
    assert_eq!(rows[11][2], values[10].replace(' ', ""));
}

#[test]
fn no_cell_is_a_formula_under_another_separator() {
    let value = r#"{"a;=1": "x;=1+1;y", "b": "x\n=2+2;", "c": ["a;=3", "\",=4"], "d": "x|\"@5,\t-A1", "e": "-5"}"#;
    for output in ["out.csv", "out.tsv"] {
        let mut setup = Setup::new("t.txt", value);
        setup.output = output;
        setup.run(&ECHOING).unwrap();
        let text = setup.read(output);
        for separator in *b",;\t|" {
            let mut reader = csv::ReaderBuilder::new();
            let reader = reader.delimiter(separator).has_headers(false).flexible(true);
            let rows = reader.from_reader(text.as_bytes()).into_records().map(Result::unwrap);
            let is_formula =
                |cell: &str| cell.trim_start().starts_with(['=', '+', '-', '@']) && cell != "-5";
            assert!(!rows.into_iter().any(|row| row.iter().any(is_formula)), "{separator}: {text}");
        }
    }
    let row = sheet(&[value], |_| {}).remove(1);
    assert_eq!((row[4].parse().ok(), &*row[6]), (Some(json!(["a;=3", "\",=4"])), "-5"));
}

#[test]
fn the_deepest_value_is_written_and_read_back() {
    let deepest = "[".repeat(127) + &"]".repeat(127);
    assert_eq!(sheet(&[&deepest], |_| {})[1][2], deepest);
}

#[test]
fn no_text_becomes_a_formula() {
    for text in [
        "=1+1",
        "+1",
        "-1+1",
        "007",
        "12345678901234567890",
        "1e5",
        "@A1",
        " =1",
        "\t=1",
        "\r=1",
        "\u{0}=1",
        "＝1",
    ] {
        let record = json!({"id": text, "text": format!(r#"{{"=k": {}}}"#, json!(text))});
        let rows = sheet(&[], |setup| {
            setup.write("t.jsonl", record.to_string());
            setup.input.path = setup.folder.join("t.jsonl");
        });
        let safe = format!("'{text}").replace("\t=", "\t'=").replace("\r=", "\r'=");
        assert_eq!(
            rows,
            [["id", "stop_reason", "value.=k"], [&safe, "end_turn", &safe]],
            "{text:?}"
        );
    }
}

#[test]
fn confidence_is_given_for_each_leaf_and_each_cell() {
    let schema = json!({"properties": {"a/b": {"items": {"enum": [1, 2]}}, "c": {"enum": [1, 2]}}});
    // The model wants a 3, which the schema forbids, and likes 1 and 2 equally.
    let value = r#"{"a/b": [1, 3], "c": 2}"#;
    let ask = |setup: &mut Setup| {
        setup.request.format = Some(Format::new(schema.clone()));
        setup.request.confidence = true;
    };
    let mut setup = Setup::new("t.txt", value);
    ask(&mut setup);
    setup.run(&ECHOING).unwrap();
    let leaves = setup.lines()[0]["confidence"].as_array().unwrap().clone();
    let pointers: Value = leaves.iter().map(|leaf| leaf["pointer"].clone()).collect();
    assert_eq!(pointers, json!(["/a~1b/0", "/a~1b/1", "/c"]));

    let rows = sheet(&[value], ask);
    let headings = ["probability.a/b", "probability.c", "removed.a/b", "removed.c", "overruled"];
    assert_eq!(rows[0][4..], headings);
    assert_eq!(rows[1][8], r#"["/a~1b/1"]"#);
    for (cell, expected) in rows[1][4..].iter().zip([0.5, 1.0, 1.0, 0.0]) {
        assert!((cell.parse::<f64>().unwrap() - expected).abs() < 0.01, "{rows:?}");
    }
}
