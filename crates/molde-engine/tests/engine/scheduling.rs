//! Several requests in one decode loop: shared batches, the cache, the queue and cancellation.

use std::sync::Arc;

use molde_engine::{Engine, Error, Event, Events, Guard, Refusal, Reply, Request, StopReason};

use crate::support::scripted::{Rig, Setup};
use crate::support::*;

fn ask(question: &str, max_tokens: u32) -> Request {
    let system = "A long preamble that every request shares. ".repeat(3);
    Request::new(question).with_system(system).with_max_tokens(max_tokens)
}

fn endless() -> Request {
    Request::new("Go on for ever.")
}

/// Submits all the requests before the model makes a pass for any.
fn submit(rig: &Rig, requests: &[Request]) -> Vec<Events> {
    let _paused = rig.state();
    requests.iter().map(|request| rig.engine.stream(request).unwrap()).collect()
}

fn replies(streams: Vec<Events>) -> Vec<Reply> {
    streams.into_iter().map(|events| Reply::from_events(events).unwrap()).collect()
}

fn wait_for_text(events: &mut Events) {
    events.find(|event| matches!(event, Ok(Event::ContentBlockDelta { .. }))).unwrap().unwrap();
}

fn load(engine: &Engine) -> (usize, usize) {
    let counters = engine.counters();
    (counters.queue_depth, counters.busy_slots)
}

#[test]
fn sharing_the_cache_changes_no_reply() {
    let requests: Vec<_> = (0..12).map(|n| ask(&format!("{}?", n % 9), 20 + 7 * n)).collect();
    let alone = |request| Setup::fitted(TAGGED).start().engine.create(request).unwrap();
    let expected: Vec<_> = requests.iter().map(|request| outline(&alone(request))).collect();
    for can_rewind in [true, false] {
        // The last capacity is just enough for the longest request by itself.
        for capacity in [usize::MAX, 400, 260] {
            let rig = Setup { can_rewind, ..Setup::fitted(TAGGED) }.start();
            rig.state().capacity = capacity;
            let found: Vec<_> = replies(submit(&rig, &requests)).iter().map(outline).collect();
            assert_eq!(found, expected, "rewinds: {can_rewind}, capacity {capacity}");
            assert!(rig.state().passes.iter().any(|spans| spans.len() > 1), "no batch was shared");
            assert_eq!(load(&rig.engine), (0, 0));
        }
    }
}

#[test]
fn a_shared_prefix_is_read_once() {
    for can_rewind in [true, false] {
        let rig = Setup { can_rewind, ..Setup::fitted(TAGGED) }.start();
        let requests: Vec<_> = (0..9).map(|n| ask(&format!("{n}?"), 10)).collect();
        let mut replies = replies(submit(&rig, &requests));
        replies.push(rig.engine.create(&ask("And later?", 10)).unwrap());
        let cold = replies.iter().filter(|reply| reply.usage.cache_read_input_tokens < 129);
        assert_eq!(cold.count(), 1, "rewinds: {can_rewind}");
    }
}

#[test]
fn two_prompts_in_turn_both_stay_cached() {
    let mut setup = Setup::fitted(PLAIN);
    setup.options.parallel = 1;
    let rig = setup.start();
    let read = |letter: &str| {
        let request = Request::new(letter.repeat(100)).with_max_tokens(0);
        rig.engine.create(&request).unwrap().usage.input_tokens
    };
    assert_eq!(["a", "b", "a", "b"].map(|letter| read(letter) > 1), [true, true, false, false]);
}

#[test]
fn a_long_prompt_does_not_stall_a_stream() {
    let rig = Setup::fitted(PLAIN).start();
    let mut stream = rig.engine.stream(&endless()).unwrap();
    wait_for_text(&mut stream);
    rig.state().passes.clear();
    rig.engine.create(&ask(&"x".repeat(2000), 1)).unwrap();
    let passes = rig.state().passes.clone();
    assert!(passes.iter().all(|spans| spans[0] == 1 && spans.iter().sum::<usize>() <= 65));
    assert!(passes.iter().filter(|spans| spans.len() == 2).count() >= 2000 / 64);
}

