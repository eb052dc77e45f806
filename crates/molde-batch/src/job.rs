//! Runs the records through an engine, several at once, and writes their results in order.
//!
//! The engine batches whatever is waiting and reads the prompts' common start once. All that is
//! needed here is to keep it supplied from a window of fixed size, and to wait for the oldest.

use std::collections::VecDeque;

use molde_engine::learn::Threshold;
use molde_engine::{Block, Engine, Events, Message, Reply, Request, Sampling, Thinking};
use serde_json::json;

use crate::cells::Cell;
use crate::error::{self, Result};
use crate::output::{self, Journal, Line};
use crate::records::{Record, Replay};
use crate::{Error, Fingerprint, Output, Records, Report, Summary, Template, sources};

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
    cells: Vec<Cell>,
    /// The least confidence of a result that needs no review, if results are to be marked.
    least_confidence: Option<f32>,
    report: Option<Report>,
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
        let cells = request.format.as_ref().map(Cell::all_of).unwrap_or_default();
        let journal =
            Journal::open(&output, fingerprint, &mut records, |line| summary.count(line, &cells))?;
        summary.resumed = summary.done;
        if summary.done < summary.total {
            output.check_has_no_sheet()?;
        }
        let (least_confidence, report) = (None, None);
        Ok(Self {
            records,
            template,
            request,
            output,
            journal,
            summary,
            cells,
            least_confidence,
            report,
        })
    }

    /// Marks for `review` each result that does not reach `threshold`, or all if there is none. The
    /// request must ask for confidence. If it has a fit, only the labelled fields count.
    #[must_use]
    pub fn with_review(self, threshold: Option<Threshold>) -> Self {
        Self { least_confidence: Some(threshold.map_or(f32::INFINITY, |it| it.confidence)), ..self }
    }

    /// Also writes a page to look at, when the job is complete.
    #[must_use]
    pub fn with_report(self, report: Report) -> Self {
        Self { report: Some(report), ..self }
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
        self.write_report()?;
        Ok(self.summary)
    }

    fn write_report(&mut self) -> Result {
        let Some(report) = &self.report else { return Ok(()) };
        let vouched = Cell::vouched_for(&self.cells, &self.request);
        self.records.rewind()?;
        let rows = output::lines(self.output.results())?.filter_map(|line| {
            let record = self.records.peek().transpose()?;
            self.records.advance();
            Some(record.and_then(|record| Ok((record, line?))))
        });
        report.write_results((self.template.names(), &self.cells, &vouched), rows)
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
        let fields = match record.fields.clone() {
            Ok(fields) => fields,
            Err(fault) => return Ok((record, Err(fault))),
        };
        match engine.stream(&self.request_for(&fields, position)) {
            Ok(events) => Ok((record, Ok(events))),
            Err(error) => Ok((record, Err(error::of_record(error, &self.request)?))),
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
        let mut line = match events {
            Err(fault) => Line::of_fault(record.id, &fault),
            Ok(events) => {
                let reply = Reply::from_events(events)?;
                self.summary.input_tokens += reply.usage.input_tokens as u64;
                self.summary.output_tokens += reply.usage.output_tokens as u64;
                sources::line_of(&record, &reply, self.template.names())
            }
        };
        if let Some(least) = self.least_confidence {
            let confidence = line.confidence(&Cell::vouched_for(&self.cells, &self.request));
            line = line.with("review", (confidence < least).into());
        }
        self.journal.append(&line)?;
        self.summary.count(&line, &self.cells);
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
    let examples = request.fit().map(|fit| json!(fit.examples_digest()));
    let given = examples.iter().fold(given, |given, digest| given.with("set of examples", digest));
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
