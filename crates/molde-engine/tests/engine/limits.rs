//! What cannot be enforced is named, and no request gets more than its share of work.

use std::time::Duration;

use molde_engine::backend::{Backend, ContextError, Description, Span};
use molde_engine::{Canceller, Engine, EngineOptions, Error, Request, Unhealthy};
use serde_json::{Value, json};

use crate::support::scripted::Setup;
use crate::support::*;

fn too_complex_tools(count: usize) -> Value {
    let tool = |n| {
        let text = json!({ "pattern": format!("^[ab]*a[ab]{{30}}{n}$"), "maxLength": 1 });
        json!({ "name": format!("t{n}"), "input_schema": object(json!({ "a": text })) })
    };
    (0..count).map(tool).collect()
}

#[test]
fn a_tool_that_is_not_strict_loses_only_the_keyword_at_fault() {
    let rig = Setup::fitted(TAGGED).start();
    for (flawed, keyword, kept) in [
        (json!({ "type": "string", "pattern": "(a)\\1" }), "pattern", json!("x")),
        (json!({ "$ref": "#/$defs/gone" }), "$ref", json!(null)),
        (json!({ "type": "string", "required": "a" }), "required", json!("x")),
        (json!({ "type": "text" }), "type", json!("x")),
        (json!({ "not": { "pattern": "(a)\\1" } }), "not/pattern", json!("x")),
    ] {
        let mut schema = object(json!({ "amount": { "type": "integer", "minimum": 1 } }));
        schema["properties"]["note"] = flawed;
        let tools = json!([{ "name": "pay", "input_schema": schema }]);
        let request = request("Go.", json!({ "tools": tools }));
        let grammar = rig.engine.grammar(&request).unwrap();
        let allows = |input: &str| {
            let mut matcher =
                molde_engine::grammar::Matcher::new(&grammar, rig.engine.vocabulary());
            matcher
                .accept_bytes(
                    format!("<tool_call>\n{{\"name\": \"pay\", \"arguments\": {input}").as_bytes(),
                )
                .is_ok()
        };
        let input = format!(r#"{{"amount": 5, "note": {kept}}}"#);
        assert!(allows(&input), "{keyword}");
        assert!(!allows(r#"{"amount": 0"#) && !allows(r#"{",""#) && !allows("{}"), "{keyword}");
        let reply = json!(rig.reply(&request, &tagged_call("pay", &input)));
        let [lost] = &reply["unenforced"].as_array().unwrap()[..] else { panic!("{reply}") };
        assert_eq!(
            [&lost["tool"], &lost["pointer"]],
            ["pay", &format!("/properties/note/{keyword}")]
        );
    }
}

#[test]
fn a_wrapper_is_no_schema() {
    let engine = Setup::fitted(TAGGED).start().engine;
    let wrapper = json!({ "name": "n", "schema": object(json!({})), "type": "object" });
    let tools = json!([{ "name": "t", "input_schema": wrapper }]);
    for fields in [json!({ "output_config": format(&wrapper) }), json!({ "tools": tools })] {
        assert!(rejection(&engine, &body("Go.", fields)).unwrap().contains("under `schema`"));
    }
}

#[test]
fn schemas_that_differ_in_what_looks_like_an_annotation_are_compiled_apart() {
    let rig = Setup::fitted(PLAIN).start();
    for constant in [1, 2] {
        let schema = json!({
            "$ref": "#/$defs", "$defs": { "properties": { "title": { "const": constant } } },
            "required": ["title"], "type": "object", "properties": { "title": { "type": "integer" } },
        });
        let reply = rig.reply(&request("Go.", json!({ "output_config": format(&schema) })), "");
        assert_eq!(reply.parse::<Value>().unwrap(), json!({ "title": constant }));
    }
}

#[test]
fn a_request_has_one_budget_and_spends_it_once() {
    let engine = Setup::fitted(TAGGED).start().engine;
    let mut tools = too_complex_tools(80);
    let lenient = request("Go.", json!({ "tools": tools, "max_tokens": 1 }));
    assert!(engine.try_stream(&lenient).unwrap().is_none());
    let lost = engine.create(&lenient).unwrap().stop.unenforced;
    assert!(
        lost.len() == 80 && lost.iter().all(|it| it.pointer == "/properties/a/pattern"),
        "{lost:?}"
    );
    assert!(engine.try_stream(&lenient).unwrap().is_some());

    tools[79]["strict"] = true.into();
    let strict = body("Go.", json!({ "tools": tools }));
    for _ in 0..2 {
        assert!(rejection(&engine, &strict).unwrap().contains("schemas together take more than"));
        assert_eq!(engine.counters().schema_cache_misses, 81);
    }
}

#[test]
fn a_cancelled_request_compiles_nothing_more() {
    let (engine, canceller) = (Setup::fitted(TAGGED).start().engine, Canceller::default());
    canceller.cancel();
    let request = request("Go.", json!({ "tools": too_complex_tools(3) }));
    assert!(matches!(engine.stream_with(&request, canceller), Err(Error::Cancelled)));
    assert_eq!((engine.counters().schema_cache_misses, engine.counters().cancelled), (0, 1));
}

#[cfg(feature = "llama")]
#[test]
fn new_patterns_may_take_a_few_steps_and_too_many_end_in_an_honest_stop() {
    use molde_engine::{Cause, StopReason};

    let rig = Setup::over(&*SMOLLM2_TOKENIZER, PLAIN).start();
    for (patterns, reason, cause) in [
        (40, StopReason::EndTurn, None),
        (3000, StopReason::SchemaEnforcementFailed, Some(Cause::SchemaTooCostly)),
    ] {
        let branch =
            |n| object(json!({ "a": { "type": "string", "pattern": format!("^[^q]*{n}x$") } }));
        let schema = json!({ "anyOf": (0..patterns).map(branch).collect::<Value>() });
        let request =
            request("Go.", json!({ "output_config": format(&schema), "hide_schema": true }));
        let stop = rig.reply(&request, r#"{"a": "see 7x"}"#).stop;
        assert_eq!((stop.reason, stop.cause), (reason, cause), "{patterns}");
    }
}

#[test]
fn a_panic_anywhere_in_the_loop_fails_its_request_and_spares_the_engine() {
    struct Panics;
    impl Backend for Panics {
        fn describe(&self) -> Description {
            Description::new("panics", vocabularies::fitted_to(PLAIN), 1000)
        }
        fn decode(&mut self, _: &[Span<'_>]) -> Result<(), ContextError> {
            Ok(())
        }
        fn logits(&self, _: usize) -> Option<&[f32]> {
            panic!("no logits")
        }
        fn fork(&mut self, _: usize, _: usize, _: usize) -> Result<(), ContextError> {
            Ok(())
        }
    }
    let engine =
        Engine::with_backend(Panics, EngineOptions::default().with_chat_template(PLAIN)).unwrap();
    for _ in 0..2 {
        assert!(matches!(engine.create(&Request::new("Go.")), Err(Error::Failed(_))));
    }
    assert_ne!(engine.check_health(Duration::MAX), Err(Unhealthy::Stopped));
}
