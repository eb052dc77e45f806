//! Finishing within the budget: the value is whole and valid, and the reply says what that cost.

use molde_engine::schema::{Options, Style};
use molde_engine::{Engine, Error, Format, Reply, Request, StopReason};
use serde_json::{Value, json};

use crate::support::scripted::{Script, Setup};
use crate::support::vocabularies::in_corpora;
use crate::support::*;

fn finishing(schema: &Value, max_tokens: u32) -> Request {
    let fields = json!({ "output_config": format(schema), "finish": true, "hide_schema": true });
    request("Go.", fields).with_max_tokens(max_tokens)
}

/// The least budget that the engine accepts.
fn least_budget(engine: &Engine, request: &Request) -> Result<u32, Error> {
    match engine.create(&request.clone().with_max_tokens(1)) {
        Err(Error::BudgetTooSmall { needed, available: 1 }) => Ok(needed as u32),
        other => other.map(|_| 1),
    }
}

fn report(reply: &Reply) -> Value {
    let finished = &json!(reply)["finished"];
    json!([finished["cut_short"], finished["filled_in"]])
}

#[test]
fn the_reply_says_what_was_cut_short_and_what_was_filled_in() {
    let (text, number) = (json!({ "type": "string" }), json!({ "type": "integer" }));
    let list = json!({ "type": "array", "items": number });
    let pair = object(json!({ "a/b": text, "n": { "const": 7 } }));
    let nested = object(json!({ "list": list, "z": object(json!({ "n": { "const": 789 } })) }));
    let mut optional = object(json!({ "a": text, "b": text }));
    optional["required"] = json!(["a"]);
    let rig = Setup::fitted(PLAIN).start();
    for (why, schema, wanted, budget, written, expected) in [
        ("a string", &text, r#""abcdef""#, 5, r#""abc""#, json!([[""], []])),
        ("a number at the root", &number, "123456", 3, "123", json!([[""], []])),
        ("a number in an array", &list, "[123456]", 5, "[123]", json!([["/0"], []])),
        ("an array", &list, "[1, 2, 3, 4]", 6, "[1, 2]", json!([[""], []])),
        (
            "a member after the cut",
            &pair,
            r#"{"a/b": "abcdef", "n": 7}"#,
            18,
            r#"{"a/b": "abc", "n": 7}"#,
            json!([["/a~1b"], []]),
        ),
        (
            "no room for a first letter",
            &pair,
            r#"{"a/b": "abcdef", "n": 7}"#,
            15,
            r#"{"a/b": "", "n": 7}"#,
            json!([[], ["/a~1b"]]),
        ),
        (
            "an optional member",
            &optional,
            r#"{"a": "x", "b": "y"}"#,
            9,
            r#"{"a": "x"}"#,
            json!([[""], []]),
        ),
        (
            "inside nested values",
            &nested,
            r#"{"list": [1, 2, 3], "z": {"n": 789}}"#,
            26,
            r#"{"list": [1], "z": {"n": 789}}"#,
            json!([["/list"], []]),
        ),
    ] {
        let reply = rig.reply(&finishing(schema, budget), wanted);
        assert_eq!((reply.text().as_str(), report(&reply)), (written, expected), "{why}");
        assert_eq!(reply.stop.reason, StopReason::MaxTokens, "{why}");
        let (value, finished) = reply.parse_finished().unwrap();
        assert!(finished.is_some() && is_valid(schema, &value), "{why}");
        assert!(matches!(reply.parse::<Value>(), Err(Error::Incomplete(_))), "{why}");
    }
}

#[test]
fn a_number_that_lost_digits_is_never_a_plain_value() {
    let rig = Setup::fitted(PLAIN).start();
    let wanted = "[482, 9.75]";
    rig.state().script = Script::Weighs(&[
        ("[", &[("4", 1.0)]),
        ("4", &[("8", 1.0)]),
        ("8", &[("2", 1.0)]),
        ("2", &[(",", 1.0)]),
        (" ", &[("9", 1.0)]),
        ("9", &[(".", 1.0)]),
        (".", &[("7", 1.0)]),
        ("7", &[("5", 1.0)]),
        ("5", &[("]", 1.0)]),
    ]);
    let ask = |budget| Request::new("Go.").with_finish(true).with_max_tokens(budget);
    let whole = wanted.len() as u32;
    assert_eq!(rig.engine.parse::<(u32, f64)>(ask(whole)).unwrap(), (482, 9.75));
    for budget in "[0, 0]".len() as u32..whole {
        let outcome = rig.engine.parse::<(u32, f64)>(ask(budget));
        let Err(Error::Incomplete(reply)) = outcome else { panic!("{budget}: {outcome:?}") };
        let ((first, second), Some(finished)) = reply.parse_finished::<(u32, f64)>().unwrap()
        else {
            panic!("{budget}: {reply:?}")
        };
        let named = [&finished.cut_short[..], &finished.filled_in].concat();
        for (pointer, is_intact) in [("/0", first == 482), ("/1", second == 9.75)] {
            assert!(is_intact || named.iter().any(|it| it == pointer), "{budget}: {reply:?}");
        }
    }
}

#[test]
fn a_token_that_ends_a_number_unasked_cuts_it_short() {
    let rig = Setup::fitted(PLAIN).start();
    rig.state().script = Script::Weighs(&[("[", &[("6", 0.9), ("6]", 0.1)])]);
    let list = json!({ "type": "array", "items": { "type": "integer" } });
    let reply = rig.engine.create(&finishing(&list, 2)).unwrap();
    assert_eq!((reply.text().as_str(), report(&reply)), ("[6]", json!([["/0"], []])));
}

#[test]
fn what_a_runaway_left_no_room_for_is_filled_in() {
    let text = json!({ "type": "string" });
    let schema = object(json!({ "story": text, "author": object(json!({ "name": text })) }));
    let rig = Setup::fitted(PLAIN).start();
    rig.state().script = Script::Weighs(&[(" ", &[("\"", 1.0)]), ("", &[("a", 1.0)])]);
    let reply = rig.engine.create(&finishing(&schema, 60)).unwrap();
    assert_eq!(report(&reply), json!([["/story"], ["/author/name"]]), "{}", reply.text());
}

#[test]
fn an_answer_that_fits_is_left_alone() {
    let (rig, wanted) = (Setup::fitted(PLAIN).start(), r#"{"tags": ["a", "b"]}"#);
    let schema = object(json!({ "tags": { "type": "array" } }));
    let roomy = rig.reply(&finishing(&schema, 100), wanted);
    let exact = rig.reply(&finishing(&schema, roomy.usage.output_tokens as u32), wanted);
    for reply in [roomy, exact] {
        assert_eq!(outline(&reply), format!("end_turn | text: {wanted}"));
        assert!(json!(reply).get("finished").is_none());
    }
}

#[test]
fn a_budget_below_the_smallest_value_is_rejected_before_any_pass() {
    let rig = Setup::fitted(PLAIN).start();
    let request = finishing(&json!({ "type": "string", "minLength": 10 }), 11);
    let error = rig.engine.create(&request).unwrap_err();
    assert!(matches!(error, Error::BudgetTooSmall { needed: 12, available: 11 }), "{error}");
    assert_eq!((error.status(), rig.state().passes.len()), (400, 0));
}

#[test]
fn the_context_is_a_budget_too() {
    let rig = Setup { window: 80, ..Setup::fitted(PLAIN) }.start();
    let request = finishing(&json!({ "type": "string" }), u32::MAX);
    let reply = rig.engine.create(&request).unwrap();
    assert_eq!(reply.stop.reason, StopReason::ModelContextWindowExceeded);
    assert_eq!(reply.usage.prompt_tokens() + reply.usage.output_tokens, 80);
    assert!(reply.parse_finished::<String>().unwrap().0.len() > 10);
}

#[test]
fn cut_prose_is_no_value() {
    let rig = Setup::fitted(PLAIN).start();
    let reply = rig.reply(&request("Go.", json!({ "finish": true, "max_tokens": 2 })), "1234");
    assert_eq!((outline(&reply).as_str(), reply.has_value()), ("max_tokens | text: 12", false));
}

#[test]
fn a_finished_call_is_valid_but_is_not_offered_to_be_run() {
    for template in [TAGGED, BARE, LISTED, PLAIN] {
        let rig = Setup::fitted(template).start();
        let fields =
            json!({ "tools": [flight_tool()], "tool_choice": { "type": "any" }, "finish": true });
        let request = request("Go.", fields);
        let max_tokens = least_budget(&rig.engine, &request).unwrap() + 30;
        let reply = rig.engine.create(&request.with_max_tokens(max_tokens)).unwrap();
        let input = &json!(reply)["content"][0]["input"];
        assert!(is_valid(&flight_tool()["input_schema"], input), "{template}: {input}");
        assert!(report(&reply).to_string().contains(r#""/0/destination""#), "{}", report(&reply));
        assert_eq!((reply.tool_calls().count(), reply.has_value()), (0, false));
    }
}

#[test]
fn thinking_ends_in_time_for_the_answer() {
    let schema = object(json!({ "text": { "type": "string", "minLength": 40 } }));
    for template in [THINKING, CHANNELS] {
        let rig = Setup::fitted(template).start();
        let mut request = finishing(&schema, 2000);
        request.thinking = molde_engine::Thinking::Enabled { budget_tokens: 99 };
        request.max_tokens = Some(100);
        let reply = rig.engine.create(&request).unwrap();
        assert!(is_valid(&schema, &reply.parse_finished().unwrap().0), "{template}");
    }
}

/// Generates with noise at budgets from the least upward, and counts the generations.
fn finish_at_many_budgets(engine: &Engine, name: &str, schema: &Value, style: Style) -> usize {
    // The judge knows no habits, such as `nullable`.
    let options = Options::default().with_style(style).with_draft(Default::default());
    let Ok(format) = Format::compile(schema.clone(), &options) else { return 0 };
    let Ok(judge) = jsonschema::options().should_validate_formats(true).build(schema) else {
        return 0;
    };
    let mut request = finishing(schema, 1).with_format(format);
    let least = match least_budget(engine, &request) {
        Err(error @ Error::InvalidRequest { .. }) => {
            println!("{name} was rejected: {error}");
            return 0;
        }
        least => least.unwrap(),
    };
    let budgets = [0, 1, 2, 3, 5, 8, 20, 60].map(|spare| least + spare);
    for budget in budgets {
        // The noise depends on the prompt.
        request.messages = Request::new(format!("{name} {budget}")).messages;
        request.max_tokens = Some(budget);
        let reply = engine.create(&request).unwrap();
        let place = format!("{name} in {budget} tokens: {}", outline(&reply));
        assert!(reply.has_value() && reply.usage.output_tokens <= budget as usize, "{place}");
        let value: Value = serde_json::from_str(&reply.text()).expect(&place);
        assert!(judge.is_valid(&value), "{place}");
        assert_eq!(reply.stop.finished.is_none(), reply.stop.reason == StopReason::EndTurn);
        let reported =
            reply.stop.finished.iter().flat_map(|f| f.cut_short.iter().chain(&f.filled_in));
        assert!(reported.into_iter().all(|pointer| value.pointer(pointer).is_some()), "{place}");
    }
    budgets.len()
}

#[test]
fn hard_schemas_finish_at_every_budget() {
    let rig = Setup::fitted(PLAIN).start();
    rig.state().script = Script::Random;
    let mut generations = 0;
    for line in include_str!("../../../molde-grammar/tests/cases.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        for style in [Style::default(), Style::WIDEST] {
            let name = case["name"].as_str().unwrap();
            generations += finish_at_many_budgets(&rig.engine, name, &case["schema"], style);
        }
    }
    assert!(generations > 500, "only {generations} generations");
}

/// Takes every `stride`th schema of MaskBench.
fn finish_the_corpus(setup: Setup, stride: usize) {
    let folder = in_corpora("maskbench");
    let mut files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let rig = setup.start();
    rig.state().script = Script::Random;
    let mut generations = 0;
    for file in files.iter().step_by(stride) {
        let case: Value = serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap();
        let name = file.file_name().unwrap().to_string_lossy();
        generations +=
            finish_at_many_budgets(&rig.engine, &name, &case["schema"], Style::default());
        rig.state().passes.clear();
    }
    println!("{generations} generations were complete, valid and within their budgets");
    assert!(generations >= 7 * (files.len() / stride));
}

#[test]
#[ignore = "needs MOLDE_CORPORA"]
fn corpus_schemas_finish_at_every_budget() {
    finish_the_corpus(Setup::fitted(PLAIN), 97);
    #[cfg(feature = "llama")]
    finish_the_corpus(Setup::over(&*SMOLLM2_TOKENIZER, PLAIN), 997);
}

#[test]
#[ignore = "takes minutes"]
fn more_schemas_finish_at_every_budget() {
    finish_the_corpus(Setup::fitted(PLAIN), 10);
    #[cfg(feature = "llama")]
    finish_the_corpus(Setup::over(&*SMOLLM2_TOKENIZER, PLAIN), 150);
}
