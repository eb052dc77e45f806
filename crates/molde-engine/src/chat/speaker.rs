//! One template with all that was learnt of it: a request becomes a prompt.

use super::conversation::Conversation;
use super::dialect::Dialect;
use super::instructions::Showing;
use super::markers::Markers;
use super::opening::Opening;
use super::outline::Lists;
use super::probe::Probe;
use super::prompt::{Prompt, Start};
use super::shield::Shield;
use super::template::Template;
use crate::{Error, LoadError, Message, Request, Thinking};

pub(super) struct Speaker {
    template: Template,
    pub opening: Opening,
    dialects: Vec<Dialect>,
}

impl Speaker {
    pub fn new(template: Template, shield: &Shield, markers: &Markers) -> Result<Self, LoadError> {
        let opening = Opening::learn(&template);
        let probe = Probe { template: &template, opening: &opening, shield, markers };
        let dialects = probe.dialects().map_err(LoadError::Template)?;
        Ok(Self { template, opening, dialects })
    }

    pub fn render(
        &self,
        shield: &Shield,
        (request, messages): (&Request, &[Message]),
        thinking: Thinking,
    ) -> Result<Prompt, Error> {
        let (opening, showing) = (&self.opening, self.showing(request));
        // A template may reject an order of messages natively that it takes as ordinary text, as
        // Mistral's does with a user's text after a tool result.
        let mut rejection = String::new();
        let suits = |it: &&Dialect| it.native.as_ref().is_none_or(|native| native.suits(request));
        for dialect in self.dialects.iter().filter(suits) {
            let conversation = Conversation { request, dialect, opening, shield, showing };
            let (variables, prefill) =
                conversation.variables(messages, thinking != Thinking::Disabled);
            match self.template.render(&variables) {
                Ok(text) => return Ok(self.begin_turn(text, &conversation, thinking, &prefill)),
                Err(error) => rejection = error.to_string(),
            }
        }
        Err(Error::invalid("messages", format!("the model's template rejects them: {rejection}")))
    }

    fn showing(&self, request: &Request) -> Showing {
        match thinking_of(request) {
            _ if !request.chooses() => Showing::AsWritten,
            // A model can only think about options that it knows.
            Thinking::Adaptive | Thinking::Enabled { .. } if self.opening.thinking.is_some() => {
                Showing::InWords(Lists::Shown)
            }
            _ => Showing::InWords(Lists::Hidden),
        }
    }

    fn begin_turn(
        &self,
        mut text: String,
        conversation: &Conversation,
        thinking: Thinking,
        prefill: &str,
    ) -> Prompt {
        let Conversation { request, dialect, .. } = conversation;
        let (native, header) = (dialect.native.as_ref(), &self.opening.header);
        let has_own_calls = native.is_some() && !request.tools.is_empty();
        let is_free = request.format.is_none()
            && (request.tools.is_empty() || has_own_calls)
            && !skips_thinking(request);
        let start = self.begin_thinking(&mut text, thinking, is_free);
        // The header would rule out thoughts, and a call that has a header of its own.
        let lacks_header = !header.is_empty()
            && (start != Start::Answer || has_own_calls && !request.has_prefill());
        text += if lacks_header { "" } else { header };
        Prompt {
            text: text + prefill,
            calls: conversation.call_syntax(),
            notation: native.and_then(|native| native.notation.clone()),
            is_taught: native.is_none(),
            start,
            lacks_header,
            unasked: None,
        }
    }

    /// Opens or closes thinking at the end of the prompt, where the template has not done as asked.
    /// If the answer `is_free` text, thoughts that the model writes unasked would end up in it.
    fn begin_thinking(&self, prompt: &mut String, thinking: Thinking, is_free: bool) -> Start {
        let Some(syntax) = &self.opening.thinking else { return Start::Answer };
        match (thinking, syntax.is_open_after(prompt)) {
            (Thinking::Disabled, true) => {
                *prompt += &syntax.close;
                Start::Answer
            }
            (_, true) => Start::Thinking,
            _ if syntax.is_over_after(prompt) => Start::Answer,
            (Thinking::Disabled, _) if syntax.is_sure || !is_free => Start::Answer,
            (Thinking::Enabled { .. }, _) if syntax.is_sure => {
                *prompt += &syntax.open;
                Start::Thinking
            }
            _ => Start::Undecided,
        }
    }
}

fn skips_thinking(request: &Request) -> bool {
    request.tool_choice.is_forced() || request.has_prefill()
}

pub(super) fn thinking_of(request: &Request) -> Thinking {
    if skips_thinking(request) { Thinking::Disabled } else { request.thinking }
}
