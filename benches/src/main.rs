//! The `molde-bench` command.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Instant;

use anyhow::Result;
use clap::{Args, Parser, ValueEnum};
use molde_bench::answer::Answer;
use molde_bench::confidence::Separation;
use molde_bench::engines::{Llguidance, Molde};
use molde_bench::faithful::Reach;
use molde_bench::generate::Generate;
use molde_bench::hostile::Hostile;
use molde_bench::passes::Passes;
use molde_bench::quality::{Promise, Quality};
use molde_bench::replay::Tokenized;
use molde_bench::report::{Column, Report};
use molde_bench::walk::{Findings, Walker};
use molde_bench::{cases, chart};
use molde_grammar::Vocabulary;
use molde_llama::Tokenizer;
use molde_schema::{Draft, KeyOrder, Options, Style};

/// The engines take turns on this many files, so that a slow spell of the machine hits both.
const FILES_PER_TURN: usize = 100;

/// Conformance and speed of molde, beside its peers.
#[derive(Parser)]
enum Command {
    /// Feed each schema's instances through the masks, and time every step
    Replay(Replay),
    /// Take random walks through the masks, and have an independent validator judge each value
    Walk(Walk),
    /// Check that the default style can write each valid instance, once it is respelled
    Faithful(Corpus),
    /// Time each step under schemas that are made to be slow, and a plain request beside them
    Hostile(Hostile),
    /// Time a token in passes of each size
    Passes(Passes),
    /// Time whole answers beside llama-server's, and with each saving turned off
    Generate(Generate),
    /// Answer the Messages requests on stdin, one a line, through the Rust library
    Answer(Answer),
    /// Show how well confidence tells right fields from wrong ones
    Confidence(Separation),
    /// Score the answers to labelled tasks
    Quality(Quality),
    /// Count how often the rows that are accepted unchecked keep to the chosen rate of errors
    Promise(Promise),
}

#[derive(Args)]
struct Corpus {
    /// The draft of schemas that declare none: 4, 6, 7, 2019-09 or 2020-12 [default: 2020-12, which
    /// a replay reads with producers' habits]
    #[arg(long)]
    draft: Option<Draft>,
    /// Take only every Nth file
    #[arg(long, value_name = "N", default_value = "1")]
    every: std::num::NonZeroUsize,
    /// Files of case lines, MaskBench or Test Suite files, or folders of those
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
}

#[derive(Args)]
struct Replay {
    /// A GGUF file, of which only the vocabulary is read
    #[arg(long, value_name = "FILE")]
    vocab: PathBuf,
    /// Run only this engine [default: both, or molde with --json]
    #[arg(long)]
    engine: Option<EngineName>,
    /// Use molde's default style, which generation does, and not its widest. llguidance then gets the same spacing
    #[arg(long)]
    default_style: bool,
    /// The order that molde allows keys in
    #[arg(long, default_value = "declared")]
    key_order: Order,
    /// Have molde take formats for annotations
    #[arg(long)]
    ignore_formats: bool,
    /// Give molde the Test Suite's remote documents, which lie in this folder
    #[arg(long, value_name = "FOLDER")]
    remotes: Option<PathBuf>,
    /// Empty molde's cache of masks before each schema
    #[arg(long)]
    no_sharing: bool,
    /// Replay only the first valid text of each schema, so that no engine gains from an earlier one
    #[arg(long)]
    first_text: bool,
    /// Have each step also find the forced tokens, with the model's tokenizer
    #[arg(long)]
    forced: bool,
    /// Print one result line for each case
    #[arg(long)]
    json: bool,
    /// Also draw the percentiles of step time, as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    #[command(flatten)]
    corpus: Corpus,
}

