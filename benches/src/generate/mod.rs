//! Times whole answers from molde and from llama-server.
//!
//! Both get the same file, threads, context and schema, and decode greedily. llama-server gets
//! the prompt of molde's plain decoding, which shows the whole schema.
//! Only one is loaded at a time. Each turn starts it afresh and warms every slot with the shared
//! prefix alone, so that no timed prompt is ever found whole in a cache.

mod engine;
mod server;
mod table;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use molde::backend::TokenId;

use self::engine::Molde;
use self::server::Server;
use self::table::Row;
use crate::clients::ask_all;
use crate::llama_server::{Conditions, LlamaServer};
use crate::task::Task;
use crate::workload::model_file;

/// The `generate` command.
#[derive(Args)]
pub struct Generate {
    /// `tickets`, `calls`, or the start of the names TASK.task.json and TASK.dev.jsonl
    #[arg(long, default_value = "tickets")]
    task: PathBuf,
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
    /// llama-server's slots, where it does better with another number [default: --slots]
    #[arg(long, value_name = "N")]
    server_slots: Option<usize>,
    /// Print every answer on stderr
    #[arg(long)]
    show: bool,
    #[command(flatten)]
    conditions: Conditions,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Contender {
    LlamaServer,
    Molde,
    /// Token by token, with the schema shown as written
    Plain,
    /// With every free string quoted
    Quote,
    NoPromptDrafts,
    NoGrammarDrafts,
    NoPrecedentDrafts,
    NoDrafts,
    /// Without drafts too, which would stand in for it
    NoForcedText,
    NoPrefixReuse,
    NoSharedBatches,
    FlashAttention,
    NoFlashAttention,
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
    /// Tokens that were guessed, read, and not written.
    wasted: usize,
    passes: usize,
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
        let (conditions, mut for_server) = (&self.conditions, self.conditions.clone());
        for_server.slots = self.server_slots.unwrap_or(conditions.slots);
        let (model, mut task) = (model_file(&conditions.model)?, Task::read(&self.task, 0)?);
        task.records.truncate(self.records.map_or(usize::MAX, usize::from));
        let schema = task.schema.as_ref().context("the task must have a schema")?;
        let slots = 0..conditions.slots.max(for_server.slots);
        let greetings: Vec<_> = slots.map(|slot| format!("Hello {slot}.")).collect();
        let prompter = Molde::load(conditions, &model, &task, Contender::Plain)?;
        let warm_up = prompter.questions(greetings.iter())?;
        let questions = prompter.questions(task.records.iter().map(|record| &record.text))?;
        drop(prompter);

        let contenders = match self.contenders.as_slice() {
            [] => Contender::value_variants(),
            chosen => chosen,
        };
        let mut rows: Vec<_> = contenders.iter().map(|&contender| Row::new(contender)).collect();
        for _ in 0..self.rounds.get() {
            for &mode in &self.modes {
                for row in &mut rows {
                    let (answerer, slots): (Box<dyn Answerer>, _) = match row.contender {
                        Contender::LlamaServer => {
                            let server = LlamaServer::start(&for_server, &model)?;
                            (Box::new(Server { server, schema }), for_server.slots)
                        }
                        variant => {
                            let molde = Molde::load(conditions, &model, &task, variant)?;
                            (Box::new(molde), conditions.slots)
                        }
                    };
                    let clients = if mode == Mode::Batch { slots } else { 1 };
                    ask(&*answerer, &warm_up[..clients], clients)?;
                    let turn = ask(&*answerer, &questions, clients)?;
                    if self.show {
                        turn.answers.iter().for_each(|answer| eprintln!("{:?}", answer.text));
                    }
                    row.add(mode, turn);
                }
            }
        }
        Ok(table::render(&rows, &task))
    }
}

fn ask(answerer: &dyn Answerer, questions: &[Question], clients: usize) -> Result<Turn> {
    let start = Instant::now();
    let answers = ask_all(questions, clients, |question| answerer.answer(question))?;
    Ok(Turn { answers, elapsed: start.elapsed() })
}
