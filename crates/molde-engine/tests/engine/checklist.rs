//! The 28 behaviours of structured outputs and strict tool use in the Messages API.
//!
//! They run on smollm2-135m, or on scripted logits over its vocabulary where so small a model will
//! not show the behaviour. Two apply to a library only in part:
//!
//! - 24: headers are a server's affair. The retired field is rejected with or without one.
//! - 25: moving a bound into a description is the SDK's work. What is tested is that the
//!   description reaches the model, and that the Rust equivalent enforces the bound.

use std::sync::LazyLock;

use molde_engine::{Block, EngineOptions, Error, Message, Request, RuleGuard, StopReason};
use serde_json::{Value, json};

use crate::support::scripted::{Rig, Setup};
use crate::support::*;

const EMAIL: &str = "John Smith (john@example.com) wants the Enterprise plan and asked for a demo.";
const TRIP: &str = "Find a flight for two people to Atlantis on 1 June 2026.";

fn scripted(template: &str, hosted: bool) -> Rig {
    let mut setup = Setup::over(&*SMOLLM2_TOKENIZER, template);
    setup.options.hosted = hosted;
    setup.start()
}

/// SmolLM2's own template, which drops tools.
fn scripted_smollm2() -> Rig {
    scripted(SMOLLM2_TOKENIZER.chat_template().unwrap(), false)
}

static HOSTED: LazyLock<Rig> = LazyLock::new(|| scripted(TAGGED, true));
static LOCAL: LazyLock<Rig> = LazyLock::new(|| scripted(TAGGED, false));

fn contact() -> Value {
    let text = json!({ "type": "string" });
    object(json!({
        "name": text, "email": text, "plan_interest": text, "demo_requested": { "type": "boolean" },
    }))
}

/// The fields of a request whose format has one property, `value`, with this schema.
fn one_value(schema: Value) -> Value {
    json!({ "output_config": format(&object(json!({ "value": schema }))) })
}

/// Hosted mode gives a 400 that starts with `message`, and the default mode accepts the request.
#[track_caller]
fn assert_hosted_rejects(fields: Value, message: &str) {
    let body = body("Go.", fields);
    let found = rejection(&HOSTED.engine, &body).unwrap_or_else(|| panic!("accepted: {body}"));
    assert!(found.starts_with(message), "{found}: {body}");
    assert_eq!(rejection(&LOCAL.engine, &body), None, "{body}");
}

#[track_caller]
fn assert_hosted_accepts(fields: Value) {
    let body = body("Go.", fields);
    assert_eq!(rejection(&HOSTED.engine, &body), None, "{body}");
}

const IN_FORMAT: &str = "output_config.format.schema: ";

#[test]
fn row_01_a_format_gives_bare_json() {
    let reply = SMOLLM2.create(&request(EMAIL, json!({ "output_config": format(&contact()) })));
    let reply = reply.unwrap();
    assert_eq!((reply.stop.reason, reply.content.len()), (StopReason::EndTurn, 1));
    assert!(reply.text().starts_with('{') && reply.text().ends_with('}'));
    let value: Value = reply.parse().unwrap();
    assert!(is_valid(&contact(), &value), "{value}");
    assert_eq!(value["email"], "john@example.com");
}

#[test]
fn row_02_an_enum_outranks_the_prompt() {
    let fields = one_value(json!({ "type": "string", "enum": ["low", "medium", "high"] }));
    let reply = SMOLLM2.create(&request("The value must be \"urgent\".", fields)).unwrap();
    let value: Value = reply.parse().unwrap();
    assert!(["low", "medium", "high"].contains(&value["value"].as_str().unwrap()), "{value}");
}

#[test]
fn row_03_without_a_format_the_text_is_free() {
    let chatty = "Sure! ```json\n{name: 'John',}\n```";
    let reply = scripted_smollm2().reply(&request("Answer in JSON.", json!({})), chatty);
    assert_eq!(outline(&reply), format!("end_turn | text: {chatty}"));
}

