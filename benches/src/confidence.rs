//! How well a leaf's confidence tells right values from wrong ones.

use std::fmt::Write;

use anyhow::{Context, Result};
use clap::Args;
use molde::{Confidence, Engine, EngineOptions};
use serde_json::Value;

use crate::workload::{Name, Workload, model_file};

/// Leaves less probable than this count as sent to a person.
const DOUBTFUL: f32 = 0.9;

/// The `confidence` command.
#[derive(Args)]
pub struct Separation {
    /// A catalogue name or a GGUF file
    #[arg(long, default_value = "smollm2-360m")]
    model: String,
    /// The model-labelled records
    #[arg(long, default_value = "tickets")]
    workload: Name,
    /// CPU threads [default: one for each physical core]
    #[arg(long)]
    threads: Option<usize>,
}

struct Judged {
    leaf: Confidence,
    is_right: bool,
}

impl Separation {
    /// A table with a row for each field, and one for all together.
    pub fn run(&self) -> Result<String> {
        let workload = Workload::new(self.workload)?;
        let mut options = EngineOptions::default();
        options.threads = self.threads;
        let engine = Engine::load(model_file(&self.model)?, options)?;
        let (mut judged, mut incomplete) = (Vec::new(), 0);
        for record in &workload.records {
            let request = workload.request(&record.text).with_confidence(true);
            let reply = engine.create(&request)?;
            let Ok((answer, _)) = reply.parse_finished::<Value>() else {
                incomplete += 1;
                continue;
            };
            for leaf in reply.stop.confidence.context("the reply has no confidence")? {
                let label = record.labels.iter().find(|(pointer, _)| *pointer == leaf.pointer);
                let is_right = label.map(|(_, right)| right) == answer.pointer(&leaf.pointer);
                judged.push(Judged { leaf, is_right });
            }
        }

        let mut table = format!(
            "| Field | Right | Wrong | Mean probability, right | Wrong | AUROC of probability \
             | Of removed share | Below {DOUBTFUL}, right | Wrong |\n{}|\n",
            "|---".repeat(9)
        );
        for (pointer, _) in &workload.records[0].labels {
            let leaves = judged.iter().filter(|judged| judged.leaf.pointer == *pointer);
            writeln!(table, "| `{pointer}` | {} |", row(leaves))?;
        }
        writeln!(table, "| All | {} |", row(judged.iter()))?;
        writeln!(table, "\nThe labels are a model's. {incomplete} answers were incomplete.")?;
        Ok(table)
    }
}

fn row<'a>(leaves: impl Iterator<Item = &'a Judged>) -> String {
    let (right, wrong): (Vec<_>, Vec<_>) = leaves.partition(|judged| judged.is_right);
    let scores = |score: fn(&Confidence) -> f32| {
        [&right, &wrong].map(|side| side.iter().map(|j| score(&j.leaf)).collect::<Vec<_>>())
    };
    let (likely, kept) = (scores(|leaf| leaf.probability), scores(|leaf| 1.0 - leaf.removed));
    let figure = |x: f32| if x.is_nan() { "-".to_owned() } else { format!("{x:.2}") };
    let cells = [
        likely.each_ref().map(|side| side.len().to_string()),
        likely.each_ref().map(|side| figure(side.iter().sum::<f32>() / side.len() as f32)),
        [&likely, &kept].map(|[right, wrong]| figure(auroc(right, wrong))),
        likely.each_ref().map(|side| side.iter().filter(|&&p| p < DOUBTFUL).count().to_string()),
    ];
    cells.concat().join(" | ")
}

/// The chance that a right value scores above a wrong one, a tie counting half.
pub(crate) fn auroc(right: &[f32], wrong: &[f32]) -> f32 {
    let halves =
        |r: &f32| wrong.iter().map(|w| usize::from(r > w) + usize::from(r >= w)).sum::<usize>();
    right.iter().map(halves).sum::<usize>() as f32 / (2 * right.len() * wrong.len()) as f32
}

#[cfg(test)]
mod tests {
    use super::auroc;

    #[test]
    fn auroc_counts_pairs_in_order() {
        for (why, right, wrong, expected) in [
            ("apart", [0.8, 0.9], [0.1, 0.2], 1.0),
            ("reversed", [0.1, 0.2], [0.8, 0.9], 0.0),
            ("all equal", [0.5, 0.5], [0.5, 0.5], 0.5),
            ("one pair out of order", [0.3, 0.9], [0.1, 0.4], 0.75),
        ] {
            assert_eq!(auroc(&right, &wrong), expected, "{why}");
        }
    }
}
