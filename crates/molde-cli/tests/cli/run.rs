use serde_json::{Value, json};

use crate::support::{Outcome, Scratch, assert_valid, example, parse, windows_encodings};

fn request(prompt: &str, schema: &Value, max_tokens: u32) -> String {
    let format = json!({"type": "json_schema", "schema": schema});
    let messages = json!([{"role": "user", "content": prompt}]);
    json!({"max_tokens": max_tokens, "messages": messages, "output_config": {"format": format}})
        .to_string()
}

#[track_caller]
fn assert_rejected(outcome: &Outcome, expected: &str) {
    assert_eq!(outcome.status, Some(2), "{outcome:#?}");
    let error = parse(&outcome.stdout);
    assert_eq!(
        (&error["type"], &error["error"]["type"]),
        (&json!("error"), &json!("invalid_request_error"))
    );
    assert!(error["error"]["message"].as_str().unwrap().contains(expected), "{expected}: {error}");
}

#[test]
fn calls_a_strict_tool() {
    let scratch = Scratch::with_model();
    let request = example("weather-request.json");
    let reply = parse(
        &scratch.write("r.json", &windows_encodings(&request)[0]).run("run r.json").success(),
    );
    assert_eq!(reply["stop_reason"], "tool_use", "{reply}");
    assert_eq!(reply["content"][0]["name"], "get_weather");
    assert_valid(&parse(&request)["tools"][0]["input_schema"], &reply["content"][0]["input"]);
}

#[test]
fn the_stream_spells_the_reply() {
    let scratch = Scratch::with_model();
    let schema = json!({"type": "string", "format": "ipv4"});
    let request = request("Give an address.", &schema, 50);
    let reply = parse(&scratch.pipe(&request, "run -").success());
    let events: Vec<Value> =
        scratch.pipe(&request, "run - --stream").success().lines().map(parse).collect();

    let text: String = events.iter().filter_map(|event| event["delta"]["text"].as_str()).collect();
    assert_eq!(reply["content"], json!([{"type": "text", "text": text}]));
    assert_eq!(events.last().unwrap()["type"], "message_stop");
    assert_valid(&schema, &parse(&text));
}

#[test]
fn a_cut_or_refused_reply_is_still_a_reply() {
    let scratch = Scratch::with_model();
    scratch.write("rules", &windows_encodings(&example("refuse.rules"))[2]);
    for (prompt, schema, stop_reason, category) in [
        ("Hello", json!({"type": "string", "minLength": 900}), "max_tokens", json!(null)),
        ("My PASSWORD is lost", json!({"type": "null"}), "refusal", json!("credentials")),
        ("Hello", json!({"const": "api key"}), "refusal", json!("credentials")),
    ] {
        let reply =
            parse(&scratch.pipe(request(prompt, &schema, 10), "run - --refuse rules").success());
        assert_eq!(
            (&reply["stop_reason"], &reply["stop_details"]["category"]),
            (&json!(stop_reason), &category)
        );
    }
}

#[test]
fn only_hosted_mode_rejects_a_bound() {
    let scratch = Scratch::with_model();
    let request = request("Pick.", &json!({"type": "integer", "minimum": 7, "maximum": 7}), 10);
    assert_eq!(parse(&scratch.pipe(&request, "run -").success())["content"][0]["text"], "7");
    assert_rejected(
        &scratch.pipe(&request, "run - --hosted"),
        "For 'integer' type, property 'minimum'",
    );
}

#[test]
fn a_schema_in_a_request_reads_no_file() {
    let scratch = Scratch::with_model();
    scratch.write("beside.json", r#"{"const": "from the file"}"#);
    scratch.write("r.json", request("Hello", &json!({"$ref": "beside.json"}), 20));
    assert_rejected(&scratch.run("run r.json"), "beside.json");
}

#[test]
fn a_malformed_request_or_rule_needs_no_model() {
    let scratch = Scratch::new();
    assert_rejected(&scratch.pipe("{\n]", "run -"), "line 2");
    assert_rejected(&scratch.pipe(r#"{"max_tokens": 1}"#, "run -"), "messages");
    let repeated =
        request("Hello", &json!({"minimum": 1, "maximum": 9}), 9).replace("maxi", "mini");
    assert_rejected(&scratch.pipe(repeated, "run -"), "appears twice");
    scratch
        .write("rules", "# Unclosed:\nsecrets (a")
        .run("run - --refuse rules")
        .fails(2, &["rules", "line 2"]);
}
