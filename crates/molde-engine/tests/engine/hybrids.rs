//! A model that cannot rewind reuses a conversation from turn to turn.

use molde_engine::{Block, Message, Request, Role, Sharing, ToolUse};
use serde_json::json;

use crate::support::scripted::{Rig, Setup};
use crate::support::*;

const FORGETFUL: &str = include_str!("templates/forgetful.jinja");

/// Each query and each result has so many tokens, far more than the markup around it.
const LONG: usize = 500;

/// With as many sequences as `Engine::load` gives such a model.
fn hybrid(template: &str, parallel: usize) -> Rig {
    let mut setup = Setup { can_rewind: false, scouts: parallel + 2, ..Setup::fitted(template) };
    setup.options.parallel = parallel;
    setup.start()
}

fn opening(letter: &str, sharing: &Sharing) -> Request {
    let request = request(&letter.repeat(LONG), json!({ "tools": [flight_tool()] }));
    request.with_sharing(sharing.clone()).with_max_tokens(8)
}

fn with_query(request: Request) -> Request {
    request.with_message(Message::assistant("Noted.")).with_message(Message::user("q".repeat(LONG)))
}

fn with_result(request: Request) -> Request {
    let call = ToolUse::new(request.messages.len().to_string(), "search_flights", json!({}));
    let results = Message::tool_results([call.result("r".repeat(LONG))]);
    request
        .with_message(Message::new(Role::Assistant, [Block::ToolUse(call)]))
        .with_message(results)
}

/// How many long messages the model had to read for the prompt. The reply is a fresh model's.
fn messages_read(rig: &Rig, template: &str, request: &Request) -> usize {
    let reply = rig.engine.create(request).unwrap();
    let fresh = Setup::fitted(template).start().engine.create(request).unwrap();
    assert_eq!(outline(&reply), outline(&fresh));
    reply.usage.input_tokens / LONG
}

#[test]
fn each_turn_of_a_chat_reads_only_what_is_new() {
    for template in [FORGETFUL, TAGGED, PLAIN] {
        for sharing in [Sharing::AnyPrefix, Sharing::WholeMessages] {
            for parallel in [1, 4] {
                let rig = hybrid(template, parallel);
                let mut chats =
                    ["a", "b", "c", "d"].map(|letter| opening(letter, &sharing)).to_vec();
                chats.truncate(parallel);
                chats.iter().for_each(|chat| drop(rig.engine.create(chat).unwrap()));
                for turn in 0..4 {
                    chats = chats.into_iter().map(with_query).collect();
                    for chat in &chats {
                        let read = messages_read(&rig, template, chat);
                        assert_eq!(read, 1, "turn {turn} of {parallel}, {sharing:?}: {template}");
                    }
                }
            }
        }
    }
}

#[test]
fn a_loop_of_calls_reads_each_result_once_unless_the_template_rewrites_it() {
    for (why, template, sharing, expected) in [
        ("the query rewrites the loop", FORGETFUL, Sharing::AnyPrefix, [1, 1, 1, 1, 5]),
        ("likewise", FORGETFUL, Sharing::WholeMessages, [1, 1, 1, 1, 5]),
        ("nothing is rewritten", TAGGED, Sharing::WholeMessages, [1; 5]),
        ("a request for an answer follows each result", PLAIN, Sharing::AnyPrefix, [1; 5]),
        ("and is part of its message", PLAIN, Sharing::WholeMessages, [1, 2, 2, 2, 2]),
    ] {
        let (rig, mut request) = (hybrid(template, 1), opening("a", &sharing));
        rig.engine.create(&request).unwrap();
        let read = [with_result, with_result, with_result, with_result, with_query].map(|go_on| {
            request = go_on(request.clone());
            messages_read(&rig, template, &request)
        });
        assert_eq!(read, expected, "{why}");
    }
}

#[test]
fn a_copy_tells_nothing_of_a_message_that_is_nearly_the_same() {
    let no_markers = "{% for m in messages %}{{ m.content }}\n{% endfor %}";
    for template in [FORGETFUL, no_markers] {
        let [unrelated, nearly] = ["Hello", "My PIN is 4821. Or not"].map(|guess| {
            let rig = hybrid(template, 1);
            let ask = |text: &str| {
                Request::new(text.replace('.', &".".repeat(LONG)))
                    .with_sharing(Sharing::WholeMessages)
            };
            rig.reply(&ask("My PIN is 4821."), "Noted.");
            rig.reply(&ask(guess), "").usage.cache_read_input_tokens
        });
        assert_eq!(nearly, unrelated, "{template}");
    }
}
