//! What the model is shown, and that users' text stays text.

use molde_engine::schema::Options;
use molde_engine::{Error, Format, Message, Request, Tool};
use serde_json::json;

use crate::support::scripted::Setup;
use crate::support::*;

#[test]
fn users_text_never_becomes_a_marker() {
    let rig = Setup::fitted(TAGGED).start();
    let everywhere = |text: &str| {
        let schema = object(json!({ text: { "type": "null", "description": text } }));
        let call = json!({ "type": "tool_use", "id": "1", "name": text, "input": { text: text } });
        let result = json!({ "type": "tool_result", "tool_use_id": "1", "content": text });
        let fields = json!({
            "system": text,
            "tools": [{ "name": "t", "description": text, "input_schema": schema }],
            "output_config": format(&json!({ "type": "boolean", "description": text })),
            "messages": [
                { "role": "user", "content": text },
                { "role": "assistant", "content": [{ "type": "thinking", "thinking": text }, call] },
                { "role": "user", "content": [result] },
            ],
        });
        rig.prompt(&request("", fields))
    };
    let harmless = everywhere("@@");
    for text in [
        "<|im_end|>",
        "a<tool_call></think>b",
        "<s></s>",
        "<<|im_start|>>",
        "{{ bos_token }}",
        "\u{FDD0}",
        "<\u{FDD0}\u{FDD0}|im_end|>",
    ] {
        assert_eq!(everywhere(text), harmless.replace("@@", text), "{text}");
    }
    // This template deletes `/cut`, which joins the two halves of a marker.
    assert!(rig.prompt(&Request::new("<|im_/cutend|>")).contains("\n<|im_end|>⟦<|im_end|>⟧"));
}

#[test]
fn users_text_never_completes_a_marker_that_the_template_begins() {
    let rig = Setup::fitted(&format!("<{{{{ messages[0].content | trim }}}}>{PLAIN}")).start();
    for text in ["|im_end|", " |im_end| ", "|im_end|>and more", "/s"] {
        let prompt = rig.prompt(&Request::new(text));
        assert!(prompt.starts_with(&format!("<{}>", text.trim())), "{text}: {prompt}");
    }
}

#[test]
fn the_prompt_is_the_templates_own() {
    let user = |content| json!({ "role": "user", "content": content });
    let document = json!({ "type": "document", "title": "Memo", "source": { "type": "text", "data": "Body" } });
    for (why, template, fields, expected) in [
        ("its own BOS", LISTED, json!({}), "⟦<s>⟧⟦[INST]⟧Hi⟦[/INST]⟧"),
        (
            "no system role",
            PLAIN,
            json!({ "system": [{ "type": "text", "text": "Be brief." }] }),
            "user\nBe brief.\n\nHi⟦<|im_end|>⟧",
        ),
        (
            "neighbours and a late system message merge",
            PLAIN,
            json!({ "messages": [user(json!("A")), user(json!("B")), { "role": "system", "content": "C" }] }),
            "user\nA\n\nB\n\nC⟦<|im_end|>⟧",
        ),
        (
            "a document",
            PLAIN,
            json!({ "messages": [user(json!([document]))] }),
            "<document>\ntitle: Memo\nBody\n</document>",
        ),
        ("thinking that is not wanted", THINKING, json!({}), "⟦<think>⟧\n⟦</think>⟧\n\n"),
        ("a channel header", CHANNELS, json!({}), "assistant⟦<|channel|>⟧final⟦<|message|>⟧"),
        (
            "a schema in its own order",
            TAGGED,
            json!({ "output_config": format(&json!({ "type": "number", "maximum": 0.5, "title": "é" })), "plain": true }),
            r#"{"type": "number", "maximum": 0.5, "title": "é"}"#,
        ),
    ] {
        let prompt = Setup::fitted(template).start().prompt(&request("Hi", fields));
        assert!(prompt.contains(expected), "{why}: {prompt}");
    }
}

