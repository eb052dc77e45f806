//! JSON's syntax: turns bytes into the events of the stack, one byte at a time.
//!
//! [`Json::step`] defines what is allowed. Masks take shortcuts, which must agree with it.

use molde_schema::shape::{Identify, Key, ShapeId};
use molde_schema::{Schema, Whitespace};

use super::cursor::{Cursor, Owner, Scope, Source};
use super::datum::Datum;
use super::number::NumberLexeme;
use super::stack::{Container, Event, Stack};
use super::string::{Fed, StringLexeme};
use super::{STAND_IN, Shapes, membership};
use crate::bits::{self, ByteSet};
use crate::work;

/// What the lexer is in, or is waiting for.
#[derive(Clone, Debug)]
pub(crate) enum Phase {
    Value {
        may_close: bool,
    },
    Key {
        may_close: bool,
    },
    Colon,
    /// The rest of `true`, `false` or `null`. The stack has been told already.
    Constant(&'static [u8]),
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
            Self::Constant(rest) => (3, rest).identify(out),
            Self::Number(number) => (4, number).identify(out),
            Self::String(lexeme) => (5, lexeme).identify(out),
            Self::AfterValue => out(6),
        }
    }
}

/// A position inside a JSON value.
#[derive(Clone, Debug)]
pub(crate) struct Json {
    pub(crate) stack: Stack,
    pub(crate) phase: Phase,
    /// The whitespace just written, in bytes.
    pub(crate) gap: u8,
}

