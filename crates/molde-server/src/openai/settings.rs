//! The limit on tokens, the stop sequences, and the many switches for thinking.

use molde_engine::{Error, Field, Request, Thinking};
use serde_json::Value;

use super::Names;

/// Takes out what other servers' clients send for "not set", and gives a negative seed its bits.
pub(crate) fn drop_unset(body: &mut Value) {
    let Some(fields) = body.as_object_mut() else { return };
    let counts = ["top_k", "max_tokens", "max_completion_tokens", "max_output_tokens"];
    fields.retain(|key, value| !(counts.contains(&key.as_str()) && value.as_i64() == Some(-1)));
    if let Some(seed) = fields.get("seed").and_then(Value::as_i64) {
        fields["seed"] = seed.cast_unsigned().into();
    }
}

pub(super) fn read(body: &Field, request: &mut Request, names: &mut Names) -> Result<(), Error> {
    if let Some(limit) = body.first_of(names.vocabulary.limits)? {
        request.max_tokens = Some(limit.count()?);
        names.limit = limit.path;
    }
    request.stop_sequences = match body.first_of(&["stop", "stop_sequences"])? {
        None => Vec::new(),
        Some(stop) if stop.value.is_string() => vec![stop.string()?],
        Some(stops) => stops.each(Field::string)?,
    };
    request.stop_sequences.retain(|stop| !stop.is_empty());

    let half = request.max_tokens.map_or(u32::MAX, |tokens| tokens / 2);
    request.thinking = thinking(body, Thinking::Enabled { budget_tokens: half }, names)?;
    request.omit_thinking = body.value["thinking"]["display"] == "omitted";
    Ok(())
}

/// The first switch that is set decides. `on` is for one that gives no budget.
fn thinking(body: &Field, on: Thinking, names: &mut Names) -> Result<Thinking, Error> {
    let within = |outer: &str, keys: &[&str]| {
        let outer = body.get(outer)?.filter(|outer| outer.value.is_object());
        Ok::<_, Error>(outer.map(|outer| outer.first_of(keys)).transpose()?.flatten())
    };
    let switch = [
        within("thinking", &["type"])?,
        within("chat_template_kwargs", &["enable_thinking", "thinking"])?,
        body.first_of(&["enable_thinking", "think", "reasoning_effort"])?,
        within("reasoning", &["enabled", "effort", "max_tokens"])?,
        body.get("thinking")?,
    ];
    let Some(switch) = switch.into_iter().flatten().next() else { return Ok(Thinking::Disabled) };
    let budget = within("thinking", &["budget_tokens"])?.or(within("reasoning", &["max_tokens"])?);
    names.thinking.clone_from(&budget.as_ref().unwrap_or(&switch).path);
    let budget = budget.map(|budget| budget.count()).transpose()?;
    match (switch.value, switch.value.as_str()) {
        (Value::Bool(false), _) | (_, Some("none" | "minimal" | "disabled")) => {
            Ok(Thinking::Disabled)
        }
        (_, Some("adaptive" | "auto")) => Ok(Thinking::Adaptive),
        (Value::Bool(true) | Value::Number(_), _)
        | (_, Some("enabled" | "low" | "medium" | "high" | "xhigh" | "max")) => {
            Ok(budget.map_or(on, |budget_tokens| Thinking::Enabled { budget_tokens }))
        }
        _ => Err(switch.error("this says neither that thinking is on, nor that it is off")),
    }
}
