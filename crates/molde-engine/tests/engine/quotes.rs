//! Strings that are copied from the user's text, and where the reply says that they stand.

use molde_engine::{Message, StopReason};
use serde_json::{Value, json};

use crate::support::scripted::{Script, Setup};
use crate::support::*;

#[test]
fn a_quote_is_in_the_text_or_is_null() {
    let schema = object(json!({ "city": { "type": ["string", "null"], "x-quote": true } }));
    let rig = knowing(&[("", &[(r#"{"city": "Oslo"}"#, 0.9), (r#"{"city": null}"#, 0.1)])]);
    for (text, city, sources) in [
        ("🌧 à Oslo?", json!("Oslo"), json!([{ "pointer": "/city", "start": 4, "end": 8 }])),
        ("On Monday?", Value::Null, Value::Null),
    ] {
        let reply = rig.engine.create(&for_value(text, &schema)).unwrap();
        assert_eq!(reply.parse::<Value>().unwrap()["city"], city, "{text}");
        assert_eq!(json!(reply)["sources"], sources, "{text}");
    }
}

#[test]
fn only_what_the_user_said_is_quoted() {
    let rig = knowing(&[("", &[(r#""Oslo""#, 0.6), (r#""Bergen""#, 0.3), (r#""Bodø""#, 0.1)])]);
    let request = for_value("Hello", &json!({ "type": "string" }))
        .with_quote(true)
        .with_system("Such as Oslo.")
        .with_message(Message::assistant("Oslo?"))
        .with_message(Message::user("No, Bergen."));
    let reply = json!(rig.engine.create(&request).unwrap());
    assert_eq!(reply["content"][0]["text"], r#""Bergen""#);
    assert_eq!(reply["sources"], json!([{ "pointer": "", "start": 4, "end": 10, "text": 1 }]));
}

#[test]
fn whatever_the_model_wants_each_source_holds_its_string() {
    let schema = object(json!({
        "a": { "type": "string" },
        "b": { "type": "array", "items": { "type": ["string", "null"] }, "maxItems": 3 },
        "c": { "type": "string", "pattern": "^[0-9]+$", "x-quote": true },
    }));
    let (rig, mut rng) = (Setup::fitted(PLAIN).start(), fastrand::Rng::with_seed(1));
    let pieces =
        ["\"", "\\", "\n", " ", "é", "e\u{301}", "😀", "\u{1}", "語", "<|im_end|>", "ab", "/"];
    for case in 0..60 {
        rig.state().script = if case % 2 == 0 { Script::Random } else { Script::Adversarial };
        let text = String::from_iter((0..12).map(|_| rng.choice(pieces).unwrap())) + " 42 ";
        let request = for_value(&text, &schema).with_quote(true).with_plain(case % 3 == 0);
        let reply = rig.engine.create(&request.with_max_tokens(2000)).unwrap();
        assert_eq!(reply.stop.reason, StopReason::EndTurn, "{text:?}");
        let value: Value = reply.parse_finished().unwrap().0;
        assert!(is_valid(&schema, &value));

        let strings =
            [&value["a"]].into_iter().chain(value["b"].as_array().unwrap()).chain([&value["c"]]);
        let strings = strings.filter_map(Value::as_str).filter(|it| !it.is_empty());
        let at_sources = reply.stop.sources.iter().map(|source| {
            let found = String::from_iter(text.chars().take(source.end).skip(source.start));
            assert_eq!(value.pointer(&source.pointer).unwrap(), &found, "{text:?}");
            found
        });
        assert_eq!(Vec::from_iter(at_sources), Vec::from_iter(strings), "{text:?}");
    }
}

#[test]
fn a_quote_that_cannot_be_had_is_refused() {
    let engine = Setup::fitted(PLAIN).start().engine;
    for (schema, finish, expected) in [
        (json!({ "type": "string", "format": "date", "x-quote": true }), false, "quote"),
        (json!({ "enum": ["a"], "x-quote": true }), false, "x-quote"),
        (json!({ "type": "string", "x-quote": true }), true, "finish"),
    ] {
        let body = body("No date.", json!({ "output_config": format(&schema), "finish": finish }));
        let message = rejection(&engine, &body);
        assert!(message.as_ref().is_some_and(|it| it.contains(expected)), "{schema}: {message:?}");
    }
}

#[test]
fn a_guessed_number_becomes_null_where_all_is_to_be_quoted() {
    let rig = knowing(&[
        ("six", &[(r#"{"n": 6}"#, 0.9), (r#"{"n": 2}"#, 0.1)]),
        ("", &[(r#"{"n": 2}"#, 0.4), (r#"{"n": 1}"#, 0.3), (r#"{"n": 4}"#, 0.3)]),
    ]);
    let schema = object(json!({ "n": { "type": ["integer", "null"] } }));
    for (text, quote, expected) in [
        ("A table at 12", true, "null"),
        ("A table at 12", false, "2"),
        ("A table for 2", true, "2"),
        ("A table for six", true, "6"),
    ] {
        let reply = rig.engine.create(&for_value(text, &schema).with_quote(quote)).unwrap();
        assert_eq!(reply.text(), format!(r#"{{"n": {expected}}}"#), "{text}");
    }
}
