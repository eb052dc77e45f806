//! Runs records through an engine, several at once, and gives their results in order.
//!
//! The engine batches whatever is waiting and reads the prompts' common start once. All that is
//! needed here is to keep it supplied from a window of fixed size, and to wait for the oldest.

use std::collections::VecDeque;
use std::rc::Rc;

use molde_engine::{Engine, Events, Message, Reply, Request, Usage};

use crate::error::{self, Result};
use crate::output::Line;
use crate::records::Record;
use crate::split::{Answered, Part, Splitter};
use crate::{Template, sources};

/// Requests that are begun and not yet answered. A slow one holds up the others only past this.
const WINDOW: usize = 128;

pub(crate) struct Asker<'a> {
    engine: &'a Engine,
    request: &'a Request,
    template: &'a Template,
    splitter: Option<&'a Splitter>,
}

/// A record, or one part of a long one.
struct Question {
    record: Rc<Record>,
    part: Option<Part>,
}

impl<'a> Asker<'a> {
    /// If what all prompts share fills the context, that is no fault of the records.
    pub fn new(
        engine: &'a Engine,
        request: &'a Request,
        template: &'a Template,
        splitter: Option<&'a Splitter>,
    ) -> Result<Self> {
        let asker = Self { engine, request, template, splitter };
        let tokens = engine.count_tokens(&asker.request_for(vec!["?".to_owned()]))?;
        let maximum = engine.context_window().saturating_sub(1);
        if tokens > maximum {
            return Err(molde_engine::Error::PromptTooLong { tokens, maximum }.into());
        }
        Ok(asker)
    }

    /// A failure of the engine stops the work, so that its record is tried again and not given up.
    pub fn ask_each(
        &self,
        mut records: impl Iterator<Item = Result<Record>>,
        mut answered: impl FnMut(&Record, Line, &[Usage]) -> Result,
    ) -> Result {
        let (mut waiting, mut begun) = (VecDeque::new(), VecDeque::new());
        let (mut parts, mut usage) = (Vec::new(), Vec::new());
        loop {
            while begun.len() < WINDOW {
                if waiting.is_empty() {
                    waiting.extend(
                        records.next().transpose()?.into_iter().flat_map(|it| self.questions(it)),
                    );
                }
                let Some(question) = waiting.pop_front() else { break };
                match self.begin(&question) {
                    // There will be room when the oldest has ended.
                    Some(Err(molde_engine::Error::Overloaded)) if !begun.is_empty() => {
                        waiting.push_front(question);
                        break;
                    }
                    events => begun.push_back((question, events)),
                }
            }
            let Some((question, events)) = begun.pop_front() else { return Ok(()) };
            let mut line = self.line_of(&question, events, &mut usage)?;
            if let Some((part, splitter)) = question.part.zip(self.splitter) {
                let is_last = part.is_last;
                parts.extend(line.map(|line| Answered { part, line }));
                let merge = || splitter.merge(&question.record, std::mem::take(&mut parts));
                line = is_last.then(merge);
            }
            if let Some(line) = line {
                answered(&question.record, line, &std::mem::take(&mut usage))?;
            }
        }
    }

    fn questions(&self, record: Record) -> Vec<Question> {
        let (parts, record) = (self.splitter.and_then(|it| it.parts_of(&record)), Rc::new(record));
        let parts = parts.map_or(vec![None], |parts| parts.into_iter().map(Some).collect());
        parts.into_iter().map(|part| Question { record: record.clone(), part }).collect()
    }

    /// `None` for a record that cannot be used.
    fn begin(
        &self,
        Question { record, part }: &Question,
    ) -> Option<Result<Events, molde_engine::Error>> {
        let fields = record.fields.as_ref().ok()?;
        let mut request =
            self.request_for(part.as_ref().map_or_else(|| fields.clone(), |it| it.fields(fields)));
        // Parts are weighed against each other by their confidence.
        request.confidence |= part.is_some();
        // Each record draws differently, and in the same way wherever it stands.
        request.sampling.seed = request.sampling.seed.map(|seed| seed ^ record.key.as_seed());
        Some(self.engine.stream(&request))
    }

    fn request_for(&self, fields: Vec<String>) -> Request {
        let mut request = self.request.clone();
        request.messages.push(Message::user(self.template.fill(&fields)));
        request.quotable = Some(fields);
        request
    }

    /// `None` for a part that has nothing for a required quote.
    fn line_of(
        &self,
        Question { record, part }: &Question,
        events: Option<Result<Events, molde_engine::Error>>,
        usage: &mut Vec<Usage>,
    ) -> Result<Option<Line>> {
        let fault = match events {
            None => record.fields.clone().err().unwrap_or_default(),
            Some(Err(error)) if part.is_some() && error::has_nothing_to_quote(&error) => {
                return Ok(None);
            }
            Some(Err(error @ molde_engine::Error::PromptTooLong { .. })) => {
                format!(
                    "{error}; {}",
                    if part.is_some() { "give a smaller --split" } else { SPLIT_IT }
                )
            }
            Some(Err(error)) => error::of_record(error, self.request)?,
            Some(Ok(events)) => {
                let mut reply = Reply::from_events(events)?;
                part.iter().for_each(|part| part.place_in_whole(&mut reply.stop.sources));
                usage.push(reply.usage);
                return Ok(Some(sources::line_of(record, &reply, self.template.names())));
            }
        };
        Ok(Some(Line::of_fault(record.id.clone(), &fault)))
    }
}

/// Ends the `error` of a record that is too long.
pub(crate) const SPLIT_IT: &str = "read it in smaller parts with --split, or raise --context";
