//! The value that the model means is the one that comes out. These run on smollm2-135m.

use molde_engine::{Cause, Format, Request, Sampling, StopReason, Tool, ToolChoice};
use serde_json::{Value, json};

use crate::support::scripted::{Script, Setup};
use crate::support::*;

fn answer(schema: Value, prompt: &str) -> String {
    let request = Request::new(prompt).with_format(Format::new(schema)).with_max_tokens(80);
    let reply = SMOLLM2.create(&request).unwrap();
    assert_eq!(reply.stop.reason, StopReason::EndTurn, "{}", outline(&reply));
    reply.text()
}

fn one(key: &str, value: Value) -> Value {
    json!({ "type": "object", "properties": { key: value }, "required": [key] })
}

#[test]
fn numbers_and_formats_come_out_as_they_went_in() {
    let (number, text) =
        (json!({ "type": "number" }), |it| json!({ "type": "string", "format": it }));
    let share = json!({ "type": "number", "minimum": 0, "maximum": 1 });
    for (key, schema, prompt, expected) in [
        ("learning_rate", number.clone(), "Extract: learning rate 5e-5", "5e-5"),
        ("mass_kg", number, "The mass of the Earth is 5.97e24 kg.", "5.97e24"),
        ("epsilon", share, "Extract: epsilon 1e-8", "1e-8"),
        (
            "iccid",
            json!({ "type": "integer" }),
            "The ICCID is 89014103211118510720",
            "89014103211118510720",
        ),
        ("email", text("idn-email"), r#"{"email": "michał@example.pl"}"#, r#""michał@example.pl""#),
        (
            "email",
            text("email"),
            r#"{"email": "info@xn--mnchen-3ya.de"}"#,
            r#""info@xn--mnchen-3ya.de""#,
        ),
        ("time", text("time"), "The meeting is at 09:30:00", r#""09:30:00Z""#),
    ] {
        assert_eq!(answer(one(key, schema), prompt), format!(r#"{{"{key}": {expected}}}"#));
    }
}

#[test]
fn optional_fields_that_were_skipped_are_not_lost() {
    let text = json!({ "type": "string" });
    let properties = json!({ "age": { "type": "integer" }, "email": text, "name": text });
    let schema = json!({ "type": "object", "properties": properties, "required": ["name"] });
    let said = answer(schema, "Dana Fox is 50. Her address is dana@fox.io.");
    assert_eq!(said, r#"{"name": "Dana Fox", "age": 50, "email": "dana@fox.io"}"#);
}

#[test]
fn a_schema_that_says_nothing_is_not_shown() {
    let any_object = json!({ "type": "object", "additionalProperties": true });
    for schema in [any_object.clone(), json!({ "title": "T", "properties": {} }), json!(true)] {
        let request = Request::new("Hi").with_format(Format::new(schema));
        let prompt = SMOLLM2.prompt_text(&request).unwrap();
        assert!(prompt.contains("JSON") && !prompt.contains("schema"), "{prompt}");
    }
    let said = answer(any_object, "Extract the name and age: Ann Lee is 31.");
    assert_eq!(said, r#"{"name": "Ann Lee", "age": 31}"#);
}

#[test]
fn a_call_keeps_every_digit() {
    #[derive(serde::Deserialize)]
    struct Input {
        id: u128,
        rate: f64,
    }
    let schema = object(json!({ "id": { "type": "integer" }, "rate": { "type": "number" } }));
    let request =
        Request::new("Go.").with_tool(Tool::new("t", "", schema)).with_tool_choice(ToolChoice::Any);
    let said = tagged_call("t", r#"{"id": 89014103211118510720, "rate": 5e-5}"#);
    let reply = Setup::fitted(TAGGED).start().reply(&request, &said);
    let Input { id, rate } = reply.tool_calls().next().unwrap().parse().unwrap();
    assert_eq!((id, rate), (89014103211118510720, 5e-5));
}

#[test]
fn a_model_that_wanted_to_indent_still_gets_its_key() {
    let rig = Setup::over(&*SMOLLM2_TOKENIZER, PLAIN).start();
    rig.state().script = Script::Weighs(&[
        ("assistant\n", &[("{", 0.9), ("{\"", 0.1)]),
        ("{", &[("\n", 0.9), ("\":", 0.06), ("\"", 0.04)]),
        ("{\"", &[("name", 1.0)]),
        ("name", &[("\":", 1.0)]),
        ("\":", &[(" null", 1.0)]),
        ("null", &[("}", 1.0)]),
    ]);
    let request = Request::new("Go.").with_format(Format::new(json!({}))).with_max_tokens(20);
    assert_eq!(rig.engine.create(&request).unwrap().text(), r#"{"name": null}"#);
    let joined = rig.tokenizer.tokenize("{\"name");
    assert!(rig.state().last_read.windows(2).any(|pair| pair == joined));
}

#[test]
fn a_loop_is_named_and_a_penalty_ends_it() {
    let schema = json!({ "type": "array", "items": { "type": "string" }, "minItems": 12 });
    let request = Request::new("List fruits").with_format(Format::new(schema)).with_max_tokens(90);
    let looping = SMOLLM2.create(&request).unwrap();
    assert_eq!(json!(looping)["stop_cause"], "repetition", "{}", outline(&looping));
    let penalised = request.with_sampling(Sampling::default().with_repetition_penalty(1.3));
    let varied = SMOLLM2.create(&penalised).unwrap();
    assert_ne!(varied.stop.cause, Some(Cause::Repetition), "{}", outline(&varied));
}

#[test]
fn penalties_spare_punctuation() {
    let rig = Setup::over(&*SMOLLM2_TOKENIZER, PLAIN).start();
    rig.state().script = Script::Weighs(&[
        ("[", &[("1", 0.6), ("2", 0.4)]),
        (" ", &[("1", 0.6), ("2", 0.4)]),
        ("1", &[(",", 0.6), ("]", 0.4)]),
        ("2", &[(",", 0.6), ("]", 0.4)]),
    ]);
    let schema = json!({ "type": "array", "items": { "enum": [1, 2] }, "maxItems": 4 });
    for (penalty, amount, expected) in [
        ("presence_penalty", 0.0, "[1, 1, 1, 1]"),
        ("presence_penalty", 1.0, "[1, 2, 1, 1]"),
        ("frequency_penalty", 1.0, "[1, 2, 1, 2]"),
        ("repetition_penalty", 2.0, "[1, 2, 1, 1]"),
    ] {
        let request = request("Go.", json!({ "output_config": format(&schema), penalty: amount }));
        assert_eq!(rig.engine.create(&request).unwrap().text(), expected, "{penalty}");
    }
}

#[test]
fn an_answer_holds_no_tool_markup() {
    let request = request("Go.", json!({ "tools": [flight_tool()] }));
    let rig = Setup::fitted(PLAIN).start();
    assert!(!rig.engine.prompt_text(&request).unwrap().contains("tool_response"));
    assert!(!rig.reply(&request, "<tool_response>Hi").text().contains("<tool_response"));
}
