//! Chat completions mean what the same Messages request means, and their faults name their fields.

use molde_engine::EngineOptions;
use molde_server::Options;
use serde_json::{Value, json};

use crate::body;
use crate::support::client::{CHAT, MESSAGES, events_of, json_of};
use crate::support::start;

fn function(name: &str) -> Value {
    json!({ "type": "function", "function": { "name": name } })
}

fn flag_schema() -> Value {
    let properties = json!({ "on": { "type": "boolean" } });
    json!({
        "type": "object", "properties": properties, "required": ["on"],
        "additionalProperties": false,
    })
}

fn switch() -> Value {
    json!({ "type": "function", "function": { "name": "switch", "parameters": flag_schema() } })
}

/// The model's output is a hash of its prompt, so equal replies mean equal prompts.
#[test]
fn a_conversation_gives_the_prompt_of_its_messages_twin() {
    let server = start(EngineOptions::default(), Options::default());
    let call =
        |id| json!({ "id": id, "function": { "name": "switch", "arguments": "{\"on\": true}" } });
    let chat = json!({
        "messages": [
            { "role": "system", "content": "Be brief." },
            { "role": "developer", "content": [{ "type": "text", "text": "Be kind." }] },
            { "role": "user", "content": "Lights!" },
            { "role": "assistant", "content": null, "tool_calls": [call("a"), call("b")] },
            { "role": "tool", "tool_call_id": "b", "content": "Stuck" },
            { "role": "tool", "tool_call_id": "a", "content": "Done" },
            { "role": "system", "content": "Sum up." },
        ],
        "tools": [switch()], "tool_choice": "none", "max_tokens": null, "max_completion_tokens": 9,
        "temperature": 1, "seed": -1, "n": 1, "logprobs": false, "stop": null,
    });
    let tool_use =
        |id| json!({ "type": "tool_use", "id": id, "name": "switch", "input": { "on": true } });
    let result = |id, text| json!({ "type": "tool_result", "tool_use_id": id, "content": text });
    let twin = json!({
        "system": "Be brief.\n\nBe kind.",
        "messages": [
            { "role": "user", "content": "Lights!" },
            { "role": "assistant", "content": [tool_use("a"), tool_use("b")] },
            { "role": "user", "content": [result("a", "Done"), result("b", "Stuck")] },
            { "role": "system", "content": "Sum up." },
        ],
        "tools": [{ "name": "switch", "input_schema": flag_schema() }],
        "tool_choice": { "type": "none" }, "max_tokens": 9, "temperature": 1, "seed": u64::MAX,
    });
    let twin = json_of(server.client.post(MESSAGES, body(twin)));
    let chat = json_of(server.client.post(CHAT, body(chat)));
    assert_eq!(chat["choices"][0]["finish_reason"], "length", "{chat}");
    assert_eq!(chat["choices"][0]["message"]["content"], twin["content"][0]["text"]);
    assert_eq!(chat["usage"]["prompt_tokens"], twin["usage"]["input_tokens"]);
    assert_eq!(chat["usage"]["completion_tokens"], 9);
}

#[test]
fn each_tool_choice_forces_its_call() {
    let server = start(EngineOptions::default(), Options::default());
    let allowed = |name| json!({ "mode": "required", "tools": [function(name)] });
    for (choice, name) in [
        (function("wait"), "wait"),
        (function("switch"), "switch"),
        (json!({ "type": "allowed_tools", "allowed_tools": allowed("wait") }), "wait"),
        (json!({ "type": "allowed_tools", "allowed_tools": allowed("switch") }), "switch"),
    ] {
        let request = body(json!({
            "tools": [switch(), function("wait")], "tool_choice": choice,
            "parallel_tool_calls": false, "max_tokens": 200,
        }));
        let reply = json_of(server.client.post(CHAT, request))["choices"][0].take();
        assert_eq!(reply["finish_reason"], "tool_calls", "{choice}");
        let [call] = &reply["message"]["tool_calls"].as_array().unwrap()[..] else {
            panic!("{reply}")
        };
        let input: Value =
            serde_json::from_str(call["function"]["arguments"].as_str().unwrap()).unwrap();
        assert_eq!(call["function"]["name"], name);
        assert_eq!(input["on"].is_boolean(), name == "switch", "{input}");
    }
}

#[test]
fn a_call_that_was_cut_is_not_json() {
    let server = start(EngineOptions::default(), Options::default());
    let mut schema = flag_schema();
    schema["properties"]["on"] = json!({ "type": "string", "minLength": 9999 });
    let tool = json!({ "type": "function", "function": { "name": "say", "parameters": schema } });
    let request = body(json!({ "tools": [tool], "tool_choice": "required", "max_tokens": 50 }));
    let reply = json_of(server.client.post(CHAT, request))["choices"][0].take();
    let arguments = reply["message"]["tool_calls"][0]["function"]["arguments"].as_str().unwrap();
    assert_eq!(reply["finish_reason"], "length");
    assert!(serde_json::from_str::<Value>(arguments).unwrap_err().is_eof(), "{arguments}");
}

