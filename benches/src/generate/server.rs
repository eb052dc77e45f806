//! llama-server as a contender, asked through `/completion`.

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Answerer, Question};
use crate::llama_server::LlamaServer;
use crate::workload::MAX_TOKENS;

pub(super) struct Server<'a> {
    pub server: LlamaServer,
    pub schema: &'a Value,
}

#[derive(Deserialize)]
struct Completion {
    content: String,
    tokens_evaluated: usize,
    timings: Timings,
}

#[derive(Deserialize)]
struct Timings {
    prompt_n: usize,
    predicted_n: usize,
    #[serde(default)]
    draft_n: usize,
    #[serde(default)]
    draft_n_accepted: usize,
}

impl Answerer for Server<'_> {
    fn answer(&self, question: &Question) -> Result<Answer> {
        let body = json!({
            "prompt": question.tokens,
            "json_schema": self.schema,
            "n_predict": MAX_TOKENS,
            "temperature": 0,
            "cache_prompt": true,
        });
        let Completion { content, tokens_evaluated, timings } =
            self.server.post("/completion", &body)?;
        ensure!(tokens_evaluated == question.tokens.len(), "llama-server changed the prompt");
        Ok(Answer {
            text: content,
            read: timings.prompt_n,
            written: timings.predicted_n,
            wasted: timings.draft_n - timings.draft_n_accepted,
            passes: timings.predicted_n - timings.draft_n_accepted,
        })
    }
}
