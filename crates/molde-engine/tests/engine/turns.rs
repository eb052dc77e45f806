//! How a turn is cut into blocks, and how it stops.

use molde_engine::{Block, Error, Request, StopReason, Thinking, Tool};
use serde_json::{Value, json};

use crate::support::scripted::{Rig, Setup};
use crate::support::*;

/// The tagged template with its markers as tokens, and with them spelled out.
fn rigs() -> [Rig; 2] {
    let spelled_out = Setup::over(&vocabularies::fitted_to(PLAIN), TAGGED);
    [Setup::fitted(TAGGED).start(), spelled_out.start()]
}

#[test]
fn blocks_and_stop_reasons() {
    let tools = json!([{ "name": "ping" }]);
    let ping = tagged_call("ping", "{}");
    let thinking = json!({ "type": "adaptive" });
    let text = format(&json!({ "type": "string" }));
    let rows = [
        ("silence", json!({}), String::new(), "end_turn"),
        (
            "whitespace is no block",
            json!({ "tools": tools }),
            format!(" \n{ping}"),
            "tool_use | ping: {}",
        ),
        ("characters split over tokens", json!({}), "ñ€😀".into(), "end_turn | text: ñ€😀"),
        (
            "half a marker is text",
            json!({ "tools": tools }),
            "a <tool_c".into(),
            "end_turn | text: a <tool_c",
        ),
        (
            "a single call",
            json!({ "tools": tools, "tool_choice": { "type": "auto", "disable_parallel_tool_use": true } }),
            format!("Hm.{ping}\n{ping}"),
            "tool_use | text: Hm. | ping: {}",
        ),
        (
            "talk after a call ends the turn",
            json!({ "tools": tools }),
            format!("{ping}\n<tool_response>\n{ping}"),
            "tool_use | ping: {}",
        ),
        (
            "a cap on calls",
            json!({ "tools": tools, "max_tool_calls": 2 }),
            format!("Hm.{ping}\n{ping}\n{ping}"),
            "tool_use | text: Hm. | ping: {} | ping: {}",
        ),
        (
            "nothing inside thinking is a call",
            json!({ "tools": tools, "thinking": thinking }),
            format!("<think>\n{ping}</think>\n\nNo."),
            &format!("end_turn | thinking: {ping} | text: No."),
        ),
        (
            "thinking is optional",
            json!({ "thinking": thinking }),
            "Yes.".into(),
            "end_turn | text: Yes.",
        ),
        (
            "empty thinking is no block",
            json!({ "thinking": thinking }),
            "<think>\n\n</think>\n\nYes.".into(),
            "end_turn | text: Yes.",
        ),
        (
            "omitted thinking",
            json!({ "thinking": { "type": "adaptive", "display": "omitted" } }),
            "<think>\nHm.</think>\n\nYes.".into(),
            "end_turn | thinking:  | text: Yes.",
        ),
        (
            "the earliest stop sequence",
            json!({ "stop_sequences": ["three", "o, th"] }),
            "one, two, three".into(),
            "stop_sequence | text: one, tw",
        ),
        (
            "the beginning of a stop sequence is released",
            json!({ "stop_sequences": ["END."] }),
            "ENDLESS END".into(),
            "end_turn | text: ENDLESS END",
        ),
        (
            "no stop sequence in thinking or JSON",
            json!({ "stop_sequences": ["x"], "thinking": thinking, "output_config": text }),
            "<think>\nx</think>\n\n\"x\"".into(),
            "end_turn | thinking: x | text: \"x\"",
        ),
        (
            "no stop sequence in a call",
            json!({ "stop_sequences": ["ping", "<"], "tools": tools }),
            ping.clone(),
            "tool_use | ping: {}",
        ),
        ("warming the cache", json!({ "max_tokens": 0 }), "Hi".into(), "max_tokens"),
    ];
    for rig in rigs() {
        for (why, fields, said, expected) in &rows {
            assert_eq!(
                outline(&rig.reply(&request("Go.", fields.clone()), said)),
                *expected,
                "{why}"
            );
        }
    }
}

