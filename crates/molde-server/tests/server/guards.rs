//! Who is let in, what a body may be, and what is kept of a request.

use std::io::{BufRead, BufReader};

use molde_engine::EngineOptions;
use molde_server::Options;
use serde_json::{Value, json};

use crate::support::client::{CHAT, MESSAGES, json_of};
use crate::support::start;
use crate::{body, output_config};

#[test]
fn a_client_needs_the_key_and_may_not_be_a_web_page() {
    let options = Options::default().with_api_key("sesame");
    let server = start(EngineOptions::default(), options);
    let key = ("x-api-key", "sesame");
    for (path, headers, status) in [
        ("/v1/models", &[key][..], 200),
        ("/v1/models", &[("authorization", "Bearer sesame")], 200),
        ("/v1/models", &[("x-api-key", "other"), ("authorization", "bearer sesame")], 200),
        ("/v1/models", &[], 401),
        ("/v1/models", &[("x-api-key", "sesam")], 401),
        ("/v1/models", &[("authorization", "Basic sesame")], 401),
        ("/metrics", &[], 401),
        ("/nowhere", &[], 401),
        ("/health", &[], 200),
        ("/health", &[("host", "example.com")], 403),
        ("/v1/models", &[key, ("host", "example.com")], 403),
        ("/v1/models", &[key, ("origin", "https://example.com")], 403),
        ("/v1/models", &[key, ("origin", "http://localhost:3000")], 403),
        ("/v1/models", &[key, ("origin", "null")], 403),
        ("/nowhere", &[key], 404),
        (MESSAGES, &[key], 405),
    ] {
        let response = server.client.get(path, headers);
        assert_eq!(response.status(), status, "{path} {headers:?}");
        let id = response.headers()["request-id"].to_str().unwrap().to_owned();
        if status != 200 {
            let error = json_of(response);
            assert_eq!((&error["type"], &error["request_id"]), (&json!("error"), &json!(id)));
        }
    }
    assert_eq!(server.client.post(MESSAGES, body(json!({}))).status(), 401);
    assert_eq!(server.client.post(CHAT, body(json!({}))).status(), 401);
}

#[test]
fn a_body_past_a_limit_is_refused_with_that_limit() {
    let server = start(EngineOptions::default(), Options::default());
    let nested = |depth: usize| {
        let lists = "[".repeat(depth - 1) + &"]".repeat(depth - 1);
        body(json!({ "metadata": "X" })).replace("\"X\"", &lists).into_bytes()
    };
    let wide = body(json!({ "metadata": vec![0; 250_000] })).into_bytes();
    let long_name = body(json!({ "model": "m".repeat(1025) })).into_bytes();
    for (path, mebibytes) in [(MESSAGES, 32), (CHAT, 32), ("/v1/messages/count_tokens", 4)] {
        assert_eq!(server.client.post(path, nested(127)).status(), 200, "{path}");
        for (bytes, status, complaint) in [
            (&nested(128)[..], 400, "over 127 levels deep"),
            (&wide, 413, "more than 250000 JSON values"),
            (&long_name, 400, "model: must be at most 1024 bytes"),
            (b"", 400, "not valid JSON"),
            (br#"{"tools": [{"a": 1, "a": 2}]}"#, 400, "appears twice"),
            (b"[]", 400, "request: "),
            (b"\"\xff\"", 400, "UTF-8"),
        ] {
            let response = server.client.post(path, bytes);
            assert_eq!(response.status(), status, "{path}: {complaint}");
            let message = json_of(response)["error"]["message"].to_string();
            assert!(message.contains(complaint), "{path}: {message}");
        }
        // The stated length is enough: none of the body is waited for.
        let socket = server.client.open(path, (mebibytes << 20) + 1, "");
        let status_line = BufReader::new(socket).lines().next().unwrap().unwrap();
        assert_eq!(status_line, "HTTP/1.1 413 Payload Too Large", "{path}");
    }
}

#[test]
fn a_body_may_be_a_file_that_windows_saved() {
    let server = start(EngineOptions::default(), Options::default());
    let plain = body(json!({ "system": "¿Qué tal?" }));
    let marked = format!("\u{feff}{plain}\r\n");
    let utf16: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let content = |bytes: &[u8]| json_of(server.client.post(MESSAGES, bytes))["content"].take();
    let expected = content(plain.as_bytes());
    assert!(expected.is_array());
    assert_eq!([content(marked.as_bytes()), content(&utf16)], [expected.clone(), expected]);
}

#[test]
fn no_schema_ends_the_process_or_reads_a_file() {
    let server = start(EngineOptions::default(), Options::default());
    let chain = |link: fn(Value) -> Value| {
        let next =
            |n: usize| (n.to_string(), link(json!({ "$ref": format!("#/$defs/{}", n + 1) })));
        let mut definitions: Value = (0..5_000).map(next).collect();
        definitions["5000"] = json!({ "type": "null" });
        json!({ "$ref": "#/$defs/0", "$defs": definitions })
    };
    let nest = |link: fn(Value) -> Value| (0..60).fold(json!({ "type": "null" }), |it, _| link(it));
    let all_of = |inner| json!({ "allOf": [inner] });
    let member =
        |inner| json!({ "type": "object", "properties": { "a": inner }, "required": ["a"] });
    let groups = "(".repeat(20_000) + &")".repeat(20_000);
    let file = concat!("file://", env!("CARGO_MANIFEST_DIR"), "/../../examples/contact.json");
    for (why, schema, statuses) in [
        ("a chain of references", chain(|next| next), &[200, 400][..]),
        ("a chain of allOf", chain(all_of), &[200, 400]),
        ("a chain of members", chain(member), &[200, 400]),
        ("nested allOf", nest(all_of), &[200]),
        ("nested members", nest(member), &[200]),
        ("nested groups", json!({ "type": "string", "pattern": groups }), &[200, 400]),
        ("a reference to itself", json!({ "$ref": "#" }), &[200, 400]),
        ("a reference to a file", json!({ "$ref": file }), &[400]),
    ] {
        let config = output_config(&schema);
        let request = body(json!({ "output_config": config, "hide_schema": true }));
        let status = server.client.post(MESSAGES, request).status().as_u16();
        assert!(statuses.contains(&status), "{why}: {status}");
    }
}

#[test]
fn neither_the_log_nor_the_metrics_hold_a_word_of_the_client() {
    let server = start(EngineOptions::default(), Options::default());
    let private = json!({ "model": "private", "system": "private" });
    let reply = json_of(server.client.post("/v1/messages?private", body(private)));
    assert_eq!(reply["model"], "private");
    let rejected = body(json!({ "tool_choice": { "type": "tool", "name": "private" } }));
    assert!(json_of(server.client.post(MESSAGES, rejected)).to_string().contains("private"));
    assert_eq!(server.client.get("/v1/models/a%2Fprivate", &[]).status(), 200);
    assert_eq!(server.client.get("/private", &[]).status(), 404);

    let log = format!("{:?}", server.log.lock().unwrap());
    let page = server.client.metrics().0;
    let answer = reply["content"][0]["text"].as_str().unwrap();
    assert_eq!(log.matches("req_").count(), 4);
    for kept in [log, page] {
        assert!(!kept.contains("private") && !kept.contains(answer), "{kept}");
    }
}
