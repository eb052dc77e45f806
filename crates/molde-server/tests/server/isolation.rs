//! What one client sends is kept from the others, and what is not enforced is kept from nobody.

use molde_engine::EngineOptions;
use molde_server::Options;
use serde_json::{Value, json};

use crate::body;
use crate::support::client::{CHAT, MESSAGES, json_of};
use crate::support::start;

#[test]
fn without_a_key_or_a_salt_a_near_guess_reuses_no_more_than_a_wild_one() {
    for (salt, tells) in [(None, false), (Some("ours"), true)] {
        let server = start(EngineOptions::default(), Options::default());
        let secret = "My PIN is 4821.";
        let [_, wild, _, near] = [secret, "Hello", secret, "My PIN is 4829."].map(|text| {
            let fields =
                json!({ "messages": [{ "role": "user", "content": text }], "cache_salt": salt });
            let reply = json_of(server.client.post(CHAT, body(fields)));
            reply["usage"]["prompt_tokens_details"]["cached_tokens"].as_u64().unwrap()
        });
        assert_eq!(near > wild, tells, "{near} against {wild}");
    }
}

#[test]
fn the_reply_the_log_and_the_metrics_name_what_is_not_enforced() {
    let server = start(EngineOptions::default(), Options::default());
    let parameters = json!({ "properties": { "a\"\n": { "pattern": "(a)\\1" } } });
    let tool = json!({ "type": "function", "function": { "name": "t", "parameters": parameters } });
    let reply = json_of(server.client.post(CHAT, body(json!({ "tools": [tool] }))));
    assert_eq!(reply["choices"][0]["unenforced"][0]["pointer"], "/properties/a\"\n/pattern");
    server.client.wait_for(r##"unenforced_total{pointer="#/properties/a\" /pattern"}"##, 1);
    server.client.wait_until(|_| {
        let named = r#" unenforced="t#/properties/a\"\n/pattern""#;
        server.log.lock().unwrap().iter().any(|record| record.to_string().ends_with(named))
    });
}

#[test]
fn slow_compilations_hold_up_nobody_and_end_when_their_clients_leave() {
    let server = start(EngineOptions::default(), Options::default());
    let slow = |client: usize| {
        let schema = |n| json!({ "type": "object", "propertyNames": { "pattern": format!("^[ab]*a[ab]{{30}}{client}x{n}$") } });
        let tools: Value = (0..80)
            .map(|n| json!({ "name": format!("t{n}"), "input_schema": schema(n) }))
            .collect();
        let body = body(json!({ "tools": tools }));
        server.client.open(MESSAGES, body.len(), &body)
    };
    // Together they would take every preparer for many seconds.
    let clients: Vec<_> = (0..24).map(slow).collect();
    assert_eq!(server.client.post(MESSAGES, body(json!({}))).status(), 200);
    drop(clients);
    let left = format!(r#"http_requests_total{{route="{MESSAGES}",status="499"}}"#);
    let page = server.client.wait_until(|page| page.sum(&left) + page.sum("replies_total") >= 25);
    assert!(page.sum(r#"schema_cache_total{result="miss"}"#) < 12 * 80, "{}", page.0);
}
