//! Waiting, leaving, failing and draining.

use std::net::TcpStream;
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Duration;

use molde_engine::EngineOptions;
use molde_server::{Options, StartError};
use serde_json::json;

use crate::body;
use crate::support::client::{CHAT, MESSAGES, events_of, json_of, lines_of};
use crate::support::{Running, start};

fn one_slot_and_one_waiting() -> Running {
    start(EngineOptions::default().with_parallel(1).with_queue(1), Options::default())
}

#[test]
fn a_waiting_stream_is_pinged_and_a_full_queue_answers_529() {
    let Running { client, model, keep_serving: _keep, .. } = one_slot_and_one_waiting();
    let pause = model.pause.lock();
    let streamed = body(json!({ "stream": true }));
    let mut streams = [MESSAGES, CHAT].map(|path| lines_of(client.post(path, &streamed)));
    assert!(streams[0].any(|line| line == "event: ping"));
    assert!(streams[1].any(|line| line == ": ping"));

    for path in [MESSAGES, CHAT] {
        let response = client.post(path, &streamed);
        assert_eq!((response.status().as_u16(), response.headers()["retry-after"].len()), (529, 1));
        assert_eq!(json_of(response)["error"]["type"], "overloaded_error", "{path}");
    }
    drop(pause);
    assert!(streams[0].any(|line| line == "event: message_stop"));
    assert!(streams[1].any(|line| line == "data: [DONE]"));
    assert_eq!(client.post(MESSAGES, body(json!({}))).status(), 200);
}

#[test]
fn a_client_that_leaves_frees_its_slot_or_its_place_in_the_queue() {
    let Running { client, keep_serving: _keep, .. } = one_slot_and_one_waiting();
    let cases = [(MESSAGES, true), (MESSAGES, false), (CHAT, true), (CHAT, false)];
    for (done, (path, stream)) in cases.into_iter().enumerate() {
        let endless = body(json!({ "stream": stream, "max_tokens": 1 << 30 }));
        let running = client.open(path, endless.len(), &endless);
        client.wait_for("busy_slots", 1);
        let waiting = client.open(path, endless.len(), &endless);
        client.wait_for("queue_depth", 1);
        drop(waiting);
        client.wait_for("queue_depth", 0);
        drop(running);
        let page = client.wait_for("busy_slots", 0);
        assert_eq!(page.sum(r#"unanswered_total{cause="cancelled"}"#), 2 * (done + 1));
    }
    for path in [MESSAGES, CHAT] {
        client.wait_for(&format!(r#"http_requests_total{{route="{path}",status="499"}}"#), 4);
    }
}

#[test]
fn a_failure_of_the_model_is_an_error_and_never_a_clean_end() {
    let Running { client, model, keep_serving: _keep, .. } = one_slot_and_one_waiting();
    model.fails.store(true, Ordering::Relaxed);
    for path in [MESSAGES, CHAT] {
        let response = client.post(path, body(json!({})));
        assert_eq!(response.status(), 500, "{path}");
        assert_eq!(response.headers()["x-should-retry"], "false", "{path}");
        let last = events_of(client.post(path, body(json!({ "stream": true })))).last().unwrap();
        assert_eq!(last["error"]["type"], "api_error", "{path}");
        client.wait_for(&format!(r#"http_requests_total{{route="{path}",status="500"}}"#), 2);
    }
    model.fails.store(false, Ordering::Relaxed);
    assert_eq!(client.post(MESSAGES, body(json!({}))).status(), 200);
}

#[test]
fn the_drain_answers_what_is_under_way_and_takes_nothing_more() {
    let Running { client, model, keep_serving, thread, .. } = one_slot_and_one_waiting();
    let pause = model.pause.lock();
    let streams = [(); 2].map(|()| client.post(MESSAGES, body(json!({ "stream": true }))));
    drop(keep_serving);
    while TcpStream::connect(client.address).is_ok() {
        thread::yield_now();
    }
    assert!(!thread.is_finished());
    drop(pause);
    for stream in streams {
        assert_eq!(events_of(stream).last().unwrap()["type"], "message_stop");
    }
    thread.join().unwrap().unwrap();
}

#[test]
fn a_stuck_model_fails_the_health_check_and_cannot_hold_up_the_shutdown() {
    let options = Options::default().with_stuck_after(Duration::ZERO).with_grace(Duration::ZERO);
    let Running { client, engine: _engine, model, keep_serving, thread, .. } =
        start(EngineOptions::default(), options);
    assert_eq!(client.get("/health", &[]).status(), 200);
    let pause = model.pause.lock();
    let _stream = client.post(MESSAGES, body(json!({ "stream": true })));
    client.wait_for("busy_slots", 1);
    assert_eq!(client.get("/health", &[]).status(), 503);
    drop(keep_serving);
    assert!(matches!(thread.join().unwrap(), Err(StartError::CutOff)));
    drop(pause);
}
