//! `molde eval`: how good a job's answers are, on a labelled file.

use std::io::{self, Write};

use clap::Args;
use molde::Message;
use molde::learn::Threshold;
use molde_batch::{Evaluation, Measure, Score, Scores};
use serde_json::json;
use unicode_width::UnicodeWidthStr;

use crate::answer::AnswerArgs;
use crate::explain::printable;
use crate::failure::{Failure, Result, note};
use crate::learn::{LearnArgs, progress};
use crate::model::{ModelArgs, show_prompt};
use crate::records::{RecordArgs, share};

const DEFAULT_MAX_ERROR: f64 = 0.1;

#[derive(Args)]
#[command(mut_arg("input", |it| it.help("A labelled CSV, TSV or JSON Lines file")))]
pub struct Eval {
    #[command(flatten)]
    records: RecordArgs,

    /// Print the figures as JSON
    #[arg(long)]
    json: bool,

    /// Exit with status 4 if any field scores less, such as 0.9 or 90%
    #[arg(long, value_name = "SCORE", value_parser = share)]
    min_score: Option<f64>,

    /// Do not also answer by plain decoding, which takes about as long again
    #[arg(long)]
    no_baseline: bool,

    #[command(flatten)]
    answer: AnswerArgs,

    #[command(flatten)]
    learn: LearnArgs,

    #[command(flatten)]
    model: ModelArgs,
}

impl Eval {
    pub fn run(mut self) -> Result {
        self.records.resolve(&self.answer, &self.learn)?;
        let Self { records, learn, .. } = &self;
        let task = self.answer.request()?.0.with_max_tokens(records.max_tokens);
        let (report, labelled) = (records.report()?, learn.read_labelled(&records.input(), &task)?);
        let mut material =
            learn.material(&task, Some(&records.prompt), |it| records.examples(it))?;
        let engine = self.model.load(records.engine_options())?;
        let mut learnt = material.learn(&engine, &task)?;
        let fitted = learnt.apply(task.clone())?;
        if self.answer.show_prompt {
            let message = Message::user(records.input().first_prompt()?);
            return show_prompt(&engine, &fitted.with_message(message));
        }

        let bar = progress("Answering the labelled rows", labelled.examples().len());
        let mut evaluation = Evaluation::run(&engine, &fitted, &labelled, || bar.inc(1))?;
        if let Some(study) = &learnt.study {
            evaluation.cross_validate(&engine, (&task, study), || bar.inc(1))?;
        }
        drop(bar);
        let trials = evaluation.trials();
        if trials.is_empty() {
            return Err(Failure::BadInput(
                "every row was learnt from, so none can be scored".into(),
            ));
        }
        if !self.no_baseline && !task.plain {
            let bar = progress("Answering them by plain decoding", trials.len());
            evaluation.compare_with_plain(&engine, &task, || bar.inc(1))?;
        }
        learnt.fit = learnt.fit.map(|fit| fit.with_trials(trials));
        material.save(&learnt)?;

        let scores = evaluation.scores(records.max_error.unwrap_or(DEFAULT_MAX_ERROR));
        let text = if self.json { json!(scores).to_string() } else { describe(&scores) };
        report.iter().try_for_each(|report| report.write_evaluation(&evaluation, &scores))?;
        let printed = writeln!(io::stdout(), "{text}");
        if scores.whole.accepted.is_none() {
            note(&why_none_is_accepted(scores.max_error));
        }
        self.check_minimum(&scores).and(printed.map_err(Failure::from))
    }

    fn check_minimum(&self, scores: &Scores) -> Result {
        let least = self.min_score.unwrap_or(0.0);
        let low = scores.fields.iter().filter(|field| field.score < least);
        let low =
            Vec::from_iter(low.map(|it| format!("{} ({:.3})", printable(&it.field), it.score)));
        if low.is_empty() {
            return Ok(());
        }
        Err(Failure::BelowMinimum(format!("below --min-score {least}: {}", low.join(", "))))
    }
}

pub fn why_none_is_accepted(max_error: f64) -> String {
    format!(
        "No row can be accepted unchecked at {} error: that takes at least {} labelled rows which \
         are answered surely and rightly. Label more, or raise --max-error",
        percent(max_error),
        Threshold::trials_needed(max_error)
    )
}

pub fn percent(share: f64) -> String {
    format!("{}%", (share * 1e4).round() / 1e2)
}

fn describe(scores: &Scores) -> String {
    let accepted = format!("accepted at {} error", percent(scores.max_error));
    let headings = ["", "rows", "", "score", "95% interval", "plain", "gain", &accepted];
    let whole = Some(&scores.whole).filter(|_| scores.fields.len() > 1);
    let rows = scores.fields.iter().chain(whole).map(row);
    let table = Vec::from_iter([headings.map(str::to_owned)].into_iter().chain(rows));
    let width = |column: usize| table.iter().map(|row| row[column].width()).max().unwrap_or(0);
    let line = |row: &[String; 8]| {
        let cells = row.iter().enumerate().map(|(column, cell)| {
            let padding = " ".repeat(width(column) - cell.width());
            if column == 0 { format!("{cell}{padding}") } else { format!("  {padding}{cell}") }
        });
        String::from_iter(cells)
    };

    let mut lines = Vec::from_iter(table.iter().map(line));
    for field in scores.fields.iter().filter(|field| !field.confusions.is_empty()) {
        lines.push(format!("\nCommonest mistakes in {}:", printable(&field.field)));
        let shown = |value: &serde_json::Value| printable(&format!("{:.50}", value.to_string()));
        lines.extend(field.confusions.iter().map(|it| {
            format!("{:4}  {} was answered {}", it.count, shown(&it.expected), shown(&it.given))
        }));
    }
    if scores.skipped > 0 {
        let why = "that stand in the prompt as examples, or that a saved fit has learnt from";
        lines.push(format!("\nRows {why}, are not scored: {}.", scores.skipped));
    }
    lines.join("\n")
}

fn row(score: &Score) -> [String; 8] {
    let is_f1 = score.measure == Measure::F1;
    let figure = |it: f64| if is_f1 { format!("{it:.2}") } else { format!("{:.1}%", 100.0 * it) };
    let gain = |it: f64| if is_f1 { format!("{it:+.2}") } else { format!("{:+.1}", 100.0 * it) };
    let accepted = score.accepted.map_or(0, |threshold| threshold.accepted);
    [
        printable(&score.field),
        score.rows.to_string(),
        if is_f1 { "F1" } else { "accuracy" }.to_owned(),
        figure(score.score),
        score.interval.map(figure).join(" to "),
        score.plain.map_or("-".to_owned(), figure),
        score.plain.map_or("-".to_owned(), |plain| gain(score.score - plain)),
        format!("{accepted} ({:.0}%)", 100.0 * accepted as f64 / score.rows as f64),
    ]
}
