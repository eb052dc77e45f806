//! Every family and template gives sound turns, whatever the logits.

use std::collections::BTreeMap;

use molde_engine::{Block, Message, Reply, Request, StopReason, ToolChoice};
use serde_json::{Value, json};

use crate::support::scripted::{Rig, Script, Setup};
use crate::support::*;

/// How a model of one family calls `get` and then `ping`. `WORD` stands for the former's string.
type Calls = &'static str;

const IN_TAGS: Calls = "<tool_call>\n{\"name\": \"get\", \"arguments\": {\"word\": \"WORD\"}}\n</tool_call>\n\
    <tool_call>\n{\"name\": \"ping\", \"arguments\": {}}\n</tool_call>";
const TAUGHT: Calls = r#"<tool_call>[{"name": "get", "arguments": {"word": "WORD"}}, {"name": "ping", "arguments": {}}]</tool_call>"#;
const UNMARKED: Calls =
    r#"{"name": "get", "parameters": {"word": "WORD"}}; {"name": "ping", "parameters": {}}"#;
const IN_LIST: Calls = r#"[TOOL_CALLS][{"name": "get", "arguments": {"word": "WORD"}, "id": "a1B2c3D4e"}, {"name": "ping", "arguments": {}}]"#;
const NAMED: Calls = r#"[TOOL_CALLS]get[ARGS]{"word": "WORD"}[TOOL_CALLS]ping[ARGS]{}"#;
const PARAMETERS: Calls = "<tool_call>\n<function=get>\n<parameter=word>\nWORD\n</parameter>\n</function>\n</tool_call>\n\
    <tool_call>\n<function=ping>\n</function>\n</tool_call>";
const ARGUMENTS: Calls = "<tool_call>get<arg_key>word</arg_key><arg_value>WORD</arg_value></tool_call><tool_call>ping</tool_call>";
const DELIMITED: Calls =
    r#"<|tool_call>call:get{word:<|"|>WORD<|"|>}<tool_call|><|tool_call>call:ping{}<tool_call|>"#;
const PYTHONIC: Calls = "<|tool_call_start|>[get(word='WORD'), ping()]<|tool_call_end|>";
const FENCED: Calls = "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>get\n```json\n{\"word\": \"WORD\"}\n```\
    <｜tool▁call▁end｜>\n<｜tool▁call▁begin｜>function<｜tool▁sep｜>ping\n```json\n{}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>";
/// A turn has only one.
const ADDRESSED: Calls = r#"<|channel|>commentary to=functions.get <|constrain|>json<|message|>{"word": "WORD"}<|call|>"#;

/// What a model writes to think "Hm." before it answers, if it can think.
const THINK: Option<&str> = Some("<think>\nHm.</think>\n\n");
const GEMMA: Option<&str> = Some("<|channel>thought\nHm.<channel|>");
const ANALYSIS: Option<&str> = Some("<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant");
const HEADED: Option<&str> =
    Some("<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant<|channel|>final<|message|>");

const OWN: [(&str, &str, Calls, Option<&str>); 12] = [
    ("tagged", TAGGED, IN_TAGS, THINK),
    ("bare", BARE, UNMARKED, None),
    ("listed", LISTED, IN_LIST, None),
    ("plain", PLAIN, TAUGHT, None),
    ("thinking", THINKING, TAUGHT, THINK),
    ("channels", CHANNELS, TAUGHT, HEADED),
    ("harmony", HARMONY, ADDRESSED, ANALYSIS),
    ("named", NAMED_CALLS, NAMED, None),
    ("parameter tags", PARAMETER_TAGS, PARAMETERS, None),
    ("argument tags", ARGUMENT_TAGS, ARGUMENTS, None),
    ("delimited", DELIMITED_STRINGS, DELIMITED, None),
    ("pythonic", PYTHONIC_CALLS, PYTHONIC, None),
];

