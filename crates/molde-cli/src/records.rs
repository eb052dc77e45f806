//! The arguments that say how records are read and run, which `batch` and `eval` share.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum, value_parser};
use molde::EngineOptions;
use molde_batch::{Encoding, Input, Layout, Quoting, Report, Template};

use crate::answer::AnswerArgs;
use crate::failure::{Failure, Result};
use crate::input::{STDIN, Text};
use crate::learn::LearnArgs;

#[derive(Args)]
pub struct RecordArgs {
    /// A CSV, TSV, Excel, Parquet, JSON Lines or text file, or a folder of text files
    pub input: PathBuf,

    /// The prompt for each record, with the names of columns in braces
    #[arg(short, long, value_name = "TEMPLATE", default_value = "{text}")]
    pub prompt: Template,

    /// The same, from a file
    #[arg(long, value_name = "FILE", conflicts_with = "prompt")]
    prompt_file: Option<PathBuf>,

    /// The sheet of a workbook [default: the one with the prompt's columns]
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,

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
    pub max_tokens: u32,

    /// The records that run at once
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = value_parser!(u8).range(1..=64))]
    parallel: u8,

    /// The share of errors to allow among rows that nobody checks, such as 0.05 or 5%
    #[arg(long, value_name = "RATE", value_parser = error_rate)]
    pub max_error: Option<f64>,

    /// Also write a page on which to look at the results and correct them
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum InputFormat {
    #[value(alias = "tsv")]
    Csv,
    Jsonl,
    Lines,
    Xlsx,
    Parquet,
}

#[derive(Clone, Copy, ValueEnum)]
enum QuotingName {
    Cells,
    None,
}

impl RecordArgs {
    /// Reads the prompt's file, once it is sure that at most one of all the files is standard input.
    pub fn resolve(&mut self, answer: &AnswerArgs, learn: &LearnArgs) -> Result {
        let others =
            [answer.constraint.path(), answer.system_file.as_deref(), learn.examples.as_deref()];
        let own = [Some(&*self.input), self.prompt_file.as_deref()];
        if others.into_iter().chain(own).filter(|path| *path == Some(Path::new(STDIN))).count() > 1
        {
            return Err(Failure::BadInput("only one file can be standard input".into()));
        }
        if let Some(path) = &self.prompt_file {
            let refuse = |error| Failure::BadInput(format!("{}: {error}", path.display()));
            self.prompt = Text::read_wording(path)?.parse().map_err(refuse)?;
        }
        Ok(())
    }

    pub fn input(&self) -> Input {
        let mut input = self.other(&self.input);
        input.sheet.clone_from(&self.sheet);
        (input.id, input.header_line) = (self.id.clone(), self.header_line);
        input.layout = self.input_format.map(|format| match format {
            InputFormat::Csv => Layout::Table,
            InputFormat::Jsonl => Layout::JsonLines,
            InputFormat::Lines => Layout::Lines,
            InputFormat::Xlsx => Layout::Workbook,
            InputFormat::Parquet => Layout::Parquet,
        });
        input
    }

    /// How to read a file of examples. Unless it is the input, it has a layout of its own.
    pub fn examples(&self, path: &Path) -> Input {
        if path == self.input { self.input() } else { self.other(path) }
    }

    pub fn engine_options(&self) -> EngineOptions {
        EngineOptions::default().with_parallel(self.parallel.into())
    }

    pub fn report(&self) -> Result<Option<Report>> {
        Ok(self.report.as_ref().map(Report::new).transpose()?)
    }

    fn other(&self, path: &Path) -> Input {
        let mut input = Input::new(path, self.prompt.clone());
        input.encoding = self.encoding;
        input.quoting = self.quoting.map(|name| match name {
            QuotingName::Cells => Quoting::Cells,
            QuotingName::None => Quoting::None,
        });
        input
    }
}

/// `0.9` or `90%`.
pub fn share(text: &str) -> std::result::Result<f64, String> {
    let (number, whole) = text.strip_suffix('%').map_or((text, 1.0), |number| (number, 100.0));
    let share = number.trim().parse::<f64>().ok().map(|number| number / whole);
    let hint = "give a share from 0 to 1, such as 0.05, or a percentage, such as 5%";
    share.filter(|share| (0.0..=1.0).contains(share)).ok_or_else(|| hint.to_owned())
}

fn error_rate(text: &str) -> std::result::Result<f64, String> {
    let reason = "no number of labels can vouch for 0%, and 100% allows anything";
    Some(share(text)?).filter(|&rate| rate > 0.0 && rate < 1.0).ok_or_else(|| reason.to_owned())
}
