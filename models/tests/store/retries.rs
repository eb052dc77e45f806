//! Faults of the network that may pass.

use std::time::Duration;

use molde_testkit::assert_fails_with;

use super::mock_hub::Fault;
use super::{PAUSE, fetch, gguf, quantisations, setup};

const LISTING: &str = "GET /api/";
const DESCRIPTION: &str = "HEAD ";
const CONTENT: &str = "GET /cdn/";

#[test]
fn each_step_is_tried_again_with_growing_pauses() {
    for step in [LISTING, DESCRIPTION, CONTENT] {
        let (hub, store, _folder) = setup(quantisations());
        let statuses = [408, 429, 500, 503, 504];
        statuses.into_iter().for_each(|status| hub.interrupt(1, step, status, ""));
        let (model, retries) = fetch(&store, "acme/tiny");
        assert_eq!(model.unwrap(), gguf("small"), "{step}");
        let (reasons, waits): (Vec<_>, Vec<_>) = retries.into_iter().unzip();
        assert_eq!(waits, [1, 2, 4, 8, 8].map(|times| times * PAUSE), "{step}");
        assert!(reasons.iter().zip(statuses).all(|it| it.0.ends_with(&it.1.to_string())));
    }
}

#[test]
fn retries_end_and_are_only_for_what_may_pass() {
    for (status, expected) in [(502, 5), (400, 0), (451, 0)] {
        let (hub, store, _folder) = setup(quantisations());
        hub.interrupt(6, LISTING, status, "");
        let (model, retries) = fetch(&store, "acme/tiny");
        assert_fails_with(model, &format!("cannot download acme/tiny: the hub answers {status}"));
        assert_eq!(retries.len(), expected, "{status}");
    }
}

#[test]
fn the_wait_that_the_hub_asks_for_is_kept_or_passed_on() {
    for (status, headers, expected) in [
        (429, "retry-after: 1", Ok(1)),
        (503, "retry-after: Wed, 21 Oct 2015 07:28:00 GMT", Ok(0)),
        (429, "ratelimit: \"api\";r=3;t=900", Ok(0)),
        (429, "ratelimit: \"api\"; r=0; t=900\r\nretry-after: 1", Err("a wait of 900 s")),
        (503, "retry-after: 3600", Err("a wait of 3600 s")),
    ] {
        let (hub, store, _folder) = setup(quantisations());
        hub.interrupt(1, DESCRIPTION, status, &format!("{headers}\r\n"));
        let (model, retries) = fetch(&store, "acme/tiny");
        match expected {
            Ok(seconds) => {
                assert_eq!(model.unwrap(), gguf("small"));
                assert_eq!(retries[0].1, Duration::from_secs(seconds) + PAUSE, "{headers}");
            }
            Err(message) => assert_fails_with(model, message),
        }
    }
}

#[test]
fn a_transfer_that_keeps_moving_is_never_given_up() {
    let (hub, store, _folder) = setup(quantisations());
    hub.state().fault = Some(Fault::BreakAfter(500));
    assert_eq!(fetch(&store, "acme/tiny").0.unwrap(), gguf("small"));
    let starts: Vec<_> = hub.transfers().into_iter().map(|start| start.unwrap_or(0)).collect();
    assert_eq!(starts, Vec::from_iter((0..=4000).step_by(500)));
}

#[test]
fn a_transfer_that_stalls_is_resumed() {
    let (hub, mut store, _folder) = setup(quantisations());
    hub.state().fault = Some(Fault::StallAt(1000));
    // A busy machine may add stalls of its own.
    (store.network.stall_timeout, store.network.retries) = (Duration::from_millis(200), 1000);
    let (model, retries) = fetch(&store, "acme/tiny");
    assert_eq!(model.unwrap(), gguf("small"));
    assert_eq!(retries[0].0, "the connection stalled");
}

#[test]
fn the_partial_file_outlasts_any_wrong_answer() {
    for (step, status) in [
        (CONTENT, 401),
        (CONTENT, 403),
        (CONTENT, 404),
        (CONTENT, 400),
        (CONTENT, 200),
        ("GET /acme/", 403),
    ] {
        let (hub, store, _folder) = setup(quantisations());
        hub.state().fault = Some(Fault::BreakAt(1000));
        assert_fails_with(store.fetch("acme/tiny", drop), "the same command resumes");
        hub.state().fault = None;

        hub.interrupt(6, step, status, "");
        let error = store.fetch("acme/tiny", drop).unwrap_err();
        assert!(!error.is_bad_input(), "{error}");

        hub.state().interruptions.clear();
        hub.state().requests.clear();
        assert_eq!(fetch(&store, "acme/tiny").0.unwrap(), gguf("small"));
        assert_eq!(hub.transfers(), [Some(1000)], "{step} {status}");
    }
}

#[test]
fn a_denial_in_the_middle_of_a_download_may_pass() {
    let (hub, store, _folder) = setup(quantisations());
    [401, 403, 404].into_iter().for_each(|status| hub.interrupt(1, CONTENT, status, ""));
    let (model, retries) = fetch(&store, "acme/tiny");
    assert_eq!((model.unwrap(), retries.len()), (gguf("small"), 3));
}
