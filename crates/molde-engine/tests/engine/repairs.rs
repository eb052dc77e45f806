//! Values that the mask would bend: they are written again, or the reply says so.

use molde_engine::Error;
use serde_json::{Value, json};

use crate::support::scripted::Answers;
use crate::support::*;

fn date() -> Value {
    object(json!({ "on": { "type": "string", "format": "date" } }))
}

const DAY_FIRST: Answers =
    &[("", &[(r#"{"on": "25/02/2026"}"#, 0.7), (r#"{"on": "2026-02-25"}"#, 0.3)])];

#[test]
fn a_value_that_runs_into_the_mask_is_written_again() {
    let (rig, request) = (knowing(DAY_FIRST), for_value("25/02/2026", &date()));
    let reply = rig.engine.create(&request).unwrap();
    assert_eq!((&*reply.text(), &reply.stop.overruled[..]), (r#"{"on": "2026-02-25"}"#, &[][..]));
    let plain = rig.engine.create(&request.with_plain(true)).unwrap().text();
    assert!(plain.starts_with(r#"{"on": "25"#), "{plain}");
}

#[test]
fn a_stream_sends_nothing_that_is_taken_back() {
    let rig = knowing(DAY_FIRST);
    let events = rig.engine.stream(&for_value("25/02/2026", &date())).unwrap();
    assert_eq!(join_as_a_client(events)["content"][0]["text"], r#"{"on": "2026-02-25"}"#);
}

#[test]
fn a_value_that_stays_forced_is_named() {
    let rig = knowing(&[("", &[(r#"{"on": "25/02/2026"}"#, 1.0)])]);
    let reply = rig.engine.create(&for_value("25/02/2026", &date())).unwrap();
    assert!(is_valid(&date(), &reply.parse_finished().unwrap().0));
    let refusal = reply.parse::<Value>().unwrap_err();
    assert!(matches!(refusal, Error::Overruled(_)) && refusal.to_string().contains("/on"));
    assert_eq!(json!(reply)["overruled"], json!(["/on"]));
}

#[test]
fn another_layout_is_no_fight() {
    let rig = knowing(&[("", &[("{\"n\": 12\n}", 0.999), ("{\"n\": 12}", 0.001)])]);
    let schema = object(json!({ "n": { "type": "integer" } }));
    let reply = rig.engine.create(&for_value("12", &schema)).unwrap();
    assert_eq!((&*reply.text(), &reply.stop.overruled[..]), (r#"{"n": 12}"#, &[][..]));
}

#[test]
fn a_number_that_the_model_does_not_know_is_null() {
    let rig = knowing(&[(
        "",
        &[
            (r#"{"n": null}"#, 0.3),
            (r#"{"n": 11}"#, 0.24),
            (r#"{"n": 12}"#, 0.23),
            (r#"{"n": 13}"#, 0.23),
        ],
    )]);
    let request = for_value("Some.", &object(json!({ "n": { "type": ["integer", "null"] } })));
    assert_eq!(rig.engine.create(&request).unwrap().text(), r#"{"n": null}"#);
    assert_eq!(rig.engine.create(&request.with_plain(true)).unwrap().text(), r#"{"n": 11}"#);
}

#[test]
fn a_mark_in_the_text_does_not_end_the_string_that_copies_it() {
    let rig =
        knowing(&[("", &[(r#"{"s": "a 27" screen"}"#, 0.8), (r#"{"s": "a 27\" screen"}"#, 0.2)])]);
    let schema = object(json!({ "s": { "type": "string" } }));
    for (text, expected) in [
        (r#"Send a 27" screen."#, r#"a 27" screen"#),
        (r#"He said "a 27" screen."#, "a 27"),
        ("Send a 27 inch screen.", "a 27"),
    ] {
        let value: Value = rig.engine.parse(for_value(text, &schema)).unwrap();
        assert_eq!(value["s"], expected, "{text}");
    }
}
