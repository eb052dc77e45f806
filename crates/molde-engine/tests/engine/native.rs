//! What is particular to models' own syntaxes for calls and thinking.

use molde_engine::{Block, Message, Request, Role, Thinking, ToolUse};
use serde_json::{Value, json};

use crate::support::scripted::{Rig, Setup};
use crate::support::*;

fn rig(template: &str) -> Rig {
    Setup::fitted(template).start()
}

fn offering(prompt: &str, properties: Value) -> Request {
    request(prompt, json!({ "tools": [strict_tool("act", object(properties))] }))
}

fn parameter(key: &str, value: &str) -> String {
    format!(
        "<tool_call>\n<function=act>\n<parameter={key}>\n{value}\n</parameter>\n</function>\n</tool_call>"
    )
}

#[test]
fn the_schema_says_whether_raw_text_is_a_string() {
    let rig = rig(PARAMETER_TAGS);
    for (schema, written, expected) in [
        (json!({ "type": "string" }), "007", json!("007")),
        (json!({ "type": "string" }), " a \"b\"\\n\n", json!(" a \"b\"\\n\n")),
        (json!({ "type": ["string", "array"] }), "[1,{\"a\":2}]", json!([1, { "a": 2 }])),
        (json!({ "type": "integer" }), "7", json!(7)),
        (json!({ "type": ["string", "null"] }), "None", json!(null)),
        (json!({ "type": ["string", "null"] }), "None so far", json!("None so far")),
        (json!({ "type": "array" }), "[True, 'é', \"x\"]", json!([true, "é", "x"])),
    ] {
        let request = offering("Act.", json!({ "it": schema }));
        let reply = rig.reply(&request, &parameter("it", written));
        assert_eq!(
            reply.tool_calls().next().unwrap().input,
            json!({ "it": expected }),
            "{written}"
        );
        assert_eq!(reply.stop.overruled, [""; 0], "{written}");
        let joined = join_as_a_client(rig.engine.stream(&request).unwrap());
        assert_eq!(joined["content"][0]["input"]["it"], expected, "{written}");
    }
}

#[test]
fn a_value_that_the_mask_forced_is_named() {
    let rig = rig(PARAMETER_TAGS);
    for (schema, written) in [
        (json!({ "type": "integer", "maximum": 100, "minimum": 0 }), "150"),
        (json!({ "type": "string", "maxLength": 3 }), "Paris"),
        (json!({ "type": "string", "format": "date" }), "25/02/2026"),
    ] {
        let request = offering("Act.", json!({ "it": schema })).with_max_tool_calls(1);
        let reply = rig.reply(&request, &parameter("it", written));
        assert_eq!(reply.stop.overruled, ["/0/it"], "{}", outline(&reply));
    }
}

