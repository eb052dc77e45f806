//! The JSON machine: one lexer and one stack, fed a byte at a time.
//!
//! JSON's syntax is deterministic, and only the schema branches. So there is a single position,
//! at which each level lists the rules that are still alive. A byte is accepted only if the value
//! can then be finished. [`Json::step`] is the one transition function behind masks, accepted
//! tokens and forced text.

mod array;
pub(crate) mod completion;
mod datum;
pub(crate) mod escape;
mod frame;
pub(crate) mod number;
mod object;
mod rivals;
pub(crate) mod string;

use std::sync::Arc;

use molde_schema::shape::{Key, ShapeId};
use molde_schema::{Schema, Whitespace};
use smallvec::SmallVec;

use self::array::ArrayFrame;
pub(crate) use self::datum::Strings;
use self::datum::{Datum, Values};
use self::frame::Body;
pub(crate) use self::frame::Frame;
use self::number::NumberLexeme;
use self::object::{ObjectFrame, ObjectThread};
use self::string::{Fed, Owner, Scope, Source, StringLexeme};

type Shapes = SmallVec<[ShapeId; 4]>;

/// Stands for any string that has not been seen. It is not UTF-8, so it equals none that has.
const STAND_IN: &[u8] = &[0xFF];

#[derive(Clone, Debug)]
pub(crate) enum Phase {
    /// A value comes next, and it must not be one of `forbidden`. `None` stands for all values,
    /// and occurs only where the array may close instead.
    Value {
        forbidden: Option<Values>,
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

/// A position inside a JSON value.
#[derive(Clone, Debug)]
pub(crate) struct Json {
    pub(crate) frame: Option<Arc<Frame>>,
    pub(crate) phase: Phase,
    /// The whitespace just written, in bytes.
    pub(crate) gap: u8,
    /// Every string written inside a compared value: those that it may matter to repeat.
    pub(crate) compared: Strings,
}

pub(crate) fn is_whitespace(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

impl Json {
    pub(crate) fn start() -> Self {
        let phase = Phase::Value { forbidden: Some(Values::default()), may_close: false };
        Self { frame: None, phase, gap: 0, compared: Strings::default() }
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
                Phase::Number(number) => number.finish(schema).is_some(),
                phase => matches!(phase, Phase::AfterValue),
            }
    }

    pub(crate) fn string(&self) -> Option<&StringLexeme> {
        match &self.phase {
            Phase::String(lexeme) => Some(lexeme),
            _ => None,
        }
    }

    pub(crate) fn scope<'a>(&'a self, schema: &'a Schema) -> Scope<'a> {
        Scope { schema, frame: self.frame.as_deref() }
    }

    /// [`Self::step`] in place, which inside a string copies nothing. After `false` the position
    /// is spoilt.
    #[inline]
    pub(crate) fn feed(&mut self, schema: &Schema, byte: u8) -> bool {
        let next = match &mut self.phase {
            Phase::String(lexeme) => {
                match lexeme.feed(Scope { schema, frame: self.frame.as_deref() }, byte) {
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
                (frame.cloned(), Phase::Number(number.step(schema, byte)?))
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
                (close_container(schema, frame?, byte)?, Phase::AfterValue)
            }
            (Phase::Value { forbidden, .. }, _) => {
                Self::begin_value(schema, frame, forbidden.as_ref()?, byte)?
            }
            (Phase::Key { .. }, b'"') => (frame.cloned(), Phase::String(frame?.begin_key(schema)?)),
            (Phase::Colon, b':') => (frame.cloned(), next_value(schema, frame?)?),
            (Phase::AfterValue, b',') => match frame?.body {
                Body::Array(_) => (frame.cloned(), next_value(schema, frame?)?),
                Body::Object(_) if frame?.has_next_key(schema) => (frame.cloned(), Phase::Key { may_close: false }),
                Body::Object(_) => return None,
            },
            _ => return None,
        };
        Some(self.moved(frame, phase))
    }

    /// False where JSON's syntax alone rules `byte` out, which is quicker to see than by a step.
    #[inline]
    pub(crate) fn may_take(&self, byte: u8) -> bool {
        match (&self.phase, byte) {
            (Phase::Spelling(rest), _) => rest[0] == byte,
            (Phase::Number(_), _) if NumberLexeme::takes(byte) => true,
            (Phase::Value { .. }, b'"' | b'[' | b']' | b'{' | b't' | b'f' | b'n' | b'-' | b'0'..=b'9')
            | (Phase::Key { .. }, b'"' | b'}')
            | (Phase::Colon, b':')
            | (Phase::Number(_) | Phase::AfterValue, b',' | b']' | b'}')
            | (Phase::String(_), _) => true,
            _ => is_whitespace(byte),
        }
    }

    fn moved(&self, frame: Option<Arc<Frame>>, phase: Phase) -> Self {
        Self { frame, phase, gap: 0, compared: self.compared.clone() }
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

    fn begin_value(
        schema: &Schema,
        frame: Option<&Arc<Frame>>,
        forbidden: &Values,
        byte: u8,
    ) -> Option<(Option<Arc<Frame>>, Phase)> {
        let shapes =
            || frame.map_or_else(|| Shapes::from_slice(&[ShapeId::ROOT]), |f| f.expected(schema));
        Self::begin_as(schema, frame, shapes, forbidden, byte)
    }

    #[inline]
    fn begin_as(
        schema: &Schema,
        frame: Option<&Arc<Frame>>,
        shapes: impl Fn() -> Shapes,
        forbidden: &Values,
        byte: u8,
    ) -> Option<(Option<Arc<Frame>>, Phase)> {
        let constant = |datum: Datum, rest: &'static [u8]| {
            let mut shapes = shapes();
            shapes.retain(|&mut shape| match datum {
                Datum::Boolean(value) => schema.shape(shape).booleans[usize::from(value)],
                _ => schema.shape(shape).null,
            });
            let is_allowed = !shapes.is_empty() && !forbidden.contains(&datum);
            let after =
                is_allowed.then(|| after_value(schema, frame, &shapes, || Some(datum)))??;
            Some((after, Phase::Spelling(rest)))
        };
        let open = |body| Frame::open(schema, frame, body, forbidden).map(Arc::new);
        match byte {
            b'"' => {
                let scope = Scope { schema, frame: frame.map(|frame| &**frame) };
                let lexeme = StringLexeme::value(scope, &shapes(), forbidden.strings.clone())?;
                Some((frame.cloned(), Phase::String(lexeme)))
            }
            b'-' | b'0'..=b'9' => {
                let lexeme = NumberLexeme::new(schema, &shapes(), forbidden)?.step(schema, byte)?;
                Some((frame.cloned(), Phase::Number(lexeme)))
            }
            b'[' => {
                let inner = open(Body::Array(ArrayFrame::new(schema, &shapes())?))?;
                let forbidden = inner.forbidden_values(schema);
                Some((Some(inner), Phase::Value { forbidden, may_close: true }))
            }
            b'{' => {
                let inner = open(Body::Object(ObjectFrame::new(schema, &shapes())?))?;
                Some((Some(inner), Phase::Key { may_close: true }))
            }
            b't' => constant(Datum::Boolean(true), b"rue"),
            b'f' => constant(Datum::Boolean(false), b"alse"),
            b'n' => constant(Datum::Null, b"ull"),
            _ => None,
        }
    }

    fn close_number(&self, schema: &Schema) -> Option<Self> {
        let Phase::Number(number) = &self.phase else { return None };
        let (shapes, value) = number.finish(schema)?;
        let frame =
            after_value(schema, self.frame.as_ref(), &shapes, || Some(Datum::Number(value)))?;
        Some(self.moved(frame, Phase::AfterValue))
    }

    /// The position after the closing quote.
    pub(crate) fn close_string(&self, schema: &Schema) -> Option<Self> {
        let lexeme = self.string()?;
        self.after_string(schema, &lexeme.text, lexeme.matches(self.scope(schema)))
    }

    /// The position after any string that has not been seen before, and that all `sources` have.
    pub(crate) fn close_fresh_string(&self, schema: &Schema, sources: &[Source]) -> Option<Self> {
        let matches = sources.iter().map(|source| (source.owner, Key::Region(source.region.into())));
        self.after_string(schema, STAND_IN, matches)
    }

    fn after_string(
        &self,
        schema: &Schema,
        text: &[u8],
        matches: impl Iterator<Item = (Owner, Key)>,
    ) -> Option<Self> {
        let frame = self.frame.as_ref();
        let mut next = if matches!(&self.phase, Phase::String(lexeme) if lexeme.is_key) {
            self.moved(Some(frame?.after_key(schema, text, matches)?), Phase::Colon)
        } else {
            let mut shapes = Shapes::new();
            for (owner, _) in matches {
                if let Owner::Value(shape) = owner {
                    shapes.push(shape);
                }
            }
            shapes.first()?;
            let frame = after_value(schema, frame, &shapes, || Some(Datum::String(text.into())))?;
            self.moved(frame, Phase::AfterValue)
        };
        if text != STAND_IN && frame.is_some_and(|frame| frame.keeps_values()) {
            next.compared.insert(text.into());
        }
        Some(next)
    }
}

impl Frame {
    #[inline]
    fn has_next_key(&self, schema: &Schema) -> bool {
        let is_obvious = |thread: &ObjectThread| thread.rule(schema).has_obvious_next_key(&thread.progress);
        self.memory.is_none() && self.object_threads().iter().any(is_obvious) || self.begin_key(schema).is_some()
    }

    fn begin_key(&self, schema: &Schema) -> Option<StringLexeme> {
        let Body::Object(object) = &self.body else { return None };
        StringLexeme::key(schema, self, self.forbidden_keys(schema, object))
    }

    fn after_key(
        &self,
        schema: &Schema,
        text: &[u8],
        matches: impl Iterator<Item = (Owner, Key)>,
    ) -> Option<Arc<Self>> {
        let Body::Object(object) = &self.body else { return None };
        let body = Body::Object(object.after_key(schema, text, matches)?);
        Some(Arc::new(self.with(body, self.memory.as_ref().map(|memory| memory.with_key(text)))))
    }
}

fn next_value(schema: &Schema, frame: &Arc<Frame>) -> Option<Phase> {
    Some(Phase::Value { forbidden: Some(frame.forbidden_values(schema)?), may_close: false })
}

/// The stack after a value inside `frame`, or at the root if there is none.
#[inline]
fn after_value(
    schema: &Schema,
    frame: Option<&Arc<Frame>>,
    shapes: &[ShapeId],
    datum: impl FnOnce() -> Option<Datum>,
) -> Option<Option<Arc<Frame>>> {
    let Some(frame) = frame else { return Some(None) };
    frame.after_value(schema, shapes, frame.keeps_values().then(datum).flatten()).map(Some)
}

fn close_container(schema: &Schema, frame: &Frame, closer: u8) -> Option<Option<Arc<Frame>>> {
    if matches!(frame.body, Body::Array(_)) != (closer == b']') {
        return None;
    }
    let (shapes, datum) = frame.close(schema)?;
    after_value(schema, frame.parent.as_ref(), &shapes, || datum)
}