#[test]
fn a_full_queue_is_overloaded_until_a_stream_is_dropped() {
    let mut setup = Setup::fitted(PLAIN);
    (setup.options.parallel, setup.options.queue) = (1, 1);
    let rig = setup.start();
    let mut running = rig.engine.stream(&endless()).unwrap();
    wait_for_text(&mut running);
    let waiting = rig.engine.stream(&ask("Next?", 5)).unwrap();
    let error = rig.engine.stream(&endless()).unwrap_err();
    assert!(matches!(error, Error::Overloaded) && error.status() == 529);
    assert_eq!(error.to_json()["error"]["type"], "overloaded_error");
    assert_eq!(load(&rig.engine), (1, 1));

    drop(running);
    assert_eq!(Reply::from_events(waiting).unwrap().stop.reason, StopReason::MaxTokens);
    let counters = rig.engine.counters();
    assert_eq!((counters.cancelled, counters.overloaded, load(&rig.engine)), (1, 1, (0, 0)));
    assert_eq!(counters.stop_reasons, [(StopReason::MaxTokens, 1)].into());
}

#[test]
fn a_cancelled_request_ends_with_an_error() {
    let mut setup = Setup::fitted(PLAIN);
    setup.options.parallel = 1;
    let rig = setup.start();
    let [running, waiting, last] =
        submit(&rig, &[endless(), endless(), endless()]).try_into().unwrap();
    for events in [waiting, running] {
        events.canceller().cancel();
        assert!(matches!(Reply::from_events(events), Err(Error::Cancelled)));
    }
    drop(rig);
    assert!(matches!(Reply::from_events(last), Err(Error::Cancelled)));
}

#[test]
fn async_code_gets_the_same_events() {
    let (rig, request) = (Setup::fitted(PLAIN).start(), ask("Hi", 12));
    let stream = rig.engine.stream(&request).unwrap().into_async();
    let reply = Reply::from_events(futures_executor::block_on_stream(stream)).unwrap();
    assert_eq!(reply.content, rig.engine.create(&request).unwrap().content);
}

#[test]
fn a_failure_ends_only_the_requests_that_it_touches() {
    struct Fragile;
    impl Guard for Fragile {
        fn check_output(&self, output: &str) -> Option<Refusal> {
            assert!(!output.contains("boom"), "this guard is meant to panic");
            None
        }
    }
    let mut setup = Setup::fitted(PLAIN);
    setup.options.guard = Some(Arc::new(Fragile));
    let (rig, request) = (setup.start(), Request::new("Go."));
    assert_eq!(rig.reply(&request, "fine").text(), "fine");
    rig.state().fails = true;
    let error = rig.engine.create(&request).unwrap_err();
    assert!(error.status() == 500 && error.to_string().contains("out of memory"), "{error}");
    rig.state().fails = false;
    rig.state().script = scripted::Script::Says("boom".into());
    assert!(matches!(rig.engine.create(&request), Err(Error::Failed(_))));
    assert_eq!(rig.reply(&request, "fine").text(), "fine");
    assert_eq!((rig.engine.counters().failed, load(&rig.engine)), (2, (0, 0)));
}

#[cfg(feature = "llama")]
#[test]
fn threads_share_a_real_model_whose_cache_is_too_small_for_them_all() {
    use serde_json::{Value, json};

    let options = molde_engine::EngineOptions::default().with_context(256);
    let engine = load_smollm2(options);
    let schema = object(json!({ "account": { "type": "integer" } }));
    std::thread::scope(|scope| {
        for account in [4821, 7730, 1954, 6208, 3377] {
            let (engine, schema) = (&engine, &schema);
            scope.spawn(move || {
                let prompt =
                    format!("Account {account}. {}", "Please look into my bill. ".repeat(12));
                let reply =
                    engine.create(&request(&prompt, json!({ "output_config": format(schema) })));
                assert_eq!(reply.unwrap().parse::<Value>().unwrap(), json!({ "account": account }));
            });
        }
    });
    assert_eq!(load(&engine), (0, 0));
}
