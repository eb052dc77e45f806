//! Learning from examples, on models whose own answers are known.

use molde_engine::learn::{Example, Fit, LabelChecker};
use molde_engine::{Engine, Format, Message, Request, ToolChoice};
use serde_json::{Value, json};

use crate::support::scripted::{Rig, Script, Setup};
use crate::support::*;

fn task(properties: Value) -> Request {
    Request::default().with_format(Format::new(object(properties))).with_max_tokens(100)
}

/// Twenty examples about rain and twenty about music.
fn examples(rain: Value, music: Value) -> Vec<Example> {
    let pair = |n| {
        let [rainy, musical] = [format!("rain and storm {n}"), format!("some loud music {n}")];
        [Example::new(rainy, rain.clone()), Example::new(musical, music.clone())]
    };
    (0..20).flat_map(pair).collect()
}

fn fit(engine: &Engine, task: &Request, examples: Vec<Example>) -> Fit {
    engine.study(task, examples, |_, _| {}).unwrap().fit()
}

fn ask(task: &Request, fit: &Fit, prompt: &str) -> Request {
    task.clone().with_fit(fit.clone()).unwrap().with_message(Message::user(prompt))
}

fn answer(rig: &Rig, task: &Request, fit: &Fit, prompt: &str) -> Value {
    rig.engine.create(&ask(task, fit, prompt)).unwrap().parse_finished().unwrap().0
}

fn clueless() -> Rig {
    let rig = Setup::fitted(PLAIN).start();
    rig.state().script = Script::Random;
    rig
}

#[test]
fn each_kind_of_choice_is_learnt() {
    let codes = json!({ "enum": ["P1", "P2", "P3"] });
    for (schema, rain, music) in [
        (codes.clone(), json!("P2"), json!("P3")),
        (json!({ "type": "boolean" }), json!(true), json!(false)),
        (json!({ "enum": ["P1", null] }), json!(null), json!("P1")),
        (json!({ "type": "integer", "minimum": 1, "maximum": 10 }), json!(1), json!(10)),
        (object(json!({ "b": codes })), json!({ "b": "P1" }), json!({ "b": "P2" })),
        (
            json!({ "type": "array", "items": codes, "maxItems": 1, "minItems": 1 }),
            json!(["P3"]),
            json!(["P1"]),
        ),
    ] {
        let (rig, task) = (clueless(), task(json!({ "a": schema })));
        let fit = fit(&rig.engine, &task, examples(json!({ "a": rain }), json!({ "a": music })));
        for n in 50..55 {
            assert_eq!(
                answer(&rig, &task, &fit, &format!("rain and storm {n}"))["a"],
                rain,
                "{schema}"
            );
            assert_eq!(
                answer(&rig, &task, &fit, &format!("some loud music {n}"))["a"],
                music,
                "{schema}"
            );
        }
    }
}

#[test]
fn a_label_may_leave_members_out() {
    let (rig, note) = (clueless(), json!({ "type": "string", "maxLength": 3 }));
    let task = task(json!({ "note": note, "a": { "type": "boolean" }, "z": note }));
    let fit = fit(&rig.engine, &task, examples(json!({ "a": true }), json!({ "a": false })));
    assert!(fit.revises("/a") && fit.labelled_fields().eq(["/a"]), "{fit:?}");
    assert_eq!(answer(&rig, &task, &fit, "rain and storm")["a"], true);
    assert_eq!(answer(&rig, &task, &fit, "some loud music")["a"], false);
}

