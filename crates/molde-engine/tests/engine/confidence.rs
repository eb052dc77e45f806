//! Confidence and the trace, on models whose probabilities are known.

use molde_engine::{Origin, Reply, Request};
use serde_json::{Value, json};

use crate::support::scripted::{Odds, Script, Setup};
use crate::support::*;

fn confident(schema: &Value) -> Request {
    request("Go.", json!({ "output_config": format(schema), "confidence": true }))
}

fn leaves(reply: &Reply) -> Vec<String> {
    let leaves = reply.stop.confidence.iter().flatten();
    leaves
        .map(|leaf| format!("{} {:.2} {:.2}", leaf.pointer, leaf.probability, leaf.removed))
        .collect()
}

#[test]
fn a_leaf_has_the_probability_of_its_own_bytes() {
    let mut open = object(json!({ "a": { "type": "string" }, "b": { "type": "null" } }));
    open["required"] = json!(["a"]);
    let rows: [(&str, Value, Odds, &[&str]); 5] = [
        (
            "among the allowed values",
            json!({ "enum": ["yes", "no"] }),
            &[("\"", &[("m", 0.5), ("y", 0.4), ("n", 0.1)])],
            &[" 0.80 0.50"],
        ),
        (
            "tokens multiply, and so does a number's end",
            json!({ "type": "array", "items": { "type": "integer" }, "maxItems": 1 }),
            &[("[7", &[("]", 0.6), ("0", 0.4)]), ("[", &[("7", 0.5), ("8", 0.25), ("9", 0.25)])],
            &["/0 0.30 0.00"],
        ),
        (
            "whether another member follows is not the string's doubt",
            open,
            &[
                ("\"x", &[("\"}", 0.5), ("\",", 0.4), ("x", 0.1)]),
                (" ", &[("\"", 1.0)]),
                ("\"", &[("x", 1.0)]),
            ],
            &["/a 0.90 0.00"],
        ),
        (
            "a number at the root ends with the turn",
            json!({ "type": "integer" }),
            &[("7", &[("</s>", 0.6), ("0", 0.2), (".", 0.2)]), ("", &[("7", 1.0)])],
            &[" 0.75 0.20"],
        ),
        (
            "forced leaves, escaped keys and empty containers",
            json!({ "const": { "a/~": [true, {}], "q\"": "[\"" } }),
            &[],
            &["/a~1~0/0 1.00", "/a~1~0/1 1.00", "/q\" 1.00"],
        ),
    ];
    let rig = Setup::fitted(PLAIN).start();
    for (why, schema, odds, expected) in rows {
        rig.state().script = Script::Weighs(odds);
        let found = leaves(&rig.engine.create(&confident(&schema).with_plain(true)).unwrap());
        let agree = found.iter().zip(expected).all(|(found, start)| found.starts_with(start));
        assert!(agree && found.len() == expected.len(), "{why}: {found:?}");
    }
}

#[test]
fn the_trace_says_who_decided_on_each_token() {
    let rig = Setup::fitted(PLAIN).start();
    rig.state().script = Script::Weighs(&[
        ("[", &[("x", 0.7), ("1", 0.3)]),
        ("1", &[("2", 1.0)]),
        ("2", &[("3", 0.9), ("]", 0.1)]),
    ]);
    let schema = json!({ "type": "array", "items": { "type": "integer" } });
    let request = confident(&schema).with_finish(true).with_max_tokens(4);
    let reply = rig.engine.create(&request).unwrap();
    let steps =
        reply.stop.trace.iter().map(|step| (&*step.bytes, step.origin, step.favourite.as_deref()));
    let expected: [(&[u8], _, _); 4] = [
        (b"[", Origin::Forced, None),
        (b"1", Origin::Overruled, Some("x")),
        (b"2", Origin::Chosen, None),
        (b"]", Origin::Finished, Some("3")),
    ];
    assert_eq!(steps.collect::<Vec<_>>(), expected);
    assert_eq!(leaves(&reply), ["/0 0.10 0.70"]);
}

#[test]
fn only_complete_values_have_confidence() {
    let rig = Setup::fitted(TAGGED).start();
    let cut = confident(&json!({ "type": "array" })).with_max_tokens(5);
    let reply = rig.reply(&cut, "[1, 2, 3]");
    assert_eq!((&json!(reply)["confidence"], reply.stop.trace.len()), (&json!([]), 5));

    let reply = rig.reply(&cut.with_confidence(false), "[1]");
    assert!(json!(reply).get("confidence").is_none() && reply.stop.trace.is_empty());
}

#[test]
fn the_pointers_of_calls_begin_with_their_index() {
    let rig = Setup::fitted(TAGGED).start();
    let tool = strict_tool("add", object(json!({ "n": { "type": "integer" } })));
    let request = request("Go.", json!({ "tools": [tool], "confidence": true }));
    let calls = [r#"{"n": 1}"#, r#"{"n": 2}"#].map(|input| tagged_call("add", input));
    let reply = rig.reply(&request, &format!("Adding [3].\n{}", calls.join("\n")));
    let pointers: Vec<_> =
        reply.stop.confidence.iter().flatten().map(|leaf| &leaf.pointer).collect();
    assert_eq!(pointers, ["/0/n", "/1/n"]);
    assert_eq!(
        join_as_a_client(rig.engine.stream(&request).unwrap())["confidence"],
        json!(reply)["confidence"]
    );
}
