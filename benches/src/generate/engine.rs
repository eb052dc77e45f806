//! molde as a contender, whole or with one of its savings turned off.

use std::path::Path;

use anyhow::{Result, ensure};
use molde::{Engine, Request};

use super::{Answer, Answerer, Contender, Question};
use crate::llama_server::Conditions;
use crate::workload::Workload;

pub(super) struct Molde<'a> {
    engine: Engine,
    workload: &'a Workload,
    variant: Contender,
}

impl<'a> Molde<'a> {
    pub fn load(
        conditions: &Conditions,
        model: &Path,
        workload: &'a Workload,
        variant: Contender,
    ) -> Result<Self> {
        use Contender::*;
        let mut options = conditions.engine_options();
        if variant == NoSharedBatches {
            options.parallel = 1;
        }
        let drafts = !matches!(variant, NoDrafts | NoForcedText | Unconstrained);
        options.shortcuts.prompt_drafts = drafts && variant != NoPromptDrafts;
        options.shortcuts.grammar_drafts = drafts && variant != NoGrammarDrafts;
        options.shortcuts.forced_text = variant != NoForcedText;
        options.shortcuts.prefix_reuse = variant != NoPrefixReuse;
        if matches!(variant, FlashAttention | NoFlashAttention) {
            options.flash_attention = Some(variant == FlashAttention);
        }
        let engine = Engine::load(model, options)?;
        Ok(Self { engine, workload, variant })
    }

    /// The prompts as molde renders them for plain decoding.
    pub fn questions<'t>(
        &self,
        texts: impl Iterator<Item = &'t String>,
    ) -> Result<Vec<Question<'t>>> {
        let question = |text: &'t String| {
            let tokens =
                self.engine.prompt_tokens(&self.workload.request(text).with_plain(true))?;
            let free = self.engine.prompt_tokens(&self.unconstrained(text))?;
            ensure!(free == tokens, "the unconstrained prompt is not the same");
            Ok(Question { text, tokens })
        };
        texts.map(question).collect()
    }

    /// Shows the schema in the engine's own words, and enforces nothing.
    fn unconstrained(&self, text: &str) -> Request {
        let indented = format!("{:#}", self.workload.schema).replace(",\n", ", \n");
        let schema: String = indented.lines().map(str::trim_start).collect();
        let mut request = self.workload.request(text);
        request.format = None;
        request.with_system(format!("Answer in JSON that follows this schema:\n{schema}"))
    }
}

impl Answerer for Molde<'_> {
    fn answer(&self, question: &Question) -> Result<Answer> {
        let reply = self.engine.create(&match self.variant {
            Contender::Unconstrained => self.unconstrained(question.text),
            other => self.workload.request(question.text).with_plain(other != Contender::Molde),
        })?;
        Ok(Answer {
            text: reply.text(),
            read: reply.usage.input_tokens,
            written: reply.usage.output_tokens,
            passes: reply.stats.passes,
            writing: reply.stats.generation_time,
        })
    }
}
