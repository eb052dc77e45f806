//! What OpenAI's two APIs have in common, read into the one [`Request`].
//!
//! Clients and other servers spell these fields in many ways, and each whose meaning is plain is
//! taken. Whatever would constrain the output is either carried over or rejected, never dropped.

mod format;
mod history;
mod names;
mod settings;
mod tools;

use molde_engine::{Field, Request, Stop};
use serde_json::{Map, Value, json};

pub(crate) use self::history::{History, assistant_blocks, call, text, thinking, tool_output};
pub(crate) use self::names::{Names, Vocabulary};
pub(crate) use self::settings::drop_unset;
use crate::fault::Fault;

/// The request that `body` makes of a conversation, whose answer has `format`.
pub(crate) fn request(
    body: &Field,
    (history, format): (History, Option<Field>),
    vocabulary: &'static Vocabulary,
) -> Result<(Request, Names), Fault> {
    let (mut request, mut names) = (Request::default(), Names::new(vocabulary));
    request.format = format.as_ref().map(format::read).transpose()?.flatten();
    tools::read(body, &mut request, &mut names)?;
    settings::read(body, &mut request, &mut names)?;
    request.read_shared_fields(body)?;
    history.finish(&mut request, &mut names);
    Ok((request, names))
}

/// Rejects the fields that are set to anything but a harmless value. Each comes with the reason.
pub(crate) fn reject(body: &Field, unsupported: &[(&str, &str)]) -> Result<(), Fault> {
    let harmless = [json!(false), json!(0), json!([]), json!(["text"])];
    for &(key, reason) in unsupported {
        let is_set = |it: &Field| !harmless.contains(it.value) && (key != "n" || *it.value != 1);
        if let Some(field) = body.get(key)?.filter(is_set) {
            return Err(field.error(reason).into());
        }
    }
    Ok(())
}

/// What molde has to say of an answer beyond either API.
pub(crate) fn findings(stop: &Stop) -> Map<String, Value> {
    let Value::Object(mut all) = json!(stop) else { return Map::new() };
    all.retain(|key, _| !["stop_reason", "stop_sequence", "stop_details"].contains(&key.as_str()));
    all
}

/// For a stop that neither API has a word for, since its content must be discarded.
pub(crate) fn failure(stop: &Stop) -> Fault {
    let is_costly = stop.cause == Some(molde_engine::Cause::SchemaTooCostly);
    let why = if is_costly { ": the schema takes too much work to follow" } else { "" };
    Fault::internal(format!("generation stopped with `{}`{why}", stop.reason))
}
