//! One client learns nothing of another's prompt, and a guard sees all that the model does.

use molde_engine::{Request, RuleGuard, Sharing, StopReason};
use serde_json::json;

use crate::support::scripted::Setup;
use crate::support::*;

const SYSTEM: &str = "You are the assistant of a bank, and keep its secrets.";

/// How much of `second` is reused after `first`.
fn reused(template: &str, first: &Request, second: &Request) -> usize {
    let rig = Setup::fitted(template).start();
    rig.reply(first, "Noted.");
    rig.reply(second, "").usage.cache_read_input_tokens
}

#[test]
fn a_guess_that_is_nearly_right_gains_nothing() {
    let no_markers =
        "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}assistant: ";
    for template in [TAGGED, PLAIN, no_markers] {
        let asks = |text: &str| {
            Request::new(text).with_system(SYSTEM).with_sharing(Sharing::WholeMessages)
        };
        let secret = asks("My PIN is 4821.\n\nThanks.");
        let [unrelated, guesses @ ..] =
            ["Hello", "My PIN is 4829", "My PIN is 4821.", "My PIN is 4821.\n\n"]
                .map(|guess| reused(template, &secret, &asks(guess)));
        assert!(
            unrelated > SYSTEM.len() && guesses == [unrelated; 3],
            "{unrelated} {guesses:?} {template}"
        );
        assert!(reused(template, &secret, &secret) > unrelated + 20, "{template}");

        let [wrong, nearly] = ["Be brief.", "You are the assistant of a bank"]
            .map(|system| reused(template, &secret, &asks("Hello").with_system(system)));
        assert_eq!(wrong, nearly, "{template}");
    }
}

#[test]
fn a_conversation_reuses_its_earlier_turns_and_the_reply() {
    let rig = Setup::fitted(PLAIN).start();
    let first = Request::new("Hello").with_sharing(Sharing::WholeMessages);
    let reply = rig.reply(&first, "Morning.");
    let before = reply.usage.prompt_tokens() + "Morning.".len();
    let second = first.with_message(reply).with_message(molde_engine::Message::user("Bye"));
    assert_eq!(rig.reply(&second, "").usage.cache_read_input_tokens, before);
}

#[test]
fn a_salt_shares_everything_with_itself_and_nothing_with_others() {
    let asks =
        |text, salt: Option<&str>| request(text, json!({ "system": SYSTEM, "cache_salt": salt }));
    let secret = asks("My PIN is 4821", Some("a"));
    let [same, other, none] = [Some("a"), Some("b"), None]
        .map(|salt| reused(TAGGED, &secret, &asks("My PIN is 4829", salt)));
    assert!(same > SYSTEM.len() + "My PIN is 482".len() && other == 0 && none == 0, "{same}");
}

#[test]
fn a_guard_reads_every_part_of_a_request() {
    let mut setup = Setup::fitted(TAGGED);
    setup.options = setup.options.with_guard("x: worm|4111111111".parse::<RuleGuard>().unwrap());
    let rig = setup.start();
    let with_tool = |tool| json!({ "tools": [tool] });
    let after_call = |name, input| {
        json!({ "messages": [
            { "role": "user", "content": "Go." },
            { "role": "assistant", "content": [{ "type": "tool_use", "id": "1", "name": name, "input": input }] },
            { "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "1" }] },
        ] })
    };
    for fields in [
        json!({ "output_config": format(&json!({ "type": "null", "description": "a worm" })) }),
        with_tool(strict_tool("t", object(json!({ "a": { "enum": ["worm"] } })))),
        with_tool(strict_tool("t", object(json!({ "worm": {} })))),
        with_tool(json!({ "name": "t", "input_examples": [{ "a": "worm" }] })),
        with_tool(json!({ "name": "worm" })),
        after_call("t", json!({ "a": ["worm"] })),
        after_call("t", json!({ "card": 4111111111_u64 })),
        after_call("worm", json!({})),
    ] {
        let reply = rig.reply(&request("Go.", fields.clone()), "");
        assert_eq!(
            (reply.stop.reason, reply.usage.output_tokens),
            (StopReason::Refusal, 0),
            "{fields}"
        );
    }
}
