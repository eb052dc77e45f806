//! The turn after tools' results, for a model that was taught its tools in the prompt.
//!
//! Such a model has just seen a call, and would make it again for ever. So it is asked to answer.
//! Whether it may call instead is decided from the prompt without that request.

use super::syntax::CallSyntax;
use super::tojson::dumps;
use crate::{Block, Message, Request, Role};

/// Each costs the model a reading of it.
const MOST_PAST_CALLS: usize = 8;

/// A call that the model has made for the present query.
#[derive(Clone, PartialEq)]
pub(crate) struct PastCall {
    pub name: String,
    /// What follows the name, less the closing marks, whose tokens depend on what comes next.
    pub rest: String,
}

/// The message that asks for an answer, if the conversation ends in results and may end in one.
pub(super) fn request_for_answer(request: &Request) -> Option<Message> {
    let words = if request.format.is_some() {
        "give your final answer"
    } else {
        "answer the query in words"
    };
    let is_due = request.chooses() && !request.tool_choice.is_forced() && ends_in_results(request);
    is_due.then(|| Message::user(format!("Use these results to {words}.")))
}

/// The latest since the user last spoke.
pub(super) fn past_calls(request: &Request, syntax: &CallSyntax) -> Vec<PastCall> {
    let is_query = |it: &&Message| it.role != Role::Assistant && !it.content.iter().all(is_result);
    let since = request.messages.iter().rev().take_while(|message| !is_query(message));
    let calls = since.flat_map(|message| &message.content).filter_map(|block| match block {
        Block::ToolUse(call) => Some(call),
        _ => None,
    });
    let past = calls.take(MOST_PAST_CALLS).map(|call| {
        let rest = syntax.spelling().head.replace("$name", "") + &dumps(&call.input);
        PastCall {
            name: call.name.clone(),
            rest: rest.trim_end_matches(['}', ']', '"']).to_owned(),
        }
    });
    past.collect()
}

fn ends_in_results(request: &Request) -> bool {
    request.messages.last().and_then(|message| message.content.last()).is_some_and(is_result)
}

fn is_result(block: &Block) -> bool {
    matches!(block, Block::ToolResult(_))
}
