//! How one model is spoken to: a request becomes a prompt, and the grammar of the turn after it.

mod calls;
mod conversation;
mod dialect;
mod family;
mod guide;
mod instructions;
mod label;
mod markers;
mod opening;
mod outline;
mod printing;
mod probe;
mod profile;
mod prompt;
mod results;
mod shield;
mod speaker;
mod syntax;
mod template;
mod tojson;
mod turn;

use std::borrow::Cow;
use std::sync::Arc;

use molde_backend::Tokenize;
use molde_grammar::TokenId;

use self::guide::BLANK_INPUT;
pub(crate) use self::guide::Guide;
pub(crate) use self::label::Label;
use self::markers::Markers;
pub(crate) use self::outline::MOST_OPTIONS;
pub use self::profile::{CallSupport, TemplateProfile, ThinkingSupport};
pub(crate) use self::prompt::Prompt;
use self::prompt::Start;
pub(crate) use self::results::PastCall;
use self::shield::Shield;
use self::speaker::{Speaker, thinking_of};
pub(crate) use self::syntax::NAME_KEY;
use self::template::Template;
pub(crate) use self::turn::Turn;
use crate::schemas::Schemas;
use crate::{Error, LoadError, Message, Request, Thinking};

/// A model's templates, and what was learnt of them at load.
pub(crate) struct Chat {
    tokenizer: Arc<dyn Tokenize>,
    markers: Markers,
    shield: Shield,
    speaker: Speaker,
    /// For requests with tools, if the model has a template of its own for those.
    tool_speaker: Option<Speaker>,
}

impl Chat {
    /// A `source` takes the place of all the model's templates.
    pub fn new(tokenizer: Arc<dyn Tokenize>, source: Option<&str>) -> Result<Self, LoadError> {
        let spelling = |id: Option<TokenId>| {
            let token = id.and_then(|id| tokenizer.tokens().get(id as usize));
            String::from_utf8_lossy(token.map_or(&[], |token| &token.bytes))
        };
        let shield = Shield::new(tokenizer.markers().into_iter().map(|(spelling, _)| spelling));
        let markers = Markers::new(&*tokenizer);
        let speaker = |source| {
            let (bos, eos) = (spelling(tokenizer.bos()), spelling(tokenizer.eos()));
            Speaker::new(Template::new(source, &bos, &eos)?, &shield, &markers)
        };
        // One that cannot be used leaves the tools to be taught.
        let for_tools = tokenizer.tool_template().filter(|_| source.is_none());
        let tool_speaker = for_tools.and_then(|source| speaker(source).ok());
        let speaker = speaker(source.or(tokenizer.chat_template()).ok_or(LoadError::NoTemplate)?)?;
        Ok(Self { tokenizer, markers, shield, speaker, tool_speaker })
    }

    pub fn prompt(&self, request: &Request) -> Result<Prompt, Error> {
        let thinking = thinking_of(request);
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
        let sibling = self.render(request, &[Message::user("¤")], thinking_of(request));
        sibling.map(|prompt| self.tokenize(&prompt)).unwrap_or_default()
    }

    /// The tokens of the request's conversation, once it has gone on with `more`.
    pub fn tokens_with(&self, request: &Request, more: &[Message]) -> Vec<TokenId> {
        let messages = [&request.messages, more].concat();
        let later = self.render(request, &messages, thinking_of(request));
        later.map(|prompt| self.tokenize(&prompt)).unwrap_or_default()
    }

    pub fn turn(
        &self,
        request: &Request,
        prompt: &Prompt,
        schemas: &Schemas,
    ) -> Result<Turn, Error> {
        let has_values = request.format.is_some() || !request.tools.is_empty();
        let blank = (has_values && request.chooses())
            .then(|| self.render(request, &[Message::user(BLANK_INPUT)], Thinking::Disabled));
        let blank = blank.transpose()?.map(|blank| (self.tokenize(&blank), blank.unshielded()));
        let unasked = prompt.unasked.as_ref().map(|unasked| self.tokenize(unasked));
        let (tokenizer, markers) = (&*self.tokenizer, &self.markers);
        let opening = &self.speaker_for(request).opening;
        turn::Builder { tokenizer, markers, opening, request, prompt, unasked, schemas }
            .build(blank)
    }

    fn speaker_for(&self, request: &Request) -> &Speaker {
        self.tool_speaker.as_ref().filter(|_| !request.tools.is_empty()).unwrap_or(&self.speaker)
    }

    fn render(
        &self,
        request: &Request,
        messages: &[Message],
        thinking: Thinking,
    ) -> Result<Prompt, Error> {
        let shots = request.fit.iter().flat_map(|fit| &fit.shots);
        let shots =
            shots.flat_map(|[prompt, answer]| [Message::user(prompt), Message::assistant(answer)]);
        let messages = &match &request.fit {
            Some(_) => Cow::Owned(shots.chain(messages.iter().cloned()).collect()),
            None => Cow::Borrowed(messages),
        };
        self.speaker_for(request).render(&self.shield, (request, messages), thinking)
    }
}
