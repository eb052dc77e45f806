//! `molde batch`: a file of records to a file of results. The work is done by `molde_batch`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum, value_parser};
use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressState, ProgressStyle};
use molde::{Engine, EngineOptions, Message, StopReason};
use molde_batch::{
    Encoding, Fingerprint, Input, Job, Layout, Output, Quoting, Records, Summary, Template,
};
use serde_json::json;

use crate::answer::{AnswerArgs, END_A_LOOP};
use crate::failure::{Failure, Result, note};
use crate::input::STDIN;
use crate::model::{ModelArgs, load, rejection, show_prompt};

#[derive(Args)]
pub struct Batch {
    /// A CSV, TSV, JSON Lines or text file, or a folder of text files
    input: PathBuf,

    /// The results, as JSON Lines or, by its extension, CSV or TSV. The same command resumes it
    #[arg(short, long, value_name = "FILE", required_unless_present = "show_prompt")]
    output: Option<PathBuf>,

    /// The prompt for each record, with the names of columns in braces
    #[arg(short, long, value_name = "TEMPLATE", default_value = "{text}")]
    prompt: Template,

    /// The column that identifies a record [default: `id`, or else the number of its row]
    #[arg(long, value_name = "COLUMN")]
    id: Option<String>,

    /// What the input holds [default: by its extension]
    #[arg(long, value_name = "FORMAT")]
    input_format: Option<InputFormat>,

    /// The input's encoding, if it is neither UTF-8 nor UTF-16 with a byte-order mark
    #[arg(long, value_name = "NAME")]
    encoding: Option<Encoding>,

    /// Whether quotes enclose a table's cells or are only text [default: cells, unless in doubt]
    #[arg(long, value_name = "HOW")]
    quoting: Option<QuotingName>,

    /// The line of a table's header [default: the one with the prompt's columns]
    #[arg(long, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    header_line: Option<u64>,

    /// Give up on a record after this many tokens
    #[arg(long, value_name = "N", default_value_t = 1024, value_parser = value_parser!(u32).range(1..))]
    max_tokens: u32,

    /// The records that run at once
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u8).range(1..=64))]
    parallel: u8,

    #[command(flatten)]
    answer: AnswerArgs,

    #[command(flatten)]
    model: ModelArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum InputFormat {
    #[value(alias = "tsv")]
    Csv,
    Jsonl,
    Lines,
}

#[derive(Clone, Copy, ValueEnum)]
enum QuotingName {
    Cells,
    None,
}

impl Batch {
    pub fn run(self) -> Result {
        if self.input == Path::new(STDIN) && self.answer.schema == Path::new(STDIN) {
            return Err(Failure::BadInput("only one file can be standard input".into()));
        }
        let (mut request, schema) = self.answer.request()?;
        request.max_tokens = Some(self.max_tokens);
        let Some(output) = self.output.as_ref().filter(|_| !self.answer.show_prompt) else {
            let request = request.with_message(Message::user(self.input().first_prompt()?));
            return show_prompt(
                &self.model.load(EngineOptions::default().with_parallel(1))?,
                &request,
            );
        };
        let output = Output::new(output)?;
        let results = output.results().to_owned();
        let records = self.input().read(&output)?;
        report_doubts(&records);

        let options = EngineOptions::default().with_parallel(self.parallel.into());
        let (model, options) = self.model.resolve(options)?;
        let engine = load(&model, options.clone())?;
        let fingerprint = Fingerprint::default()
            .with_file("model", &model)?
            .with("chat template", &json!(options.chat_template))
            .with("schema", &json!([schema.documents, self.answer.style.to_json()]));
        let job = Job::open(records, request, output, fingerprint)?;

        let started = Instant::now();
        let bar = start(job.summary());
        let summary = job.run(&engine, |so_far| bar.set_position(so_far.done));
        drop(bar);
        let summary = summary.map_err(|error| why_stopped(&engine, error))?;
        note(&report(&summary, started.elapsed()));
        match summary.without_value {
            0 => Ok(()),
            _ => Err(Failure::Incomplete(why_incomplete(&summary, &results))),
        }
    }

    fn input(&self) -> Input {
        let layout = self.input_format.map(|format| match format {
            InputFormat::Csv => Layout::Table,
            InputFormat::Jsonl => Layout::JsonLines,
            InputFormat::Lines => Layout::Lines,
        });
        let mut input = Input::new(&self.input, self.prompt.clone());
        (input.id, input.layout, input.encoding) = (self.id.clone(), layout, self.encoding);
        input.header_line = self.header_line;
        input.quoting = self.quoting.map(|name| match name {
            QuotingName::Cells => Quoting::Cells,
            QuotingName::None => Quoting::None,
        });
        input
    }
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
fn start(&Summary { total, resumed, .. }: &Summary) -> ProgressBar {
    if resumed > 0 {
        note(&format!("{resumed} of {total} records were done before"));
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
    let needs_room = cut > finished + repeating;
    if needs_room {
        message += "; those that were cut need more --max-tokens, or --finish";
    }
    if *repeating > 0 {
        message += &format!("; {repeating} were repeating themselves, so {END_A_LOOP}");
    }
    if needs_room || *repeating > 0 {
        message += ". With other options it is another job, which needs another output";
    }
    message
}
