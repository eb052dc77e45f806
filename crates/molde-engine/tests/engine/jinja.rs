//! Real templates against Jinja2, whose renderings `make templates` has written beside each.

use std::fs;

use molde_engine::backend::Part;
use molde_engine::grammar::Matcher;
use molde_engine::{Block, CallSupport, Message, Request, Role, TemplateProfile, Tool, ToolUse};
use serde_json::{Value, json};

use crate::support::scripted::{Rig, Setup};
use crate::support::*;

const INPUTS: &str = include_str!("../../../../tests/templates/inputs.json");

/// What stands for a character of a value that could begin a marker.
const VEILS: [(char, &str); 2] = [('\u{2039}', "<"), ('\u{A6}', "｜")];

struct Gathered {
    name: String,
    calls: CallSupport,
    rig: Rig,
    by_jinja2: Value,
}

/// The templates that molde can use. The others want each message as a list of parts.
fn gathered() -> impl Iterator<Item = Gathered> {
    let paths = fs::read_dir(gathered_templates()).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().unwrap() == "jinja").filter_map(|path| {
        let name = path.file_stem().unwrap().display().to_string();
        let source = fs::read_to_string(&path).unwrap();
        let by_jinja2: Value =
            fs::read_to_string(path.with_extension("json")).unwrap().parse().unwrap();
        let Ok(profile) = TemplateProfile::of(&source) else {
            assert!(by_jinja2["talk"].as_str().is_none_or(|it| !it.contains("MORE")), "{name}");
            return None;
        };
        let mut setup = Setup::fitted(&source);
        setup.options.shortcuts.forced_text = false;
        Some(Gathered { name, calls: profile.calls, rig: setup.start(), by_jinja2 })
    })
}

fn input(name: &str) -> Value {
    INPUTS.parse::<Value>().unwrap()[name].take()
}

fn offer() -> Request {
    let tool = Tool::new("act", "PURPOSE", input("tool")["parameters"].take());
    Request::new("QUESTION").with_tool(tool)
}

#[test]
#[ignore = "needs MOLDE_TEMPLATES"]
fn corpus_prompts_equal_those_of_jinja2() {
    let mut talk = Request::new("QUESTION");
    talk.messages.extend([Message::assistant("ANSWER"), Message::user("MORE")]);
    let offer = offer().with_system("SYSTEM");
    let (mut looped, call) = (offer.clone(), ToolUse::new("1", "act", input("hostile")));
    let results = Message::tool_results([call.result("RESULT")]);
    looped.messages.extend([Message::new(Role::Assistant, [Block::ToolUse(call)]), results]);

    let (mut compared, mut faults) = (0, Vec::new());
    for Gathered { name, calls, rig, by_jinja2 } in gathered() {
        let is_native = matches!(calls, CallSupport::Native(_));
        for (key, request) in [("talk", &talk), ("offer", &offer), ("loop", &looped)] {
            let expected = by_jinja2[key].as_str().filter(|_| is_native || key == "talk");
            let Some(expected) = expected else { continue };
            // Where a template loses the system text, molde does not.
            if key != "talk" && !expected.contains("SYSTEM") {
                continue;
            }
            // Muse's template breaks up markers in values. molde keeps them as text, and so whole.
            let expected = &*expected.replace("< |", "<|");
            let prompt = without_declarations(&rig.engine.prompt_text(request).unwrap());
            // molde ends thinking that is off, and writes a header.
            let added = ["", "</think>", "</think>\n", "</think>\n\n", "<|content_text|>"];
            let headers = ["<|channel|>final<|message|>", " to=user<|message|>"];
            if !added.iter().chain(&headers).any(|added| prompt == [expected, added].concat()) {
                let same = prompt.chars().zip(expected.chars()).take_while(|(a, b)| a == b).count();
                let near =
                    |text: &str| String::from_iter(text.chars().skip(same.max(30) - 30).take(90));
                faults.push(format!("{name}, {key}: {:?} for {:?}", near(&prompt), near(expected)));
            }
            compared += 1;
        }
    }
    println!("{compared} prompts were compared");
    assert!(faults.is_empty() && compared > 250, "{compared}: {}", faults.join("\n"));
}

/// Less what molde adds to the system text where a template does not show the tools.
fn without_declarations(prompt: &str) -> String {
    let around =
        prompt.split_once("\n\nIf none of the tools").and_then(|(before, declarations)| {
            Some([before, declarations.split_once("<｜tool▁calls▁end｜>")?.1].concat())
        });
    around.unwrap_or_else(|| prompt.to_owned())
}

#[test]
#[ignore = "needs MOLDE_TEMPLATES"]
fn corpus_calls_that_a_template_renders_are_read_back() {
    let (plain, hostile) = (input("plain"), input("hostile"));
    let (mut read, mut faults) = (0, Vec::new());
    for Gathered { name, calls, rig, by_jinja2 } in gathered() {
        for (key, expected) in
            [("plain", vec![&plain]), ("both", vec![&plain; 2]), ("hostile", vec![&hostile])]
        {
            let Some(turn) = by_jinja2[key].as_str() else { continue };
            // Some of LFM2.5's put a string between quotes with no escapes, which nothing can read back.
            if calls == CallSupport::Native("pythonic") && turn.contains("\"it's\"") {
                continue;
            }
            let inputs = read_back(&rig, turn);
            if !are_equal(&inputs, &expected) {
                faults.push(format!("{name}, {key}: {} from {turn:?}", json!(inputs)));
            }
            read += 1;
        }
    }
    println!("{read} turns were read back");
    assert!(faults.is_empty() && read > 250, "{read}: {}", faults.join("\n"));
}

/// By the independent validator, which knows that `1e-05` is `0.00001`.
fn are_equal(inputs: &[Value], expected: &[&Value]) -> bool {
    is_valid(&json!({ "const": expected }), &json!(inputs))
}

/// The inputs of the calls that the engine finds when its model tries to write `turn`.
fn read_back(rig: &Rig, turn: &str) -> Vec<Value> {
    let parts = turn.split_inclusive(VEILS.map(|(veil, _)| veil)).flat_map(|piece| {
        let unveiled =
            |&(veil, text)| Some([Part::Markup(piece.strip_suffix(veil)?), Part::Text(text)]);
        VEILS.iter().find_map(unveiled).unwrap_or([Part::Markup(piece), Part::Text("")])
    });
    let tokens = rig.tokenizer.tokenize_prompt(&Vec::from_iter(parts));
    let request = offer().with_max_tokens(2000).with_plain(true);
    let matcher = Matcher::new(&rig.engine.grammar(&request).unwrap(), rig.engine.vocabulary());
    let reply = rig.reply_with_tokens(&request, &tokens[..matcher.valid_prefix(&tokens)]);
    reply.tool_calls().map(|call| call.input.clone()).collect()
}
