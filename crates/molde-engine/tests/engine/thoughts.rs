//! Thoughts are drawn as the model recommends, unless the request names a temperature.

use molde_engine::backend::Recommendation;
use molde_engine::{Sampling, Thinking};
use serde_json::{Value, json};

use crate::support::scripted::{Odds, Script, Setup};
use crate::support::*;

/// The likeliest thought never ends. The likeliest answer is ten times `y`, and barely so.
const LOOPS: Odds = &[
    ("yyyyyyyyyy", &[("<|im_end|>", 1.0)]),
    ("</think>", &[("\n", 1.0)]),
    ("\n\n", &[("y", 0.51), ("n", 0.49)]),
    (">\n", &[("a", 1.0)]),
    ("y", &[("y", 0.51), ("n", 0.49)]),
    ("aaa", &[("a", 0.6), ("b", 0.3), ("</think>", 0.1)]),
    ("a", &[("a", 1.0)]),
    ("b", &[("a", 0.5), ("</think>", 0.5)]),
];

/// The thoughts and the answer.
fn think(recommendation: Recommendation, fields: Value) -> (String, String) {
    let mut setup = Setup::fitted(THINKING);
    setup.description.recommendation = recommendation;
    let rig = setup.start();
    rig.state().script = Script::Weighs(LOOPS);
    let reply = rig.engine.create(&request("Go.", fields).with_thinking(Thinking::Adaptive));
    let content = &json!(reply.unwrap())["content"];
    let text = |block: usize, key: &str| content[block][key].as_str().unwrap().to_owned();
    (text(0, "thinking"), text(1, "text"))
}

fn is_loop(thoughts: &str) -> bool {
    thoughts.len() > 100 && !thoughts.contains('b')
}

#[test]
fn thoughts_are_drawn_repeatably_and_the_answer_is_greedy() {
    let think = |fields| think(Recommendation::default(), fields);
    let (thoughts, answer) = think(json!({}));
    assert!(!is_loop(&thoughts) && answer == "y".repeat(10), "{thoughts} {answer}");
    assert_eq!(think(json!({})).0, thoughts);
    let seeded = [1, 2, 3].map(|seed| think(json!({ "seed": seed })));
    assert!(seeded.iter().any(|(other, _)| *other != thoughts));
    assert!(seeded.iter().all(|(_, other)| *other == answer));
}

#[test]
fn the_request_comes_before_the_model_and_the_model_before_the_fallback() {
    for (why, temperature, top_k, fields, loops) in [
        ("an explicit zero", Some(1.0), None, json!({ "temperature": 0 }), true),
        ("the model's temperature", Some(0.0), None, json!({}), true),
        ("the model's filter", None, Some(1), json!({}), true),
        ("the request's filter", None, Some(1), json!({ "top_k": 3 }), false),
        ("a damaged recommendation", Some(f32::NAN), None, json!({}), false),
    ] {
        let mut recommendation = Recommendation::default();
        (recommendation.temperature, recommendation.top_k) = (temperature, top_k);
        assert_eq!(is_loop(&think(recommendation, fields).0), loops, "{why}");
    }
    let from_json = request("Go.", json!({ "temperature": 0 })).sampling;
    assert_eq!(Sampling::default().with_temperature(0.0), from_json);
}
