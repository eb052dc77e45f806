//! The workspace turns on serde_json's `arbitrary_precision`, and an application need not.
//! `cargo test -p molde` runs this without it.

use molde::{Request, Tool, ToolChoice};
use molde_testkit::scripted::Setup;

const TEMPLATE: &str = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}";

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Card {
    id: u128,
    ratio: f64,
}

#[test]
fn a_call_keeps_every_digit_that_the_mask_allows() {
    let input = r#"{"id": 89445001021983048261, "ratio": 3.14159265358979323846}"#;
    let request = Request::new("Go.").with_tool(Tool::of::<Card>("t", ""));
    let rig = Setup::fitted(TEMPLATE).start();
    let reply = rig.reply(&request.with_tool_choice(ToolChoice::Any).with_max_tokens(200), input);

    let call = reply.tool_calls().next().unwrap();
    let Card { id, ratio } = call.parse().unwrap();
    assert_eq!(call.input_text().replace(' ', ""), input.replace(' ', ""));
    assert_eq!((id, ratio), (89_445_001_021_983_048_261, std::f64::consts::PI));
}