#[derive(Args)]
struct Walk {
    /// A GGUF file, of which only the vocabulary is read [default: one token for each byte]
    #[arg(long, value_name = "FILE")]
    vocab: Option<PathBuf>,
    /// Walks for each schema, in each of the default and the widest style
    #[arg(long, default_value_t = 20)]
    walks: u32,
    /// The seed of the first walk
    #[arg(long, default_value_t = 0)]
    seed: u32,
    #[command(flatten)]
    corpus: Corpus,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum EngineName {
    Molde,
    Llguidance,
}

#[derive(Clone, Copy, ValueEnum)]
enum Order {
    Declared,
    Any,
}

fn main() -> Result<ExitCode> {
    match Command::parse() {
        Command::Replay(replay) => replay.run().map(|()| ExitCode::SUCCESS),
        Command::Walk(walk) => walk.run(),
        Command::Faithful(corpus) => {
            let mut reach = Reach::default();
            for file in corpus.files()? {
                cases::read(&file)?
                    .iter()
                    .for_each(|case| reach.add(case, corpus.draft.unwrap_or_default()));
            }
            print(&reach.to_string())
        }
        Command::Hostile(hostile) => print(&hostile.run()?),
        Command::Passes(passes) => print(&passes.run()?),
        Command::Generate(generate) => print(&generate.run()?),
        Command::Answer(answer) => answer.run(io::stdout()).map(|()| ExitCode::SUCCESS),
        Command::Confidence(separation) => print(&separation.run()?),
        Command::Quality(quality) => quality.run(io::stdout()).map(|()| ExitCode::SUCCESS),
        Command::Promise(promise) => promise.run(io::stdout()).map(|()| ExitCode::SUCCESS),
    }
}

fn print(table: &str) -> Result<ExitCode> {
    io::stdout().write_all(table.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

impl Corpus {
    fn files(&self) -> Result<Vec<PathBuf>> {
        Ok(cases::files(&self.paths)?.into_iter().step_by(self.every.get()).collect())
    }
}

impl Replay {
    fn run(&self) -> Result<()> {
        let files = self.corpus.files()?;
        let tokenizer = Tokenizer::load(&self.vocab)?;
        let only = self.engine.or(self.json.then_some(EngineName::Molde));
        let start = Instant::now();
        let molde =
            (only != Some(EngineName::Llguidance)).then(|| self.molde(&tokenizer)).transpose()?;
        let preparation = start.elapsed();
        let llguidance = || {
            let engine = Llguidance::new(&tokenizer, self.forced);
            engine.map(|it| if self.default_style { it.with_fixed_spacing() } else { it })
        };
        let llguidance = (only != Some(EngineName::Molde)).then(llguidance).transpose()?;

        let mut columns =
            ["molde", "llguidance"].map(|engine| Column { engine, outcomes: Vec::new() });
        let mut peak_cache = 0;
        for turn in files.chunks(FILES_PER_TURN) {
            let mut cases =
                turn.iter().map(|file| cases::read(file)).collect::<Result<Vec<_>>>()?;
            for case in cases.iter_mut().flatten().filter(|_| self.first_text) {
                case.valid.truncate(1);
                case.invalid.clear();
            }
            let cases = cases.iter().flatten().map(|case| Tokenized::new(case, &tokenizer));
            let cases = cases.collect::<Result<Vec<_>>>()?;
            if let Some(molde) = &molde {
                for case in &cases {
                    columns[0].outcomes.push(case.replay(molde));
                    peak_cache = peak_cache.max(molde.vocabulary.cached_bytes());
                }
            }
            if let Some(llguidance) = &llguidance {
                columns[1].outcomes.extend(cases.iter().map(|case| case.replay(llguidance)));
            }
        }

        let columns: Vec<_> =
            columns.into_iter().filter(|column| !column.outcomes.is_empty()).collect();
        if let Some(file) = &self.chart {
            std::fs::write(file, chart::svg(&Report(&columns)))?;
        }
        let mut out = io::BufWriter::new(io::stdout().lock());
        if self.json {
            for outcome in columns.iter().flat_map(|column| &column.outcomes) {
                writeln!(out, "{}", serde_json::to_string(outcome)?)?;
            }
        } else {
            write!(out, "{}", Report(&columns))?;
            if molde.is_some() {
                let megabytes = peak_cache as f64 / 1e6;
                writeln!(
                    out,
                    "\nmolde prepared the vocabulary in {preparation:.0?}; its cache peaked at {megabytes:.1} MB."
                )?;
            }
        }
        Ok(out.flush()?)
    }

    fn molde(&self, tokenizer: &Tokenizer) -> Result<Molde> {
        let key_order = match self.key_order {
            Order::Declared => KeyOrder::Declared,
            Order::Any => KeyOrder::Any,
        };
        let style = if self.default_style { Style::default() } else { Style::WIDEST };
        let style = style.with_key_order(key_order);
        let mut options = Options::default().with_style(style);
        (options.draft, options.ignores_formats) = (self.corpus.draft, self.ignore_formats);
        options.documents =
            self.remotes.as_deref().map(cases::remotes).transpose()?.unwrap_or_default();
        Ok(Molde {
            vocabulary: molde::vocabulary_of(tokenizer)?,
            options,
            shares_cache: !self.no_sharing,
            forces_with: self.forced.then(|| tokenizer.clone()),
        })
    }
}

impl Walk {
    fn run(&self) -> Result<ExitCode> {
        let vocabulary = match &self.vocab {
            Some(file) => molde::vocabulary_of(&Tokenizer::load(file)?)?,
            None => Vocabulary::bytes(),
        };
        let walker = Walker {
            vocabulary,
            draft: self.corpus.draft.unwrap_or_default(),
            walks: self.walks.into(),
            seed: self.seed.into(),
        };
        let mut findings = Findings::default();
        for file in self.corpus.files()? {
            cases::read(&file)?.iter().for_each(|case| walker.walk(case, &mut findings));
        }
        write!(io::stdout(), "{findings}")?;
        Ok(if findings.is_clean() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }
}
