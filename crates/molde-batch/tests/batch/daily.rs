//! A job whose input changes from one run to the next.

use std::collections::HashSet;
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use fastrand::Rng;
use molde_engine::{Format, Sampling};
use serde_json::{Value, json};

use crate::support::{ECHOING, QUOTING, Setup, WINDOW};

type Row = (u32, String);

fn table(rows: &[Row], has_ids: bool) -> String {
    let rows = rows.iter().map(|(id, text)| format!("{id},{text}\n"));
    format!("{},text\n{}", if has_ids { "id" } else { "number" }, String::from_iter(rows))
}

/// Some texts come twice, and some rows have none.
fn change(rows: &mut Vec<Row>, random: &mut Rng) {
    let text = match random.u8(..8) {
        0 => String::new(),
        1 | 2 => "same".to_owned(),
        _ => format!("text {}", random.u8(..60)),
    };
    let at = random.usize(1..=rows.len());
    match random.u8(..6) {
        0 | 1 => rows.push((random.u32(..), text)),
        2 => rows.insert(at, (random.u32(..), text)),
        3 if at < rows.len() => rows[at].1 = text,
        4 if at < rows.len() => drop(rows.remove(at)),
        _ => random.shuffle(&mut rows[1..]),
    }
}

/// Runs the job, and leaves it with no warning after so many results. It gives how many it wrote.
fn run_until(setup: &Setup, most: usize) -> usize {
    let mut written = 0;
    let _ = catch_unwind(AssertUnwindSafe(|| {
        let count = |_: &_| {
            written += 1;
            if written == most {
                resume_unwind(Box::new(()));
            }
        };
        setup.open().unwrap().run(&QUOTING, count).unwrap();
    }));
    written
}

#[test]
fn any_changes_and_kills_give_a_fresh_run_s_output_with_no_row_done_twice() {
    for seed in 0..24 {
        let (mut random, has_ids) = (Rng::with_seed(seed), seed % 2 == 0);
        let job = |rows: &[Row]| {
            let mut setup = Setup::new("t.csv", table(rows, has_ids));
            setup.output = "out.csv";
            // Each row draws its own value.
            if seed % 3 == 0 {
                setup.request.format =
                    Some(Format::new(json!({ "pattern": "^[A-Z]{4}$", "type": "string" })));
                setup.request.sampling = Sampling::default().with_temperature(1.0).with_seed(1);
            }
            setup
        };
        let mut rows = vec![(0, "first".to_owned())];
        let (setup, mut written, mut ever) = (job(&rows), 0, HashSet::new());
        for day in 0..8 {
            (0..random.u8(..9)).for_each(|_| change(&mut rows, &mut random));
            setup.write("t.csv", table(&rows, has_ids));
            for _ in 0..random.u8(..3) {
                written += run_until(&setup, random.usize(1..4));
                let torn =
                    setup.read("out.csv.jsonl") + &r#"{"id":7,"stop_re"#[..random.usize(..16)];
                setup.write("out.csv.jsonl", torn);
            }
            written += run_until(&setup, usize::MAX);

            let fresh = job(&rows);
            fresh.run(&QUOTING).unwrap();
            for name in ["out.csv.jsonl", "out.csv"] {
                assert_eq!(setup.read(name), fresh.read(name), "seed {seed}, day {day}");
            }
            // A row with no text is told apart by its error, which names its line.
            ever.extend(rows.iter().enumerate().map(|(at, (_, text))| match &text[..] {
                "" => (String::new(), at),
                _ => (text.clone(), rows[..at].iter().filter(|it| it.1 == *text).count()),
            }));
            assert_eq!(written, ever.len(), "seed {seed}, day {day}");
        }
    }
}

#[test]
fn a_run_on_the_wrong_input_loses_nothing() {
    let setup = Setup::new("t.txt", "a\nb\nc");
    setup.run(&QUOTING).unwrap();
    let whole = setup.read("out.jsonl");
    setup.write("t.txt", "x");
    assert_eq!(setup.run(&QUOTING).unwrap().retired, 3);
    assert_eq!(setup.lines(), [json!({ "id": 1, "stop_reason": "end_turn", "value": "x" })]);
    setup.write("t.txt", "a\nb\nc");
    assert_eq!(setup.run(&QUOTING).unwrap().resumed, 3);
    assert_eq!(setup.read("out.jsonl"), whole);

    fs::remove_file(setup.folder.join("out.jsonl")).unwrap();
    assert_eq!(setup.run(&QUOTING).unwrap().resumed, 0);
    assert!(!setup.folder.join("out.jsonl.molde-retired").exists());
}

#[test]
fn rows_without_a_value_are_retried_when_there_is_more_room_or_on_request() {
    let mut setup = Setup::new("t.txt", format!("1\n[1, 2, 3, 4]\n{}", "9".repeat(WINDOW)));
    let mut retried = |max_tokens, is_asked: bool| {
        setup.request.max_tokens = Some(max_tokens);
        let job = setup.open().unwrap();
        let summary = if is_asked { job.with_retry() } else { job }.run(&ECHOING, |_| {}).unwrap();
        (summary.retried, summary.without_value, summary.too_long)
    };
    let runs = [(6, false), (6, false), (5, false), (6, true), (50, false), (50, false)];
    let expected = [(0, 2, 1), (0, 2, 1), (0, 2, 1), (2, 2, 1), (2, 1, 1), (0, 1, 1)];
    assert_eq!(runs.map(|(max_tokens, is_asked)| retried(max_tokens, is_asked)), expected);
    let lines = setup.lines();
    assert_eq!((lines.len(), &lines[1]["value"]), (3, &json!([1, 2, 3, 4])));

    setup.write("out.jsonl", setup.read("out.jsonl").replace(&format!(":{WINDOW},"), ":100,"));
    assert_eq!(setup.run(&ECHOING).unwrap().retried, 1, "the context has grown");
}

#[test]
fn a_limit_does_the_first_rows_and_keeps_the_rest() {
    let setup = Setup::new("t.txt", "a\nb\nc");
    let values_after = |limit| {
        let summary = setup.open().unwrap().with_limit(limit).run(&QUOTING, |_| {}).unwrap();
        (summary.resumed, Value::from_iter(setup.lines().iter().map(|it| it["value"].clone())))
    };
    assert_eq!(values_after(2), (0, json!(["a", "b"])));
    assert_eq!(values_after(9), (2, json!(["a", "b", "c"])));
    setup.write("t.txt", "x\ny\na\nb\nc");
    assert_eq!(values_after(1), (3, json!(["x", "a", "b", "c"])));
}

#[test]
fn sources_follow_a_text_that_was_only_spaced_anew() {
    let mut setup = Setup::new("t.jsonl", r#"{"text": "a\nb"}"#);
    setup.request.format = Some(Format::new(
        json!({ "type": "string", "pattern": "b", "maxLength": 1, "x-quote": true }),
    ));
    for (text, start) in [(r"a\nb", 2), (r"  a\r\nb", 5)] {
        setup.write("t.jsonl", format!(r#"{{"text": "{text}"}}"#));
        setup.run(&QUOTING).unwrap();
        assert_eq!(setup.lines()[0]["sources"][0]["start"], start);
    }
}