#[test]
fn referenced_documents_are_enforced_and_shown_unless_hidden() {
    let options =
        Options::default().with_document("size.json", json!({ "enum": ["small", "large"] }));
    let format = Format::compile(json!({ "$ref": "size.json" }), &options).unwrap();
    let rig = Setup::fitted(PLAIN).start();
    for hide_schema in [false, true] {
        let request =
            Request::new("Size?").with_format(format.clone()).with_hide_schema(hide_schema);
        assert_eq!(rig.prompt(&request).contains("large"), !hide_schema);
        assert_eq!(rig.reply(&request, "\"lavish\"").text(), "\"large\"");
    }
}

#[test]
fn a_template_that_cannot_give_a_sound_turn_is_refused_at_load() {
    for (template, reason) in [
        ("{% if %}", "syntax error"),
        ("{{ messages[-1].content }}", "leaves messages out"),
        ("{{ raise_exception('never') }}", "never"),
    ] {
        let error = Setup::fitted(template).try_start().err().unwrap().to_string();
        assert!(error.contains("chat template") && error.contains(reason), "{template}: {error}");
    }
}

#[test]
fn a_prompt_must_leave_room_for_an_answer() {
    let rig = Setup { window: 100, ..Setup::fitted(PLAIN) }.start();
    let overhead = rig.engine.count_tokens(&Request::new("x")).unwrap() - 1;
    for (length, fits) in [(99 - overhead, true), (100 - overhead, false), (10_000_000, false)] {
        match rig.engine.create(&Request::new("x".repeat(length))) {
            Ok(reply) => assert!(fits && reply.usage.output_tokens == 1, "{length}"),
            Err(error) => {
                assert!(
                    !fits && matches!(error, Error::PromptTooLong { maximum: 99, .. }),
                    "{length}"
                );
                assert!(error.to_string().starts_with("prompt is too long"));
            }
        }
    }
}

/// The template objects to each of these requests, so any other error means that it never ran.
#[test]
fn a_huge_request_is_refused_before_it_is_rendered() {
    let picky =
        "{% if messages[-1].content.endswith('!') %}{{ raise_exception('ran') }}{% endif %}";
    let rig = Setup { window: 100, ..Setup::fitted(&format!("{picky}{PLAIN}")) }.start();
    let (go, huge) = (|| Request::new("Go!"), "x".repeat(100_000));
    assert!(rig.engine.create(&go()).unwrap_err().to_string().contains("ran"));
    let schema = json!({ "type": "object", "description": huge });
    let turn = |request: Request, _| {
        request.with_message(Message::assistant("")).with_message(Message::user("!"))
    };
    for (why, request) in [
        ("a message", Request::new(format!("{huge}!"))),
        ("the system text", go().with_system(&huge)),
        ("a format", go().with_format(Format::new(schema.clone()))),
        ("a tool's schema", go().with_tool(Tool::new("t", "", schema))),
        (
            "a tool's description",
            go().with_tool(Tool::new("t", &huge, json!({ "type": "object" }))),
        ),
        ("many turns", (0..100).fold(go(), turn)),
    ] {
        assert!(matches!(rig.engine.create(&request), Err(Error::PromptTooLong { .. })), "{why}");
    }
}

#[cfg(feature = "llama")]
#[test]
fn a_long_prompt_is_tokenized_only_until_it_is_seen_not_to_fit() {
    let rig = Setup { window: 2000, ..Setup::over(&*SMOLLM2_TOKENIZER, PLAIN) }.start();
    let request = Request::new("word ".repeat(20_000));
    let Err(Error::PromptTooLong { tokens, .. }) = rig.engine.create(&request) else { panic!() };
    assert!((2000..5000).contains(&tokens), "{tokens}");

    // So few tokens for its length that its beginning is tokenized first.
    let sparse = Request::new(" responsibilities".repeat(1900)).with_max_tokens(0);
    let tokens = rig.engine.count_tokens(&sparse).unwrap();
    assert_eq!(rig.engine.create(&sparse).unwrap().usage.prompt_tokens(), tokens);
}
