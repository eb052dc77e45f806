//! Learns what a template keeps and what it drops, by rendering sentinels through it.
//!
//! Templates drop system text, tools, calls and results without a word. Whatever does not come out
//! of this probe is afterwards written as ordinary text instead.

use serde_json::json;

use super::conversation::{Conversation, Dialect};
use super::family::NATIVE;
use super::instructions::Showing;
use super::shield::Shield;
use super::template::Template;
use crate::{Block, Message, Request, Role, Tool, ToolUse};

/// The dialects that the template renders with nothing lost, best first. The last has no native
/// calls. The error says why there is none.
pub(super) fn dialects(template: &Template, shield: &Shield) -> Result<Vec<Dialect>, String> {
    let request = probe_request();
    let keeps_everything = |dialect: Dialect| {
        let conversation =
            Conversation { request: &request, dialect, shield, showing: Showing::AsWritten };
        let (variables, _) = conversation.variables(&request.messages, false);
        let rendered = template.render(&variables).map_err(|error| error.to_string())?;
        let syntax = conversation.call_syntax();
        let call = syntax.through_name("probe") + &syntax.before_input.concat() + r#"{"key": "#;
        let sentinels =
            ["SYSTEM_", "QUESTION_", "ANSWER_", "PURPOSE_", "SCHEMA_", "RESULT_", &call];
        if sentinels.iter().all(|sentinel| rendered.contains(sentinel)) {
            Ok(dialect)
        } else {
            Err("it leaves messages out of the prompt".to_owned())
        }
    };
    let best = |native_calls| {
        keeps_everything(Dialect { system_role: true, native_calls })
            .or_else(|_| keeps_everything(Dialect { system_role: false, native_calls }))
    };
    let native = NATIVE.into_iter().find_map(|syntax| best(Some(syntax)).ok());
    Ok(native.into_iter().chain([best(None)?]).collect())
}

/// It ends with a result, because Mistral's template forgets the system text there.
fn probe_request() -> Request {
    let schema = json!({
        "type": "object",
        "properties": { "key": { "type": "string", "description": "", "pattern": "SCHEMA_" } },
    });
    let call = ToolUse::new("id", "probe", json!({ "key": "value" }));
    Request {
        system: Some("SYSTEM_".into()),
        tools: vec![Tool::new("probe", "PURPOSE_", schema)],
        messages: vec![
            Message::user("QUESTION_"),
            Message::assistant("ANSWER_"),
            Message::user("Go on."),
            Message::new(Role::Assistant, [Block::ToolUse(call.clone())]),
            Message::tool_results([call.result("RESULT_")]),
        ],
        ..Request::default()
    }
}