pub(crate) fn is_whitespace(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

impl Json {
    pub(crate) fn start() -> Self {
        Self::at(Stack::default(), Phase::Value { may_close: false })
    }

    #[inline]
    fn at(stack: Stack, phase: Phase) -> Self {
        Self { stack, phase, gap: 0 }
    }

    pub(crate) fn is_unbegun(&self) -> bool {
        self.stack.is_empty() && matches!(self.phase, Phase::Value { .. })
    }

    /// Whether the value is complete and cannot grow.
    pub(crate) fn is_done(&self) -> bool {
        self.stack.is_empty() && matches!(self.phase, Phase::AfterValue)
    }

    /// Whether the value is complete. A bare number can be, and still grow.
    #[inline]
    pub(crate) fn can_end(&self, schema: &Schema) -> bool {
        self.stack.is_empty()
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

    pub(crate) fn scope<'a>(&'a self, schema: &'a Schema) -> Scope<'a> {
        self.stack.scope(schema)
    }

    /// This position in a string with only the cursors that are quoted, or only the others, unless
    /// that leaves none.
    pub(crate) fn only_quoted(&self, schema: &Schema, wanted: bool) -> Option<Self> {
        let mut lexeme = self.string()?.clone();
        lexeme.cursors.retain(|cursor| match *cursor {
            Cursor::Language { source, .. } => {
                self.scope(schema).language(source).is_quoted() == wanted
            }
            Cursor::Literals { .. } => !wanted,
        });
        (!lexeme.cursors.is_empty()).then(|| Self::at(self.stack.clone(), Phase::String(lexeme)))
    }

    /// [`Self::step`] in place, which inside a string copies nothing. After `false` the position
    /// is spoilt.
    #[inline]
    pub(crate) fn feed(&mut self, schema: &Schema, byte: u8) -> bool {
        let next = match &mut self.phase {
            Phase::String(lexeme) => match lexeme.feed(self.stack.scope(schema), byte) {
                Some(Fed::Inside) => return true,
                Some(Fed::Closed) => self.close_string(schema),
                None => None,
            },
            _ => self.step(schema, byte),
        };
        next.map(|next| *self = next).is_some()
    }

    /// The position after `byte`, unless no valid value goes on that way.
    pub(crate) fn step(&self, schema: &Schema, byte: u8) -> Option<Self> {
        work::spend(2)?;
        let stack = &self.stack;
        let phase = match (&self.phase, byte) {
            (Phase::String(lexeme), _) => {
                lexeme.pending.feed(byte)?;
                let mut next = self.clone();
                return next.feed(schema, byte).then_some(next);
            }
            (Phase::Constant(rest), _) => match rest.strip_prefix(&[byte])? {
                [] => Phase::AfterValue,
                rest => Phase::Constant(rest),
            },
            (Phase::Number(number), _) if NumberLexeme::takes(byte) => {
                Phase::Number(number.step(self.scope(schema), byte)?)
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
            (Phase::Value { may_close: true } | Phase::AfterValue, b']') => {
                return self.close(schema, Container::Array);
            }
            (Phase::Key { may_close: true } | Phase::AfterValue, b'}') => {
                return self.close(schema, Container::Object);
            }
            (Phase::Value { .. }, _) => {
                return self.begin_as(schema, &stack.expected(schema), byte);
            }
            (Phase::Key { .. }, b'"') => Phase::String(StringLexeme::key(schema, stack.top()?)?),
            (Phase::Colon, b':') => Phase::Value { may_close: false },
            (Phase::AfterValue, b',') if stack.can_go_on(schema) => match stack.container()? {
                Container::Array => Phase::Value { may_close: false },
                Container::Object => Phase::Key { may_close: false },
            },
            _ => return None,
        };
        Some(Self::at(stack.clone(), phase))
    }

    /// False where JSON's syntax alone rules `byte` out, which is quicker to see than by a step.
    #[inline]
    pub(crate) fn may_take(&self, byte: u8) -> bool {
        match (&self.phase, byte) {
            (Phase::Constant(rest), _) => rest[0] == byte,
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

    /// Adds every byte that may come next, and some that may not. Forced text tries each of them.
    pub(crate) fn add_next_bytes(&self, schema: &Schema, next: &mut ByteSet) {
        match &self.phase {
            Phase::String(lexeme) => lexeme.add_next_bytes(self.scope(schema), next),
            _ => {
                let possible = (b'\t'..=b'}').filter(|&byte| self.may_take(byte));
                possible.for_each(|byte| bits::insert(next, byte.into()));
            }
        }
    }

    /// For a position between lexemes.
    #[inline]
    pub(crate) fn takes_whitespace(&self, schema: &Schema, byte: u8) -> bool {
        match schema.style().whitespace {
            Whitespace::Any => !self.stack.is_empty() && self.gap < Whitespace::LONGEST_RUN,
            _ => byte == b' ' && self.gap == 0 && self.is_spaced(schema),
        }
    }

    /// Whether the layout has a space here: after a `:` or a `,`.
    #[inline]
    pub(crate) fn is_spaced(&self, schema: &Schema) -> bool {
        schema.style().whitespace == Whitespace::Spaced
            && !self.stack.is_empty()
            && matches!(
                self.phase,
                Phase::Value { may_close: false, .. } | Phase::Key { may_close: false }
            )
    }

    /// The position after the first byte of a value that has one of `shapes`.
    #[inline]
    pub(super) fn begin_as(&self, schema: &Schema, shapes: &[ShapeId], byte: u8) -> Option<Self> {
        let scope = self.scope(schema);
        // Its first letter settles a constant.
        let constant = |datum: Datum, rest: &'static [u8]| {
            let mut shapes = Shapes::from_slice(shapes);
            shapes.retain(|&mut shape| membership::has(schema, shape, &datum));
            Some(Self::at(self.after_scalar(schema, shapes, || datum)?, Phase::Constant(rest)))
        };
        let open = |container, phase| {
            Some(Self::at(self.stack.after(schema, Event::Open(container, shapes))?, phase))
        };
        let lexeme = match byte {
            b'"' => Phase::String(StringLexeme::value(scope, shapes)?),
            b'-' | b'0'..=b'9' => {
                Phase::Number(NumberLexeme::new(schema, shapes)?.step(scope, byte)?)
            }
            b'[' => return open(Container::Array, Phase::Value { may_close: true }),
            b'{' => return open(Container::Object, Phase::Key { may_close: true }),
            b't' => return constant(Datum::Boolean(true), b"rue"),
            b'f' => return constant(Datum::Boolean(false), b"alse"),
            b'n' => return constant(Datum::Null, b"ull"),
            _ => return None,
        };
        Some(Self::at(self.stack.clone(), lexeme))
    }

    #[inline]
    fn close(&self, schema: &Schema, container: Container) -> Option<Self> {
        if self.stack.container() != Some(container) {
            return None;
        }
        Some(Self::at(self.stack.after(schema, Event::Close)?, Phase::AfterValue))
    }

    pub(super) fn close_number(&self, schema: &Schema) -> Option<Self> {
        let Phase::Number(number) = &self.phase else { return None };
        let (shapes, value) = number.finish(self.scope(schema))?;
        let stack = self.after_scalar(schema, shapes, || Datum::Number(value))?;
        Some(Self::at(stack, Phase::AfterValue))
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
        mut matches: impl Iterator<Item = (Owner, Key)>,
    ) -> Option<Self> {
        if self.string()?.is_key {
            let stack = self.stack.after(schema, Event::Key { text, matches: &mut matches })?;
            return Some(Self::at(stack, Phase::Colon));
        }
        let mut shapes = Shapes::new();
        for (owner, _) in matches {
            if let Owner::Value(shape) = owner {
                shapes.push(shape);
            }
        }
        let stack = self.after_scalar(schema, shapes, || Datum::String(text.into()))?;
        Some(Self::at(stack, Phase::AfterValue))
    }

    #[inline]
    fn after_scalar(
        &self,
        schema: &Schema,
        shapes: Shapes,
        value: impl FnOnce() -> Datum,
    ) -> Option<Stack> {
        let value = self.scope(schema).keeps_values().then(value);
        self.stack.after(schema, Event::Scalar { shapes, value })
    }
}
