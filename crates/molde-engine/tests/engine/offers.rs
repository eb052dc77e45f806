//! Whether a model that was taught its tools in the prompt calls one, and which.

use serde_json::json;

use crate::support::*;

const CALL: &str = r#"<tool_call>[{"name": "get_time", "arguments": {}}]</tool_call>"#;

fn tools() -> serde_json::Value {
    json!([{ "name": "get_time" }, { "name": "get_date" }, { "name": "sing" }])
}

#[test]
fn a_call_is_made_if_the_model_says_that_a_tool_fits() {
    let rig = knowing(&[
        (
            "What time",
            &[
                ("It is late.", 0.6),
                (CALL, 0.3),
                ("Is one of the tools made for this query? Yes", 0.09),
                ("Is one of the tools made for this query? No", 0.01),
            ],
        ),
        (
            "A joke",
            &[
                (CALL, 0.7),
                ("tool_call[0] = {}", 0.15),
                ("No jokes.", 0.1),
                ("Is one of the tools made for this query? Yes", 0.001),
                ("Is one of the tools made for this query? No", 0.049),
            ],
        ),
        (
            "Hello",
            &[("Hi.", 0.9), (CALL, 0.05), ("Is one of the tools made for this query? Yes", 0.05)],
        ),
    ]);
    for (text, chosen, plain) in [
        ("What time is it?", "tool_use | get_time: {}", "end_turn | text: It is late."),
        ("A joke, please.", "end_turn | text: No jokes.", "tool_use | get_time: {}"),
        ("Hello.", "end_turn | text: Hi.", "end_turn | text: Hi."),
    ] {
        let request = request(text, json!({ "tools": tools() }));
        assert_eq!(outline(&rig.engine.create(&request).unwrap()), chosen);
        assert_eq!(outline(&rig.engine.create(&request.with_plain(true)).unwrap()), plain);
    }
}

#[test]
fn after_results_a_call_is_made_only_if_it_is_new() {
    const ADD_1: &str = r#"<tool_call>[{"name": "add", "arguments": {"n": 1}}]</tool_call>"#;
    const ADD_2: &str = r#"<tool_call>[{"name": "add", "arguments": {"n": 2}}]</tool_call>"#;
    let rig = knowing(&[
        ("Loop", &[(ADD_1, 0.9), ("Added.", 0.09), (CALL, 0.01)]),
        ("Go on", &[(ADD_2, 0.9), ("Added.", 0.09), (ADD_1, 0.01)]),
        ("Switch", &[(CALL, 0.6), (ADD_1, 0.3), ("Added.", 0.1)]),
        ("Stop", &[("Added.", 0.7), (ADD_2, 0.3)]),
    ]);
    let tools = json!([strict_tool("add", object(json!({ "n": { "type": "integer" } }))), { "name": "get_time" }]);
    for (result, choice, expected) in [
        ("Loop", "auto", "end_turn | text: Added."),
        ("Loop", "any", "tool_use | get_time: {}"),
        ("Go on", "auto", r#"tool_use | add: {"n":2}"#),
        ("Switch", "auto", "tool_use | get_time: {}"),
        ("Stop", "auto", "end_turn | text: Added."),
    ] {
        let messages = json!([
            { "role": "user", "content": "Add one." },
            { "role": "assistant", "content": [{ "type": "tool_use", "id": "a", "name": "add", "input": { "n": 1 } }] },
            { "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "a", "content": result }] },
        ]);
        let request = request(
            "",
            json!({ "messages": messages, "tools": tools, "tool_choice": { "type": choice } }),
        );
        assert_eq!(outline(&rig.engine.create(&request).unwrap()), expected, "{result} {choice}");
    }
}

#[test]
fn names_are_weighed_whole() {
    const DATE: &str = r#"<tool_call>[{"name": "get_date", "arguments": {}}]</tool_call>"#;
    const SING: &str = r#"<tool_call>[{"name": "sing", "arguments": {}}]</tool_call>"#;
    let rig = knowing(&[
        ("Go.", &[(CALL, 0.4), (DATE, 0.29), (SING, 0.31)]),
        ("", &[(CALL, 0.6), (DATE, 0.25), (SING, 0.15)]),
    ]);
    let request = request("Go.", json!({ "tools": tools(), "tool_choice": { "type": "any" } }));
    assert_eq!(outline(&rig.engine.create(&request).unwrap()), "tool_use | sing: {}");
    let plain = rig.engine.create(&request.with_plain(true)).unwrap();
    assert_eq!(outline(&plain), "tool_use | get_time: {}");
}

#[test]
fn one_forced_tool_is_asked_for_as_a_format_is() {
    let rig = knowing(&[("", &[(r#"{"n": 7}"#, 1.0)])]);
    let schema = object(json!({ "n": { "type": "integer" } }));
    let mut tool = strict_tool("count", schema.clone());
    tool["description"] = "Counts.".into();
    let forced = request("Go.", json!({ "tools": [tool], "tool_choice": { "type": "any" } }));
    assert_eq!(
        rig.engine.prompt_text(&forced).unwrap(),
        rig.engine.prompt_text(&for_value("Go.", &schema).with_system("Counts.")).unwrap()
    );
    assert_eq!(outline(&rig.engine.create(&forced).unwrap()), r#"tool_use | count: {"n":7}"#);
}

#[test]
fn a_list_goes_on_only_if_the_model_is_sure() {
    const TWO: &str = r#"<tool_call>[{"name": "get_time", "arguments": {}}, {"name": "sing", "arguments": {}}]</tool_call>"#;
    const RED: &str = r#"<tool_call>[{"name": "paint", "arguments": {"in": ["red"]}}]</tool_call>"#;
    const BOTH: &str =
        r#"<tool_call>[{"name": "paint", "arguments": {"in": ["red", "tan"]}}]</tool_call>"#;
    let rig = knowing(&[
        ("Perhaps sing", &[(TWO, 0.8), (CALL, 0.2)]),
        ("Do sing", &[(TWO, 0.98), (CALL, 0.02)]),
        ("Perhaps tan", &[(BOTH, 0.8), (RED, 0.2)]),
        ("Do tan", &[(BOTH, 0.98), (RED, 0.02)]),
    ]);
    let mut tools = tools();
    let colours = json!({ "type": "array", "items": { "enum": ["red", "tan"] } });
    tools[1] = strict_tool("paint", object(json!({ "in": colours })));
    for (prompt, expected) in [
        ("Perhaps sing", "get_time: {}"),
        ("Do sing", "get_time: {} | sing: {}"),
        ("Perhaps tan", r#"paint: {"in":["red"]}"#),
        ("Do tan", r#"paint: {"in":["red","tan"]}"#),
    ] {
        let request = request(prompt, json!({ "tools": tools, "tool_choice": { "type": "any" } }));
        assert_eq!(
            outline(&rig.engine.create(&request).unwrap()),
            format!("tool_use | {expected}")
        );
    }
}
