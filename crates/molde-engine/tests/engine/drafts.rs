//! Drafts save passes, and change nothing else.

use molde_engine::{Reply, Request, Sampling};
use serde_json::json;

use crate::support::scripted::{Rig, Script, Setup};
use crate::support::*;

const TICKET: &str = "Alice Moore here, on account 482173. Or was it 4830? My invoice is wrong.";
const ANSWER: &str = r#"{"name": "Alice Moore", "account": 482173, "note": "My invoice is late"}"#;

fn rig(drafts: bool, can_rewind: bool) -> Rig {
    let mut setup = Setup { can_rewind, ..Setup::over(&*SMOLLM2_TOKENIZER, PLAIN) };
    setup.options.shortcuts.grammar_drafts = drafts;
    setup.options.shortcuts.prompt_drafts = drafts;
    setup.start()
}

fn extraction() -> Request {
    let (text, number) = (json!({ "type": "string" }), json!({ "type": "integer" }));
    let schema = object(json!({ "name": text, "account": number, "note": text }));
    request(TICKET, json!({ "output_config": format(&schema), "confidence": true }))
}

#[test]
fn right_guesses_save_passes_and_wrong_ones_are_taken_back() {
    let [plain, drafted, unable] = [(false, true), (true, true), (true, false)]
        .map(|(drafts, can_rewind)| rig(drafts, can_rewind).reply(&extraction(), ANSWER));
    for reply in [&plain, &drafted, &unable] {
        assert_eq!(reply.text(), ANSWER);
    }
    assert_eq!(plain.stats.passes, plain.stats.sampled_tokens);
    assert_eq!(unable.stats.passes, plain.stats.passes);
    assert!(drafted.stats.passes + 6 <= plain.stats.passes, "{:?}", drafted.stats);
    assert!(drafted.stats.wasted_tokens > 0);
}

/// The scripted logits depend on the whole sequence, so a stale or misplaced row would show.
#[test]
fn the_same_seed_draws_the_same_tokens_with_and_without_drafts() {
    let requests = (0..16).map(|seed| {
        extraction()
            .with_sampling(Sampling::default().with_temperature(0.7).with_seed(seed))
            .with_max_tokens(20 + 2 * seed as u32)
            .with_finish(seed % 2 == 0)
    });
    let [plain, drafted] = [false, true].map(|drafts| {
        let rig = rig(drafts, true);
        rig.state().script = Script::Says(ANSWER.to_owned());
        let streams: Vec<_> = requests.clone().map(|r| rig.engine.stream(&r).unwrap()).collect();
        streams.into_iter().map(|events| Reply::from_events(events).unwrap()).collect::<Vec<_>>()
    });
    for (seed, (plain, drafted)) in plain.iter().zip(&drafted).enumerate() {
        assert_eq!(
            (&plain.stop.trace, outline(plain)),
            (&drafted.stop.trace, outline(drafted)),
            "seed {seed}"
        );
    }
    assert!(plain.iter().any(|reply| !ANSWER.starts_with(&reply.text())), "no draw strayed");
    assert!(drafted.iter().any(|reply| reply.stats.passes < reply.stats.sampled_tokens));
}

#[test]
fn a_draft_never_takes_the_room_that_the_answer_needs() {
    let usage = rig(false, true).reply(&extraction(), ANSWER).usage;
    let (rig, tokens) = (rig(true, true), usage.prompt_tokens() + usage.output_tokens);
    rig.state().capacity = tokens - 1;
    assert_eq!(rig.reply(&extraction(), ANSWER).text(), ANSWER);
}

#[test]
fn forced_text_and_prefix_reuse_can_be_turned_off() {
    let mut setup = Setup::fitted(PLAIN);
    (setup.options.shortcuts.forced_text, setup.options.shortcuts.prefix_reuse) = (false, false);
    let rig = setup.start();
    for reply in [(); 2].map(|()| rig.reply(&extraction(), ANSWER)) {
        assert_eq!(reply.text(), ANSWER);
        assert_eq!((reply.stats.forced_tokens, reply.usage.cache_read_input_tokens), (0, 0));
    }
}
