//! What a token costs in passes of each size, for each of several models or precisions.

use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;
use molde_llama::{Context, ContextOptions, Model, Span};

use crate::workload::model_file;

/// The tokens that are in the cache before each timed pass.
const CACHED: usize = 128;

/// The `passes` command.
#[derive(Args)]
pub struct Passes {
    /// The tokens in a pass, of which the last gets logits
    #[arg(long, value_delimiter = ',', default_value = "1,2,4,7,8,16,32,128")]
    sizes: Vec<usize>,
    /// Give every token logits, as a draft needs
    #[arg(long)]
    all_logits: bool,
    /// CPU threads
    #[arg(long, default_value_t = 2)]
    threads: usize,
    /// Passes of each size, of which the quickest counts
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Names or GGUF files
    #[arg(required = true, value_name = "MODEL")]
    models: Vec<String>,
}

impl Passes {
    /// Gives a table of milliseconds a token.
    pub fn run(&self) -> Result<String> {
        let sizes = Vec::from_iter(self.sizes.iter().map(usize::to_string)).join(" | ");
        let rule = "|---".repeat(1 + self.sizes.len());
        let mut table = format!("| Tokens in the pass | {sizes} |\n{rule}|\n");
        for name in &self.models {
            let model = Model::load(model_file(name)?)?;
            let times = self.sizes.iter().zip(self.time(&model)?);
            let each = times.map(|(&size, time)| 1e3 * time.as_secs_f64() / size as f64);
            let cells = Vec::from_iter(each.map(|it| format!("{it:.1}"))).join(" | ");
            table += &format!("| {} | {cells} |\n", model.name());
        }
        Ok(table)
    }

    /// The sizes take turns, so that a slow spell of the machine hits all.
    fn time(&self, model: &Model) -> Result<Vec<Duration>> {
        let mut options = ContextOptions::default();
        options.threads = Some(self.threads);
        let mut context = Context::new(model, &options)?;
        let tokens =
            model.tokenizer().tokenize(&"Any text will do for this. ".repeat(options.batch));
        context.decode(&[Span { sequence: 0, tokens: &tokens[..CACHED], logits: 0 }])?;
        let mut quickest = vec![Duration::MAX; self.sizes.len()];
        for _ in 0..self.rounds {
            for (&size, quickest) in self.sizes.iter().zip(&mut quickest) {
                let tokens = &tokens[..size.min(tokens.len())];
                let (logits, start) = (if self.all_logits { size } else { 1 }, Instant::now());
                context.decode(&[Span { sequence: 0, tokens, logits }])?;
                *quickest = start.elapsed().min(*quickest);
                context.cut(0, CACHED)?;
            }
        }
        Ok(quickest)
    }
}
