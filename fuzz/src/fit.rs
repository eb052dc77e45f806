//! A saved fit, however damaged. It is refused, or the answers that it steers are valid.

use std::sync::LazyLock;

use molde::learn::{Fit, Threshold};
use molde::{Format, Message, Request};
use molde_testkit::scripted::{Rig, Script, Setup};
use serde_json::json;

use crate::judge::judge;

const TEMPLATE: &str = include_str!("../../crates/molde-engine/tests/engine/templates/plain.jinja");

/// The model and the schema are those of the seed, since a fit suits no others.
static RIG: LazyLock<Rig> = LazyLock::new(|| {
    let rig = Setup::fitted(TEMPLATE).start();
    rig.state().script = Script::Random;
    rig
});

/// The input is the content of a fit's file.
pub fn check(input: &[u8]) -> Option<()> {
    let schema = json!({
        "type": "object",
        "properties": { "a": { "enum": ["P1", "P2"] }, "b": { "type": ["string", "null"] } },
        "required": ["a", "b"],
        "additionalProperties": false,
    });
    let fit = Fit::from_bytes(input).ok()?;
    Threshold::for_error(fit.trials(), 0.1);
    RIG.state().passes.clear();
    let task = Request::default().with_format(Format::new(schema.clone())).with_max_tokens(100);
    let request = task.with_fit(fit).ok()?.with_message(Message::user("rain and storm"));
    let reply = match RIG.engine.create(&request.with_confidence(true)) {
        Err(error) if error.status() == 400 => return None,
        reply => reply.unwrap(),
    };
    let (value, _) = reply.parse_finished().ok()?;
    assert!(judge(&schema).unwrap().is_valid(&value), "{value}");
    Some(())
}
