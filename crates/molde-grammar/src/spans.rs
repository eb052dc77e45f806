//! Where each JSON value lies in an output, and its JSON pointer.
//!
//! The lexer knows where values begin and end, so no text is scanned twice. A matcher made with spans
//! notes a *landmark* at each such step, and the spans are put together from those.

use std::ops::Range;
use std::sync::Arc;

use molde_schema::json::pointer_step;
use rpds::ListSync;

use crate::Source;

use crate::json::{Container, Json, Phase};

/// One JSON value in an output.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ValueSpan {
    /// Its JSON pointer, within the value of its [section](crate::Section::Json).
    pub pointer: String,
    /// Its bytes in the output. A value that is not finished runs to the end.
    pub range: Range<usize>,
    /// Its type.
    pub kind: ValueKind,
    /// The number of its items or members that have begun.
    pub children: usize,
    /// Where it was copied from, if it is a quoted string that is complete and not empty.
    pub source: Option<Source>,
}

/// The type of a JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ValueKind {
    /// `true`, `false` or `null`.
    Constant,
    /// A number.
    Number,
    /// A string.
    String,
    /// An array.
    Array,
    /// An object.
    Object,
}

/// Where a byte of JSON stands in the output. In a notation, it stands for a whole piece of markup.
#[derive(Clone, Copy)]
pub(crate) struct Site {
    pub(crate) at: usize,
    /// The offset of a value that it begins.
    pub(crate) begin: usize,
    /// The offset past a value that it ends.
    pub(crate) end: usize,
}

impl Site {
    pub(crate) fn of_byte(offset: usize) -> Self {
        Self { at: offset, begin: offset, end: offset + 1 }
    }
}

#[derive(Debug)]
enum Landmark {
    Begin(ValueKind, usize),
    Key(Arc<[u8]>),
    Source(Source),
    End(usize),
}

/// The landmarks of one output, the latest first. A clone shares them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Landmarks(ListSync<Landmark>);

impl Landmarks {
    /// Notes what the byte at `site` did, which led from `before` to `after`.
    pub(crate) fn note(&mut self, before: &Json, after: &Json, site: Site) {
        // A number is ended by the byte after it, which may end its container too.
        if matches!(before.phase, Phase::Number(_)) && !matches!(after.phase, Phase::Number(_)) {
            self.end_at(site.at);
        }
        let begin = |kind| Landmark::Begin(kind, site.begin);
        let landmark = match (&before.phase, &after.phase) {
            _ if after.stack.depth() < before.stack.depth() => Landmark::End(site.end),
            _ if after.stack.depth() > before.stack.depth() => match after.stack.container() {
                Some(Container::Array) => begin(ValueKind::Array),
                _ => begin(ValueKind::Object),
            },
            (Phase::Value { .. }, Phase::Constant(_)) => begin(ValueKind::Constant),
            (Phase::Value { .. }, Phase::Number(_)) => begin(ValueKind::Number),
            (Phase::Value { .. }, Phase::String(_)) => begin(ValueKind::String),
            (Phase::String(key), Phase::Colon) => Landmark::Key(key.text[..].into()),
            (Phase::String(_) | Phase::Constant(_), Phase::AfterValue) => Landmark::End(site.end),
            _ => return,
        };
        self.0.push_front_mut(landmark);
    }

    /// Notes where the string that is about to end was copied from.
    pub(crate) fn note_source(&mut self, source: Source) {
        self.0.push_front_mut(Landmark::Source(source));
    }

    /// Where the last value began, if nothing has happened since.
    pub(crate) fn last_begin(&self) -> Option<usize> {
        let &Landmark::Begin(_, start) = self.0.first()? else { return None };
        Some(start)
    }

    /// The keys of the members that have not ended, from the outermost in.
    pub(crate) fn open_keys(&self) -> Vec<String> {
        // A member's key comes just before its value begins.
        let (mut keys, mut closed, mut is_open) = (Vec::new(), 0, true);
        for landmark in &self.0 {
            match landmark {
                Landmark::Key(key) if is_open => keys.push(String::from_utf8_lossy(key).into()),
                Landmark::End(_) => (closed, is_open) = (closed + 1, false),
                Landmark::Begin(..) if closed == 0 => is_open = true,
                Landmark::Begin(..) => closed -= 1,
                Landmark::Key(_) | Landmark::Source(_) => {}
            }
        }
        keys.reverse();
        keys
    }

    pub(crate) fn end_at(&mut self, offset: usize) {
        self.0.push_front_mut(Landmark::End(offset));
    }

    /// The values of an output of `length` bytes, each before those inside it.
    pub(crate) fn spans(&self, length: usize) -> Vec<ValueSpan> {
        let (mut spans, mut open) = (Vec::<ValueSpan>::new(), Vec::<usize>::new());
        let mut key = String::new();
        for landmark in Vec::from_iter(&self.0).into_iter().rev() {
            match *landmark {
                Landmark::Key(ref text) => key = pointer_step(&String::from_utf8_lossy(text)),
                Landmark::Source(ref source) => {
                    if let Some(string) = spans.last_mut() {
                        string.source = Some(source.clone());
                    }
                }
                Landmark::Begin(kind, start) => {
                    let pointer = open.last().map_or_else(String::new, |&parent| {
                        let ValueSpan { pointer, kind, children, .. } = &mut spans[parent];
                        *children += 1;
                        match kind {
                            ValueKind::Array => format!("{pointer}/{}", *children - 1),
                            _ => format!("{pointer}{key}"),
                        }
                    });
                    open.push(spans.len());
                    let (range, source) = (start..length, None);
                    spans.push(ValueSpan { pointer, range, kind, children: 0, source });
                }
                Landmark::End(end) => {
                    if let Some(ended) = open.pop() {
                        spans[ended].range.end = end;
                    }
                }
            }
        }
        spans
    }
}
