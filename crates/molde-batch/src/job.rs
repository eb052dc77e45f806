//! Brings an output up to date with its input.
//!
//! A run has three steps. It *plans* which records lack a result that still holds, appends a result for
//! each of those, and then *settles* the file: each current record once, in the input's order.

use std::num::NonZeroUsize;

use molde_engine::learn::Threshold;
use molde_engine::{Engine, Request};

use crate::asker::Asker;
use crate::cells::Cell;
use crate::error::Result;
use crate::output::{Journal, Line, Room, Sheet};
use crate::records::{Record, Replay};
use crate::split::Splitter;
use crate::{Error, Fingerprint, Output, Records, Report, Summary};

/// A batch that has its output to itself, and knows what earlier runs have done.
#[derive(Debug)]
pub struct Job {
    records: Replay,
    request: Request,
    output: Output,
    journal: Journal,
    summary: Summary,
    cells: Vec<Cell>,
    /// For each record, whether this run is to give it a result.
    is_due: Vec<bool>,
    /// The context that the plan was made for, unless it is out of date.
    planned_for: Option<usize>,
    limit: u64,
    retries: bool,
    splitter: Option<Splitter>,
    /// The array that has a row of the sheet for each item.
    exploded: Option<Cell>,
    /// The least confidence of a result that needs no review, if results are to be marked.
    least_confidence: Option<f32>,
    report: Option<Report>,
}

impl Job {
    /// Starts a job, or takes up the same one with the records as they are now. Each record's prompt
    /// is sent as a user's message after those of `request`, which must have a format and no tools.
    pub fn open(
        records: Records,
        mut request: Request,
        output: Output,
        fingerprint: Fingerprint,
    ) -> Result<Self> {
        check_request(&request)?;
        // Such a job goes on as it began, so that its results are all of one kind.
        request.plain |= output.is_version_1();
        output.check_holds(records.count())?;
        let records = records.replay()?;
        let fingerprint = fingerprint.with_request(&records.template, &request);
        let journal = Journal::open(&output, fingerprint, &records, &request)?;
        journal.check_sheet()?;
        let mut job = Self {
            cells: request.format.as_ref().map(Cell::all_of).unwrap_or_default(),
            records,
            request,
            output,
            journal,
            summary: Summary::default(),
            is_due: Vec::new(),
            planned_for: None,
            limit: u64::MAX,
            retries: false,
            splitter: None,
            exploded: None,
            least_confidence: None,
            report: None,
        };
        job.plan_for(0)?;
        Ok(job)
    }

    /// Gives results only to the first so many records. Those that others have already are kept.
    #[must_use]
    pub fn with_limit(self, limit: u64) -> Self {
        Self { limit, planned_for: None, ..self }
    }

    /// Tries the records without a value again, even if they have no more room than last time.
    #[must_use]
    pub fn with_retry(self) -> Self {
        Self { retries: true, planned_for: None, ..self }
    }

    /// Cuts a field of more than so many characters into parts, and merges their values.
    pub fn with_split(self, characters: NonZeroUsize) -> Result<Self> {
        let splitter = Some(Splitter::new(characters, &self.request)?);
        Ok(Self { splitter, planned_for: None, ..self })
    }

