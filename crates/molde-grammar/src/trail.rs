//! What one reading of an output has passed. A clone shares it.

use rpds::ListSync;

use crate::json::Json;
use crate::quote::{self, Quote, Quoting};
use crate::reading::Boundary;
use crate::spans::{Landmarks, Site};
use crate::{Passage, Schema};

#[derive(Clone, Debug)]
pub(crate) struct Trail {
    /// The latest first.
    pub(crate) boundaries: ListSync<Boundary>,
    /// `None` unless spans are wanted, or the grammar quotes or has a notation.
    pub(crate) notes: Option<Box<Notes>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Notes {
    pub(crate) landmarks: Landmarks,
    /// The quoted string that is being written.
    pub(crate) quote: Option<Quote>,
    /// The JSON of the notated objects, the latest byte first.
    transcript: ListSync<u8>,
}

impl Trail {
    pub(crate) fn new(has_notes: bool) -> Self {
        Self { boundaries: ListSync::new_sync(), notes: has_notes.then(Box::default) }
    }

    pub(crate) fn quote(&self) -> Option<Quote> {
        self.notes.as_ref()?.quote
    }

    /// As [`Json::step`], within the `passage` if there is one. It notes what the byte did.
    pub(crate) fn step(
        &mut self,
        passage: Option<&Passage>,
        schema: &Schema,
        (json, byte): (&Json, u8),
        site: Site,
    ) -> Option<Json> {
        let (next, quoting) = match passage {
            Some(passage) => quote::step(passage, schema, (json, self.quote()), byte)?,
            None => (json.step(schema, byte)?, Quoting::Outside),
        };
        if let Some(Notes { landmarks, quote, .. }) = self.notes.as_deref_mut() {
            *quote = None;
            match quoting {
                Quoting::Outside => {}
                Quoting::Inside(inside) => *quote = Some(inside),
                Quoting::Ended(source) => landmarks.note_source(source),
            }
            landmarks.note(json, &next, site);
        }
        Some(next)
    }

    pub(crate) fn transcribe(&mut self, byte: u8) {
        self.notes.iter_mut().for_each(|notes| notes.transcript.push_front_mut(byte));
    }

    /// The transcript without its first `skipped` bytes.
    pub(crate) fn transcript(&self, skipped: usize) -> Vec<u8> {
        let Some(Notes { transcript, .. }) = self.notes.as_deref() else { return Vec::new() };
        let latest = transcript.iter().take(transcript.len().saturating_sub(skipped));
        let mut bytes = Vec::from_iter(latest.copied());
        bytes.reverse();
        bytes
    }
}
