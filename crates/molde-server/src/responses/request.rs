//! Reads the body of `POST /v1/responses`.

use molde_engine::{Block, Field, Message, Request, Role, ToolResult};

use super::item::place_of;
use super::store::{Shelf, missing};
use crate::body::ValueBudget;
use crate::fault::Fault;
use crate::openai::{self, History, Names, Vocabulary};

const VOCABULARY: Vocabulary = Vocabulary {
    conversation: "input",
    limits: &["max_output_tokens"],
    words: &[
        ("`tool_use_id`", "`call_id`"),
        ("`tool_use` ids", "`function_call` ids"),
        ("`tool_result` blocks", "`function_call_output` items"),
        ("in the next user message, ", ""),
        ("`any`", "`required`"),
    ],
};

const USE_A_SCHEMA: &str = "this field belongs to another API; use `text.format`";

const UNSUPPORTED: [(&str, &str); 9] = [
    ("conversation", "conversations are not supported; use `previous_response_id`"),
    ("background", "responses cannot run in the background; use `stream`"),
    ("prompt", "stored prompts are not supported; use `instructions`"),
    ("top_logprobs", "log probabilities are not supported"),
    ("messages", "this field belongs to another API; use `input`"),
    ("response_format", USE_A_SCHEMA),
    ("output_config", USE_A_SCHEMA),
    ("json_schema", USE_A_SCHEMA),
    ("grammar", USE_A_SCHEMA),
];

/// Also gives the conversation to store, if it is to be. `instructions` are no part of that.
pub(super) fn read(
    body: &Field,
    shelf: &Shelf,
) -> Result<(Request, Names, Option<Vec<Message>>), Fault> {
    openai::reject(body, &UNSUPPORTED)?;
    let mut history = History::default();
    if let Some(instructions) = body.get("instructions")? {
        history.push(&instructions, Message::new(Role::System, [Block::text(instructions.str()?)]));
    }
    let instructions = history.messages().count();
    if let Some(previous) = body.get("previous_response_id")? {
        let stored = shelf.get(previous.str()?).ok_or_else(|| missing(Some(&previous)))?;
        stored.history.iter().for_each(|message| history.push(&previous, message.clone()));
    }
    let mut reader = Items { shelf, budget: ValueBudget::new() };
    match body.get("input")? {
        None => {}
        Some(input) if input.value.is_string() => history.push(&input, Message::user(input.str()?)),
        Some(input) => {
            for item in input.each(|item| Ok(item.clone()))? {
                history.push(&item, reader.item(&item)?);
            }
        }
    }
    let is_stored = body.optional("store", Field::boolean)?.unwrap_or(true) && shelf.has_room();
    let kept = is_stored.then(|| history.messages().skip(instructions).cloned().collect());

    let text = body.get("text")?;
    text.iter().try_for_each(|text| text.allow_only(&["format", "verbosity"]))?;
    let format = text.map(|text| text.get("format")).transpose()?.flatten();
    let (request, names) = openai::request(body, (history, format), &VOCABULARY)?;
    Ok((request, names, kept))
}

pub(super) struct Items<'a> {
    pub shelf: &'a Shelf,
    pub budget: ValueBudget,
}

impl Items<'_> {
    pub fn item(&mut self, item: &Field) -> Result<Message, Fault> {
        let unnamed = if item.get("role")?.is_some() { "message" } else { "item_reference" };
        Ok(match item.optional("type", Field::str)?.unwrap_or(unnamed) {
            "message" => message(item)?,
            "reasoning" => {
                Message::new(Role::Assistant, openai::thinking(item, &["content", "summary"])?)
            }
            "function_call" => {
                let call = openai::call(&item.required("call_id")?, item, &mut self.budget)?;
                Message::new(Role::Assistant, [call])
            }
            "function_call_output" => {
                let output = item.optional("output", openai::tool_output)?.unwrap_or_default();
                let id = item.required("call_id")?.str()?;
                Message::tool_results([ToolResult::new(id, output)])
            }
            "item_reference" => self.stored(&item.required("id")?)?,
            kind => return Err(item.error(format!("`{kind}` items are not supported")).into()),
        })
    }

    /// It is charged as if it had been sent, or a short request could stand for a huge one.
    fn stored(&mut self, id: &Field) -> Result<Message, Fault> {
        let place = place_of(id.str()?);
        let stored = place.and_then(|(response, index)| Some((self.shelf.get(&response)?, index)));
        let item = stored.as_ref().map(|(stored, index)| &stored.response["output"][index]);
        let value = item.filter(|item| item["id"] == *id.value).ok_or_else(|| missing(Some(id)))?;
        self.budget.charge(&value.to_string())?;
        self.item(&Field { value, path: id.path.clone() })
    }
}

fn message(item: &Field) -> Result<Message, Fault> {
    let role = item.required("role")?;
    let role = match role.str()? {
        "system" | "developer" => Role::System,
        "user" => Role::User,
        "assistant" => {
            let said = item.optional("content", openai::assistant_blocks)?;
            return Ok(Message::new(Role::Assistant, said.unwrap_or_default()));
        }
        _ => return Err(role.expected("'system', 'developer', 'user' or 'assistant'").into()),
    };
    Ok(Message::new(role, openai::text(&item.required("content")?)?.into_iter().map(Block::text)))
}
