//! Every family and template gives sound turns, whatever the logits.

use std::collections::BTreeMap;

use molde_engine::{Block, Message, Reply, Request, StopReason, ToolChoice};
use serde_json::{Value, json};

use crate::support::scripted::{Rig, Script, Setup};
use crate::support::*;

#[derive(Clone, Copy)]
enum Calls {
    Tagged,
    Generic,
    Bare,
    Listed,
}

impl Calls {
    /// Two calls, as a model of this family writes them.
    fn written(self, [a, b]: [(&str, &str); 2]) -> String {
        let call = |key, (name, input)| format!(r#"{{"name": "{name}", "{key}": {input}}}"#);
        match self {
            Self::Tagged => tagged_call(a.0, a.1) + "\n" + &tagged_call(b.0, b.1),
            Self::Generic => {
                format!(
                    "<tool_call>[{}, {}]</tool_call>",
                    call("arguments", a),
                    call("arguments", b)
                )
            }
            Self::Bare => call("parameters", a) + "; " + &call("parameters", b),
            Self::Listed => {
                format!("[TOOL_CALLS][{}, {}]", call("arguments", a), call("arguments", b))
            }
        }
    }
}

/// What a model writes to think "Hm." before it answers, if it can think.
const THINK: Option<&str> = Some("<think>\nHm.</think>\n\n");
const GEMMA: Option<&str> = Some("<|channel>thought\nHm.<channel|>");
const HARMONY: Option<&str> =
    Some("<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>");

const OWN: [(&str, &str, Calls, Option<&str>); 6] = [
    ("tagged", TAGGED, Calls::Tagged, THINK),
    ("bare", BARE, Calls::Bare, None),
    ("listed", LISTED, Calls::Listed, None),
    ("plain", PLAIN, Calls::Generic, None),
    ("thinking", THINKING, Calls::Generic, THINK),
    ("channels", CHANNELS, Calls::Generic, HARMONY),
];

const PUBLISHED: [(&str, Calls, Option<&str>); 14] = [
    ("HuggingFaceTB-SmolLM3-3B", Calls::Generic, THINK),
    ("LFM2.5-Instruct", Calls::Generic, None),
    ("Qwen-Qwen2.5-7B-Instruct", Calls::Tagged, None),
    ("Qwen-Qwen3-0.6B", Calls::Tagged, THINK),
    ("Qwen3.5-4B", Calls::Generic, THINK),
    ("deepseek-ai-DeepSeek-R1-Distill-Qwen-32B", Calls::Generic, THINK),
    ("google-gemma-2-2b-it", Calls::Generic, None),
    ("google-gemma-4-31B-it", Calls::Generic, GEMMA),
    ("ibm-granite-granite-4.0", Calls::Tagged, None),
    ("meta-llama-Llama-3.1-8B-Instruct", Calls::Bare, None),
    ("meta-llama-Llama-3.2-3B-Instruct", Calls::Bare, None),
    ("microsoft-Phi-3.5-mini-instruct", Calls::Generic, None),
    ("mistralai-Mistral-Nemo-Instruct-2407", Calls::Listed, None),
    ("openai-gpt-oss-120b", Calls::Generic, HARMONY),
];

#[test]
fn own_templates_with_markers_as_tokens() {
    for (name, template, calls, thought) in OWN {
        let rig = Setup::fitted(template).start();
        check_a_whole_loop(name, &rig, calls, thought);
        check_hostile_logits(name, &rig, 240);
    }
}

#[cfg(feature = "llama")]
#[test]
fn own_templates_with_markers_spelled_out() {
    for (name, template, calls, thought) in OWN {
        let rig = Setup::over(&*SMOLLM2_TOKENIZER, template).start();
        check_a_whole_loop(name, &rig, calls, thought);
        check_hostile_logits(name, &rig, 24);
    }
}

fn published(name: &str) -> String {
    std::fs::read_to_string(vocabularies::in_corpora(&format!("templates/{name}.jinja"))).unwrap()
}

#[test]
#[ignore = "needs MOLDE_CORPORA"]
fn corpus_published_templates() {
    for (name, calls, thought) in PUBLISHED {
        let rig = Setup::fitted(&published(name)).start();
        check_a_whole_loop(name, &rig, calls, thought);
        check_hostile_logits(name, &rig, 96);
    }
}

#[cfg(feature = "llama")]
#[test]
#[ignore = "needs MOLDE_CORPORA"]
fn corpus_published_templates_over_their_own_vocabularies() {
    for (name, vocabulary) in [
        ("meta-llama-Llama-3.1-8B-Instruct", "llama-bpe"),
        ("Qwen-Qwen2.5-7B-Instruct", "qwen2"),
        ("google-gemma-4-31B-it", "gemma-4"),
    ] {
        let path = vocabularies::in_corpora(&format!("vocab/{vocabulary}.gguf"));
        let tokenizer = molde_engine::backend::Tokenizer::load(path).unwrap();
        let (_, calls, thought) = PUBLISHED.into_iter().find(|row| row.0 == name).unwrap();
        let rig = Setup::over(&tokenizer, &published(name)).start();
        check_a_whole_loop(name, &rig, calls, thought);
        check_hostile_logits(name, &rig, 24);
    }
}

fn tools() -> Value {
    let word = json!({ "type": "string", "maxLength": 12 });
    let tags = json!({ "type": "array", "items": { "enum": ["a", "b"] }, "maxItems": 2 });
    json!([
        strict_tool("get", object(json!({ "word": word }))),
        strict_tool("get_all", object(json!({ "day": { "type": "string", "format": "date" }, "tags": tags }))),
        { "name": "ping", "description": "PURPOSE" },
    ])
}

/// It begins as a bare call does, so for a while the two cannot be told apart.
fn answer() -> Value {
    object(json!({ "name": { "type": "string", "maxLength": 6 } }))
}

/// Thinking and two calls, then their results, then the formatted answer.
fn check_a_whole_loop(name: &str, rig: &Rig, calls: Calls, thought: Option<&str>) {
    let fields = json!({
        "system": "SYSTEM", "tools": tools(), "output_config": format(&answer()),
        "thinking": { "type": "adaptive" },
    });
    let mut request = request("QUESTION", fields);
    let said = calls.written([("get", r#"{"word": "</tool_call>"}"#), ("ping", "{}")]);
    let first = rig.reply(&request, &(thought.unwrap_or_default().to_owned() + &said));
    let thinking = thought.map_or("", |_| " | thinking: Hm.");
    let expected = format!(r#"tool_use{thinking} | get: {{"word":"</tool_call>"}} | ping: {{}}"#);
    assert_eq!(outline(&first), expected, "{name}");

    let [get, ping] = first.tool_calls().collect::<Vec<_>>()[..] else { panic!("{name}") };
    let results = Message::tool_results([ping.error("SECOND"), get.result("FIRST")]);
    request.messages.extend([first.into(), results]);
    request.thinking = molde_engine::Thinking::Disabled;
    for follow_up in [None, Some("MORE")] {
        request.messages.extend(follow_up.map(Message::user));
        let prompt = rig.prompt(&request);
        let shown = ["SYSTEM", "PURPOSE", "get_all", "maxLength 6", "QUESTION"];
        for part in shown.into_iter().chain([r#"{"word": "</tool_call>"}"#]).chain(follow_up) {
            assert!(prompt.contains(part), "{name} drops {part}:\n{prompt}");
        }
        assert!(prompt.find("FIRST").unwrap() < prompt.find("Error: SECOND").unwrap(), "{name}");
        if follow_up.is_none() {
            let is_taught = prompt.contains("Write your calls as a list");
            assert_eq!(is_taught, matches!(calls, Calls::Generic), "{name}:\n{prompt}");
        }
        let last = rig.reply(&request, r#"{"name": "Ana"}"#);
        assert_eq!(outline(&last), r#"end_turn | text: {"name": "Ana"}"#, "{name}");
    }
}

fn check_hostile_logits(name: &str, rig: &Rig, turns: usize) {
    let choices = [
        json!({ "type": "auto" }),
        json!({ "type": "auto", "disable_parallel_tool_use": true }),
        json!({ "type": "any" }),
        json!({ "type": "any", "disable_parallel_tool_use": true }),
        json!({ "type": "tool", "name": "get" }),
        json!({ "type": "none" }),
    ];
    let mut stops = BTreeMap::<_, usize>::new();
    for turn in 0..turns {
        let mut fields =
            json!({ "tools": tools(), "tool_choice": choices[turn % 6], "max_tokens": 150 });
        if turn / 6 % 2 == 0 {
            fields["output_config"] = format(&answer());
        }
        if turn % 5 < 2 {
            fields["thinking"] = json!({ "type": "adaptive" });
        }
        rig.state().script = if turn / 12 % 2 == 0 { Script::Random } else { Script::Adversarial };
        let request = request(&format!("Turn {turn}"), fields);
        let reply = rig.engine.create(&request).unwrap();
        let case = format!("{name}, turn {turn}: {}", outline(&reply));
        let stop = reply.stop.reason;
        *stops.entry(stop).or_default() += 1;
        if stop == StopReason::MaxTokens {
            assert_eq!((reply.usage.output_tokens, reply.tool_calls().count()), (150, 0), "{case}");
        } else {
            check_complete_turn(&request, &reply, &case);
            let joined = join_as_a_client(rig.engine.stream(&request).unwrap());
            assert_eq!(without_ids(joined), without_ids(json!(reply)), "{case}");
        }
    }
    for stop in [StopReason::EndTurn, StopReason::ToolUse] {
        assert!(stops.get(&stop).is_some_and(|&count| count >= turns / 12), "{name}: {stops:?}");
    }
}

fn check_complete_turn(request: &Request, reply: &Reply, case: &str) {
    let calls: Vec<_> = reply.tool_calls().collect();
    let expected = if calls.is_empty() { StopReason::EndTurn } else { StopReason::ToolUse };
    assert_eq!(reply.stop.reason, expected, "{case}");
    assert!(request.max_tool_calls.is_none_or(|most| calls.len() <= most as usize), "{case}");
    for call in &calls {
        let tool = request.tools.iter().find(|tool| tool.name == call.name).expect(case);
        assert!(is_valid(&tool.input_schema, &call.input), "{case}");
    }
    let is_only_calls = !calls.is_empty() && calls.len() == reply.content.len();
    let keeps_choice = match &request.tool_choice {
        ToolChoice::Auto => true,
        ToolChoice::Any => is_only_calls,
        ToolChoice::Tool(name) => is_only_calls && calls.iter().all(|call| call.name == *name),
        _ => calls.is_empty(),
    };
    assert!(keeps_choice, "{case}");

    let texts: Vec<_> = reply.content.iter().filter(|b| matches!(b, Block::Text { .. })).collect();
    assert_eq!(texts.len(), usize::from(!reply.text().trim().is_empty()), "{case}");
    match &request.format {
        Some(_) if !calls.is_empty() => assert!(texts.is_empty(), "{case}"),
        Some(format) => {
            assert!(is_valid(format.schema(), &reply.parse_finished().unwrap().0), "{case}")
        }
        None => {}
    }
}

/// A reply less what differs between two runs: its ids, and how much of the prompt was cached.
fn without_ids(mut reply: Value) -> Value {
    reply["id"].take();
    reply["usage"] = reply["usage"]["output_tokens"].take();
    for block in reply["content"].as_array_mut().unwrap() {
        block.as_object_mut().unwrap().retain(|key, _| key != "id" && key != "signature");
    }
    reply
}
