//! How often answers are right, on labelled tasks and through the public API.

mod score;
mod task;

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::Args;
use molde::{Engine, EngineOptions, Reply};
use serde_json::Value;

use self::score::Matches;
use self::task::Task;
use crate::confidence::auroc;
use crate::workload::model_file;

/// The `quality` command.
#[derive(Args)]
pub struct Quality {
    /// A catalogue name or a GGUF file
    #[arg(long, default_value = "smollm2-360m")]
    model: String,
    /// Take only the first N records of each task
    #[arg(long, value_name = "N", default_value_t = usize::MAX, hide_default_value = true)]
    records: usize,
    /// Fields in which a leading on, at, in, for or the does not count
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    loose: Vec<String>,
    /// Each is the start of the names of two files, TASK.task.json and TASK.dev.jsonl
    #[arg(required = true, value_name = "TASK")]
    tasks: Vec<PathBuf>,
}

impl Quality {
    /// Writes a table with a row for each task, as soon as that is done. One may take many minutes.
    pub fn run(&self, mut table: impl Write) -> Result<()> {
        let tasks = self.tasks.iter().map(|stem| Task::read(stem, self.records));
        let tasks = tasks.collect::<Result<Vec<_>>>()?;
        let engine = Engine::load(model_file(&self.model)?, EngineOptions::default())?;
        writeln!(
            table,
            "| Task | Records | Wholly right | F1 | AUROC | Seconds a record | Also |"
        )?;
        writeln!(table, "{}|", "|---".repeat(7))?;
        for (stem, task) in self.tasks.iter().zip(&tasks) {
            let (name, count) =
                (stem.file_name().unwrap_or_default().display(), task.records.len());
            ensure!(count > 0, "{name} has no records");
            let start = Instant::now();
            let replies = task.records.iter().map(|it| Ok(engine.create(&task.request(it)?)?));
            let replies = replies.collect::<Result<Vec<_>>>()?;
            let seconds = start.elapsed().as_secs_f64() / count as f64;

            let Scores { verdicts, f1, remark } = self.score(task, &replies);
            let right = percent(verdicts.iter().filter(|&&it| it).count(), count);
            let [f1, auroc] = [f1, separation(&replies, &verdicts)]
                .map(|figure| figure.map_or_else(|| "-".to_owned(), |it| format!("{it:.2}")));
            writeln!(
                table,
                "| {name} | {count} | {right} | {f1} | {auroc} | {seconds:.2} | {remark} |"
            )?;
        }
        Ok(())
    }

    fn score(&self, task: &Task, replies: &[Reply]) -> Scores {
        let expected = task.records.iter().map(|record| &record.expected);
        if task.schema.is_none() {
            return score_calls(replies, &Vec::from_iter(expected));
        }
        // A reply without a value is wrong in every field.
        let answers: Vec<Value> = replies.iter().map(|it| it.parse().unwrap_or_default()).collect();
        let pairs = answers.iter().zip(expected);
        if let Some(key) = task.label_key() {
            let labels = pairs.map(|(answer, expected)| (&answer[key], &expected[key]));
            let (f1, commonest) = score::of_labels(labels.clone());
            let remark = format!("{:.0}% give the commonest answer", 100.0 * commonest);
            return Scores {
                verdicts: labels.map(|(a, b)| a == b).collect(),
                f1: Some(f1),
                remark,
            };
        }
        let mut matches = Matches::default();
        let verdicts =
            pairs.map(|(it, right)| matches.add_fields(it, right, &self.loose)).collect();
        Scores { verdicts, f1: Some(matches.f1()), remark: String::new() }
    }
}

struct Scores {
    /// Whether each record is wholly right.
    verdicts: Vec<bool>,
    f1: Option<f64>,
    remark: String,
}

fn score_calls(replies: &[Reply], expected: &[&Value]) -> Scores {
    let judge = |(reply, expected): (&Reply, &&Value)| {
        let calls = Vec::from_iter(reply.tool_calls().map(|call| (&*call.name, &call.input)));
        // A call that was cut is not among `tool_calls`, and is no refusal to call either.
        let has_begun = reply.content.iter().any(|block| matches!(block, molde::Block::ToolUse(_)));
        has_begun != calls.is_empty() && score::calls_are_right(&calls, expected)
    };
    let verdicts: Vec<bool> = replies.iter().zip(expected).map(judge).collect();
    let kinds = [(false, "a call"), (true, "none")].into_iter().filter_map(|(is_null, due)| {
        let of_kind = verdicts.iter().zip(expected).filter(|(_, it)| it.is_null() == is_null);
        let (right, all) = (of_kind.clone().filter(|(right, _)| **right).count(), of_kind.count());
        (all > 0).then(|| format!("{right} of {all} where {due} is due"))
    });
    let remark = Vec::from_iter(kinds).join("; ");
    Scores { verdicts, f1: None, remark }
}

/// How well a record's least confident leaf tells right records from wrong ones, among those that
/// have a leaf.
fn separation(replies: &[Reply], verdicts: &[bool]) -> Option<f64> {
    let least = |reply: &Reply| {
        reply.stop.confidence.iter().flatten().map(|leaf| leaf.probability).reduce(f32::min)
    };
    let [right, wrong] = [true, false].map(|side| {
        let of_side = replies.iter().zip(verdicts).filter(|(_, verdict)| **verdict == side);
        Vec::from_iter(of_side.filter_map(|(reply, _)| least(reply)))
    });
    Some(f64::from(auroc(&right, &wrong))).filter(|it| !it.is_nan())
}

fn percent(part: usize, whole: usize) -> String {
    format!("{:.0}%", 100.0 * part as f64 / whole as f64)
}
