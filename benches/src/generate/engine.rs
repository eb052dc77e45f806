//! molde as a contender, whole or with one of its savings turned off.

use std::path::Path;

use anyhow::{Result, ensure};
use molde::{Engine, EngineOptions, Request};

use super::{Answer, Answerer, CONTEXT, Contender, Generate, Question};
use crate::workload::Workload;

pub(super) struct Molde<'a> {
    engine: Engine,
    workload: &'a Workload,
    is_constrained: bool,
}

impl<'a> Molde<'a> {
    pub fn load(
        settings: &Generate,
        model: &Path,
        workload: &'a Workload,
        variant: Contender,
    ) -> Result<Self> {
        use Contender::*;
        let mut options = EngineOptions::default()
            .with_context(CONTEXT as usize)
            .with_parallel(if variant == NoSharedBatches { 1 } else { settings.slots })
            .with_threads(settings.threads);
        let drafts = !matches!(variant, NoDrafts | NoForcedText | Unconstrained);
        options.shortcuts.prompt_drafts = drafts && variant != NoPromptDrafts;
        options.shortcuts.grammar_drafts = drafts && variant != NoGrammarDrafts;
        options.shortcuts.forced_text = variant != NoForcedText;
        options.shortcuts.prefix_reuse = variant != NoPrefixReuse;
        if matches!(variant, FlashAttention | NoFlashAttention) {
            options.flash_attention = Some(variant == FlashAttention);
        }
        let engine = Engine::load(model, options)?;
        Ok(Self { engine, workload, is_constrained: variant != Unconstrained })
    }

    /// The prompts as molde renders them, which every contender then gets.
    pub fn questions<'t>(
        &self,
        texts: impl Iterator<Item = &'t String>,
    ) -> Result<Vec<Question<'t>>> {
        let question = |text: &'t String| {
            let tokens = self.engine.prompt_tokens(&self.workload.request(text))?;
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
        let reply = self.engine.create(&if self.is_constrained {
            self.workload.request(question.text)
        } else {
            self.unconstrained(question.text)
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
