//! molde as a contender, whole or with one of its savings turned off.

use std::path::Path;

use anyhow::Result;
use molde::{Engine, Message, Request};

use super::{Answer, Answerer, Contender, Question};
use crate::llama_server::Conditions;
use crate::task::Task;

pub(super) struct Molde {
    engine: Engine,
    /// What all its requests share.
    shared: Request,
}

impl Molde {
    pub fn load(
        conditions: &Conditions,
        model: &Path,
        task: &Task,
        variant: Contender,
    ) -> Result<Self> {
        use Contender::*;
        let mut options = conditions.engine_options();
        if variant == NoSharedBatches {
            options.parallel = 1;
        }
        let drafts = !matches!(variant, NoDrafts | NoForcedText);
        options.shortcuts.prompt_drafts = drafts && variant != NoPromptDrafts;
        options.shortcuts.grammar_drafts = drafts && variant != NoGrammarDrafts;
        options.shortcuts.precedent_drafts = drafts && variant != NoPrecedentDrafts;
        options.shortcuts.forced_text = variant != NoForcedText;
        options.shortcuts.prefix_reuse = variant != NoPrefixReuse;
        if matches!(variant, FlashAttention | NoFlashAttention) {
            options.flash_attention = Some(variant == FlashAttention);
        }
        let engine = Engine::load(model, options)?;
        let shared = task.request().with_plain(variant == Plain).with_quote(variant == Quote);
        Ok(Self { engine, shared })
    }

    /// Each text with the prompt that this contender renders for it.
    pub fn questions<'t>(
        &self,
        texts: impl Iterator<Item = &'t String>,
    ) -> Result<Vec<Question<'t>>> {
        let question = |text: &'t String| {
            Ok(Question { text, tokens: self.engine.prompt_tokens(&self.request(text))? })
        };
        texts.map(question).collect()
    }

    fn request(&self, text: &str) -> Request {
        self.shared.clone().with_message(Message::user(text))
    }
}

impl Answerer for Molde {
    fn answer(&self, question: &Question) -> Result<Answer> {
        let reply = self.engine.create(&self.request(question.text))?;
        Ok(Answer {
            text: reply.text(),
            read: reply.usage.input_tokens,
            written: reply.usage.output_tokens,
            wasted: reply.stats.wasted_tokens,
            passes: reply.stats.passes,
        })
    }
}
