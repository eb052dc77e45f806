//! How much of a prompt the next turn of its conversation will begin with.
//!
//! That is seldom all of it. A template may end this prompt in `assistant <think></think>`, and
//! render that turn without the block once it is past. So made-up next turns are rendered, and compared.

use molde_grammar::TokenId;
use serde_json::json;

use crate::chat::Chat;
use crate::decode::common_prefix;
use crate::{Block, Message, Request, Role, ToolUse};

/// The length that lasts if the user speaks next and, given tools, if the model calls one. They
/// differ where a template keeps the thoughts of a loop of calls only until the next query.
pub(crate) fn lasting_lengths(chat: &Chat, request: &Request, prompt: &[TokenId]) -> Vec<usize> {
    let talk = [Message::assistant("¤"), Message::user("¤")];
    let call = request.tools.first().map(|tool| {
        let call = ToolUse::new("¤", &tool.name, json!({}));
        let results = Message::tool_results([call.result("¤")]);
        [Message::new(Role::Assistant, [Block::ToolUse(call)]), results]
    });
    let lasting = |sequel: [Message; 2]| common_prefix(prompt, &chat.tokens_with(request, &sequel));
    [talk].into_iter().chain(call).map(lasting).collect()
}