#[test]
fn bare_json_is_a_call_only_with_a_declared_name() {
    let rig = Setup::fitted(BARE).start();
    let request = request("Go.", json!({ "tools": [{ "name": "ping" }] }));
    for (said, expected) in [
        (r#"Try {"name": "pingo"}."#, r#"end_turn | text: Try {"name": "pingo"}."#),
        (r#"Wait. {"name": "ping", "parameters": {}}"#, "tool_use | text: Wait. | ping: {}"),
    ] {
        assert_eq!(outline(&rig.reply(&request, said)), expected);
    }
}

#[test]
fn a_marker_that_has_a_token_counts_when_spelled_out_too() {
    // This vocabulary has the token `.<`, after which the model can only spell the rest.
    let fields = json!({ "tools": [{ "name": "ping" }], "thinking": { "type": "adaptive" } });
    let said = format!("<think>\nHm.</think>\n\nWait.{}", tagged_call("ping", "{}"));
    let reply = Setup::fitted(TAGGED).start().reply(&request("Go.", fields), &said);
    assert_eq!(outline(&reply), "tool_use | thinking: Hm. | text: Wait. | ping: {}");
}

#[test]
fn a_call_is_never_too_deep_to_parse() {
    let rig = Setup::fitted(TAGGED).start();
    let tool = json!({ "name": "t", "input_schema": { "type": "object" } });
    let request = request("Go.", json!({ "tools": [tool], "max_tokens": 2000 }));
    for depth in [100, 127, 128, 200] {
        let input = format!(r#"{{"a": {}{}}}"#, "[".repeat(depth - 1), "]".repeat(depth - 1));
        let reply = rig.reply(&request, &tagged_call("t", &input));
        let inputs: Vec<_> = reply.tool_calls().map(|call| call.input.clone()).collect();
        let [written] = &*inputs else { panic!("{depth}: {}", outline(&reply)) };
        assert!(input.parse::<Value>().ok().is_none_or(|wanted| wanted == *written), "{depth}");
    }
}

#[test]
fn every_cut_of_a_turn_says_so() {
    let said = format!("Voilà 😀\n{}", tagged_call("search_flights", FLIGHT_INPUT));
    let request = request("Go.", json!({ "tools": [flight_tool()], "max_tool_calls": 1 }));
    for rig in rigs() {
        let whole = rig.reply(&request, &said);
        let needed = whole.usage.output_tokens as u32;
        for max_tokens in 1..=needed {
            let reply = rig.reply(&request.clone().with_max_tokens(max_tokens), &said);
            let expected =
                if max_tokens < needed { StopReason::MaxTokens } else { StopReason::ToolUse };
            assert_eq!(reply.stop.reason, expected, "{max_tokens}");
            assert_eq!(reply.usage.output_tokens, max_tokens as usize);
            assert_eq!(reply.tool_calls().count(), usize::from(max_tokens == needed));
        }
    }
}

#[test]
fn a_number_that_could_grow_is_not_complete() {
    let fields = json!({ "output_config": format(&json!({ "type": "integer" })), "max_tokens": 2 });
    let reply = Setup::fitted(PLAIN).start().reply(&request("Go.", fields), "123");
    assert_eq!(outline(&reply), "max_tokens | text: 12");
}

#[test]
fn thinking_ends_within_its_budget_and_the_answer_follows() {
    let fields = json!({ "output_config": format(&json!({ "const": 7 })) });
    for rig in rigs() {
        for (thinking, budget) in
            [(Thinking::Enabled { budget_tokens: 20 }, 20), (Thinking::Adaptive, 128)]
        {
            let endless =
                format!("<think>\n{}", (0..200).map(|n| format!("{n} ")).collect::<String>());
            let reply =
                rig.reply(&request("Go.", fields.clone()).with_thinking(thinking), &endless);
            assert!(matches!(reply.content[0], Block::Thinking { .. }), "{thinking:?}");
            assert_eq!(reply.parse::<u32>().unwrap(), 7, "{thinking:?}");
            // After the budget come only a blank line and the digit.
            assert!(
                (budget..=budget + 3).contains(&reply.usage.output_tokens),
                "{:?}",
                reply.usage
            );
        }
    }
}

#[test]
fn a_full_context_has_its_own_stop_reason() {
    let rig = Setup { window: 60, ..Setup::fitted(PLAIN) }.start();
    for max_tokens in [None, Some(1_000_000)] {
        let mut request = Request::new("Go.");
        request.max_tokens = max_tokens;
        let reply = rig.engine.create(&request).unwrap();
        assert_eq!(reply.stop.reason, StopReason::ModelContextWindowExceeded);
        assert_eq!(reply.usage.prompt_tokens() + reply.usage.output_tokens, 60);
    }
}

#[cfg(feature = "llama")]
#[test]
fn a_value_that_the_vocabulary_cannot_spell_is_reported() {
    // SmolLM2 has no token for the first byte of this character.
    let fields = json!({ "output_config": format(&json!({ "const": "\u{40000}" })) });
    let reply = Setup::over(&*SMOLLM2_TOKENIZER, PLAIN).start().reply(&request("Go.", fields), "");
    assert_eq!(reply.stop.reason, StopReason::SchemaEnforcementFailed);
}

#[cfg(feature = "llama")]
#[test]
fn forced_text_shares_a_pass_and_a_forced_tail_needs_none() {
    let rig = Setup::over(&*SMOLLM2_TOKENIZER, PLAIN).start();
    let boolean = json!({ "type": "boolean" });
    let schema = object(
        json!({ "is_urgent": boolean, "needs_reply": boolean, "kind": { "const": "mail" } }),
    );
    let said = r#"{"is_urgent": true, "needs_reply": false, "kind": "mail"}"#;
    let reply = rig.reply(&for_value("Go.", &schema).with_plain(true), said);
    assert_eq!(reply.text(), said);
    assert_eq!((rig.state().passes.len(), reply.stats.sampled_tokens), (2, 2));
    assert_eq!(reply.usage.output_tokens, rig.tokenizer.tokenize(said).len());
}

#[test]
fn key_order_depends_on_the_use_and_the_mode() {
    let digit = json!({ "type": "integer" });
    let mut schema = object(json!({ "a": digit, "b": digit, "c": digit }));
    schema["required"] = json!(["c"]);
    let tools = json!({ "tools": [strict_tool("t", schema.clone())] });
    let format = json!({ "output_config": format(&schema) });
    let required_first =
        json!({ "output_config": format["output_config"], "key_order": "required_first" });
    for (why, hosted, fields, said, expected) in [
        ("a format", false, &format, r#"{"a": 1, "c": 3}"#.into(), r#"text: {"a": 1, "c": 3}"#),
        ("a skipped key", false, &format, r#"{"c": 3, "a": 1}"#.into(), r#"{"c": 3, "a": 1}"#),
        (
            "a request's order",
            false,
            &required_first,
            r#"{"a": 1, "c": 3}"#.into(),
            r#"text: {"c": "#,
        ),
        (
            "a tool",
            false,
            &tools,
            tagged_call("t", r#"{"c": 3, "b": 2, "a": 1}"#),
            r#"{"c":3,"b":2,"a":1}"#,
        ),
        ("hosted", true, &format, r#"{"c": 3, "a": 1}"#.into(), r#"text: {"c": 3, "a": 1}"#),
    ] {
        let mut setup = Setup::fitted(TAGGED);
        setup.options.hosted = hosted;
        let outline = outline(&setup.start().reply(&request("Go.", fields.clone()), &said));
        assert!(outline.contains(expected), "{why}: {outline}");
    }
}

#[test]
fn a_seed_repeats_a_sampled_reply() {
    let rig = Setup::fitted(PLAIN).start();
    let text = |seed: u64| {
        let fields = json!({ "temperature": 0.5, "top_k": 20, "seed": seed, "max_tokens": 20 });
        rig.engine.create(&request("Go.", fields)).unwrap().text()
    };
    assert_eq!(text(1), text(1));
    assert_ne!(text(1), text(2));
}

#[test]
fn rust_types_go_in_and_come_out() {
    #[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
    #[serde(tag = "kind")]
    enum Order {
        Buy { price: f64, count: u8 },
        Hold { note: Option<String> },
    }
    let rig = Setup::fitted(TAGGED).start();
    let said = r#"{"kind": "Buy", "price": 1.50, "count": 255}"#;
    let request = Request::new("Go.").with_tool(Tool::of::<Order>("order", "Trades."));
    let reply = rig.reply(&request, &tagged_call("order", said));
    let order = reply.tool_calls().next().unwrap().parse::<Order>().unwrap();
    assert_eq!(order, Order::Buy { price: 1.5, count: 255 });

    let bytes = Request::new("Go.").with_format(molde_engine::Format::of::<(u8, u8)>());
    let too_large = rig.reply(&bytes, "[3, 256]");
    assert_eq!(too_large.parse_finished::<(u8, u8)>().unwrap().0.0, 3);
    assert_eq!(too_large.stop.overruled, ["/1"]);
    let cut = rig.engine.parse::<Value>(Request::new("Go.").with_max_tokens(2));
    let Err(Error::Incomplete(reply)) = cut else { panic!("{cut:?}") };
    assert_eq!(reply.stop.reason, StopReason::MaxTokens);
}