/// The tool's input must nest deeper than a reply can, so no finish reason would be true.
#[test]
fn output_that_missed_its_schema_is_an_error() {
    let server = start(EngineOptions::default(), Options::default());
    let pattern = |n| json!({ "type": "string", "pattern": format!("^[^q]*{n}x$") });
    let mut tool = switch();
    tool["function"]["parameters"]["properties"]["on"] =
        json!({ "anyOf": (0..3000).map(pattern).collect::<Value>() });
    let mut fields = json!({
        "tools": [tool], "tool_choice": "required", "parallel_tool_calls": false, "max_tokens": 999,
    });
    let whole = json_of(server.client.post(CHAT, body(fields.clone())));
    fields["stream"] = true.into();
    let last = events_of(server.client.post(CHAT, body(fields))).last().unwrap();
    for reply in [whole, last] {
        assert_eq!(
            reply["error"]["message"],
            "generation stopped with `schema_enforcement_failed`: the schema takes too much work to follow"
        );
    }
}

#[test]
fn a_rejection_names_the_field_that_the_client_wrote() {
    let server = start(EngineOptions::default(), Options::default());
    let format =
        |inner| json!({ "response_format": { "type": "json_schema", "json_schema": inner } });
    let tool = |function| json!({ "tools": [{ "type": "function", "function": function }] });
    let after_system = |it| json!({ "messages": [{ "role": "system", "content": "Hi" }, it] });
    let bad_call = json!([{ "id": "a", "function": { "name": "f", "arguments": "[]" } }]);
    let unknown = json!({ "mode": "auto", "tools": [function("f")] });
    for (fields, param) in [
        (json!({ "n": 2 }), "n"),
        (json!({ "logprobs": true }), "logprobs"),
        (json!({ "functions": [{ "name": "f" }] }), "functions"),
        (json!({ "ebnf": "root ::= x" }), "ebnf"),
        (json!({ "nvext": { "guided_grammar": "root ::= x" } }), "nvext.guided_grammar"),
        (json!({ "guided_grammar": "root ::= x" }), "guided_grammar"),
        (json!({ "structured_outputs": { "choices": ["a"] } }), "structured_outputs"),
        (json!({ "structured_outputs": { "choice": [] } }), "structured_outputs.choice"),
        (json!({ "structured_outputs": { "regex": "a)(b" } }), "structured_outputs.regex"),
        (
            json!({ "guided_regex": "a", "response_format": { "type": "json_object" } }),
            "guided_regex",
        ),
        (json!({ "output_config": crate::output_config(&json!({})) }), "output_config"),
        (json!({ "temperature": "hot" }), "temperature"),
        (json!({ "max_completion_tokens": -2 }), "max_completion_tokens"),
        (json!({ "stop": "x".repeat(999) }), "stop"),
        (json!({ "messages": null }), "messages"),
        (json!({ "response_format": { "type": "yaml" } }), "response_format.type"),
        (json!({ "response_format": { "type": "text", "schema": {} } }), "response_format.schema"),
        (format(json!({ "type": "integer" })), "response_format.json_schema.type"),
        (format(json!({ "name": "n", "schema": false })), "response_format.json_schema.schema"),
        (tool(json!({ "name": "a b" })), "tools.0.function.name"),
        (tool(json!({ "name": "f", "input_schema": {} })), "tools.0.function.input_schema"),
        (
            tool(json!({ "name": "f", "strict": true, "parameters": { "not": {} } })),
            "tools.0.function.parameters",
        ),
        (json!({ "tools": [{ "type": "custom", "custom": {} }] }), "tools.0.type"),
        (json!({ "tool_choice": "some" }), "tool_choice"),
        (json!({ "tool_choice": function("f") }), "tool_choice.function.name"),
        (
            json!({ "tool_choice": { "type": "allowed_tools", "allowed_tools": unknown } }),
            "tool_choice.allowed_tools",
        ),
        (after_system(json!({ "role": "robot" })), "messages.1.role"),
        (
            after_system(json!({ "role": "user", "content": [{ "type": "image_url" }] })),
            "messages.1.content.0",
        ),
        (after_system(json!({ "role": "tool", "tool_call_id": "a", "content": "" })), "messages.1"),
        (
            after_system(json!({ "role": "assistant", "tool_calls": bad_call })),
            "messages.1.tool_calls.0.function.arguments",
        ),
    ] {
        let response = server.client.post(CHAT, body(fields.clone()));
        assert_eq!(response.status(), 400, "{fields}");
        let error = json_of(response)["error"].take();
        assert_eq!(error["param"], param, "{fields}: {error}");
        assert!(error["message"].as_str().unwrap().starts_with(param), "{error}");
    }
}

#[test]
fn a_finished_value_and_its_confidence_reach_the_choice() {
    let server = start(EngineOptions::default(), Options::default());
    let schema =
        json!({ "type": "array", "items": { "type": "string", "minLength": 5 }, "minItems": 3 });
    let format = json!({ "type": "json_schema", "json_schema": { "name": "n", "schema": schema } });
    let fields =
        json!({ "response_format": format, "max_tokens": 40, "finish": true, "confidence": true });
    let choice = json_of(server.client.post(CHAT, body(fields)))["choices"][0].take();
    let value = serde_json::from_str(choice["message"]["content"].as_str().unwrap()).unwrap();
    assert!(jsonschema::is_valid(&schema, &value), "{choice}");
    assert_eq!(choice["finish_reason"], "length");
    assert!(choice["finished"]["cut_short"].is_array(), "{choice}");
    assert_eq!(choice["confidence"][0]["pointer"], "/0");
}