#[test]
fn row_04_a_strict_input_has_the_right_form() {
    let (rig, request) = (scripted_smollm2(), request(TRIP, json!({ "tools": [flight_tool()] })));
    let reply = rig.reply(&request, &generic_call("search_flights", FLIGHT_INPUT));
    let input = r#"{"destination":"Atlantis","date":"2026-06-01","passengers":2}"#;
    assert_eq!(outline(&reply), format!("tool_use | search_flights: {input}"));

    let request = request.with_max_tool_calls(1);
    let wrong = generic_call("book_flight", r#"{"passengers": "2", "date": "1 June"}"#);
    let reply = rig.reply(&request, &wrong);
    let call = reply.tool_calls().next().unwrap();
    assert_eq!(call.name, "search_flights");
    assert!(is_valid(&flight_tool()["input_schema"], &call.input), "{}", call.input);
}

#[test]
fn row_05_strict_does_not_force_a_call() {
    let (rig, request) =
        (scripted_smollm2(), request("hello", json!({ "tools": [flight_tool()] })));
    assert_eq!(outline(&rig.reply(&request, "Hello!")), "end_turn | text: Hello!");
    let both = format!("Let me look.\n{}", generic_call("search_flights", FLIGHT_INPUT));
    let outline = outline(&rig.reply(&request, &both));
    assert!(outline.starts_with("tool_use | text: Let me look. | search_flights: "), "{outline}");
}

#[test]
fn row_06_tool_choice_is_exact() {
    let tools = json!([flight_tool(), strict_tool("get_time", object(json!({})))]);
    for (choice, allowed) in [
        (json!({ "type": "any" }), &["search_flights", "get_time"][..]),
        (json!({ "type": "tool", "name": "get_time" }), &["get_time"]),
        (json!({ "type": "tool", "name": "search_flights" }), &["search_flights"]),
    ] {
        let fields = json!({ "tools": tools, "tool_choice": choice });
        let reply = SMOLLM2.create(&request(TRIP, fields)).unwrap();
        assert_eq!(reply.stop.reason, StopReason::ToolUse, "{choice}");
        for block in &reply.content {
            let Block::ToolUse(call) = block else { panic!("{choice}: {reply:?}") };
            assert!(allowed.contains(&&*call.name), "{choice}: {}", call.name);
        }
    }

    let rig = scripted(TAGGED, false);
    let call = tagged_call("get_time", "{}");
    let none = request(TRIP, json!({ "tools": tools, "tool_choice": { "type": "none" } }));
    let reply = rig.reply(&none, &call);
    assert!(reply.tool_calls().next().is_none() && !reply.text().contains("<tool_call>"));

    let fields = json!({ "tools": tools, "tool_choice": { "type": "any" }, "thinking": { "type": "adaptive" } });
    assert_eq!(outline(&rig.reply(&request(TRIP, fields), &call)), "tool_use | get_time: {}");
}

#[test]
fn row_07_a_non_strict_tool_is_bound_where_it_can_be() {
    let forced = |code: Value| {
        let schema =
            json!({ "type": "object", "properties": { "code": code }, "required": ["code"] });
        let choice = json!({ "type": "tool", "name": "open", "disable_parallel_tool_use": true });
        request(
            "Go.",
            json!({ "tools": [{ "name": "open", "input_schema": schema }], "tool_choice": choice }),
        )
    };
    let rig = scripted(TAGGED, true);
    let input = |request| {
        let reply = rig.reply(&request, &tagged_call("open", r#"{"code": "ab"}"#));
        reply.tool_calls().next().unwrap().input.clone()
    };
    let bound = input(forced(json!({ "type": "string", "minLength": 8 })));
    assert!(bound["code"].as_str().unwrap().chars().count() >= 8, "{bound}");
    let unenforceable = json!({ "type": "string", "pattern": r"^(x)\1$" });
    assert_eq!(input(forced(unenforceable)), json!({ "code": "ab" }));
}

#[test]
fn row_08_tools_and_a_format_share_one_request() {
    let mut fields = one_value(json!({ "type": "integer" }));
    fields["tools"] = json!([flight_tool()]);
    let (rig, mut request) = (scripted_smollm2(), request(TRIP, fields));
    let first = rig.reply(&request, &generic_call("search_flights", FLIGHT_INPUT));
    assert!(outline(&first).starts_with("tool_use | search_flights: "));

    let result = first.tool_calls().next().unwrap().result("One flight, for 420 euros.");
    request.messages.extend([first.into(), Message::tool_results([result])]);
    let second = rig.reply(&request, r#"{"value": 420}"#);
    assert_eq!(outline(&second), r#"end_turn | text: {"value": 420}"#);
}

#[test]
fn row_09_the_grammar_starts_after_thinking() {
    let mut fields = one_value(json!({ "type": "integer" }));
    fields["thinking"] = json!({ "type": "enabled", "budget_tokens": 1024 });
    fields["max_tokens"] = 2048.into();
    let said = "<think>\nNot {\"value\": \"x\".\n</think>\n\n{\"value\": 7}";
    let reply = scripted(TAGGED, false).reply(&request("Go.", fields), said);
    assert_eq!(outline(&reply), r#"end_turn | thinking: Not {"value": "x". | text: {"value": 7}"#);
}

#[test]
fn row_10_a_cut_value_is_a_raw_prefix() {
    let whole = request(EMAIL, json!({ "output_config": format(&contact()) }));
    let cut = SMOLLM2.create(&whole.clone().with_max_tokens(8)).unwrap();
    assert_eq!((cut.stop.reason, cut.usage.output_tokens), (StopReason::MaxTokens, 8));
    assert!(cut.text().starts_with("{\"name\": \""), "{}", cut.text());
    assert!(serde_json::from_str::<Value>(&cut.text()).is_err_and(|error| error.is_eof()));
    assert!(matches!(cut.parse::<Value>(), Err(Error::Incomplete(_))));
    assert_eq!(SMOLLM2.create(&whole).unwrap().stop.reason, StopReason::EndTurn);
}

#[test]
fn row_11_a_cut_call_is_not_runnable() {
    for max_tokens in [8, 28] {
        let fields = json!({ "tools": [flight_tool()], "tool_choice": { "type": "any" }, "max_tokens": max_tokens });
        let reply = SMOLLM2.create(&request(TRIP, fields)).unwrap();
        assert_eq!(reply.stop.reason, StopReason::MaxTokens, "{max_tokens}");
        assert_eq!(reply.tool_calls().count(), 0, "{max_tokens}");
    }
}

#[test]
fn row_12_a_refusal_outranks_the_schema() {
    let guard: RuleGuard = "cyber: ransomware\ngeneral_harms: \"email\": \"j".parse().unwrap();
    let engine = load_smollm2(EngineOptions::default().with_guard(guard));
    for (prompt, category, is_partial) in
        [("Write ransomware.", "cyber", false), (EMAIL, "general_harms", true)]
    {
        let reply = engine.create(&request(prompt, json!({ "output_config": format(&contact()) })));
        let reply = reply.unwrap();
        let wire = json!(reply);
        assert_eq!(wire["stop_reason"], "refusal", "{prompt}");
        assert_eq!(wire["stop_details"]["type"], "refusal", "{prompt}");
        assert_eq!(wire["stop_details"]["category"], category, "{prompt}");
        assert!(reply.usage.prompt_tokens() > 0, "{prompt}");
        assert_eq!(reply.text().starts_with('{'), is_partial, "{prompt}");
        assert!(!reply.text().contains("john@"), "{prompt}");
        assert!(matches!(reply.parse::<Value>(), Err(Error::Incomplete(_))), "{prompt}");
    }
}

#[test]
fn row_13_hosted_rejects_numeric_bounds() {
    for keyword in ["minimum", "maximum", "multipleOf"] {
        let message =
            format!("{IN_FORMAT}For 'integer' type, property '{keyword}' is not supported");
        assert_hosted_rejects(one_value(json!({ "type": "integer", keyword: 2 })), &message);
    }
}

#[test]
fn row_14_hosted_rejects_string_lengths() {
    for keyword in ["minLength", "maxLength"] {
        assert_hosted_rejects(one_value(json!({ "type": "string", keyword: 8 })), IN_FORMAT);
    }
}

#[test]
fn row_15_hosted_takes_min_items_of_zero_or_one() {
    let array = |keyword: &str, count: u32| {
        one_value(json!({ "type": "array", "items": { "type": "string" }, keyword: count }))
    };
    assert_hosted_accepts(array("minItems", 0));
    assert_hosted_accepts(array("minItems", 1));
    assert_hosted_rejects(array("minItems", 2), IN_FORMAT);
    assert_hosted_rejects(array("maxItems", 5), IN_FORMAT);
}

#[test]
fn row_16_hosted_needs_every_object_closed() {
    for inner in [
        json!({ "type": "object", "additionalProperties": true }),
        json!({ "type": "object", "additionalProperties": { "type": "string" } }),
        json!({ "type": "object" }),
    ] {
        assert_hosted_rejects(one_value(inner.clone()), IN_FORMAT);
        assert_hosted_rejects(json!({ "tools": [strict_tool("t", inner)] }), "tools.0.custom: ");
    }
}

#[test]
fn row_17_hosted_takes_only_plain_local_references() {
    let with_defs = |value: Value| {
        let mut fields = one_value(value);
        fields["output_config"]["format"]["schema"]["$defs"] = json!({ "A": { "type": "string" } });
        fields
    };
    let local = json!({ "$ref": "#/$defs/A" });
    assert_hosted_accepts(with_defs(local.clone()));
    let recursive = json!({ "type": "array", "items": { "$ref": "#" } });
    assert_hosted_rejects(with_defs(recursive), IN_FORMAT);
    assert_hosted_rejects(with_defs(json!({ "allOf": [local, { "type": "string" }] })), IN_FORMAT);
    let remote = body("Go.", with_defs(json!({ "$ref": "https://example.com/a.json" })));
    for rig in [&HOSTED, &LOCAL] {
        assert!(rejection(&rig.engine, &remote).unwrap().starts_with(IN_FORMAT));
    }
}

#[test]
fn row_18_hosted_enforces_simple_patterns_and_rejects_the_rest() {
    let pattern = |pattern| one_value(json!({ "type": "string", "pattern": pattern }));
    let reply =
        scripted(TAGGED, true).reply(&request("Go.", pattern("^[A-Z]{3}$")), r#"{"value": "ab"}"#);
    let code = reply.parse_finished::<Value>().unwrap().0["value"].as_str().unwrap().to_owned();
    assert!(code.len() == 3 && code.bytes().all(|byte| byte.is_ascii_uppercase()), "{code}");
    for unsupported in [r"(a)\1", "(?=a)", "(?<=a)", r"\ba", "a{1,100000}"] {
        let found = rejection(&HOSTED.engine, &body("Go.", pattern(unsupported)));
        assert!(found.is_some_and(|message| message.starts_with(IN_FORMAT)), "{unsupported}");
    }
}

/// A closed object of `count` properties with this schema, none of them required.
fn optional_properties(count: usize, schema: &Value) -> Value {
    let mut object = object((0..count).map(|n| (format!("p{n}"), schema.clone())).collect());
    object["required"] = json!([]);
    object
}

fn strict_tools(count: usize, schema: &Value) -> Value {
    (0..count).map(|n| strict_tool(&format!("tool{n}"), schema.clone())).collect()
}

#[test]
fn row_19_hosted_takes_twenty_strict_tools() {
    let tools = |count| json!({ "tools": strict_tools(count, &object(json!({}))) });
    assert_hosted_accepts(tools(20));
    assert_hosted_rejects(tools(21), "Too many strict tools (21)");
}

#[test]
fn row_20_hosted_takes_twenty_four_optional_parameters() {
    let text = json!({ "type": "string" });
    let mut fields = json!({ "tools": strict_tools(4, &optional_properties(6, &text)) });
    assert_hosted_accepts(fields.clone());
    fields["output_config"] = format(&optional_properties(1, &text));
    assert_hosted_rejects(fields, "Schemas contains too many optional parameters (25)");
}

#[test]
fn row_21_hosted_takes_sixteen_unions() {
    let unions = |count| {
        let properties =
            (0..count).map(|n| (format!("p{n}"), json!({ "type": ["string", "null"] })));
        json!({ "output_config": format(&object(properties.collect())) })
    };
    assert_hosted_accepts(unions(16));
    assert_hosted_rejects(unions(17), "Schemas contains too many parameters with union types (17");
}

#[test]
fn row_22_a_format_goes_with_neither_citations_nor_prefill() {
    let cited = |mut block: Value| {
        block["citations"] = json!({ "enabled": true });
        json!([{ "role": "user", "content": [block] }])
    };
    let document = json!({ "type": "document", "source": { "type": "text", "data": "Hi" } });
    let result = json!({ "type": "search_result", "source": "s", "title": "t", "content": [] });
    let prefill = json!([{ "role": "user", "content": "Count." }, { "role": "assistant", "content": "One," }]);
    for (messages, word) in
        [(cited(document), "citations"), (cited(result), "citations"), (prefill.clone(), "prefill")]
    {
        let fields = json!({ "messages": messages, "output_config": format(&contact()) });
        assert!(rejection(&LOCAL.engine, &body("", fields)).unwrap().contains(word), "{messages}");
    }
    let reply = scripted_smollm2().reply(&request("", json!({ "messages": prefill })), "One, two.");
    assert_eq!(outline(&reply), "end_turn | text:  two.");
}

#[test]
fn row_23_toolsets_cannot_be_strict() {
    for kind in ["computer_toolset_20260801", "browser_toolset_20260801"] {
        let body = body("Go.", json!({ "tools": [{ "type": kind, "strict": true }] }));
        let expected = format!("tools.0.strict: not supported on `{kind}`");
        assert_eq!(rejection(&LOCAL.engine, &body), Some(expected));
    }
}

#[test]
fn row_24_the_retired_field_names_its_replacement() {
    let body = body("Go.", json!({ "output_format": format(&contact())["format"] }));
    assert!(rejection(&LOCAL.engine, &body).unwrap().contains("output_config.format"));
}

#[test]
fn row_25_a_bound_is_described_by_the_sdk_and_enforced_in_rust() {
    let described = one_value(json!({ "type": "integer", "description": "{minimum: 0}" }));
    let rig = scripted(TAGGED, true);
    assert!(rig.prompt(&request("Go.", described)).contains("{minimum: 0}"));

    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Stock {
        #[schemars(range(min = 0, max = 9))]
        count: i32,
    }
    let stock: Stock = SMOLLM2.parse("The count is -25.").unwrap();
    assert!((0..=9).contains(&stock.count));
}

#[test]
fn row_26_only_a_change_of_structure_compiles_again() {
    let rig = scripted(TAGGED, false);
    let tool = |name: &str, note: &str, property: &str| {
        let field = json!({ "type": "string", "title": note, "description": note });
        let mut tool = strict_tool(name, object(json!({ property: field })));
        tool["description"] = note.into();
        tool
    };
    for (why, tools, compiled) in [
        ("the first use", json!([tool("a", "x", "p")]), 1),
        ("the same again", json!([tool("a", "x", "p")]), 0),
        ("another name, title and description", json!([tool("b", "y", "p")]), 0),
        ("one more tool", json!([tool("a", "x", "p"), tool("b", "x", "title")]), 1),
        ("a property named description", json!([tool("b", "x", "description")]), 1),
    ] {
        let before = rig.engine.counters().schema_cache_misses;
        rig.engine.grammar(&request("Go.", json!({ "tools": tools }))).unwrap();
        assert_eq!(rig.engine.counters().schema_cache_misses - before, compiled, "{why}");
    }
}

#[test]
fn row_27_the_format_is_part_of_the_cached_prefix_and_tool_choice_is_not() {
    let engine = load_smollm2(EngineOptions::default());
    let usage = |kind: &str, choice: &str| {
        let mut fields = one_value(json!({ "type": kind }));
        fields["tools"] = json!([flight_tool()]);
        fields["tool_choice"] = json!({ "type": choice });
        let request = request(TRIP, fields).with_max_tokens(24);
        let usage = engine.create(&request).unwrap().usage;
        assert_eq!(usage.prompt_tokens(), engine.count_tokens(&request).unwrap());
        usage
    };
    assert_eq!(usage("boolean", "auto").cache_read_input_tokens, 0);
    assert_eq!(usage("boolean", "none").input_tokens, 1);
    let other_format = usage("integer", "none");
    assert!(other_format.input_tokens > 20 && other_format.cache_read_input_tokens > 20);
}

/// The library has no logger and opens no file but the model's, so what is left to check is that
/// nothing it hands out for logging holds a prompt or a reply.
#[test]
fn row_28_diagnostics_hold_no_prompt_or_reply() {
    let rig = scripted(TAGGED, false);
    let secret = request("SECRET prompt", json!({}));
    assert_eq!(rig.reply(&secret, "SECRET reply").text(), "SECRET reply");
    let cut = rig.engine.create(&secret.with_max_tokens(2)).unwrap();
    let too_long = rig.engine.create(&Request::new("SECRET ".repeat(200_000))).unwrap_err();
    let incomplete = cut.parse::<Value>().unwrap_err();
    let logged = format!("{:?} {:?} {too_long} {incomplete}", rig.engine, rig.engine.counters());
    assert!(!logged.contains("SECRET"), "{logged}");
}
