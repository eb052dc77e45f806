//! Reads the body of a chat completion.

use molde_engine::{Block, Field, Message, Request, Role, ToolResult};

use crate::body::ValueBudget;
use crate::fault::Fault;
use crate::openai::{self, History, Names, Vocabulary};

const VOCABULARY: Vocabulary = Vocabulary {
    conversation: "messages",
    limits: &["max_completion_tokens", "max_tokens"],
    words: &[
        ("`tool_use_id`", "`tool_call_id`"),
        ("`tool_use` ids", "`tool_calls` ids"),
        ("`tool_result` blocks", "`tool` messages"),
        ("in the next user message, ", ""),
        ("`any`", "`required`"),
    ],
};

const USE_A_SCHEMA: &str = "this field belongs to another API; use `response_format`";
const USE_TOOLS: &str = "this field is retired; use `tools` and `tool_choice`";

const UNSUPPORTED: [(&str, &str); 11] = [
    ("n", "only one choice is supported"),
    ("logprobs", "log probabilities are not supported"),
    ("modalities", "only text is supported"),
    ("audio", "only text is supported"),
    ("functions", USE_TOOLS),
    ("function_call", USE_TOOLS),
    ("grammar", USE_A_SCHEMA),
    ("json_schema", USE_A_SCHEMA),
    ("output_format", USE_A_SCHEMA),
    ("output_config", USE_A_SCHEMA),
    ("text", USE_A_SCHEMA),
];

pub(super) fn read(body: &Field) -> Result<(Request, Names), Fault> {
    openai::reject(body, &UNSUPPORTED)?;
    let (mut history, mut budget) = (History::default(), ValueBudget::new());
    for field in body.required("messages")?.each(|message| Ok(message.clone()))? {
        history.push(&field, message(&field, &mut budget)?);
    }
    openai::request(body, (history, body.get("response_format")?), &VOCABULARY)
}

fn message(message: &Field, budget: &mut ValueBudget) -> Result<Message, Fault> {
    let texts = || message.optional("content", openai::text).map(Option::unwrap_or_default);
    let role = message.required("role")?;
    Ok(match role.str()? {
        "system" | "developer" => Message::new(Role::System, texts()?.into_iter().map(Block::text)),
        "user" => Message::new(Role::User, texts()?.into_iter().map(Block::text)),
        "tool" => {
            let id = message.required("tool_call_id")?.str()?;
            let output = message.optional("content", openai::tool_output)?;
            Message::tool_results([ToolResult::new(id, output.unwrap_or_default())])
        }
        "assistant" => {
            let thoughts = openai::thinking(message, &["reasoning_content", "reasoning"])?;
            let said = message.optional("content", openai::assistant_blocks)?.unwrap_or_default();
            let mut blocks = Vec::from_iter(thoughts.into_iter().chain(said));
            for call in message.list("tool_calls", |call| Ok(call.clone()))? {
                blocks.push(openai::call(
                    &call.required("id")?,
                    &call.required("function")?,
                    budget,
                )?);
            }
            Message::new(Role::Assistant, blocks)
        }
        _ => {
            return Err(role
                .expected("'system', 'developer', 'user', 'assistant' or 'tool'")
                .into());
        }
    })
}
