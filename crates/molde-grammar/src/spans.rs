//! Where each JSON value lies in an output, and its JSON pointer.
//!
//! The lexer knows where values begin and end, so no text is scanned twice. A matcher made with spans
//! notes a *landmark* at each such step, and the spans are put together from those.

use std::ops::Range;
use std::sync::Arc;

use rpds::ListSync;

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

#[derive(Debug)]
enum Landmark {
    Begin(ValueKind, usize),
    Key(Arc<[u8]>),
    End(usize),
}

/// The landmarks of one output, the latest first. A clone shares them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Landmarks(ListSync<Landmark>);

impl Landmarks {
    /// Notes what the byte at `offset` did, which led from `before` to `after`.
    pub(crate) fn note(&mut self, before: &Json, after: &Json, offset: usize) {
        // A number is ended by the byte after it, which may end its container too.
        if matches!(before.phase, Phase::Number(_)) && !matches!(after.phase, Phase::Number(_)) {
            self.end_at(offset);
        }
        let begin = |kind| Landmark::Begin(kind, offset);
        let landmark = match (&before.phase, &after.phase) {
            _ if after.stack.depth() < before.stack.depth() => Landmark::End(offset + 1),
            _ if after.stack.depth() > before.stack.depth() => match after.stack.container() {
                Some(Container::Array) => begin(ValueKind::Array),
                _ => begin(ValueKind::Object),
            },
            (Phase::Value { .. }, Phase::Constant(_)) => begin(ValueKind::Constant),
            (Phase::Value { .. }, Phase::Number(_)) => begin(ValueKind::Number),
            (Phase::Value { .. }, Phase::String(_)) => begin(ValueKind::String),
            (Phase::String(key), Phase::Colon) => Landmark::Key(key.text[..].into()),
            (Phase::String(_) | Phase::Constant(_), Phase::AfterValue) => Landmark::End(offset + 1),
            _ => return,
        };
        self.0.push_front_mut(landmark);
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
                Landmark::Key(ref text) => {
                    key = String::from_utf8_lossy(text).replace('~', "~0").replace('/', "~1");
                }
                Landmark::Begin(kind, start) => {
                    let pointer = open.last().map_or_else(String::new, |&parent| {
                        let ValueSpan { pointer, kind, children, .. } = &mut spans[parent];
                        *children += 1;
                        match kind {
                            ValueKind::Array => format!("{pointer}/{}", *children - 1),
                            _ => format!("{pointer}/{key}"),
                        }
                    });
                    open.push(spans.len());
                    spans.push(ValueSpan { pointer, range: start..length, kind, children: 0 });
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
