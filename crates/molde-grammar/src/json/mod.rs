//! The JSON machine: one lexer and one stack, fed a byte at a time.
//!
//! JSON's syntax is deterministic, and only the schema branches. So there is a single position,
//! at which each level lists the rules that are still alive. A byte is accepted only if the value
//! can then be finished. [`Json::step`] is the one transition function behind masks, accepted
//! tokens and forced text.

mod array;
pub(crate) mod characters;
mod completion;
pub(crate) mod cursor;
mod datum;
pub(crate) mod escape;
mod frame;
mod membership;
pub(crate) mod number;
mod object;
mod search;
mod set;
pub(crate) mod string;
mod unique;

use std::sync::Arc;

use molde_schema::shape::{Identify, Key, ShapeId};
use molde_schema::{Schema, Whitespace};
use smallvec::SmallVec;

use self::array::ArrayFrame;
use self::cursor::{Owner, Scope, Source};
use self::datum::Datum;
use self::frame::Body;
pub(crate) use self::frame::Frame;
use self::number::NumberLexeme;
use self::object::ObjectFrame;
use self::string::{Fed, StringLexeme};
use crate::work;

type Shapes = SmallVec<[ShapeId; 4]>;

/// Stands for any string that has not been seen. It is not UTF-8, so it equals none that has.
const STAND_IN: &[u8] = &[0xFF];

