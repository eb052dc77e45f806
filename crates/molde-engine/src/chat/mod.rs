//! How one model is spoken to: a request becomes a prompt, and the grammar of the turn after it.

mod conversation;
mod family;
mod guide;
mod instructions;
mod outline;
mod probe;
mod prompt;
mod results;
mod shield;
mod template;
mod tojson;
mod turn;

use std::borrow::Cow;
use std::sync::Arc;

use molde_backend::Tokenize;
use molde_grammar::TokenId;

use self::conversation::{Conversation, Dialect};
use self::family::{THINKING, ThinkingSyntax};
use self::guide::BLANK_INPUT;
pub(crate) use self::guide::Guide;
use self::instructions::Showing;
use self::outline::Lists;
pub(crate) use self::outline::MOST_OPTIONS;
pub(crate) use self::prompt::Prompt;
use self::prompt::Start;
pub(crate) use self::results::PastCall;
use self::shield::Shield;
use self::template::Template;
pub(crate) use self::turn::{Label, Turn};
use crate::schemas::Schemas;
use crate::{Error, LoadError, Message, Request, Thinking};

/// A model's template, and what was learnt of it at load.
pub(crate) struct Chat {
    tokenizer: Arc<dyn Tokenize>,
    template: Template,
    shield: Shield,
    dialects: Vec<Dialect>,
    thinking: Option<&'static ThinkingSyntax>,
}

impl Chat {
    pub fn new(tokenizer: Arc<dyn Tokenize>, source: Option<&str>) -> Result<Self, LoadError> {
        let source = source.or(tokenizer.chat_template()).ok_or(LoadError::NoTemplate)?;
        let spelling = |id: Option<TokenId>| {
            let token = id.and_then(|id| tokenizer.tokens().get(id as usize));
            String::from_utf8_lossy(token.map_or(&[], |token| &token.bytes))
        };
        let template =
            Template::new(source, &spelling(tokenizer.bos()), &spelling(tokenizer.eos()))
                .map_err(|error| LoadError::Template(error.to_string()))?;
        let shield = Shield::new(&*tokenizer);
        let dialects = probe::dialects(&template, &shield).map_err(LoadError::Template)?;
        let thinking = THINKING.iter().find(|syntax| source.contains(syntax.signature));
        Ok(Self { tokenizer, template, shield, dialects, thinking })
    }

    pub fn prompt(&self, request: &Request) -> Result<Prompt, Error> {
        let thinking = self.thinking_of(request);
        let prompt = self.render(request, &request.messages, thinking)?;
        let needs_asking = prompt.is_taught && prompt.start == Start::Answer;
        let Some(asking) = results::request_for_answer(request).filter(|_| needs_asking) else {
            return Ok(prompt);
        };
        let messages = [&request.messages[..], &[asking]].concat();
        Ok(Prompt { unasked: Some(prompt.into()), ..self.render(request, &messages, thinking)? })
    }

    pub fn tokenize(&self, prompt: &Prompt) -> Vec<TokenId> {
        self.tokenizer.tokenize_prompt(&Vec::from_iter(shield::parts(&prompt.text)))
    }

    /// The tokens of a prompt that has only the request's system text, tools and schema in common
    /// with its own.
    pub fn sibling_tokens(&self, request: &Request) -> Vec<TokenId> {
        let sibling = self.render(request, &[Message::user("¤")], self.thinking_of(request));
        sibling.map(|prompt| self.tokenize(&prompt)).unwrap_or_default()
    }

    /// The tokens of the request's conversation, once it has gone on with `more`.
    pub fn tokens_with(&self, request: &Request, more: &[Message]) -> Vec<TokenId> {
        let messages = [&request.messages, more].concat();
        let later = self.render(request, &messages, self.thinking_of(request));
        later.map(|prompt| self.tokenize(&prompt)).unwrap_or_default()
    }

    pub fn turn(
        &self,
        request: &Request,
        prompt: &Prompt,
        schemas: &Schemas,
    ) -> Result<Turn, Error> {
        let (tokenizer, thinking) = (&*self.tokenizer, self.thinking);
        let has_values = request.format.is_some() || !request.tools.is_empty();
        let blank = (has_values && request.chooses())
            .then(|| self.render(request, &[Message::user(BLANK_INPUT)], Thinking::Disabled));
        let blank = blank.transpose()?.map(|blank| (self.tokenize(&blank), blank.unshielded()));
        let unasked = prompt.unasked.as_ref().map(|unasked| self.tokenize(unasked));
        turn::Builder { tokenizer, thinking, request, prompt, unasked, schemas }.build(blank)
    }

    fn thinking_of(&self, request: &Request) -> Thinking {
        let skips_thinking = request.tool_choice.is_forced() || request.has_prefill();
        if skips_thinking { Thinking::Disabled } else { request.thinking }
    }

    fn showing(&self, request: &Request) -> Showing {
        match self.thinking_of(request) {
            _ if !request.chooses() => Showing::AsWritten,
            // A model can only think about options that it knows.
            Thinking::Adaptive | Thinking::Enabled { .. } if self.thinking.is_some() => {
                Showing::InWords(Lists::Shown)
            }
            _ => Showing::InWords(Lists::Hidden),
        }
    }

    fn render(
        &self,
        request: &Request,
        messages: &[Message],
        thinking: Thinking,
    ) -> Result<Prompt, Error> {
        let showing = self.showing(request);
        let shots = request.fit.iter().flat_map(|fit| &fit.shots);
        let shots =
            shots.flat_map(|[prompt, answer]| [Message::user(prompt), Message::assistant(answer)]);
        let messages = &match &request.fit {
            Some(_) => Cow::Owned(shots.chain(messages.iter().cloned()).collect()),
            None => Cow::Borrowed(messages),
        };
        // A template may reject an order of messages natively that it takes as ordinary text, as
        // Mistral's does with a user's text after a tool result.
        let mut rejection = String::new();
        for &dialect in &self.dialects {
            let conversation = Conversation { request, dialect, shield: &self.shield, showing };
            let (variables, prefill) =
                conversation.variables(messages, thinking != Thinking::Disabled);
            match self.template.render(&variables) {
                Ok(mut text) => {
                    let start = self.begin_turn(&mut text, thinking);
                    text += &prefill;
                    let (calls, is_taught) =
                        (conversation.call_syntax(), dialect.native_calls.is_none());
                    return Ok(Prompt { text, calls, is_taught, start, unasked: None });
                }
                Err(error) => rejection = error.to_string(),
            }
        }
        Err(Error::invalid("messages", format!("the model's template rejects them: {rejection}")))
    }

    /// Opens or closes thinking at the end of the prompt, where the template has not done as asked.
    fn begin_turn(&self, prompt: &mut String, thinking: Thinking) -> Start {
        let Some(syntax) = self.thinking else { return Start::Answer };
        let (open, close) = (syntax.open.concat(), syntax.close.concat());
        let ends_open = |text: &str| text.trim_end().ends_with(open.trim_end());
        let is_open = ends_open(prompt);
        // The closing markup alone proves nothing: in gpt-oss it is also how every turn begins.
        let is_over = prompt.trim_end().strip_suffix(close.trim_end()).is_some_and(ends_open);
        match thinking {
            Thinking::Disabled if is_open => *prompt += &close,
            Thinking::Disabled => {}
            _ if is_over => {}
            _ if is_open => return Start::Thinking,
            Thinking::Adaptive => return Start::Undecided,
            Thinking::Enabled { .. } => {
                *prompt += &open;
                return Start::Thinking;
            }
        }
        *prompt += &syntax.header.concat();
        Start::Answer
    }
}
