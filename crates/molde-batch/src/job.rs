//! Runs the records through an engine, several at once, and writes their results in order.
//!
//! The engine batches whatever is waiting and reads the prompts' common start once. All that is
//! needed here is to keep it supplied from a window of fixed size, and to wait for the oldest.

use std::collections::{BTreeMap, VecDeque};

use molde_engine::schema::SchemaError;
use molde_engine::{Block, Engine, Events, Message, Reply, Request, Sampling, Thinking};
use serde_json::json;

use crate::error::Result;
use crate::output::{Journal, Line};
use crate::records::{Record, Replay};
use crate::{Error, Fingerprint, Output, Records, Template, sources};

/// Records that are begun and not yet written. A slow one holds up the others only past this.
const WINDOW: usize = 128;

/// A batch that has its output to itself, and knows how far an earlier run came.
#[derive(Debug)]
pub struct Job {
    /// Those that have no result yet.
    records: Replay,
    template: Template,
    request: Request,
    output: Output,
    journal: Journal,
    summary: Summary,
}

/// The results so far, with those of earlier runs.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// The records of the input.
    pub total: u64,
    /// Those that have a result.
    pub done: u64,
    /// Those that had one before this run.
    pub resumed: u64,
    /// Results by their stop reason, with `error` for records that never reached the model.
    pub stop_reasons: BTreeMap<String, u64>,
    /// Results with no value.
    pub without_value: u64,
    /// Those of them that were repeating themselves when they were cut.
    pub repeating: u64,
    /// Values that were brought to an end to fit the budget.
    pub finished: u64,
    /// Values with a part where the schema overruled the model.
    pub overruled: u64,
    /// Tokens of prompts that this run read, not counting those that were shared.
    pub input_tokens: u64,
    /// Tokens that this run wrote.
    pub output_tokens: u64,
}

impl Summary {
    fn count(&mut self, line: &Line) {
        self.done += 1;
        *self.stop_reasons.entry(line.stop_reason().unwrap_or("error").to_owned()).or_default() +=
            1;
        self.without_value += u64::from(!line.has("value"));
        self.repeating += u64::from(!line.has("value") && line.was_repeating());
        self.finished += u64::from(line.has("finished"));
        self.overruled += u64::from(line.has("overruled"));
    }
}

/// A record, and its reply on the way or the reason why it gets none.
type Begun = (Record, Result<Events, String>);

impl Job {
    /// Starts a job, or carries on with the same one. Each record's prompt is sent as a user's
    /// message after those of `request`, which must have a format and no tools.
    pub fn open(
        records: Records,
        mut request: Request,
        output: Output,
        fingerprint: Fingerprint,
    ) -> Result<Self> {
        check_request(&request)?;
        // Such a job ends as it began, so that its results are all of one kind.
        request.plain |= output.is_version_1();
        let fingerprint = fingerprint_of(&records, &request, fingerprint);
        let template = records.template.clone();
        let mut summary = Summary { total: records.count(), ..Summary::default() };
        let mut records = records.replay()?;
        let journal =
            Journal::open(&output, fingerprint, &mut records, |line| summary.count(line))?;
        summary.resumed = summary.done;
        if summary.done < summary.total {
            output.check_has_no_sheet()?;
        }
        Ok(Self { records, template, request, output, journal, summary })
    }

    /// The results so far.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Runs to the end, and calls `progress` after each result is written.
    pub fn run(mut self, engine: &Engine, mut progress: impl FnMut(&Summary)) -> Result<Summary> {
        self.check_room(engine)?;
        let mut window = VecDeque::with_capacity(WINDOW);
        loop {
            while window.len() < WINDOW
                && let Some(record) = self.records.peek()?
            {
                let position = self.summary.done + window.len() as u64;
                match self.begin(engine, record, position) {
                    // There will be room when the oldest has ended.
                    Err(Error::Engine(molde_engine::Error::Overloaded)) if !window.is_empty() => {
                        break;
                    }
                    begun => window.push_back(begun?),
                }
                self.records.advance();
            }
            let Some(oldest) = window.pop_front() else { break };
            self.write(oldest)?;
            progress(&self.summary);
        }
        self.journal.sync()?;
        self.output.write_sheet()?;
        Ok(self.summary)
    }

    /// If the shared part alone fills the context, that is no fault of the records.
    fn check_room(&self, engine: &Engine) -> Result {
        let tokens = engine.count_tokens(&self.request_for(&["?".to_owned()], 0))?;
        let maximum = engine.context_window().saturating_sub(1);
        if tokens <= maximum {
            Ok(())
        } else {
            Err(molde_engine::Error::PromptTooLong { tokens, maximum }.into())
        }
    }

