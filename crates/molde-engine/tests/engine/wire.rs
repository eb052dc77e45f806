//! The exact JSON of replies, events and errors, and what a request may hold.

use molde_engine::Request;
use serde_json::{Value, json};

use crate::support::scripted::{Script, Setup};
use crate::support::*;

#[test]
fn events_have_the_wire_shape() {
    let rig = Setup::fitted(TAGGED).start();
    let fields = json!({ "tools": [{ "name": "ping" }], "thinking": { "type": "adaptive" } });
    let request = request("Go.", fields);
    rig.state().script =
        Script::Says(format!("<think>\na</think>\n\nb{}", tagged_call("ping", "{}")));
    let events =
        rig.engine.stream(&request).unwrap().map(|event| json!(event.unwrap()).to_string());
    let events = events.collect::<Vec<_>>().join("\n");
    let varying =
        regex::Regex::new(r#"[0-9A-Za-z]{24}|(?<count>put_tokens":)[1-9][0-9]*"#).unwrap();
    let usage = r#""cache_creation_input_tokens":0,"cache_read_input_tokens":0}"#;
    let expected = r#"
{"type":"message_start","message":{"type":"message","id":"msg_*","role":"assistant","model":"any","content":[],"stop_reason":null,"stop_sequence":null,"stop_details":null,"usage":{"input_tokens":*,"output_tokens":0,CACHE}}
{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"","signature":""}}
{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"a"}}
{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"*"}}
{"type":"content_block_stop","index":0}
{"type":"content_block_start","index":1,"content_block":{"type":"text","text":""}}
{"type":"content_block_delta","index":1,"delta":{"type":"text_delta","text":"b"}}
{"type":"content_block_stop","index":1}
{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"toolu_*","name":"ping","input":{}}}
{"type":"content_block_delta","index":2,"delta":{"type":"input_json_delta","partial_json":"{}"}}
{"type":"content_block_stop","index":2}
{"type":"message_delta","delta":{"stop_reason":"tool_use","stop_sequence":null,"stop_details":null},"usage":{"input_tokens":*,"output_tokens":*,CACHE}
{"type":"message_stop"}"#;
    assert_eq!(varying.replace_all(&events, "${count}*"), expected.trim().replace("CACHE", usage));
}

#[test]
fn a_stop_sequence_is_echoed() {
    let request = request("Go.", json!({ "stop_sequences": ["\n"] }));
    let reply = Setup::fitted(PLAIN).start().reply(&request, "a\nb");
    assert_eq!((json!(reply)["stop_sequence"].as_str(), &*reply.text()), (Some("\n"), "a"));
}

#[test]
fn errors_have_the_wire_shape() {
    let error = Request::from_json(&body("Go.", json!({ "thread": { "type": "create" } })));
    let error = error.unwrap_err().to_json();
    assert_eq!(error["type"], "error");
    assert_eq!(error["error"]["details"], json!({ "error_code": "thread_unsupported_request" }));
    let error = Request::from_slice(b"{\n  \"model\": }").unwrap_err();
    assert!(error.status() == 400 && error.to_string().contains("line 2 column 12"), "{error}");
}

#[test]
fn a_body_may_have_a_byte_order_mark_but_no_repeated_key() {
    let schema = json!({ "minimum": 1, "maximum": 9 });
    let text = body("Go.", json!({ "output_config": format(&schema) })).to_string();
    let request = Request::from_slice(format!("\u{feff}{text}").as_bytes()).unwrap();
    assert_eq!(request.format.unwrap().schema(), &schema);
    let error = Request::from_slice(text.replace("maximum", "minimum").as_bytes()).unwrap_err();
    assert!(error.status() == 400 && error.to_string().contains("appears twice"), "{error}");
}

/// A conversation of a question, a call with the id `1`, and these messages.
fn after_a_call(rest: Value) -> Value {
    let call = json!({ "type": "tool_use", "id": "1", "name": "t", "input": {}, "caller": null });
    let mut messages = vec![
        json!({ "role": "user", "content": "Go." }),
        json!({ "role": "assistant", "content": [call] }),
    ];
    messages.extend(rest.as_array().unwrap().clone());
    json!({ "messages": messages })
}

fn from_user(blocks: Value) -> Value {
    json!([{ "role": "user", "content": blocks }])
}

