//! `molde batch`: a file of records to a file of results. The work is done by `molde_batch`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::{Args, value_parser};
use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressState, ProgressStyle};
use molde::learn::Threshold;
use molde::{Engine, Message, Request, StopReason};
use molde_batch::{Fingerprint, Job, Output, Records, Summary, trials_of};
use serde_json::json;

use super::eval::{percent, why_none_is_accepted};
use crate::answer::{AnswerArgs, END_A_LOOP};
use crate::explain::printable;
use crate::failure::{Failure, Result, note};
use crate::learn::{LearnArgs, Learnt, Material, progress};
use crate::model::{ModelArgs, load, rejection, show_prompt};
use crate::records::RecordArgs;

/// The summary counts so many values of each enum, and the rest together.
const MOST_COUNTED: usize = 12;

#[derive(Args)]
pub struct Batch {
    /// The results, as JSON Lines or, by its extension, CSV, TSV, Excel or Parquet. The same command
    /// later does only the records that are new
    #[arg(short, long, value_name = "FILE", required_unless_present = "show_prompt")]
    output: Option<PathBuf>,

    /// Do only the first N records, to try a job out
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    limit: Option<u64>,

    /// Try the records that have no value again
    #[arg(long)]
    retry: bool,

    /// Read a text of more than so many characters in parts, and merge their values
    #[arg(long, value_name = "CHARACTERS", value_parser = part_size)]
    split: Option<NonZeroUsize>,

    /// Give the sheet a row for each item of this array
    #[arg(long, value_name = "FIELD")]
    explode: Option<String>,

    #[command(flatten)]
    records: RecordArgs,

    #[command(flatten)]
    answer: AnswerArgs,

    #[command(flatten)]
    learn: LearnArgs,

    #[command(flatten)]
    model: ModelArgs,
}

impl Batch {
    pub fn run(mut self) -> Result {
        self.records.resolve(&self.answer, &self.learn)?;
        let Self { records: given, learn, .. } = &self;
        if given.max_error.is_some() && learn.examples.is_none() && learn.fit.is_none() {
            return Err(Failure::BadInput("--max-error needs labels: add --examples".into()));
        }
        let (mut task, schema) = self.answer.request()?;
        let page = given.report()?;
        task.max_tokens = Some(given.max_tokens);
        task.confidence |= given.max_error.is_some() || page.is_some();
        let mut material = learn.material(&task, Some(&given.prompt), |it| given.examples(it))?;
        let Some(output) = self.output.as_ref().filter(|_| !self.answer.show_prompt) else {
            let message = Message::user(given.input().first_prompt()?);
            let engine = self.model.load(given.engine_options())?;
            let request = material.learn(&engine, &task)?.apply(task)?;
            return show_prompt(&engine, &request.with_message(message));
        };
        let output = Output::new(output)?;
        let (results, retired) = (output.results().to_owned(), output.retired().to_owned());
        let records = given.input().read(&output)?;
        report_doubts(&records);

        let (model, options) = self.model.resolve(given.engine_options())?;
        let engine = load(&model, options.clone())?;
        let mut learnt = material.learn(&engine, &task)?;
        let review =
            given.max_error.map(|it| threshold(it, (&engine, &task), &material, &mut learnt));
        let review = review.transpose()?;
        material.save(&learnt)?;
        let fingerprint = Fingerprint::default()
            .with_large_file("model", &model, &molde::store().imports.join("digests"))?
            .with("chat template", &json!(options.chat_template))
            .with("schema", &json!([schema.documents, self.answer.style.to_json()]));
        let fingerprint =
            given.max_error.iter().fold(fingerprint, |all, it| all.with("error rate", &json!(it)));
        let job = self.adjust(Job::open(records, learnt.apply(task)?, output, fingerprint)?)?;
        let mut job =
            page.into_iter().fold(review.into_iter().fold(job, Job::with_review), Job::with_report);

        let started = Instant::now();
        let bar = start(job.plan(&engine)?);
        let summary = job.run(&engine, |so_far| bar.set_position(so_far.done));
        drop(bar);
        let summary = summary.map_err(|error| why_stopped(&engine, error))?;
        note(&report(&summary, started.elapsed()));
        if summary.retired > 0 {
            let (count, file) = (summary.retired, retired.display());
            note(&format!("Results of records that changed or left: {count}. {file} keeps them"));
        }
        if let Some(path) = &summary.set_aside {
            note(&format!("The sheet that an earlier release wrote is now {}", path.display()));
        }
        if review.is_some() {
            note(&format!(
                "{} of {} records are marked for review",
                summary.to_review, summary.total
            ));
        }
        match (summary.without_value, summary.with_missed_parts) {
            (0, 0) => Ok(()),
            (0, count) => Err(Failure::Incomplete(format!(
                "{count} values in {} lack some parts of their text; see `missed`, \
                 and run it again with more --max-tokens or a smaller --split",
                results.display()
            ))),
            _ => Err(Failure::Incomplete(why_incomplete(&summary, &results))),
        }
    }

    fn adjust(&self, job: Job) -> Result<Job> {
        let job = if self.retry { job.with_retry() } else { job };
        let job = self.limit.into_iter().fold(job, Job::with_limit);
        let job = self.split.into_iter().try_fold(job, Job::with_split)?;
        Ok(self.explode.as_deref().into_iter().try_fold(job, Job::with_explode)?)
    }
}

/// A part of a few words would only be a mistake for tokens or pages.
fn part_size(text: &str) -> std::result::Result<NonZeroUsize, &'static str> {
    let size = text.parse().ok().filter(|it: &NonZeroUsize| it.get() >= 100);
    size.ok_or("give a number of characters from 100, such as 1000")
}