const PUBLISHED: [(&str, Calls, Option<&str>); 14] = [
    ("HuggingFaceTB-SmolLM3-3B", TAUGHT, THINK),
    ("LFM2.5-Instruct", PYTHONIC, None),
    ("Qwen-Qwen2.5-7B-Instruct", IN_TAGS, None),
    ("Qwen-Qwen3-0.6B", IN_TAGS, THINK),
    ("Qwen3.5-4B", PARAMETERS, THINK),
    ("deepseek-ai-DeepSeek-R1-Distill-Qwen-32B", FENCED, THINK),
    ("google-gemma-2-2b-it", TAUGHT, None),
    ("google-gemma-4-31B-it", DELIMITED, GEMMA),
    ("ibm-granite-granite-4.0", IN_TAGS, None),
    ("meta-llama-Llama-3.1-8B-Instruct", UNMARKED, None),
    ("meta-llama-Llama-3.2-3B-Instruct", UNMARKED, None),
    ("microsoft-Phi-3.5-mini-instruct", TAUGHT, None),
    ("mistralai-Mistral-Nemo-Instruct-2407", IN_LIST, None),
    ("openai-gpt-oss-120b", ADDRESSED, ANALYSIS),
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

/// One template for each row of calls that the tests above leave out.
#[test]
#[ignore = "needs MOLDE_TEMPLATES"]
fn corpus_other_syntaxes_under_hostile_logits() {
    for name in [
        "deepseekv3_v5",
        "deepseekv4_1_flash",
        "glm4_7",
        "glm4moe",
        "inkling",
        "minicpm5",
        "mistral_7b_v0_3",
        "mistral_medium_3_5",
        "muse_spark",
        "olmo3_instruct",
        "qwen3_6",
    ] {
        let template = std::fs::read_to_string(gathered_templates().join(format!("{name}.jinja")));
        check_hostile_logits(name, &Setup::fitted(&template.unwrap()).start(), 96);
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
    let said = thought.unwrap_or_default().to_owned() + &calls.replace("WORD", "</tool_call>");
    let first = rig.reply(&request, &said);
    let thinking = thought.map_or("", |_| " | thinking: Hm.");
    let ping = if calls == ADDRESSED { "" } else { " | ping: {}" };
    let expected = format!(r#"tool_use{thinking} | get: {{"word":"</tool_call>"}}{ping}"#);
    assert_eq!(outline(&first), expected, "{name}");

    let results = first.tool_calls().zip(["FIRST", "SECOND"]).map(|(call, text)| call.error(text));
    let results = Message::tool_results(Vec::from_iter(results).into_iter().rev());
    request.messages.extend([first.into(), results]);
    request.thinking = molde_engine::Thinking::Disabled;
    for follow_up in [None, Some("MORE")] {
        request.messages.extend(follow_up.map(Message::user));
        let prompt = rig.prompt(&request);
        let shown = ["SYSTEM", "PURPOSE", "get_all", "maxLength 6", "QUESTION", "</tool_call>"];
        for part in shown.into_iter().chain(follow_up) {
            assert!(prompt.contains(part), "{name} drops {part}:\n{prompt}");
        }
        let [first, second] = ["Error: FIRST", "Error: SECOND"].map(|it| prompt.find(it));
        assert!(first.is_some() && (first < second || ping.is_empty()), "{name}");
        if follow_up.is_none() {
            let is_taught = prompt.contains(r#"[{"name": "NAME""#);
            assert_eq!(is_taught, calls == TAUGHT, "{name}:\n{prompt}");
        }
        let header = if calls == ADDRESSED { "<|channel|>final<|message|>" } else { "" };
        let last = rig.reply(&request, &format!(r#"{header}{{"name": "Ana"}}"#));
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
            json!({ "tools": tools(), "tool_choice": choices[turn % 6], "max_tokens": 250 });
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
            assert_eq!((reply.usage.output_tokens, reply.tool_calls().count()), (250, 0), "{case}");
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
