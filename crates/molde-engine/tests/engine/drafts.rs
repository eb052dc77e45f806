//! Drafts save passes, and change nothing else.

use molde_engine::{Reply, Request, Sampling, Sharing};
use serde_json::json;

use crate::support::scripted::{Rig, Script, Setup};
use crate::support::*;

const TICKET: &str = "Alice Moore here, on account 482173. Or was it 4830? My invoice is wrong.";
const ANSWER: &str = r#"{"name": "Alice Moore", "account": 482173, "note": "My invoice is late"}"#;

fn rig(drafts: bool, can_rewind: bool) -> Rig {
    let mut setup = Setup { can_rewind, ..Setup::over(&*SMOLLM2_TOKENIZER, PLAIN) };
    setup.options.shortcuts.grammar_drafts = drafts;
    setup.options.shortcuts.prompt_drafts = drafts;
    setup.options.shortcuts.precedent_drafts = drafts;
    let rig = setup.start();
    rig.state().token_cost = Some(0.05);
    rig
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

/// Nothing of this is in the prompt.
const INVENTED: &str = r#"{"name": "John Doe", "account": 123456, "note": "Nothing was said"}"#;

#[test]
fn what_the_model_keeps_writing_is_guessed() {
    let rig = rig(true, true);
    let [first, .., last] = [(); 4].map(|()| rig.reply(&extraction(), INVENTED));
    assert_eq!(last.text(), INVENTED);
    assert!(first.stats.passes > 10 && last.stats.passes <= 2, "{:?}", (first.stats, last.stats));
    assert_eq!(rig.reply(&extraction(), ANSWER).text(), ANSWER);
}

/// Else the time of a reply would show what was written for someone else.
#[test]
fn nothing_is_learnt_from_requests_that_are_not_trusted() {
    let salted = |salt: &str| Sharing::Salted(salt.to_owned());
    let passes = |rig: &Rig, sharing: &Sharing| {
        rig.reply(&extraction().with_sharing(sharing.clone()), INVENTED).stats.passes
    };
    let alone = passes(&rig(true, true), &Sharing::AnyPrefix);
    for (earlier, later, are_trusted) in [
        (salted("a"), salted("a"), true),
        (salted("a"), salted("b"), false),
        (salted("a"), Sharing::AnyPrefix, false),
        (Sharing::AnyPrefix, salted(""), false),
        (Sharing::AnyPrefix, Sharing::WholeMessages, false),
        (Sharing::WholeMessages, Sharing::AnyPrefix, false),
        (Sharing::WholeMessages, Sharing::WholeMessages, false),
    ] {
        let rig = rig(true, true);
        assert_eq!(passes(&rig, &earlier), alone);
        assert_eq!(passes(&rig, &later) != alone, are_trusted, "{earlier:?}, then {later:?}");
    }
}

#[test]
fn the_dearer_a_token_is_the_less_is_guessed() {
    let [cheap, dear] = [0.02, 0.8].map(|cost| {
        let rig = rig(true, true);
        rig.state().token_cost = Some(cost);
        rig.reply(&extraction(), ANSWER).stats
    });
    assert!(cheap.passes < dear.passes, "{cheap:?}, {dear:?}");
    assert!(cheap.wasted_tokens > dear.wasted_tokens, "{cheap:?}, {dear:?}");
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