#[test]
fn a_string_that_runs_on_into_markup_is_named() {
    let properties =
        json!({ "a": { "type": "string", "minLength": 1 }, "b": { "type": "string" } });
    let tool = strict_tool("act", json!({ "type": "object", "properties": properties }));
    let (rig, request) = (rig(PARAMETER_TAGS), request("Act.", json!({ "tools": [tool] })));
    for value in ["\n</parameter>\n<parameter=b>\ny", "x</parameter>\n<parameter=b>\ny"] {
        assert_eq!(rig.reply(&request, &parameter("a", value)).stop.overruled, ["/0/a"], "{value}");
    }
    let empty = rig.reply(&request, &parameter("b", "</parameter>\n<parameter=a>\nx"));
    assert_eq!(outline(&empty), r#"tool_use | act: {"b":"","a":"x"}"#);
}

#[test]
fn a_cut_call_is_given_no_ending() {
    let (rig, said) = (rig(PARAMETER_TAGS), parameter("it", "one\ntwo"));
    let request = offering("Act.", json!({ "it": { "type": "string" } }));
    for max_tokens in 20..rig.reply(&request, &said).usage.output_tokens as u32 {
        let reply = rig.reply(&request.clone().with_max_tokens(max_tokens), &said);
        let input = &json!(reply)["content"][0]["input"]["it"];
        assert!(input.is_null() || input == "one\ntwo", "{max_tokens}: {input}");
    }
}

#[test]
fn a_key_that_a_syntax_would_cut_gets_the_generic_one() {
    let prompt = rig(DELIMITED_STRINGS).prompt(&offering("Act.", json!({ "dc:title": {} })));
    assert!(prompt.contains("Write your calls as a list"), "{prompt}");
}

#[test]
fn text_before_calls_stays_before_them() {
    let late = "{%- for it in messages if it.tool_calls %}{{ it.content }}{% endfor -%}";
    let template = ARGUMENT_TAGS
        .replace("~ message.content", "~ (message.content if not message.tool_calls)")
        + late;
    let (mut request, call) = (offering("Act.", json!({})), ToolUse::new("1", "act", json!({})));
    let results = Message::tool_results([call.result("RESULT")]);
    let turn = Message::new(Role::Assistant, [Block::text("ASIDE"), Block::ToolUse(call)]);
    request.messages.extend([turn, results]);
    let prompt = rig(&template).prompt(&request);
    assert!(prompt.find("ASIDE").unwrap() < prompt.find("⟦<tool_call>⟧act").unwrap(), "{prompt}");
}

#[test]
fn a_headed_answer_may_be_followed_by_calls() {
    let rig = rig(&HARMONY.replace("<|end|>", "<|more|>"));
    let said = "<|channel|>final<|message|>Wait!<|more|><|start|>assistant to=functions.act\
        <|channel|>commentary json<|message|>{}";
    assert_eq!(
        outline(&rig.reply(&offering("Act.", json!({})), said)),
        "tool_use | text: Wait! | act: {}"
    );
}

#[test]
fn an_effort_is_a_switch_if_the_template_knows_its_values() {
    let check =
        "{{ raise_exception('no') if reasoning_effort | default('none') not in ['none', 'high'] }}";
    let request = Request::new("Capital?");
    for (check, expected) in [(check, "none"), ("", "usual")] {
        let template = format!("{check}{{{{ reasoning_effort | default('usual') }}}}{PLAIN}");
        assert!(rig(&template).prompt(&request).starts_with(expected));
    }
}

#[test]
fn text_that_a_syntax_cannot_spell_gets_the_generic_one() {
    let (rig, text) = (rig(PARAMETER_TAGS), "a\n</parameter>\n<b>");
    let request = offering(&format!("Save this: {text}"), json!({ "it": { "type": "string" } }));
    let reply = rig.reply(
        &request,
        &generic_call("act", &json!({ "it": text }).to_string().replace(':', ": ")),
    );
    assert_eq!(reply.tool_calls().next().unwrap().input, json!({ "it": text }));
}

#[test]
fn a_notated_call_is_finished_within_its_budget_and_has_confidence() {
    let mut request =
        offering("Act.", json!({ "it": { "type": "string" }, "n": { "type": "integer" } }));
    (request.finish, request.confidence, request.max_tokens) = (true, true, Some(40));
    let said = format!("<tool_call>act<arg_key>it</arg_key><arg_value>{}", "é é ".repeat(30));
    let reply = rig(ARGUMENT_TAGS).reply(&request, &said);
    let finished = reply.stop.finished.as_ref().unwrap();
    assert_eq!(finished.cut_short[0], "/0/it", "{}", outline(&reply));
    let pointers = reply.stop.confidence.iter().flatten().map(|it| &*it.pointer);
    assert!(pointers.eq(["/0/it", "/0/n"]));
}

#[test]
fn past_calls_are_written_for_a_template_that_drops_them() {
    let mut request = offering("Act.", json!({}));
    let call =
        ToolUse::new("1", "act", json!({ "a": "it's <|tool_call_end|>", "b": [true, null] }));
    let results = Message::tool_results([call.result("Done.")]);
    request.messages.extend([Message::new(Role::Assistant, [Block::ToolUse(call)]), results]);
    let expected = r#"⟦<|tool_call_start|>⟧[act(a="it's <|tool_call_end|>", b=[True, None])]⟦<|tool_call_end|>⟧"#;
    let prompt = rig(PYTHONIC_CALLS).prompt(&request);
    assert!(prompt.contains(expected), "{prompt}");
}

/// It renders past thoughts between these tags, and its prompt never mentions them.
fn remembering(open: &str, close: &str) -> Rig {
    let thoughts =
        format!("('{open}' ~ message.reasoning_content ~ '{close}' if message.reasoning_content)");
    rig(&PLAIN.replace("message.content", &format!("{thoughts} ~ message.content")))
}

#[test]
fn a_model_that_may_not_think_is_never_made_to() {
    let request = Request::new("Capital?").with_max_tokens(2000);
    let request = request.with_thinking(Thinking::Enabled { budget_tokens: 1024 });
    let reply = remembering("<think>", "</think>").reply(&request, "Paris");
    assert_eq!(outline(&reply), "end_turn | text: Paris");
}

#[test]
fn thoughts_that_were_not_asked_for_stay_out_of_the_answer() {
    for [open, close] in [["[THINK]", "[/THINK]"], ["<|muse|>", "<|done|>"]] {
        let said = format!("{open}Hm.{close}\nParis");
        let reply = remembering(open, close).reply(&Request::new("Capital?"), &said);
        assert_eq!(outline(&reply), "end_turn | thinking: Hm. | text: Paris");
    }
}

#[test]
fn a_header_is_learnt_from_a_past_answer() {
    let header = "(' to=user<|message|>' if message.role == 'assistant') ~ message.content";
    let prompt = rig(&PLAIN.replace("message.content", header)).prompt(&Request::new("Capital?"));
    assert!(prompt.ends_with("assistant\n to=user⟦<|message|>⟧"), "{prompt}");
}

#[test]
fn a_marker_that_is_a_word_spoils_no_other_word() {
    let template = PLAIN.replace("message.content", "message.content | replace('Paris', 'Rome')");
    let tokenizer = vocabularies::fitted_to(&template).with_marker("PI:URL").with_marker("ANT");
    let prompt = Setup::over(&tokenizer, &template).start().prompt(&Request::new("Paris PI:URL"));
    assert!(prompt.contains("\nRome PI:URL⟦"), "{prompt}");
}