#[test]
fn a_bad_request_is_rejected_at_its_place() {
    let rig = Setup::fitted(TAGGED).start();
    let result = json!({ "type": "tool_result", "tool_use_id": "1" });
    let text = json!({ "type": "text", "text": "Hi" });
    let pdf = json!({ "type": "document", "source": { "type": "base64" } });
    let unenforceable = object(json!({ "a": { "type": "string", "pattern": r"(a)\1" } }));
    let named = json!({ "format": { "type": "json_schema", "schema": {}, "name": "x" } });
    for (fields, start) in [
        (json!({ "max_tokens": null }), "max_tokens: Field required"),
        (json!({ "max_tokens": -1 }), "max_tokens: Input should be a non-negative integer"),
        (json!({ "max_tokens": 0, "stream": true }), "max_tokens: 0 only warms"),
        (json!({ "messages": [] }), "messages: at least one"),
        (json!({ "messages": [{ "role": "tool", "content": "" }] }), "messages.0.role: "),
        (json!({ "messages": [{ "role": "system", "content": "" }] }), "messages.0: a system"),
        (
            json!({ "messages": from_user(json!([text, { "type": "image" }])) }),
            "messages.0.content.1: `image`",
        ),
        (json!({ "messages": from_user(json!([pdf])) }), "messages.0.content.0.source: `base64`"),
        (json!({ "messages": from_user(json!([result])) }), "messages.0.content.0: unexpected"),
        (after_a_call(json!([])), "messages.1: `tool_use` ids were found without"),
        (after_a_call(from_user(json!([text, result]))), "messages.1: `tool_use` ids"),
        (after_a_call(from_user(json!([result, result]))), "messages.2.content.1: unexpected"),
        (json!({ "response_format": {} }), "response_format: "),
        (json!({ "output_config": { "schema": {} } }), "output_config.schema: "),
        (json!({ "tools": [{ "name": "t", "schema": {} }] }), "tools.0.input_schema: "),
        (json!({ "mcp_servers": [{}] }), "mcp_servers: "),
        (json!({ "output_config": named }), "output_config.format.name: Extra inputs"),
        (
            json!({ "output_config": format(&unenforceable) }),
            "output_config.format.schema: #/properties/a",
        ),
        (json!({ "tools": [{ "name": "a b" }] }), "tools.0.custom.name: "),
        (
            json!({ "tools": [{ "name": "t" }, { "name": "t" }] }),
            "tools: Tool names must be unique",
        ),
        (
            json!({ "tools": [{ "name": "t", "parameters": {} }] }),
            "tools.0.input_schema: Field required",
        ),
        (
            json!({ "tools": [{ "name": "t", "input_schema": [] }] }),
            "tools.0.custom.input_schema.type: ",
        ),
        (json!({ "tools": [{ "type": "web_search_20250305" }] }), "tools.0.type: "),
        (
            json!({ "tools": [flight_tool(), strict_tool("odd", unenforceable.clone())] }),
            "tools.1.custom.input_schema (tool `odd`): #/properties/a",
        ),
        (json!({ "tool_choice": { "type": "any" } }), "tool_choice: "),
        (json!({ "tool_choice": { "type": "tool", "name": "t" } }), "tool_choice.name: "),
        (json!({ "max_tool_calls": 0 }), "max_tool_calls: "),
        (
            json!({ "thinking": { "type": "enabled", "budget_tokens": 10 } }),
            "thinking.budget_tokens: ",
        ),
        (
            json!({ "thinking": { "type": "enabled", "budget_tokens": 1024 } }),
            "max_tokens: must be",
        ),
        (json!({ "stop_sequences": [""] }), "stop_sequences: "),
        (json!({ "temperature": -1 }), "temperature: "),
        (json!({ "top_p": 1.5 }), "top_p: "),
    ] {
        let message = rejection(&rig.engine, &body("Go.", fields.clone())).unwrap_or_default();
        assert!(message.starts_with(start), "{fields}: {message}");
    }
    assert_eq!(rig.engine.counters().schema_refusals, 2);
}

#[test]
fn what_real_clients_send_is_accepted() {
    let rig = Setup::fitted(TAGGED).start();
    let text = json!({ "type": "text", "text": "Hi", "citations": null, "cache_control": {} });
    let result =
        json!({ "type": "tool_result", "tool_use_id": "1", "content": [text], "status": "failed" });
    for fields in [
        json!({ "metadata": { "user_id": "u" }, "service_tier": "auto", "invented_later": 1 }),
        json!({ "output_config": { "effort": "high", "format": null }, "mcp_servers": [], "thread": null }),
        json!({ "max_tokens": 256.0, "temperature": 1 }),
        json!({ "system": [text], "max_tokens": 1_u64 << 40, "model": null }),
        json!({ "tools": [{ "type": "custom", "name": "t", "defer_loading": true, "strict": null }] }),
        json!({ "tool_choice": { "type": "auto" }, "thinking": { "type": "between_tools" } }),
        after_a_call(from_user(json!([result, { "type": "redacted_thinking" }, text]))),
    ] {
        assert_eq!(rejection(&rig.engine, &body("Go.", fields.clone())), None, "{fields}");
    }
}
