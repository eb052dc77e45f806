//! How often answers are right, on labelled tasks and through the public API.

mod contender;
mod promise;
mod tf_idf;

use std::io::Write;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};
use serde_json::json;

use self::contender::{Answer, Answerer, Contender};
pub use self::promise::Promise;
use crate::clients::ask_all;
use crate::confidence::auroc;
use crate::llama_server::Conditions;
use crate::score::{self, Matches};
use crate::task::Task;
use crate::workload::model_file;

/// The `quality` command.
#[derive(Args)]
pub struct Quality {
    /// Who takes part. Each gets a column
    #[arg(long, value_delimiter = ',', default_value = "molde,plain")]
    contenders: Vec<Contender>,
    /// Take only the first N records of each task
    #[arg(long, value_name = "N", default_value_t = usize::MAX, hide_default_value = true)]
    records: usize,
    /// Let `learnt` and `tf-idf` learn from the first N records of TASK.pool.jsonl
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    examples: usize,
    /// Fields in which a leading on, at, in, for or the does not count
    #[arg(long, value_name = "FIELD", value_delimiter = ',')]
    loose: Vec<String>,
    /// List the options of each enum in the opposite order
    #[arg(long)]
    reverse: bool,
    /// Print every answer on stderr, as a line of JSON
    #[arg(long)]
    show: bool,
    /// Each is `tickets`, `calls`, or the start of the names TASK.task.json and TASK.dev.jsonl
    #[arg(required = true, value_name = "TASK")]
    tasks: Vec<PathBuf>,
    #[command(flatten)]
    conditions: Conditions,
}

impl Quality {
    /// Writes a table with a row for each task, as soon as that is done. One may take many minutes.
    pub fn run(&self, mut table: impl Write) -> Result<()> {
        let tasks = self
            .tasks
            .iter()
            .map(|stem| Task::read(stem, self.examples))
            .collect::<Result<Vec<_>>>()?;
        let model = model_file(&self.conditions.model)?;
        let names = self.contenders.iter().filter_map(Contender::to_possible_value);
        let names = Vec::from_iter(names.map(|name| name.get_name().to_owned()));
        writeln!(table, "| Task | Records | {} |", names.join(" | "))?;
        writeln!(table, "{}|", "|---".repeat(2 + names.len()))?;
        for (stem, mut task) in self.tasks.iter().zip(tasks) {
            task.records.truncate(self.records);
            if self.reverse {
                task.reverse_enums();
            }
            let (name, count) =
                (stem.file_name().unwrap_or_default().display(), task.records.len());
            ensure!(count > 0, "{name} has no records");
            let cell = |&contender| {
                let start = Instant::now();
                let answerer = Answerer::start(contender, (&self.conditions, &model), &task)?;
                let each = start.elapsed().as_secs_f64() / task.examples.len() as f64;
                let fitting =
                    (contender == Contender::Learnt).then(|| format!(" ({each:.3} s to learn)"));
                Ok(self.measure(&answerer, &task)? + &fitting.unwrap_or_default())
            };
            let cells = self.contenders.iter().map(cell).collect::<Result<Vec<_>>>()?;
            writeln!(table, "| {name} | {count} | {} |", cells.join(" | "))?;
        }
        Ok(())
    }

    /// The time includes the shared prefix and the priors, since each contender starts afresh.
    fn measure(&self, answerer: &Answerer, task: &Task) -> Result<String> {
        let (start, count) = (Instant::now(), task.records.len() as f64);
        let answers =
            ask_all(&task.records, self.conditions.slots, |it| answerer.answer(task, it))?;
        let seconds = start.elapsed().as_secs_f64() / count;

        let (verdicts, remark) = self.score(task, &answers);
        for ((record, answer), is_right) in task.records.iter().zip(&answers).zip(&verdicts) {
            if self.show {
                let (text, expected) = (&record.text, &record.expected);
                eprintln!(
                    "{}",
                    json!({ "text": text, "expected": expected, "right": is_right, "answer": answer })
                );
            }
        }
        let right = 100.0 * verdicts.iter().filter(|&&it| it).count() as f64 / count;
        let auroc = separation(&answers, &verdicts).map(|it| format!(", AUROC {it:.2}"));
        Ok(format!("{right:.1}% right, {remark}{}, {seconds:.3} s", auroc.unwrap_or_default()))
    }

    /// Whether each record is wholly right, and what else there is to say of this kind of task.
    fn score(&self, task: &Task, answers: &[Answer]) -> (Vec<bool>, String) {
        let pairs = answers.iter().zip(task.records.iter().map(|record| &record.expected));
        if task.schema.is_none() {
            let judge = |(answer, expected): (&Answer, _)| {
                answer.calls.as_ref().is_some_and(|calls| score::calls_are_right(calls, expected))
            };
            let kinds =
                [(false, "a call"), (true, "none")].into_iter().filter_map(|(is_null, due)| {
                    let of_kind =
                        pairs.clone().filter(|(_, expected)| expected.is_null() == is_null);
                    let (right, all) =
                        (of_kind.clone().filter(|&it| judge(it)).count(), of_kind.count());
                    (all > 0).then(|| format!("{right} of {all} where {due} is due"))
                });
            let remark = Vec::from_iter(kinds).join(", ");
            return (pairs.map(judge).collect(), remark);
        }
        if let Some(key) = task.label_key() {
            let labels = pairs.map(|(answer, expected)| (answer.value.get(key), &expected[key]));
            let (f1, commonest) = score::of_labels(labels.clone());
            let remark = format!("F1 {f1:.2}, {:.0}% alike", 100.0 * commonest);
            return (labels.map(|(given, expected)| given == Some(expected)).collect(), remark);
        }
        let mut matches = Matches::default();
        let verdicts = pairs.map(|(it, right)| matches.add_fields(&it.value, right, &self.loose));
        (verdicts.collect(), format!("F1 {:.2}", matches.f1()))
    }
}

/// How well confidence tells right records from wrong ones, among those that have any.
fn separation(answers: &[Answer], verdicts: &[bool]) -> Option<f32> {
    let [right, wrong] = [true, false].map(|side| {
        let of_side = answers.iter().zip(verdicts).filter(|(_, verdict)| **verdict == side);
        Vec::from_iter(of_side.filter_map(|(answer, _)| answer.confidence))
    });
    Some(auroc(&right, &wrong)).filter(|it| !it.is_nan())
}
