//! Whole options, weighed against their priors, on models whose probabilities are known.

use molde_engine::{Engine, Origin, Reply, Request, Sharing};
use serde_json::{Value, json};

use crate::support::scripted::{Answers, Script, Setup};
use crate::support::*;

fn field(schema: Value) -> Value {
    object(json!({ "a": schema }))
}

/// It says `play` to most things, and to rain a little less often.
const BIASED: Answers = &[
    ("rain", &[(r#"{"a": "play"}"#, 0.6), (r#"{"a": "weather"}"#, 0.4)]),
    ("", &[(r#"{"a": "play"}"#, 0.8), (r#"{"a": "weather"}"#, 0.2)]),
];

#[test]
fn the_option_that_the_input_raises_most_wins() {
    let rows: [(&str, Value, Answers, Value, Value); 7] = [
        ("a bias", json!({ "enum": ["play", "weather"] }), BIASED, "weather".into(), "play".into()),
        (
            "reversed",
            json!({ "enum": ["weather", "play"] }),
            BIASED,
            "weather".into(),
            "play".into(),
        ),
        (
            "two options share the likeliest first token",
            json!({ "enum": ["cat", "cow", "dog"] }),
            &[
                (
                    "rain",
                    &[
                        (r#"{"a": "cat"}"#, 0.31),
                        (r#"{"a": "cow"}"#, 0.29),
                        (r#"{"a": "dog"}"#, 0.4),
                    ],
                ),
                (
                    "",
                    &[(r#"{"a": "cat"}"#, 0.3), (r#"{"a": "cow"}"#, 0.3), (r#"{"a": "dog"}"#, 0.3)],
                ),
            ],
            "dog".into(),
            "cat".into(),
        ),
        (
            "a model that is sure is believed",
            json!({ "enum": ["play", "weather"] }),
            &[
                ("rain", &[(r#"{"a": "play"}"#, 0.99), (r#"{"a": "weather"}"#, 0.01)]),
                ("", &[(r#"{"a": "play"}"#, 1.0), (r#"{"a": "weather"}"#, 1e-6)]),
            ],
            "play".into(),
            "play".into(),
        ),
        (
            "a boolean",
            json!({ "type": "boolean" }),
            &[
                ("rain", &[(r#"{"a": true}"#, 0.6), (r#"{"a": false}"#, 0.4)]),
                ("", &[(r#"{"a": true}"#, 0.9), (r#"{"a": false}"#, 0.1)]),
            ],
            false.into(),
            true.into(),
        ),
        (
            "null is the right answer to a blank, which is no bias",
            json!({ "enum": ["play", null] }),
            &[
                ("rain", &[(r#"{"a": null}"#, 0.6), (r#"{"a": "play"}"#, 0.4)]),
                ("", &[(r#"{"a": null}"#, 0.99), (r#"{"a": "play"}"#, 0.01)]),
            ],
            Value::Null,
            Value::Null,
        ),
        (
            "an option that begins another",
            json!({ "enum": ["go", "go on"] }),
            &[
                ("rain", &[(r#"{"a": "go"}"#, 0.4), (r#"{"a": "go on"}"#, 0.6)]),
                ("", &[(r#"{"a": "go"}"#, 0.1), (r#"{"a": "go on"}"#, 0.9)]),
            ],
            "go".into(),
            "go on".into(),
        ),
    ];
    for (why, schema, answers, weighed, plain) in rows {
        let (rig, request) = (knowing(answers), for_value("rain?", &field(schema)));
        let answer =
            |request| rig.engine.create(&request).unwrap().parse::<Value>().unwrap()["a"].take();
        assert_eq!(answer(request.clone()), weighed, "{why}");
        assert_eq!(answer(request.with_plain(true)), plain, "{why}, token by token");
    }
}

#[test]
fn the_tag_of_a_union_is_a_choice() {
    let branch = |tag| object(json!({ "a": { "const": tag } }));
    let request = for_value("rain?", &json!({ "anyOf": [branch("play"), branch("weather")] }));
    assert_eq!(knowing(BIASED).engine.create(&request).unwrap().text(), r#"{"a": "weather"}"#);
}

#[test]
fn confidence_gives_the_share_of_each_option() {
    let request = for_value("rain?", &field(json!({ "enum": ["play", "weather"] })));
    let reply = knowing(BIASED).engine.create(&request.with_confidence(true)).unwrap();
    let [leaf] = &reply.stop.confidence.unwrap()[..] else { panic!("one leaf") };
    let shares = leaf.options.iter().map(|it| format!("{} {:.2}", it.value, it.probability));
    // 0.4 / 0.2^0.8 against 0.6 / 0.8^0.8.
    assert_eq!(Vec::from_iter(shares), [r#""weather" 0.67"#, r#""play" 0.33"#]);
    assert_eq!(leaf.probability, leaf.options[0].probability);
    assert!(reply.stop.trace.iter().any(|step| step.origin == Origin::Weighed));
}

#[test]
fn a_temperature_draws_tokens_from_the_model_as_it_is() {
    let rig = knowing(BIASED);
    let schema = format(&field(json!({ "enum": ["play", "weather"] })));
    let plays = (0..100).filter(|seed| {
        let fields = json!({ "output_config": schema, "temperature": 1, "seed": seed });
        rig.engine.create(&request("rain?", fields)).unwrap().text().contains("play")
    });
    assert!((45..75).contains(&plays.count()));
}

fn mixed_requests() -> Vec<Request> {
    let words = json!({ "enum": ["ant", "ape", "bat", "bee", "cow", "cod", "eel"] });
    let schema = object(json!({
        "a": words, "b": { "type": "boolean" }, "c": { "type": "array", "items": words, "maxItems": 3 },
    }));
    (0..8).map(|n| for_value(&format!("Record {n}"), &schema).with_confidence(true)).collect()
}

fn outcome(reply: Reply) -> Value {
    json!([reply.text(), reply.stop.confidence])
}

#[test]
fn an_answer_depends_on_neither_the_other_records_nor_the_slots() {
    let start = |scouts, can_rewind| {
        let rig = Setup { scouts, can_rewind, ..Setup::fitted(PLAIN) }.start();
        rig.state().script = Script::Random;
        rig.engine
    };
    let requests = mixed_requests();
    let alone = requests.iter().map(|request| outcome(start(4, true).create(request).unwrap()));
    let alone = Vec::from_iter(alone);
    assert!(alone.iter().any(|it| it[0] != alone[0][0]));

    for (scouts, can_rewind) in [(0, true), (1, true), (8, true), (0, false), (4, false)] {
        let engine: Engine = start(scouts, can_rewind);
        let streams = Vec::from_iter(requests.iter().rev().map(|it| engine.stream(it).unwrap()));
        let together = streams.into_iter().rev().map(|it| outcome(Reply::from_events(it).unwrap()));
        assert_eq!(Vec::from_iter(together), alone, "{scouts} scouts, rewinds: {can_rewind}");
    }
}

#[test]
fn five_thousand_options_cost_few_tokens() {
    let rig = knowing(&[
        ("rain", &[(r#"{"a": "4821 units"}"#, 0.5), (r#"{"a": "0007 units"}"#, 0.5)]),
        ("", &[(r#"{"a": "4821 units"}"#, 0.1), (r#"{"a": "0007 units"}"#, 0.9)]),
    ]);
    let options = Vec::from_iter((0..5000).map(|n| format!("{n:04} units")));
    let request = for_value("rain?", &field(json!({ "enum": options })));
    assert_eq!(rig.engine.create(&request).unwrap().text(), r#"{"a": "4821 units"}"#);
    let read: usize = rig.state().passes.iter().flatten().sum();
    assert!(read < 250, "{read}");
}

#[test]
fn a_prior_is_read_once_for_each_salt() {
    let rig = knowing(BIASED);
    let read = |salt: &str, text| {
        let request = for_value(text, &field(json!({ "enum": ["play", "weather"] })));
        rig.state().passes.clear();
        rig.engine.create(&request.with_sharing(Sharing::Salted(salt.into()))).unwrap();
        rig.state().passes.iter().flatten().sum::<usize>()
    };
    let first = read("a", "rain?");
    assert_eq!(read("b", "rain?"), first);
    let later = read("a", "rain!");
    assert!(later < 40 && later < first / 2, "{later} after {first}");
}

#[test]
fn a_budget_that_ends_inside_an_option_is_an_honest_stop() {
    let rig = knowing(BIASED);
    let request = for_value("rain?", &field(json!({ "enum": ["play", "weather"] })));
    for budget in 1..16 {
        let reply = rig.engine.create(&request.clone().with_max_tokens(budget)).unwrap();
        assert!(reply.usage.output_tokens <= budget as usize);
        let is_whole = serde_json::from_str::<Value>(&reply.text()).is_ok();
        assert_eq!(reply.stop.reason.to_string() == "end_turn", is_whole, "{}", reply.text());
    }
}
