//! The other ways in which clients spell a request, and the quick constraints.

use molde_engine::EngineOptions;
use molde_server::Options;
use serde_json::{Value, json};

use crate::body;
use crate::support::client::{CHAT, MESSAGES, RESPONSES, events_of, json_of};
use crate::support::{serve, start};

const THINKER: &str = include_str!("../../../molde-engine/tests/engine/templates/tagged.jinja");

/// The model's output is a hash of its prompt, so equal replies mean equal requests.
#[test]
fn each_spelling_means_what_the_usual_one_does() {
    let server = start(EngineOptions::default(), Options::default());
    let schema = json!({ "type": "array", "items": { "type": "integer" }, "minItems": 9 });
    let wrapper = json!({ "name": "n", "schema": schema });
    let usual = json!({ "response_format": { "type": "json_schema", "json_schema": wrapper } });
    let after_call = |arguments: Value| {
        let call = json!({ "id": "a", "function": { "name": "f", "arguments": arguments } });
        json!({ "messages": [
            { "role": "user", "content": "Go" },
            { "role": "assistant", "tool_calls": [call] },
            { "role": "tool", "tool_call_id": "a", "content": "No" },
        ] })
    };
    for (usual, other) in [
        (usual.clone(), json!({ "response_format": { "type": "json_object", "schema": schema } })),
        (
            usual.clone(),
            json!({ "response_format": { "type": "json_schema", "strict": true, "json_schema": wrapper } }),
        ),
        (usual.clone(), json!({ "structured_outputs": { "json": schema } })),
        (usual.clone(), json!({ "format": schema, "grammar": null, "regex": "" })),
        (usual, json!({ "guided_json": schema.to_string() })),
        (json!({ "response_format": { "type": "json_object" } }), json!({ "format": "json" })),
        (json!({ "guided_regex": "a+" }), json!({ "regex": "a+" })),
        (json!({ "guided_choice": ["a"] }), json!({ "nvext": { "guided_choice": ["a"] } })),
        (after_call(json!("{}")), after_call(json!("null"))),
        (after_call(json!(r#"{"a": 1}"#)), after_call(json!({ "a": 1 }))),
        (after_call(json!("{}")), after_call(json!(r#"{"a": "cu"#))),
        (json!({}), json!({ "top_k": -1, "stop": "", "max_completion_tokens": -1 })),
        (json!({}), json!({ "stop": [""], "reasoning_effort": "none" })),
    ] {
        let [usual, answer] =
            [&usual, &other].map(|it| json_of(server.client.post(CHAT, body(it.clone()))));
        assert!(usual["choices"].is_array(), "{usual}");
        assert_eq!(answer["choices"], usual["choices"], "{other}: {answer}");
    }
}

#[test]
fn a_tool_with_no_properties_gets_no_arguments() {
    let server = start(EngineOptions::default(), Options::default());
    for (parameters, is_empty) in [
        (json!({ "type": "object", "properties": {}, "required": [] }), true),
        (json!({ "type": "object", "properties": null }), true),
        (json!({ "properties": [] }), true),
        (json!([]), true),
        (json!({ "properties": {}, "minProperties": 1 }), false),
    ] {
        let tools = json!([{ "function": { "name": "f", "parameters": parameters } }]);
        let fields = json!({ "tools": tools, "tool_choice": "required", "max_tokens": 99 });
        let answer = json_of(server.client.post(CHAT, body(fields)));
        let call = &answer["choices"][0]["message"]["tool_calls"][0]["function"];
        assert_eq!(call["arguments"] == "{}", is_empty, "{parameters}: {answer}");
    }
}

#[test]
fn a_format_after_the_assistants_answer_starts_a_new_turn() {
    let server = start(EngineOptions::default(), Options::default());
    let fields = json!({
        "messages": [{ "role": "user", "content": "Count" }, { "role": "assistant", "content": "One" }],
        "response_format": { "type": "json_object", "schema": { "const": 1 } },
    });
    let answer = json_of(server.client.post(CHAT, body(fields)));
    assert_eq!(answer["choices"][0]["message"]["content"], "1", "{answer}");
}

#[test]
fn each_switch_turns_thinking_on_and_thoughts_survive_a_replay() {
    let rig = molde_testkit::scripted::Setup::fitted(THINKER).start();
    rig.state().script = molde_testkit::scripted::Script::Random;
    let (client, _serving) = serve(rig.engine.into(), Options::default());
    let thinks = |mut fields: Value| {
        fields["max_tokens"] = 40.into();
        let answer = json_of(client.post(CHAT, body(fields)));
        answer["choices"][0]["message"]["reasoning_content"].is_string()
    };
    for on in [
        json!({ "reasoning_effort": "low" }),
        json!({ "chat_template_kwargs": { "enable_thinking": true } }),
        json!({ "thinking": { "type": "enabled" } }),
        json!({ "reasoning": { "max_tokens": 20 } }),
        json!({ "enable_thinking": true }),
    ] {
        assert!(thinks(on.clone()), "{on}");
    }
    assert!(!thinks(json!({})));
    assert!(!thinks(
        json!({ "reasoning_effort": "high", "chat_template_kwargs": { "enable_thinking": false } })
    ));

    let prompt_tokens = |mut said: Value| {
        said["role"] = "assistant".into();
        said["tool_calls"] = json!([{ "id": "a", "function": { "name": "f", "arguments": "{}" } }]);
        let result = json!({ "role": "tool", "tool_call_id": "a", "content": "Done" });
        let fields = json!({ "messages": [{ "role": "user", "content": "Go" }, said, result] });
        json_of(client.post(CHAT, body(fields)))["usage"]["prompt_tokens"].as_u64().unwrap()
    };
    let thought = "I will call f.";
    let [none, field, part] = [
        json!({}),
        json!({ "reasoning_content": thought }),
        json!({ "content": [{ "type": "thinking", "thinking": thought }] }),
    ]
    .map(prompt_tokens);
    assert!(none < field && field == part, "{none} {field} {part}");

    for (summary, list) in [(json!(null), "content"), (json!("auto"), "summary")] {
        let reasoning = json!({ "effort": "high", "summary": summary });
        let fields = json!({ "input": "Go", "reasoning": reasoning, "max_output_tokens": 40 });
        let item = json_of(client.post(RESPONSES, fields.to_string()))["output"][0].take();
        assert!(item["type"] == "reasoning" && item[list][0]["text"].is_string(), "{item}");
    }
}

#[test]
fn a_quick_constraint_gives_bare_text_whole_and_streamed() {
    let server = start(EngineOptions::default(), Options::default());
    let awkward = "\"a\\\n\u{1}é🦀\"";
    for (outputs, expected) in [
        (json!({ "choice": [awkward, awkward] }), awkward),
        (json!({ "choice": [""] }), ""),
        (json!({ "regex": r#"\t"{2}\\"# }), "\t\"\"\\"),
    ] {
        let mut fields = json!({ "structured_outputs": outputs, "max_tokens": 99 });
        let message = json_of(server.client.post(MESSAGES, body(fields.clone())));
        assert_eq!(message["content"][0]["text"], expected, "{message}");
        assert_eq!(message["stop_reason"], "end_turn");
        fields["stream"] = true.into();
        let chunks = Vec::from_iter(events_of(server.client.post(CHAT, body(fields))));
        let deltas = chunks.iter().filter_map(|it| it["choices"][0]["delta"]["content"].as_str());
        assert_eq!(String::from_iter(deltas), expected);
    }
}

#[test]
fn hosted_mode_takes_none_of_the_other_spellings_of_a_tool() {
    let plain = start(EngineOptions::default(), Options::default());
    let hosted = start(EngineOptions::default().with_hosted(true), Options::default());
    for (name, schema) in
        [("files/read.v2:x", json!({ "type": "object" })), ("f", json!({ "type": "OBJECT" }))]
    {
        let request = body(json!({ "tools": [{ "name": name, "input_schema": schema }] }));
        let statuses = [&plain, &hosted].map(|it| it.client.post(MESSAGES, &request).status());
        assert_eq!(statuses, [200, 400], "{request}");
    }
}

#[test]
fn only_an_allowed_page_may_use_the_server() {
    let options =
        Options::default().with_allowed_origin("http://LocalHost:3000/").with_api_key("key");
    let server = start(EngineOptions::default(), options);
    let (page, allowance) = ("http://localhost:3000", "access-control-allow-origin");
    for (origin, key, status, is_readable) in [
        (page, "key", 200, true),
        (page, "wrong", 401, true),
        ("http://localhost:3001", "key", 403, false),
        ("null", "key", 403, false),
    ] {
        let response = server.client.get("/v1/models", &[("origin", origin), ("x-api-key", key)]);
        assert_eq!(
            (response.status().as_u16(), response.headers().contains_key(allowance)),
            (status, is_readable)
        );
    }
    let preflight = server.client.preflight(CHAT, page, "authorization");
    assert_eq!(preflight.headers()[allowance], page);
    assert_eq!(preflight.headers()["access-control-allow-headers"], "authorization");
    for origin in ["*", "null", "localhost:3000", "http://localhost/app", "http://*.example.com"] {
        let options =
            Options::default().with_address(([127, 0, 0, 1], 0)).with_allowed_origin(origin);
        assert!(molde_server::Server::bind(options).is_err(), "{origin}");
    }
}
