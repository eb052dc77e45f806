//! Whether a request's prompt fits the context.
//!
//! Rendering and tokenizing cost far more than adding up lengths. So a request meets three tests,
//! each dearer and tighter than the last, and a huge one costs about as much as one that just fits.

use molde_grammar::TokenId;
use serde_json::Value;

use crate::chat::{Chat, Prompt};
use crate::{Block, Error, Format, Request, Role, Tool};

/// Twice what ordinary text has, so that a prompt which fits is nearly always tokenized once.
const AMPLE_BYTES_PER_TOKEN: usize = 8;

/// A cut changes the tokens of one word at most, and the tokenizer takes no longer word than this.
const TOKENS_AT_A_CUT: usize = 1024;

pub(crate) struct PromptLimit {
    /// The longest prompt, which leaves one token for the answer.
    maximum: usize,
    longest_token: usize,
}

impl PromptLimit {
    pub fn new(tokenizer: &dyn molde_backend::Tokenize, window: usize) -> Self {
        let lengths = tokenizer.tokens().iter().map(|token| token.bytes.len());
        Self { maximum: window.saturating_sub(1), longest_token: lengths.fold(1, usize::max) }
    }

    /// The prompt of a valid request and its tokens, of which there is at least one.
    pub fn fit(&self, chat: &Chat, request: &Request) -> Result<(Prompt, Vec<TokenId>), Error> {
        let turns = request.messages.chunk_by(|a, b| is_model(a.role) == is_model(b.role)).count();
        self.require((least_bytes(request) / self.longest_token).max(turns))?;

        let prompt = chat.prompt(request)?;
        let mut bytes =
            self.maximum.saturating_add(TOKENS_AT_A_CUT).saturating_mul(AMPLE_BYTES_PER_TOKEN);
        while let Some(beginning) = prompt.beginning(bytes) {
            self.require(chat.tokenize(&beginning).len().saturating_sub(TOKENS_AT_A_CUT))?;
            bytes = bytes.saturating_mul(2);
        }

        let tokens = chat.tokenize(&prompt);
        self.require(tokens.len())?;
        if tokens.is_empty() {
            Err(Error::invalid("messages", "the prompt is empty"))
        } else {
            Ok((prompt, tokens))
        }
    }

    fn require(&self, tokens: usize) -> Result<(), Error> {
        let maximum = self.maximum;
        if tokens <= maximum { Ok(()) } else { Err(Error::PromptTooLong { tokens, maximum }) }
    }
}

fn is_model(role: Role) -> bool {
    role == Role::Assistant
}

/// What every template puts in the prompt. Some trim each text, most drop old thoughts, and an
/// outline leaves out much of its schema.
fn least_bytes(request: &Request) -> usize {
    let of_text = |text: &String| text.trim().len();
    let of_block = |block: &Block| match block {
        Block::Text { text } => of_text(text),
        Block::Thinking { .. } => 0,
        Block::ToolUse(call) => call.name.len() + json_bytes(&call.input),
        Block::ToolResult(result) => of_text(&result.content),
    };
    let descriptions = request.tools.iter().flat_map(|tool| &tool.description);
    let shown = request.format.iter().filter(|_| !request.hide_schema);
    let outlined = shown.clone().filter_map(|format| format.schema.get("description"));
    let written = shown.flat_map(Format::values).filter(|_| !request.chooses());
    let format = written.chain(outlined.filter(|_| request.chooses()));
    let texts = request.system.iter().chain(descriptions).map(of_text);
    let values = request.tools.iter().flat_map(Tool::values).chain(format).map(json_bytes);
    let blocks = request.messages.iter().flat_map(|message| &message.content).map(of_block);
    texts.chain(values).chain(blocks).sum()
}

fn json_bytes(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len(),
        Value::Array(items) => items.iter().map(json_bytes).sum(),
        Value::Object(map) => map.iter().map(|(key, value)| key.len() + json_bytes(value)).sum(),
        _ => 0,
    }
}
