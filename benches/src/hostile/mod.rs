//! What schemas that are made to be slow can do to the one decode thread, and to other requests.

mod crowd;
mod noise;
pub mod schemas;

use std::fmt::Write;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;
use molde::{Cause, Engine, EngineOptions, Format, Request, Sampling};
use molde_llama::Tokenizer;

use self::noise::{Noise, Stopwatch};
use self::schemas::FAMILIES;

const TEMPLATE: &str = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}";

/// The arguments of `molde-bench hostile`.
#[derive(Args)]
pub struct Hostile {
    /// A GGUF file, of which only the vocabulary is read. The logits are noise
    #[arg(long, value_name = "FILE", required_unless_present = "model")]
    vocab: Option<PathBuf>,
    /// Instead, serve this model, and time a plain request while four clients send the schemas
    #[arg(long, conflicts_with = "vocab")]
    model: Option<String>,
    /// Schemas of each family, or timings of the plain request
    #[arg(long, default_value_t = 8)]
    count: u64,
    /// The seed of the first schema
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Only the families whose names have this text
    #[arg(long, default_value = "")]
    family: String,
}

/// What became of one family's requests.
#[derive(Default)]
struct Row {
    refused: usize,
    too_costly: usize,
    answered: usize,
    slowest_start: Duration,
    slowest_step: (Duration, u64, bool),
}

impl Hostile {
    /// The table of results.
    pub fn run(&self) -> Result<String> {
        let Some(vocab) = &self.vocab else {
            return crowd::run(self.model.as_deref().unwrap_or_default(), self.count, self.seed);
        };
        let stopwatch = Stopwatch::default();
        let backend = Noise::new(Tokenizer::load(vocab)?, stopwatch.clone());
        let engine =
            Engine::with_backend(backend, EngineOptions::default().with_chat_template(TEMPLATE))?;
        let mut table = "| Family | Refused | Stopped as too costly | Ran | Slowest start, ms | \
            Slowest step, ms | Its seed |\n|---|---|---|---|---|---|---|\n"
            .to_owned();
        for (name, family) in FAMILIES.iter().filter(|(name, _)| name.contains(&self.family)) {
            let mut row = Row::default();
            for seed in self.seed..self.seed + self.count {
                let format = Format::new(family(&mut fastrand::Rng::with_seed(seed)));
                for finish in [false, true] {
                    row.add(&engine, &stopwatch, &request(format.clone(), seed, finish))?;
                }
            }
            let Row { refused, too_costly, answered, slowest_start, slowest_step } = row;
            let (step, seed, finish) = slowest_step;
            let [start, step] = [slowest_start, step].map(|time| time.as_secs_f64() * 1e3);
            let finish = if finish { ", finishing" } else { "" };
            writeln!(
                table,
                "| {name} | {refused} | {too_costly} | {answered} | {start:.0} | {step:.1} | {seed}{finish} |"
            )?;
        }
        Ok(table)
    }
}

fn request(format: Format, seed: u64, finish: bool) -> Request {
    // A small budget keeps the finisher at work, and a large one lets the output grow.
    let max_tokens = [40, 400, 4000][seed as usize % 3];
    Request::new("Go on.")
        .with_format(format)
        .with_hide_schema(true)
        .with_finish(finish)
        .with_max_tokens(max_tokens)
        .with_sampling(Sampling::default().with_temperature(1.5).with_seed(seed))
}

impl Row {
    fn add(&mut self, engine: &Engine, stopwatch: &Stopwatch, request: &Request) -> Result<()> {
        let start = Instant::now();
        let events = engine.stream(request);
        self.slowest_start = self.slowest_start.max(start.elapsed());
        let Ok(events) = events else {
            self.refused += 1;
            return Ok(());
        };
        stopwatch.start();
        let reply = molde::Reply::from_events(events)?;
        let step = (stopwatch.longest(), request.sampling.seed.unwrap_or(0), request.finish);
        self.slowest_step = self.slowest_step.max(step);
        self.too_costly += usize::from(reply.stop.cause == Some(Cause::SchemaTooCostly));
        self.answered += usize::from(reply.stop.cause != Some(Cause::SchemaTooCostly));
        Ok(())
    }
}
