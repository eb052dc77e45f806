//! Times whole answers from molde and from llama-server.
//!
//! Both get the same file, threads, slots, context, prompt tokens and schema, and decode greedily.
//! Only one is loaded at a time. Each turn starts it afresh and warms every slot with the shared
//! prefix alone, so that no timed prompt is ever found whole in a cache.

mod engine;
mod server;
mod table;

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use clap::{Args, ValueEnum};
use molde::backend::TokenId;

use self::engine::Molde;
use self::server::Server;
use self::table::Row;
use crate::workload::{Name, Workload, model_file};

const CONTEXT: u32 = 8192;

/// The `generate` command.
#[derive(Args)]
pub struct Generate {
    /// A catalogue name or a GGUF file
    #[arg(long, default_value = "smollm2-360m")]
    model: String,
    /// The model-labelled records
    #[arg(long, default_value = "tickets")]
    workload: Name,
    /// Take only the first N records
    #[arg(long, value_name = "N")]
    records: Option<std::num::NonZeroUsize>,
    /// Who takes part. Ratios are to the first [default: all]
    #[arg(long, value_delimiter = ',')]
    contenders: Vec<Contender>,
    /// Send the records one at a time, as a batch that fills the slots, or both
    #[arg(long, value_delimiter = ',', default_value = "single,batch")]
    modes: Vec<Mode>,
    /// Turns for each contender. Times are the medians of the turns
    #[arg(long, default_value = "3")]
    rounds: std::num::NonZeroUsize,
    /// CPU threads
    #[arg(long, default_value_t = 2)]
    threads: usize,
    /// Requests that run at once
    #[arg(long, default_value_t = 4)]
    slots: usize,
    /// Print every answer on stderr
    #[arg(long)]
    show: bool,
    /// The llama-server program. It is started on a free loopback port
    #[arg(long, value_name = "FILE", default_value = "llama-server")]
    server: PathBuf,
    /// More arguments for llama-server
    #[arg(last = true)]
    server_args: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Contender {
    LlamaServer,
    Molde,
    NoPromptDrafts,
    NoGrammarDrafts,
    NoDrafts,
    /// Without drafts too, which would stand in for it
    NoForcedText,
    NoPrefixReuse,
    NoSharedBatches,
    FlashAttention,
    NoFlashAttention,
    /// The same prompt with no schema enforced, and no drafts
    Unconstrained,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Mode {
    Single,
    Batch,
}

/// One prompt, in the form that each contender takes.
struct Question<'a> {
    text: &'a str,
    tokens: Vec<TokenId>,
}

struct Answer {
    text: String,
    /// Tokens of the prompt that were not in the cache.
    read: usize,
    written: usize,
    passes: usize,
    /// From the logits of the prompt to the end, by the contender's own clock.
    writing: Duration,
}

trait Answerer: Sync {
    fn answer(&self, question: &Question) -> Result<Answer>;
}

/// The answers to all the questions, in order, and the time that they took together.
struct Turn {
    answers: Vec<Answer>,
    elapsed: Duration,
}

impl Generate {
    /// Takes every turn, and gives the table.
    pub fn run(&self) -> Result<String> {
        let (model, mut workload) = (model_file(&self.model)?, Workload::new(self.workload)?);
        workload.records.truncate(self.records.map_or(usize::MAX, usize::from));
        let greetings: Vec<_> = (0..self.slots).map(|slot| format!("Hello {slot}.")).collect();
        let prompter = Molde::load(self, &model, &workload, Contender::Molde)?;
        let warm_up = prompter.questions(greetings.iter())?;
        let questions = prompter.questions(workload.records.iter().map(|record| &record.text))?;
        drop(prompter);

        let contenders = match self.contenders.as_slice() {
            [] => Contender::value_variants(),
            chosen => chosen,
        };
        let mut rows: Vec<_> = contenders.iter().map(|&contender| Row::new(contender)).collect();
        for _ in 0..self.rounds.get() {
            for &mode in &self.modes {
                for row in &mut rows {
                    let answerer: Box<dyn Answerer> = match row.contender {
                        Contender::LlamaServer => Box::new(Server::start(self, &model, &workload)?),
                        variant => Box::new(Molde::load(self, &model, &workload, variant)?),
                    };
                    let clients = if mode == Mode::Batch { self.slots } else { 1 };
                    ask(&*answerer, &warm_up[..clients], clients)?;
                    let turn = ask(&*answerer, &questions, clients)?;
                    if self.show {
                        turn.answers.iter().for_each(|answer| eprintln!("{:?}", answer.text));
                    }
                    row.add(mode, turn);
                }
            }
        }
        Ok(table::render(&rows, &workload))
    }
}

/// Each client asks the next open question as soon as it has its last answer.
fn ask(answerer: &dyn Answerer, questions: &[Question], clients: usize) -> Result<Turn> {
    let (next, start) = (AtomicUsize::new(0), Instant::now());
    let client = || -> Result<Vec<_>> {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let open = indices.take_while(|&index| index < questions.len());
        open.map(|index| Ok((index, answerer.answer(&questions[index])?))).collect()
    };
    let mut answers = Vec::new();
    thread::scope(|scope| {
        let running: Vec<_> = (0..clients).map(|_| scope.spawn(client)).collect();
        running.into_iter().try_for_each(|client| {
            answers.extend(client.join().map_err(|_| anyhow!("a client panicked"))??);
            anyhow::Ok(())
        })
    })?;
    let elapsed = start.elapsed();
    answers.sort_by_key(|(index, _)| *index);
    Ok(Turn { answers: answers.into_iter().map(|(_, answer)| answer).collect(), elapsed })
}