    fn begin(&self, engine: &Engine, record: Record, position: u64) -> Result<Begun> {
        use molde_engine::Error::{BudgetTooSmall, PromptTooLong, Schema};
        let fields = match record.fields.clone() {
            Ok(fields) => fields,
            Err(fault) => return Ok((record, Err(fault))),
        };
        match engine.stream(&self.request_for(&fields, position)) {
            Ok(events) => Ok((record, Ok(events))),
            Err(Schema { error, .. }) if matches!(*error, SchemaError::NothingToQuote { .. }) => {
                Ok((record, Err(error.to_string())))
            }
            // No record could meet this budget, whereas a crowded context is down to this one.
            Err(error @ BudgetTooSmall { needed, .. })
                if self.request.max_tokens.is_some_and(|most| needed > most as usize) =>
            {
                Err(error.into())
            }
            Err(error @ (PromptTooLong { .. } | BudgetTooSmall { .. })) => {
                Ok((record, Err(error.to_string())))
            }
            Err(error) => Err(error.into()),
        }
    }

    fn request_for(&self, fields: &[String], position: u64) -> Request {
        let mut request = self.request.clone();
        request.messages.push(Message::user(self.template.fill(fields)));
        request.quotable = Some(fields.to_vec());
        // Each record draws differently, and in the same way whichever run it falls to.
        request.sampling.seed = request.sampling.seed.map(|seed| seed.wrapping_add(position));
        request
    }

    /// A failure of the engine stops the job, so that the record is tried again and not given up.
    fn write(&mut self, (record, events): Begun) -> Result {
        let line = match events {
            Err(fault) => Line::of_fault(record.id, &fault),
            Ok(events) => {
                let reply = Reply::from_events(events)?;
                self.summary.input_tokens += reply.usage.input_tokens as u64;
                self.summary.output_tokens += reply.usage.output_tokens as u64;
                let source = |source| sources::to_json(source, &record, self.template.names());
                let sources = reply.stop.sources.iter().map(source).collect();
                Line::of_reply(record.id, &reply, sources)
            }
        };
        self.journal.append(&line)?;
        self.summary.count(&line);
        Ok(())
    }
}

/// Without a format, whatever parsed as JSON would pass for a value. And nobody could run a call.
fn check_request(request: &Request) -> Result {
    let (field, reason) = match request {
        Request { format: None, .. } => ("format", "a batch needs one"),
        Request { tools, .. } if !tools.is_empty() => ("tools", "a batch cannot call any"),
        _ => return Ok(()),
    };
    Err(molde_engine::Error::InvalidRequest { field: field.to_owned(), reason: reason.to_owned() }
        .into())
}

fn fingerprint_of(records: &Records, request: &Request, given: Fingerprint) -> Fingerprint {
    let given = match request.thinking {
        Thinking::Disabled => given,
        Thinking::Enabled { budget_tokens } => given.with("thinking", &budget_tokens.into()),
        _ => given.with("thinking", &"adaptive".into()),
    };
    let Request { max_tokens, hide_schema, finish, confidence, plain, quote, .. } = request;
    let given = if *plain { given } else { given.with("decoding", &"whole values".into()) };
    let given = if *quote { given.with("choice of quotes", &true.into()) } else { given };
    let Sampling { temperature, top_k, top_p, min_p, seed, .. } = request.sampling;
    let given = match request.key_order {
        None => given,
        Some(order) => given.with("schema", &format!("{order:?}").into()),
    };
    let Sampling { presence_penalty, frequency_penalty, repetition_penalty, .. } = request.sampling;
    let penalties = json!([presence_penalty, frequency_penalty, repetition_penalty]);
    let given =
        if request.sampling.has_penalties() { given.with("penalty", &penalties) } else { given };
    let blocks = request.messages.iter().flat_map(|message| &message.content);
    let said = blocks.filter_map(|block| match block {
        Block::Text { text } | Block::Thinking { thinking: text, .. } => Some(text),
        Block::ToolResult(result) => Some(&result.content),
        _ => None,
    });
    let said: Vec<_> = request.system.iter().chain(said).collect();
    given
        .with("input", &records.digest().into())
        .with("prompt", &json!([records.template.source(), said, hide_schema]))
        .with("schema", &json!(request.format.as_ref().map(molde_engine::Format::schema)))
        .with("token budget", &json!([max_tokens, finish]))
        .with("choice of confidence", &json!(confidence))
        .with("sampling", &json!([temperature, top_k, top_p, min_p, seed]))
}
