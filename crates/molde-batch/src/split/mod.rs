//! Long documents: each is cut into parts that overlap, and their values are merged into one.

mod mentions;
mod merge;
mod part;

use std::num::NonZeroUsize;

use molde_engine::learn::LabelChecker;
use molde_engine::{Request, StopReason};
use serde_json::{Value, json};
use text_splitter::{ChunkConfig, TextSplitter};

pub(crate) use self::merge::Answered;
use self::merge::Merger;
pub(crate) use self::part::Part;
use crate::error::Result;
use crate::key::Key;
use crate::output::Line;
use crate::records::Record;
use crate::{Error, place_in};

/// A part may begin with so much of the one before it, so that no sentence is seen only in halves.
const OVERLAP_SHARE: usize = 6;

#[derive(Debug)]
pub(crate) struct Splitter {
    characters: usize,
    checker: LabelChecker,
    schema: Value,
    keeps_confidence: bool,
}

impl Splitter {
    pub fn new(characters: NonZeroUsize, request: &Request) -> Result<Self> {
        let format =
            request.format.as_ref().ok_or_else(|| Error::request("split", "it needs a format"))?;
        let checker =
            LabelChecker::new(format).map_err(|it| Error::request("split", it.to_string()))?;
        Ok(Self {
            characters: characters.get(),
            checker,
            schema: format.standard_schema().into_owned(),
            keeps_confidence: request.confidence,
        })
    }

    pub fn key_of(&self, record: &Record) -> Key {
        self.long_field(record).map_or(record.key, |_| Key::of(&(record.key, self.characters)))
    }

    /// `None` if the record is short. Cuts are made between paragraphs if that is enough, else between
    /// lines, sentences or words.
    pub fn parts_of(&self, record: &Record) -> Option<Vec<Part>> {
        let (field, text) = self.long_field(record)?;
        let config =
            ChunkConfig::new(self.characters).with_overlap(self.characters / OVERLAP_SHARE);
        let (splitter, mut end_before) = (TextSplitter::new(config.ok()?), 0);
        let chunks = splitter.chunk_char_indices(text).map(|chunk| {
            let bytes = chunk.byte_offset..chunk.byte_offset + chunk.chunk.len();
            let overlap = std::mem::replace(&mut end_before, bytes.end).saturating_sub(bytes.start);
            Part { field, bytes, overlap, first_character: chunk.char_offset, is_last: false }
        });
        let mut parts = Vec::from_iter(chunks);
        parts.last_mut()?.is_last = true;
        Some(parts)
    }

    /// The result of a record. It has a value only if some of its `parts` have one, and the merged one is valid.
    pub fn merge(&self, record: &Record, parts: Vec<Answered>) -> Line {
        let fault = |error: &str| Line::of_fault(record.id.clone(), error);
        let (parts, mut missed): (Vec<_>, Vec<_>) =
            parts.into_iter().partition(|it| it.line.has("value"));
        let Some((_, text)) = self.long_field(record).filter(|_| !parts.is_empty()) else {
            return missed
                .pop()
                .map_or_else(|| fault("no part has text for a required quote"), |it| it.line);
        };
        let (value, merger) = Merger::run(text, &parts, &self.schema);
        if let Err(flaw) = self.checker.check_whole(&value) {
            let error = format!(
                "the parts' values together break the schema at #{}, as `raw` shows; \
                 loosen what it asks of the whole, such as maxItems",
                flaw.pointer
            );
            return fault(&error).with("raw", value.to_string().into());
        }
        let short = missed.iter().chain(parts.iter().filter(|it| it.line.has("finished"))).next();
        let reason =
            short.map_or(json!(StopReason::EndTurn), |it| it.line.get("stop_reason").clone());
        let mut line = Line::new(record.id.clone(), reason).with("value", value);
        if short.is_some() {
            let [mut cut_short, filled_in] = ["cut_short", "filled_in"]
                .map(|key| merger.entries(|line| &line.get("finished")[key]));
            cut_short.extend(missed.first().map(|_| json!("")));
            line = line.with("finished", json!({ "cut_short": cut_short, "filled_in": filled_in }));
        }
        let keys = ["overruled", "sources"]
            .into_iter()
            .chain(self.keeps_confidence.then_some("confidence"));
        let mut lists = Vec::from_iter(keys.map(|key| (key, merger.entries(|line| line.get(key)))));
        lists.push(("missed", missed.iter().map(|it| describe(it, record, text)).collect()));
        lists.push(("conflicts", merger.conflicts));
        lists.retain(|(_, list)| !list.is_empty());
        let line = lists.into_iter().fold(line, |line, (key, list)| line.with(key, list.into()));
        line.with("parts", Value::from(parts.len() + missed.len()))
    }

    /// The longest field, if it is to be cut. The others stand whole in each part's prompt.
    fn long_field<'r>(&self, record: &'r Record) -> Option<(usize, &'r str)> {
        let fields = record.fields.as_ref().ok()?.iter().map(String::as_str).enumerate();
        let longest = fields.max_by_key(|(_, text)| text.chars().count());
        longest.filter(|(_, text)| text.chars().count() > self.characters)
    }
}

/// Where a part with no value lies in the `text` of its record, and why it has none.
fn describe(Answered { part, line }: &Answered, record: &Record, text: &str) -> Value {
    let mut place =
        part.first_character..part.first_character + text[part.bytes.clone()].chars().count();
    if let Some(given) = &record.given {
        place = place_in(&given[part.field], text, place);
    }
    let cause = ["error", "stop_cause", "stop_reason"].map(|key| line.get(key));
    json!({ "start": place.start, "end": place.end, "cause": cause.iter().find(|it| it.is_string()) })
}
