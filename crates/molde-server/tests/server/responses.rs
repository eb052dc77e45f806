//! The Responses API: its items, its events, its store, and the names in its faults.

use molde_engine::EngineOptions;
use molde_server::Options;
use serde_json::{Value, json};

use crate::support::client::{CHAT, Client, RESPONSES, events_of, json_of};
use crate::support::start;

fn body(fields: Value) -> String {
    let mut body = json!({ "model": "any", "max_output_tokens": 9, "input": "Hello" });
    body.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    body.to_string()
}

fn create(client: &Client, fields: Value) -> Value {
    json_of(client.post(RESPONSES, body(fields)))
}

fn calling(on: Value, max_output_tokens: u32) -> Value {
    let parameters = json!({ "properties": { "on": on }, "required": ["on"] });
    json!({
        "tools": [{ "type": "function", "name": "lamp.switch", "parameters": parameters }],
        "tool_choice": { "type": "function", "name": "lamp.switch" },
        "parallel_tool_calls": false, "max_output_tokens": max_output_tokens,
    })
}

fn text_of(response: &Value) -> &str {
    response["output"][0]["content"][0]["text"].as_str().unwrap_or_else(|| panic!("{response}"))
}

/// The model's output is a hash of its prompt, so equal replies mean equal prompts.
#[test]
fn items_give_the_prompt_of_their_chat_twin() {
    let server = start(EngineOptions::default(), Options::default());
    let (name, arguments) = ("f", r#"{"on": true}"#);
    let response = create(
        &server.client,
        json!({
            "instructions": "Be brief.",
            "input": [
                { "role": "developer", "content": "Be kind." },
                { "type": "message", "role": "user", "content": [{ "type": "input_text", "text": "Lights!" }] },
                { "role": "assistant", "content": [{ "type": "output_text", "text": "At once." }] },
                { "type": "function_call", "call_id": "a", "name": name, "arguments": arguments },
                { "type": "function_call_output", "call_id": "a", "output": "Done" },
            ],
        }),
    );
    let call = json!({ "id": "a", "function": { "name": name, "arguments": arguments } });
    let twin = json_of(server.client.post(
        CHAT,
        crate::body(json!({
            "max_tokens": 9,
            "messages": [
                { "role": "system", "content": "Be brief.\n\nBe kind." },
                { "role": "user", "content": "Lights!" },
                { "role": "assistant", "content": "At once.", "tool_calls": [call] },
                { "role": "tool", "tool_call_id": "a", "content": "Done" },
            ],
        })),
    ));
    assert_eq!(text_of(&response), twin["choices"][0]["message"]["content"]);
    assert_eq!(response["usage"]["input_tokens"], twin["usage"]["prompt_tokens"]);
    assert_eq!(response["status"], "incomplete");
    assert_eq!(response["incomplete_details"]["reason"], "max_output_tokens");
}

#[test]
fn referring_to_earlier_output_is_like_sending_it() {
    let server = start(EngineOptions::default(), Options::default());
    let mut first = calling(json!({ "type": "boolean" }), 200);
    first["instructions"] = "These are not carried over.".into();
    let first = create(&server.client, first);
    let call = &first["output"][0];
    assert_eq!((&first["status"], &call["name"]), (&json!("completed"), &json!("lamp.switch")));

    let hello = json!({ "role": "user", "content": "Hello" });
    let result =
        json!({ "type": "function_call_output", "call_id": call["call_id"], "output": "Done" });
    let reference = json!({ "type": "item_reference", "id": call["id"] });
    let [sent, referred, continued] = [
        json!({ "input": [hello, call, result] }),
        json!({ "input": [hello, reference, result] }),
        json!({ "input": [result], "previous_response_id": first["id"] }),
    ]
    .map(|fields| create(&server.client, fields));
    assert_eq!([text_of(&referred), text_of(&continued)], [text_of(&sent); 2]);
    assert_ne!(text_of(&sent), text_of(&create(&server.client, json!({}))));
}

#[test]
fn a_cut_call_needs_no_output() {
    let server = start(EngineOptions::default(), Options::default());
    let cut = create(&server.client, calling(json!({ "type": "string", "minLength": 9999 }), 50));
    let (call, user) = (&cut["output"][0], |text| json!({ "role": "user", "content": text }));
    assert_eq!((&call["type"], &call["status"]), (&json!("function_call"), &json!("incomplete")));
    let [without, sent, continued] = [
        json!({ "input": [user("Hello"), user("Again")] }),
        json!({ "input": [user("Hello"), call, user("Again")] }),
        json!({ "input": "Again", "previous_response_id": cut["id"] }),
    ]
    .map(|fields| create(&server.client, fields));
    assert_eq!([text_of(&sent), text_of(&continued)], [text_of(&without); 2]);
}

#[test]
fn an_assistant_may_have_no_content_and_a_tool_may_give_any_json() {
    let server = start(EngineOptions::default(), Options::default());
    let after = |content: Value, output: Value| {
        let input = json!([
            { "role": "user", "content": "Go" },
            { "role": "assistant", "content": content },
            { "type": "function_call", "call_id": "a", "name": "f", "arguments": "{}" },
            { "type": "function_call_output", "call_id": "a", "output": output },
        ]);
        text_of(&create(&server.client, json!({ "input": input }))).to_owned()
    };
    assert_eq!(after(json!(null), json!({ "a": 1 })), after(json!([]), json!(r#"{"a":1}"#)));
}

#[test]
fn a_response_says_whether_it_is_stored() {
    for (bytes, is_stored) in [(0, false), (9, false), (99_999, true)] {
        let mut options = Options::default();
        options.stored_bytes = bytes;
        let server = start(EngineOptions::default(), options);
        let response = create(&server.client, json!({}));
        assert_eq!(response["store"], is_stored, "{bytes}");
        assert_eq!(response["usage"]["input_tokens_details"]["cache_write_tokens"], 0);
        let replay = format!("{RESPONSES}/{}?stream=true", response["id"].as_str().unwrap());
        assert_eq!(json_of(server.client.get(&replay, &[]))["error"]["param"], "stream");
    }
}

#[test]
fn a_response_is_only_its_clients_and_only_while_it_is_stored() {
    let mut options = Options::default();
    options.stored_bytes = 30_000;
    let server = start(EngineOptions::default(), options);
    let path = |response: &Value| format!("{RESPONSES}/{}", response["id"].as_str().unwrap());
    let status = |response: &Value, headers| server.client.get(&path(response), headers).status();
    let [used, unused, unstored] =
        [json!({}), json!({}), json!({ "store": false })].map(|it| create(&server.client, it));
    assert_eq!(json_of(server.client.get(&path(&used), &[])), used);
    assert_eq!(status(&used, &[("authorization", "Bearer another")]), 404);
    assert_eq!(status(&unstored, &[]), 404);
    for _ in 0..10 {
        create(&server.client, json!({}));
        assert_eq!(status(&used, &[]), 200);
    }
    let refusal = create(&server.client, json!({ "previous_response_id": unused["id"] }));
    assert_eq!(refusal["error"]["param"], "previous_response_id", "{refusal}");
}

#[test]
fn a_stream_folds_into_its_last_event() {
    let server = start(EngineOptions::default(), Options::default());
    let format = json!({ "type": "json_schema", "name": "n", "schema": { "enum": [[1, 2, 3]] } });
    let (done, cut) = ("completed", "incomplete");
    for (mut fields, status, endings) in [
        (json!({ "text": { "format": format }, "max_output_tokens": 99 }), done, 3),
        (calling(json!({ "type": "boolean" }), 200), done, 2),
        (calling(json!({ "type": "string", "minLength": 9999 }), 50), cut, 1),
    ] {
        fields["stream"] = true.into();
        let events = Vec::from_iter(events_of(server.client.post(RESPONSES, body(fields))));
        assert!(events.iter().zip(0..).all(|(event, number)| event["sequence_number"] == number));
        let [first, .., item_done, last] = &events[..] else { panic!("{events:?}") };
        assert_eq!(first["type"], "response.created");
        assert_eq!(last["type"], format!("response.{status}"));
        assert_eq!(last["response"]["output"], json!([item_done["item"]]));
        let item = &item_done["item"];
        let deltas = String::from_iter(events.iter().filter_map(|event| event["delta"].as_str()));
        assert_eq!(item.get("arguments").unwrap_or(&item["content"][0]["text"]), &deltas);
        assert_eq!(
            (&item["status"], deltas.parse::<Value>().is_ok()),
            (&json!(status), status == done)
        );
        let is_ending = |event: &&Value| event["type"].as_str().unwrap().ends_with(".done");
        assert_eq!(events.iter().filter(is_ending).count(), endings);
    }
}

#[test]
fn output_that_missed_its_schema_fails_the_stream() {
    let server = start(EngineOptions::default(), Options::default());
    let pattern = |n| json!({ "type": "string", "pattern": format!("^[^q]*{n}x$") });
    let mut fields = calling(json!({ "anyOf": (0..3000).map(pattern).collect::<Value>() }), 999);
    fields["stream"] = true.into();
    let last = events_of(server.client.post(RESPONSES, body(fields))).last().unwrap();
    assert_eq!(
        (&last["type"], &last["response"]["output"]),
        (&json!("response.failed"), &json!([]))
    );
}

#[test]
fn a_rejection_names_the_field_that_the_client_wrote() {
    let server = start(EngineOptions::default(), Options::default());
    let hello = json!({ "role": "user", "content": "Hello" });
    let after_hello = |item| json!({ "instructions": "Hi", "input": [hello, item] });
    let tool = |tool| json!({ "tools": [tool] });
    for (fields, param) in [
        (json!({ "input": [] }), "input"),
        (json!({ "conversation": "c" }), "conversation"),
        (json!({ "response_format": { "type": "json_object" } }), "response_format"),
        (json!({ "text": { "schema": {} } }), "text.schema"),
        (
            json!({ "text": { "format": { "type": "json_schema", "schema": false } } }),
            "text.format.schema",
        ),
        (json!({ "stream": true, "max_output_tokens": 0 }), "max_output_tokens"),
        (json!({ "reasoning": { "effort": "lots" } }), "reasoning.effort"),
        (json!({ "tool_choice": { "type": "function", "name": "f" } }), "tool_choice.name"),
        (tool(json!({ "type": "web_search" })), "tools.0.type"),
        (tool(json!({ "type": "function", "name": "a b" })), "tools.0.name"),
        (
            tool(json!({ "name": "f", "strict": true, "parameters": { "not": {} } })),
            "tools.0.parameters",
        ),
        (after_hello(json!({ "type": "function_call_output", "call_id": "a" })), "input.1"),
        (after_hello(json!({ "type": "function_call", "call_id": "a", "name": "f" })), "input.1"),
        (after_hello(json!({ "id": "msg_1" })), "input.1.id"),
        (
            after_hello(json!({ "role": "user", "content": [{ "type": "input_image" }] })),
            "input.1.content.0",
        ),
    ] {
        let error = create(&server.client, fields.clone())["error"].take();
        let message = error["message"].as_str().unwrap_or_default();
        assert_eq!(error["param"], param, "{fields}: {error}");
        assert!(message.starts_with(param) && !message.contains("tool_use"), "{error}");
    }
}

#[test]
fn hosted_mode_and_the_budget_for_thoughts_are_named_in_the_clients_words_too() {
    let server = start(EngineOptions::default().with_hosted(true), Options::default());
    let error = |fields| create(&server.client, fields)["error"].take();
    let open = json!({ "type": "object" });
    let format = json!({ "type": "json_schema", "schema": open });
    assert_eq!(error(json!({ "text": { "format": format } }))["param"], "text.format.schema");
    let tools = json!([{ "name": "f", "strict": true, "parameters": open }]);
    assert_eq!(error(json!({ "tools": tools }))["param"], "tools.0");
    assert_eq!(
        error(json!({ "reasoning": { "max_tokens": 99 } }))["message"],
        "max_output_tokens: must be greater than `reasoning.max_tokens`"
    );
}
