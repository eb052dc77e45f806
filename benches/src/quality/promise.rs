//! How often the error among rows that are accepted unchecked stays within the chosen rate.
//!
//! The model reads each record once. Each split then draws some as examples, finds its threshold by
//! cross-validating those, as `molde batch --max-error` does, and is judged on all the others.

use std::collections::HashSet;
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use molde::Engine;
use molde::learn::{Example, Fit, Study, Threshold, Trial};

use crate::llama_server::Conditions;
use crate::task::{Record, Task};
use crate::workload::model_file;

/// The `promise` command.
#[derive(Args)]
pub struct Promise {
    /// The numbers of examples in a split
    #[arg(long, value_delimiter = ',', default_value = "100,300")]
    examples: Vec<usize>,
    /// The shares of errors that are allowed
    #[arg(long, value_delimiter = ',', default_value = "0.05,0.1,0.2")]
    max_error: Vec<f64>,
    /// How many splits to try
    #[arg(long, default_value_t = 50)]
    splits: u64,
    /// Each is the start of the names of a classification's files, whose pool is used too
    #[arg(required = true, value_name = "TASK")]
    tasks: Vec<PathBuf>,
    #[command(flatten)]
    conditions: Conditions,
}

/// The trials of one split: those of its examples, and those of the other records.
type Split = (Vec<Trial>, Vec<Trial>);

impl Promise {
    /// Writes a table with a row for each task and number of examples.
    pub fn run(&self, mut table: impl Write) -> Result<()> {
        let engine =
            Engine::load(model_file(&self.conditions.model)?, self.conditions.engine_options())?;
        let rates = String::from_iter(self.max_error.iter().map(|rate| format!(" At {rate} |")));
        writeln!(table, "| Task | Examples | Right |{rates}")?;
        writeln!(table, "{}|", "|---".repeat(3 + self.max_error.len()))?;
        for stem in &self.tasks {
            let task = Task::read(stem, Example::MOST)?;
            let all = task.examples.iter().chain(&task.records).map(Record::example);
            let study = engine.study(
                &task.request().with_confidence(true),
                all.take(Example::MOST).collect(),
                |_, _| {},
            )?;
            let read = Vec::from_iter(study.folds().flat_map(|(_, part)| part));
            for &count in &self.examples {
                let splits = (0..self.splits).map(|seed| split(&study, read.clone(), count, seed));
                let splits = splits.collect::<Option<Vec<_>>>().context("a label is no choice")?;
                let others = || splits.iter().flat_map(|(_, others)| others);
                let right =
                    others().filter(|it| it.is_right).count() as f64 / others().count() as f64;
                let cells = String::from_iter(self.max_error.iter().map(|&it| cell(&splits, it)));
                let name = stem.file_name().unwrap_or_default().display();
                writeln!(table, "| {name} | {count} | {:.1}% |{cells}", 100.0 * right)?;
            }
        }
        Ok(())
    }
}

fn split(study: &Study, mut all: Vec<&Example>, count: usize, seed: u64) -> Option<Split> {
    fastrand::Rng::with_seed(seed).shuffle(&mut all);
    let (examples, others) = all.split_at_checked(count)?;
    let prompts = HashSet::<&str>::from_iter(examples.iter().map(|example| &*example.prompt));
    let try_all = |fit: &Fit, part: &[&Example]| {
        part.iter().map(|example| study.foresee(fit, example)).collect::<Option<Vec<_>>>()
    };
    let folds = study.folds_of(|it| prompts.contains(it)).map(|(fit, part)| try_all(&fit, &part));
    let trials = folds.collect::<Option<Vec<_>>>()?.concat();
    Some((trials, try_all(&study.fit_of(|it| prompts.contains(it)), others)?))
}

/// A split that accepts nothing keeps the promise, so the share of accepted rows is given too.
fn cell(splits: &[Split], max_error: f64) -> String {
    let (mut kept, mut coverage) = (0, 0.0);
    for (trials, others) in splits {
        let least =
            Threshold::for_error(trials, max_error).map_or(f32::INFINITY, |it| it.confidence);
        let accepted = Vec::from_iter(others.iter().filter(|trial| trial.confidence >= least));
        let errors = accepted.iter().filter(|trial| !trial.is_right).count();
        kept += usize::from(errors as f64 <= max_error * accepted.len() as f64);
        coverage += 100.0 * accepted.len() as f64 / (others.len() * splits.len()) as f64;
    }
    format!(" {kept} of {} kept, {coverage:.0}% accepted |", splits.len())
}