const KNOWING: scripted::Answers = &[
    ("rain", &[(r#"{"a": "wet"}"#, 0.999), (r#"{"a": "loud"}"#, 0.001)]),
    ("music", &[(r#"{"a": "loud"}"#, 0.999), (r#"{"a": "wet"}"#, 0.001)]),
    ("desert", &[(r#"{"a": "dry"}"#, 0.99), (r#"{"a": "wet"}"#, 0.01)]),
    ("", &[(r#"{"a": "wet"}"#, 0.4), (r#"{"a": "loud"}"#, 0.3), (r#"{"a": "dry"}"#, 0.3)]),
];

#[test]
fn a_field_that_gains_nothing_is_left_to_the_model() {
    let task = task(json!({ "a": { "enum": ["wet", "loud", "dry"] } }));
    let right = examples(json!({ "a": "wet" }), json!({ "a": "loud" }));
    assert!(!fit(&knowing(KNOWING).engine, &task, right).revises("/a"));
}

#[test]
fn an_option_with_no_example_can_still_be_chosen() {
    let (rig, task) = (knowing(KNOWING), task(json!({ "a": { "enum": ["wet", "loud", "dry"] } })));
    let fit = fit(&rig.engine, &task, examples(json!({ "a": "loud" }), json!({ "a": "wet" })));
    assert_eq!(answer(&rig, &task, &fit, "rain and storm")["a"], "loud");
    assert_eq!(answer(&rig, &task, &fit, "a desert")["a"], "dry");
}

#[test]
fn null_is_learnt_and_spans_become_quotes_of_the_records_own_text() {
    let (rig, task) = (clueless(), task(json!({ "a": { "type": ["string", "null"] } })));
    let fit = fit(&rig.engine, &task, examples(json!({ "a": "storm" }), json!({ "a": null })));
    let shown = rig.engine.prompt_text(&ask(&task, &fit, "Hi")).unwrap();
    assert!(shown.contains(r#"{"a": "storm"}"#) && shown.contains(r#"{"a": null}"#), "{shown}");
    assert!(fit.revises("/a") && !shown.contains("x-quote"));
    assert_eq!(answer(&rig, &task, &fit, "some loud music")["a"], Value::Null);

    // The model would copy the label of an example.
    for prompt in ["rain and stor", "rain and hail"] {
        let reply = rig.reply(&ask(&task, &fit, prompt), r#"{"a": "storm"}"#);
        let value = reply.parse::<Value>().unwrap()["a"].take();
        assert!(value.as_str().is_none_or(|it| prompt.contains(it)), "{value}");
    }
    let reply = rig.reply(&ask(&task, &fit, "rain and storm"), r#"{"a": "storm"}"#);
    assert_eq!(json!(reply.stop.sources), json!([{ "pointer": "/a", "start": 9, "end": 14 }]));
}

#[test]
fn one_label_that_is_no_span_leaves_the_string_free() {
    let (rig, task) = (clueless(), task(json!({ "a": { "type": "string" } })));
    let fit = fit(&rig.engine, &task, examples(json!({ "a": "storm" }), json!({ "a": "a song" })));
    assert_eq!(rig.reply(&ask(&task, &fit, "Hi"), r#"{"a": "new"}"#).text(), r#"{"a": "new"}"#);
}

#[test]
fn the_choice_of_tool_is_learnt() {
    for template in [PLAIN, TAGGED] {
        let rig = Setup::fitted(template).start();
        rig.state().script = Script::Random;
        let mut task = request("", json!({ "tools": [{ "name": "f" }, { "name": "g" }] }));
        task.messages.clear();
        let fit = fit(&rig.engine, &task, examples(json!("g"), json!("f")));
        let task = task.with_tool_choice(ToolChoice::Any).with_max_tool_calls(1);
        for (prompt, name) in [("rain and storm", "g"), ("some loud music", "f")] {
            let reply = rig.engine.create(&ask(&task, &fit, prompt)).unwrap();
            assert_eq!(outline(&reply), format!("tool_use | {name}: {{}}"));
        }
    }
}

#[test]
fn each_example_is_read_about_once() {
    let (rig, task) =
        (clueless(), task(json!({ "a": { "type": "boolean" }, "b": { "type": "string" } })));
    let (examples, mut steps) = (examples(json!({ "a": true }), json!({ "a": false })), Vec::new());
    let bytes: usize = examples.iter().map(|example| example.prompt.len()).sum();
    rig.engine.study(&task, examples, |done, total| steps.push((done, total))).unwrap();
    assert!(steps.into_iter().eq((1..=40).map(|done| (done, 40))));
    // Each also has the end of its turn, and the start of the answer.
    let read: usize = rig.state().passes.iter().flatten().sum();
    assert!(read < bytes + 40 * 30, "{read}");
}

#[test]
fn folds_never_learn_from_their_own_part() {
    let (rig, task) = (clueless(), task(json!({ "a": { "type": "boolean" } })));
    let twice = [(); 2].map(|()| examples(json!({ "a": true }), json!({ "a": false }))).concat();
    let study = rig.engine.study(&task, twice, |_, _| {}).unwrap();
    let mut count = 0;
    for (fit, part) in study.folds() {
        for example in part {
            assert!(!fit.has_learnt(&example.prompt) && study.fit().has_learnt(&example.prompt));
            let reply = rig.engine.create(&ask(&task, &fit, &example.prompt).with_confidence(true));
            let (foreseen, reply) = (study.foresee(&fit, example).unwrap(), reply.unwrap());
            assert_eq!(foreseen.is_right, reply.parse::<Value>().unwrap() == example.expected);
            assert!(
                (foreseen.confidence - reply.stop.confidence.unwrap()[0].probability).abs() < 1e-3
            );
            count += 1;
        }
    }
    assert_eq!(count, 40);
}

#[test]
fn a_saved_fit_answers_alike_and_only_for_its_own_task() {
    let (rig, task) = (clueless(), task(json!({ "a": { "type": "boolean" } })));
    let made = fit(&rig.engine, &task, examples(json!({ "a": true }), json!({ "a": false })));
    let bytes = made.to_bytes();
    let loaded = Fit::from_bytes(&bytes).unwrap();
    let doubt =
        |fit| rig.engine.create(&ask(&task, fit, "rain").with_confidence(true)).unwrap().stop;
    assert_eq!(doubt(&made).confidence, doubt(&loaded).confidence);

    let refusal = |request: Request| request.with_fit(loaded.clone()).unwrap_err().to_string();
    assert!(refusal(task.clone().with_system("Hi")).contains("another system text"));
    assert!(refusal(self::task(json!({ "a": {} }))).contains("another schema"));
    assert!(refusal(task.clone().with_plain(true)).contains("plain"));
    let request = ask(&task, &loaded, "rain");
    let error = |engine: &Engine, request| engine.create(request).unwrap_err().to_string();
    let (other, changed) = (Setup::fitted(TAGGED).start(), request.clone().with_system("Hi"));
    assert!(error(&other.engine, &request).contains("another model"));
    assert!(error(&rig.engine, &changed).contains("another system text"));
    let framed =
        ask(&task, &loaded.clone().with_template(vec!["Q: ".into(), String::new()]), "rain");
    assert!(error(&rig.engine, &framed).contains("another prompt template"));

    let later = String::from_utf8_lossy(&bytes).replace(r#""version":1"#, r#""version":2"#);
    for (bytes, part) in
        [(&bytes[..999], "damaged"), (b"{}", "not a fit"), (later.as_bytes(), "version 2")]
    {
        assert!(Fit::from_bytes(bytes).unwrap_err().to_string().contains(part));
    }
}

#[test]
fn a_label_must_be_part_of_some_valid_value() {
    let place = object(
        json!({ "city": { "type": "string" }, "zip": { "type": "integer", "minimum": 100 } }),
    );
    let mut schema = object(json!({
        "kind": { "enum": ["a", "b"] }, "at": place, "stops": { "type": "array", "items": place },
    }));
    schema["not"] =
        json!({ "properties": { "kind": { "const": "b" }, "stops": { "maxItems": 0 } } });
    let checker = LabelChecker::new(&Format::new(schema)).unwrap();
    for (label, fault) in [
        (json!({}), None),
        (json!({ "at": { "zip": 100 }, "kind": "a" }), None),
        (json!({ "kind": "c" }), Some("/kind")),
        (json!({ "knd": "a" }), Some("/knd")),
        (json!({ "at": { "zip": 10 } }), Some("/at/zip")),
        (json!({ "stops": [{ "zip": 100 }] }), Some("/stops")),
        (json!({ "kind": "b", "stops": [] }), Some("/stops")),
        (json!("a"), Some("")),
    ] {
        assert_eq!(checker.check(&label).err().map(|it| it.pointer).as_deref(), fault, "{label}");
    }
}

#[test]
fn a_fit_of_version_1_still_answers() {
    let task = task(json!({ "a": { "enum": ["P1", "P2"] }, "b": { "type": ["string", "null"] } }));
    let rig = clueless();
    let fit = Fit::from_bytes(include_bytes!("version-1.fit")).unwrap();
    assert_eq!(answer(&rig, &task, &fit, "some loud music"), json!({ "a": "P1", "b": null }));
    assert_eq!(answer(&rig, &task, &fit, "rain and storm")["a"], "P2");
}