    /// Gives the sheet a row for each item of the array that has this name, such as `order.lines`.
    pub fn with_explode(self, name: &str) -> Result<Self> {
        let arrays = || self.cells.iter().filter(|cell| cell.is_array);
        let names = Vec::from_iter(arrays().map(Cell::name)).join(", ");
        let reason = match arrays().find(|cell| cell.name() == name).cloned() {
            _ if self.output.sheet().is_none() => "only a sheet has rows for items".to_owned(),
            None if names.is_empty() => "the schema has no array".to_owned(),
            None => format!("the schema has no array {name:?}; its arrays are: {names}"),
            exploded => return Ok(Self { exploded, ..self }),
        };
        Err(Error::request("explode", reason))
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

    /// The results so far. Before a [plan](Self::plan), some of them may yet be tried again.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Decides what a run on `engine` has to do, and gives the results that it keeps.
    pub fn plan(&mut self, engine: &Engine) -> Result<&Summary> {
        let context = engine.context_window();
        let may_differ =
            self.summary.without_value + self.summary.finished + self.summary.with_missed_parts > 0;
        if self.planned_for.is_none_or(|planned| planned != context && may_differ) {
            self.plan_for(context)?;
        }
        Ok(&self.summary)
    }

    /// Runs to the end, and calls `progress` after each result is written.
    pub fn run(mut self, engine: &Engine, mut progress: impl FnMut(&Summary)) -> Result<Summary> {
        self.plan(engine)?;
        let least_confidence = self.least_confidence;
        let Self { records, request, journal, summary, cells, splitter, is_due, .. } = &mut self;
        let vouched = Cell::vouched_for(cells, request);
        let room = Room::of(request, engine.context_window());
        let asker = Asker::new(engine, request, &records.template, splitter.as_ref())?;
        let due = keyed(records, splitter.as_ref())?.zip(&*is_due).filter(|(_, is_due)| **is_due);
        asker.ask_each(due.map(|(record, _)| record), |record, mut line, usage| {
            if let Some(least) = least_confidence {
                let is_doubtful = line.confidence(&vouched) < least;
                line = line.with("review", is_doubtful.into());
            }
            let line = line.sealed(record, room);
            journal.append(record.key, &line)?;
            summary.count(&line, cells);
            summary.spend(usage);
            progress(summary);
            Ok(())
        })?;
        summary.retired = journal.settle(keyed(records, splitter.as_ref())?)?;
        self.write_sheet_and_report(&vouched)?;
        Ok(self.summary)
    }

    fn plan_for(&mut self, context: usize) -> Result {
        let room = Room::of(&self.request, context);
        (self.summary, self.planned_for) = (Summary::default(), Some(context));
        self.is_due.clear();
        for record in keyed(&self.records, self.splitter.as_ref())? {
            let record = record?;
            let is_wanted = record.position < self.limit;
            let found = self.journal.result_of(&record)?;
            let deserves_retry = |line: &Line| {
                line.room().is_some_and(|had| {
                    room.exceeds(had) || self.retries && (!line.has("value") || line.has("missed"))
                })
            };
            let is_retried = is_wanted && found.as_ref().is_some_and(deserves_retry);
            let kept = found.filter(|_| !is_retried);
            kept.iter().for_each(|line| self.summary.count(line, &self.cells));
            self.is_due.push(is_wanted && kept.is_none());
            self.summary.total += u64::from(is_wanted || kept.is_some());
            self.summary.retried += u64::from(is_retried);
        }
        self.summary.resumed = self.summary.done;
        Ok(())
    }

    fn write_sheet_and_report(&mut self, vouched: &[Cell]) -> Result {
        let Self { records, journal, splitter, request, .. } = self;
        let draft = self.output.sheet().map(|(path, kind)| {
            let schema = request.format.as_ref().map(|it| it.standard_schema()).unwrap_or_default();
            let results =
                || Ok(Box::new(journal.with_results(keyed(records, splitter.as_ref())?)) as _);
            let (origin, exploded) = (&records.origin, self.exploded.as_ref());
            Sheet::new(path, origin, &schema, exploded, &results)?.draft(kind)
        });
        if let Some(draft) = draft.transpose()? {
            self.summary.set_aside = journal.put_sheet(draft)?;
        }
        let Some(report) = &self.report else { return Ok(()) };
        let results = journal.with_results(keyed(records, splitter.as_ref())?);
        report.write_results((records.template.names(), &self.cells, vouched), results)
    }
}

/// The records, each with the key of its result. That of a long one depends on how it is cut.
fn keyed<'a>(
    records: &'a Replay,
    splitter: Option<&'a Splitter>,
) -> Result<impl Iterator<Item = Result<Record>> + use<'a>> {
    Ok(records.all()?.map(move |record| {
        let record = record?;
        Ok(Record { key: splitter.map_or(record.key, |it| it.key_of(&record)), ..record })
    }))
}

/// Without a format, whatever parsed as JSON would pass for a value. And nobody could run a call.
fn check_request(request: &Request) -> Result {
    match request {
        Request { format: None, .. } => Err(Error::request("format", "a batch needs one")),
        Request { tools, .. } if !tools.is_empty() => {
            Err(Error::request("tools", "a batch cannot call any"))
        }
        _ => Ok(()),
    }
}