/// The confidence from which results need no review. The trials that show it join the fit.
fn threshold(
    max_error: f64,
    (engine, task): (&Engine, &Request),
    material: &Material,
    learnt: &mut Learnt,
) -> Result<Option<Threshold>> {
    if let Some((study, examples)) = learnt.study.as_ref().zip(material.examples.as_ref()) {
        let bar = progress("Cross-validating the examples", examples.examples().len());
        let trials = trials_of(engine, (task, study), examples, || bar.inc(1))?;
        learnt.fit = learnt.fit.take().map(|fit| fit.with_trials(trials));
    }
    let trials = learnt.fit.as_ref().map_or(&[][..], |fit| fit.trials());
    if trials.is_empty() && learnt.study.is_none() {
        let remedy = "save it with `molde eval`, or with --max-error";
        return Err(Failure::BadInput(format!("the fit has not been tried on labels; {remedy}")));
    }
    let threshold = Threshold::for_error(trials, max_error);
    note(&threshold.map_or_else(
        || why_none_is_accepted(max_error),
        |Threshold { accepted, .. }| {
            let (count, rate) = (trials.len(), percent(max_error));
            format!("At {rate} error, {accepted} of {count} labelled rows would need no review")
        },
    ));
    Ok(threshold)
}

fn why_stopped(engine: &Engine, error: molde_batch::Error) -> Failure {
    let failure = match error {
        molde_batch::Error::Engine(error) => rejection(engine, error),
        other => other.into(),
    };
    match failure {
        Failure::Other(cause) => Failure::Other(format!("{cause}; run it again to carry on")),
        failure => failure,
    }
}

/// Said at once, while somebody is still there to stop the job.
fn report_doubts(records: &Records) {
    if records.title_lines() > 0 {
        note(&format!(
            "The header is line {}; what is above it is skipped",
            records.title_lines() + 1
        ));
    }
    if (1..records.count()).contains(&records.numbered()) {
        note(&format!(
            "warning: {} of {} records have no id and get their row's number, which another may have",
            records.numbered(),
            records.count()
        ));
    }
    if let Some(fault) = records.first_fault() {
        let (bad, count) = (records.unusable(), records.count());
        note(&format!("warning: {bad} of {count} records cannot be used, starting with {fault}"));
    }
}

/// Records end in bursts, so the rate is the mean of this run and not that of the last seconds.
fn start(&Summary { total, resumed, retried, .. }: &Summary) -> ProgressBar {
    if resumed + retried > 0 {
        let again =
            if retried > 0 { format!(", and {retried} are tried again") } else { String::new() };
        note(&format!("{resumed} of {total} records were done before{again}"));
    } else {
        note(&format!("{total} records to do. If this is interrupted, run it again to carry on"));
    }
    let pace = move |state: &ProgressState, out: &mut dyn std::fmt::Write| {
        if state.pos() > resumed {
            let each = state.elapsed().div_f64((state.pos() - resumed) as f64);
            let left = HumanDuration(each.mul_f64((total - state.pos()) as f64));
            let _ = write!(out, ", {:.1} a minute, {left} left", 60.0 / each.as_secs_f64());
        }
    };
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} records{pace}")
        .expect("the layout is a valid template")
        .with_key("pace", pace);
    let bar = ProgressBar::new(total).with_style(style).with_position(resumed);
    bar.enable_steady_tick(Duration::from_secs(1));
    bar.with_finish(ProgressFinish::AndClear)
}

fn report(summary: &Summary, time: Duration) -> String {
    let counts = summary.stop_reasons.iter().map(|(reason, count)| format!("{count} {reason}"));
    let mut report =
        format!("{} records: {}", summary.total, counts.collect::<Vec<_>>().join(", "));
    if summary.finished > 0 {
        report += &format!(" ({} made to end by --finish)", summary.finished);
    }
    if summary.overruled > 0 {
        let count = summary.overruled;
        report += &format!("\nIn {count} of them the schema overruled the model; see `overruled`");
    }
    if summary.conflicting > 0 {
        let count = summary.conflicting;
        report += &format!("\nIn {count} of them the parts of the text disagree; see `conflicts`");
    }
    for (field, counts) in &summary.options {
        let mut counts = Vec::from_iter(counts);
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        let rest = counts.split_off(counts.len().min(MOST_COUNTED));
        let named = counts.iter().map(|(value, count)| format!("{count} {value}"));
        let others = rest.iter().map(|(_, count)| **count).sum::<u64>();
        let others = (others > 0).then(|| format!("{others} of {} other values", rest.len()));
        let line = format!("{field}: {}", Vec::from_iter(named.chain(others)).join(", "));
        report += &format!("\n{}", printable(&line));
    }
    if summary.output_tokens > 0 {
        let Summary { input_tokens: read, output_tokens: written, .. } = summary;
        let seconds = time.as_secs_f64();
        report += &format!(
            "\nRead {read} tokens and wrote {written} in {seconds:.1} s: {:.1} written a second",
            *written as f64 / seconds
        );
    }
    report
}

fn why_incomplete(summary: &Summary, results: &Path) -> String {
    let Summary { without_value, total, stop_reasons, finished, repeating, .. } = summary;
    let mut message =
        format!("{without_value} of {total} records have no value in {}", results.display());
    let cut = stop_reasons.get(StopReason::MaxTokens.name()).copied().unwrap_or(0);
    if cut > finished + repeating {
        message +=
            "; run it again with more --max-tokens, or --finish, to retry those that were cut";
    }
    if summary.too_long > 0 {
        message += &format!(
            "; {} are too long, so run it again with --split, or a smaller one",
            summary.too_long
        );
    }
    if *repeating > 0 {
        message += &format!("; {repeating} were repeating themselves, so {END_A_LOOP}");
        message += ". That makes it another job, which needs another output";
    }
    message
}