#[derive(Clone, Debug)]
pub(crate) enum Phase {
    Value {
        may_close: bool,
    },
    Key {
        may_close: bool,
    },
    Colon,
    /// The rest of `true`, `false` or `null`. The value has been counted already.
    Spelling(&'static [u8]),
    Number(NumberLexeme),
    String(StringLexeme),
    AfterValue,
}

impl Identify for Phase {
    #[inline]
    fn identify(&self, out: &mut impl FnMut(u32)) {
        match self {
            Self::Value { may_close } => (0, may_close).identify(out),
            Self::Key { may_close } => (1, may_close).identify(out),
            Self::Colon => out(2),
            Self::Spelling(rest) => (3, rest).identify(out),
            Self::Number(number) => (4, number).identify(out),
            Self::String(lexeme) => (5, lexeme).identify(out),
            Self::AfterValue => out(6),
        }
    }
}

/// A position inside a JSON value.
#[derive(Clone, Debug)]
pub(crate) struct Json {
    pub(crate) frame: Option<Arc<Frame>>,
    pub(crate) phase: Phase,
    /// The whitespace just written, in bytes.
    pub(crate) gap: u8,
}

pub(crate) fn is_whitespace(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

impl Json {
    pub(crate) fn start() -> Self {
        Self::at(None, Phase::Value { may_close: false })
    }

    #[inline]
    fn at(frame: Option<Arc<Frame>>, phase: Phase) -> Self {
        Self { frame, phase, gap: 0 }
    }

    pub(crate) fn is_unbegun(&self) -> bool {
        self.frame.is_none() && matches!(self.phase, Phase::Value { .. })
    }

    /// Whether the value is complete and cannot grow.
    pub(crate) fn is_done(&self) -> bool {
        self.frame.is_none() && matches!(self.phase, Phase::AfterValue)
    }

    /// Whether the value is complete. A bare number can be, and still grow.
    #[inline]
    pub(crate) fn can_end(&self, schema: &Schema) -> bool {
        self.frame.is_none()
            && match &self.phase {
                Phase::Number(number) => number.finish(self.scope(schema)).is_some(),
                phase => matches!(phase, Phase::AfterValue),
            }
    }

    pub(crate) fn string(&self) -> Option<&StringLexeme> {
        match &self.phase {
            Phase::String(lexeme) => Some(lexeme),
            _ => None,
        }
    }

    /// The open containers, from the innermost out.
    pub(crate) fn frames(&self) -> impl Iterator<Item = &Frame> {
        self.frame.iter().flat_map(|frame| frame.outwards())
    }

    pub(crate) fn scope<'a>(&'a self, schema: &'a Schema) -> Scope<'a> {
        Scope { schema, frame: self.frame.as_ref() }
    }

    /// [`Self::step`] in place, which inside a string copies nothing. After `false` the position
    /// is spoilt.
    #[inline]
    pub(crate) fn feed(&mut self, schema: &Schema, byte: u8) -> bool {
        let next = match &mut self.phase {
            Phase::String(lexeme) => {
                match lexeme.feed(Scope { schema, frame: self.frame.as_ref() }, byte) {
                    Some(Fed::Inside) => return true,
                    Some(Fed::Closed) => self.close_string(schema),
                    None => None,
                }
            }
            _ => self.step(schema, byte),
        };
        next.map(|next| *self = next).is_some()
    }

    /// The position after `byte`, unless no valid value goes on that way.
    pub(crate) fn step(&self, schema: &Schema, byte: u8) -> Option<Self> {
        work::spend(2)?;
        let frame = self.frame.as_ref();
        let (frame, phase) = match (&self.phase, byte) {
            (Phase::String(lexeme), _) => {
                lexeme.pending.feed(byte)?;
                let mut next = self.clone();
                return next.feed(schema, byte).then_some(next);
            }
            (Phase::Spelling(rest), _) => match rest.strip_prefix(&[byte])? {
                [] => (frame.cloned(), Phase::AfterValue),
                rest => (frame.cloned(), Phase::Spelling(rest)),
            },
            (Phase::Number(number), _) if NumberLexeme::takes(byte) => {
                (frame.cloned(), Phase::Number(number.step(self.scope(schema), byte)?))
            }
            (Phase::Number(_), b',' | b']' | b'}' | b' ' | b'\t' | b'\n' | b'\r') => {
                return self.close_number(schema)?.step(schema, byte);
            }
            _ if is_whitespace(byte) => {
                return self
                    .takes_whitespace(schema, byte)
                    .then(|| Self { gap: self.gap + 1, ..self.clone() });
            }
            _ if self.gap == 0 && self.is_spaced(schema) => return None,
            (Phase::Value { may_close: true, .. }, b']')
            | (Phase::Key { may_close: true }, b'}')
            | (Phase::AfterValue, b']' | b'}') => {
                let is_array = matches!(frame?.body, Body::Array(_));
                (frame.filter(|_| is_array == (byte == b']'))?.close(schema)?, Phase::AfterValue)
            }
            (Phase::Value { .. }, _) => return Self::begin_value(schema, frame, byte),
            (Phase::Key { .. }, b'"') => {
                (frame.cloned(), Phase::String(StringLexeme::key(schema, frame?)?))
            }
            (Phase::Colon, b':') => (frame.cloned(), Phase::Value { may_close: false }),
            (Phase::AfterValue, b',') if frame?.can_go_on(schema) => match frame?.body {
                Body::Array(_) => (frame.cloned(), Phase::Value { may_close: false }),
                Body::Object(_) => (frame.cloned(), Phase::Key { may_close: false }),
            },
            _ => return None,
        };
        Some(Self::at(frame, phase))
    }

    /// False where JSON's syntax alone rules `byte` out, which is quicker to see than by a step.
    #[inline]
    pub(crate) fn may_take(&self, byte: u8) -> bool {
        match (&self.phase, byte) {
            (Phase::Spelling(rest), _) => rest[0] == byte,
            (Phase::Number(_), _) if NumberLexeme::takes(byte) => true,
            (
                Phase::Value { .. },
                b'"' | b'[' | b']' | b'{' | b't' | b'f' | b'n' | b'-' | b'0'..=b'9',
            )
            | (Phase::Key { .. }, b'"' | b'}')
            | (Phase::Colon, b':')
            | (Phase::Number(_) | Phase::AfterValue, b',' | b']' | b'}')
            | (Phase::String(_), _) => true,
            _ => is_whitespace(byte),
        }
    }

    /// For a position between lexemes.
    #[inline]
    pub(crate) fn takes_whitespace(&self, schema: &Schema, byte: u8) -> bool {
        match schema.style().whitespace {
            Whitespace::Any => self.frame.is_some() && self.gap < Whitespace::LONGEST_RUN,
            _ => byte == b' ' && self.gap == 0 && self.is_spaced(schema),
        }
    }

    /// Whether the layout has a space here: after a `:` or a `,`.
    #[inline]
    fn is_spaced(&self, schema: &Schema) -> bool {
        schema.style().whitespace == Whitespace::Spaced
            && self.frame.is_some()
            && matches!(
                self.phase,
                Phase::Value { may_close: false, .. } | Phase::Key { may_close: false }
            )
    }

    fn begin_value(schema: &Schema, frame: Option<&Arc<Frame>>, byte: u8) -> Option<Self> {
        let shapes =
            frame.map_or_else(|| Shapes::from_slice(&[ShapeId::ROOT]), |f| f.expected(schema));
        Self::begin_as(Scope { schema, frame }, &shapes, byte)
    }

    /// The position after the first byte of a value that has one of `shapes`.
    #[inline]
    fn begin_as(scope: Scope, shapes: &[ShapeId], byte: u8) -> Option<Self> {
        let Scope { schema, frame } = scope;
        let constant = |datum: Datum, rest: &'static [u8]| {
            let mut shapes = Shapes::from_slice(shapes);
            shapes.retain(|&mut shape| membership::has(schema, shape, &datum));
            Some(Self::at(after_scalar(scope, shapes, || datum)?, Phase::Spelling(rest)))
        };
        let open = |body, phase| Some(Self::at(Some(Frame::open(schema, frame, body)?), phase));
        let lexeme = match byte {
            b'"' => Phase::String(StringLexeme::value(scope, shapes)?),
            b'-' | b'0'..=b'9' => {
                Phase::Number(NumberLexeme::new(schema, shapes)?.step(scope, byte)?)
            }
            b'[' => {
                return open(
                    Body::Array(ArrayFrame::new(schema, shapes)?),
                    Phase::Value { may_close: true },
                );
            }
            b'{' => {
                return open(
                    Body::Object(ObjectFrame::new(schema, shapes)?),
                    Phase::Key { may_close: true },
                );
            }
            b't' => return constant(Datum::Boolean(true), b"rue"),
            b'f' => return constant(Datum::Boolean(false), b"alse"),
            b'n' => return constant(Datum::Null, b"ull"),
            _ => return None,
        };
        Some(Self::at(frame.cloned(), lexeme))
    }

    fn close_number(&self, schema: &Schema) -> Option<Self> {
        let Phase::Number(number) = &self.phase else { return None };
        let (shapes, value) = number.finish(self.scope(schema))?;
        let frame = after_scalar(self.scope(schema), shapes, || Datum::Number(value))?;
        Some(Self::at(frame, Phase::AfterValue))
    }

    /// The position after the closing quote.
    pub(crate) fn close_string(&self, schema: &Schema) -> Option<Self> {
        let lexeme = self.string()?;
        self.after_string(schema, &lexeme.text, lexeme.matches(self.scope(schema)))
    }

    /// The position after any string that has not been seen before, and that all `sources` have.
    pub(crate) fn close_fresh_string(&self, schema: &Schema, sources: &[Source]) -> Option<Self> {
        let matches =
            sources.iter().map(|source| (source.owner, Key::Region(source.region.into())));
        self.after_string(schema, STAND_IN, matches)
    }

    fn after_string(
        &self,
        schema: &Schema,
        text: &[u8],
        matches: impl Iterator<Item = (Owner, Key)>,
    ) -> Option<Self> {
        if self.string()?.is_key {
            let frame = self.frame.as_ref()?.after_key(schema, text, matches)?;
            return Some(Self::at(Some(frame), Phase::Colon));
        }
        let mut shapes = Shapes::new();
        for (owner, _) in matches {
            if let Owner::Value(shape) = owner {
                shapes.push(shape);
            }
        }
        let frame = after_scalar(self.scope(schema), shapes, || Datum::String(text.into()))?;
        Some(Self::at(frame, Phase::AfterValue))
    }
}

/// The stack after a scalar that has `shapes`, unless there are none or it must not come.
#[inline]
fn after_scalar(
    scope: Scope,
    shapes: Shapes,
    datum: impl FnOnce() -> Datum,
) -> Option<Option<Arc<Frame>>> {
    shapes.first()?;
    let Some(frame) = scope.frame else { return Some(None) };
    let (shapes, datum) = (frame::sorted(shapes), frame.keeps_values().then(datum));
    let next = frame.with_value(scope.schema, &shapes, datum, None)?;
    next.is_live(scope.schema).then_some(Some(next))
}
