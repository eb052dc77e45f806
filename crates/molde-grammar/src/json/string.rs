//! A string that is being written: a key or a value.
//!
//! A *cursor* follows one set of strings that the text may belong to. The lexeme lives while some
//! cursor can still reach a string that is not ruled out.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use molde_schema::Schema;
use molde_schema::shape::{Dfa, Identify, Key, Language, ShapeId, StateId};
use smallvec::SmallVec;

use super::cursor::{Cursor, Owner, Scope, Source};
use super::escape::{Pending, Unit};
use super::frame::Frame;
use super::set::identify_text;
use crate::bits::{self, ByteSet};
use crate::utf8::first_character;
use crate::work;

/// What it costs to find the ending of an `xn--` label.
const LABEL_WORK: usize = 200;

/// Looking at so many literals takes less time than trying every byte.
const FEW_LITERALS: u32 = 256;

#[derive(Debug)]
pub(crate) struct StringLexeme {
    pub(crate) pending: Pending,
    /// In characters.
    pub(crate) length: u32,
    /// The decoded text, kept only if something depends on it.
    pub(crate) text: SmallVec<[u8; 32]>,
    pub(crate) keeps_text: bool,
    pub(crate) is_key: bool,
    pub(crate) cursors: SmallVec<[Cursor; 2]>,
}

/// Written out, since `SmallVec` clones one element at a time.
impl Clone for StringLexeme {
    #[inline]
    fn clone(&self) -> Self {
        let (text, cursors) =
            (SmallVec::from_slice(&self.text), SmallVec::from_slice(&self.cursors));
        Self { text, cursors, ..*self }
    }
}

impl Identify for StringLexeme {
    #[inline]
    fn identify(&self, out: &mut impl FnMut(u32)) {
        let Self { pending, length, text, keeps_text, is_key, cursors } = self;
        ((pending, length), ((keeps_text, is_key), cursors)).identify(out);
        identify_text(text, out);
    }
}

pub(crate) enum Fed {
    Inside,
    Closed,
}

impl StringLexeme {
    /// A string value of one of `shapes`, unless there is none.
    pub(super) fn value(scope: Scope, shapes: &[ShapeId]) -> Option<Self> {
        let mut lexeme = Self::new(false);
        lexeme.keeps_text = scope.keeps_values();
        for &shape in shapes {
            lexeme.add_literals(scope, Owner::Value(shape));
            lexeme.add_languages(
                scope,
                Owner::Value(shape),
                0,
                &scope.schema.shape(shape).languages,
            );
        }
        (!lexeme.cursors.is_empty()).then_some(lexeme)
    }

    /// A string of one language alone, which has this `index` in its shape.
    pub(crate) fn of_language(shape: ShapeId, index: usize, language: &Language) -> Self {
        let source = Source { owner: Owner::Value(shape), region: 0, index: index as u16 };
        let mut lexeme = Self::new(false);
        lexeme.cursors.push(Cursor::Language { source, state: Dfa::START });
        lexeme.keeps_text = depends_on_text(language);
        lexeme
    }

    /// The next key of the object around, unless there is none.
    pub(super) fn key(schema: &Schema, frame: &Arc<Frame>) -> Option<Self> {
        let scope = Scope { schema, frame: Some(frame) };
        let mut lexeme = Self::new(true);
        for (live, index) in frame.live_object_rules().iter().zip(0..) {
            lexeme.add_literals(scope, Owner::Key(index));
            for (keys, region) in live.rule(schema).regions().iter().zip(0..) {
                if live.allows(schema, Key::Region(region.into())) {
                    lexeme.add_languages(scope, Owner::Key(index), region, keys.keys());
                }
            }
        }
        (!lexeme.cursors.is_empty()).then_some(lexeme)
    }

    fn new(is_key: bool) -> Self {
        let (pending, text, cursors) = Default::default();
        Self { pending, length: 0, text, keeps_text: is_key, is_key, cursors }
    }

    fn add_literals(&mut self, scope: Scope, owner: Owner) {
        let Range { start, end } = scope.literals(owner).indices();
        if let Some(start) = (start..end).find(|&literal| self.permits(scope, owner, literal)) {
            self.cursors.push(Cursor::Literals { owner, start, end });
            self.keeps_text = true;
        }
    }

    fn add_languages(&mut self, scope: Scope, owner: Owner, region: u16, languages: &[Language]) {
        work::charge(languages.len());
        for (language, index) in languages.iter().zip(0..) {
            let source = Source { owner, region, index };
            if self.can_finish(scope, source, &[], Dfa::START, 0) {
                self.cursors.push(Cursor::Language { source, state: Dfa::START });
                self.keeps_text |= depends_on_text(language);
            }
        }
    }

    /// As [`Json::add_next_bytes`](super::Json::add_next_bytes). Only a few literals narrow it down.
    pub(super) fn add_next_bytes(&self, scope: Scope, next: &mut ByteSet) {
        bits::insert_all(next, &[b'"'.into(), b'\\'.into()]);
        for &cursor in &self.cursors {
            match cursor {
                Cursor::Literals { owner, start, end }
                    if self.pending == Pending::None && end - start <= FEW_LITERALS =>
                {
                    let literals = scope.literals(owner);
                    let bytes = (start..end).filter_map(|it| literals.get(it).get(self.text.len()));
                    bytes.for_each(|&byte| bits::insert(next, byte.into()));
                }
                _ => return next.fill(u32::MAX),
            }
        }
    }

    /// Takes one byte. After `None` the lexeme is spoilt.
    #[inline]
    pub(crate) fn feed(&mut self, scope: Scope, byte: u8) -> Option<Fed> {
        work::spend(2 * self.cursors.len() + self.text.len() / 256)?;
        match self.pending.feed(byte)? {
            Unit::Quote => return Some(Fed::Closed),
            Unit::Character { character, is_plain } => self.push(scope, character, is_plain),
            Unit::Pending(pending) => {
                self.pending = pending;
                self.keep(|lexeme, cursor| lexeme.awaits(scope, cursor).then_some(cursor));
            }
        }
        (!self.cursors.is_empty()).then_some(Fed::Inside)
    }

    #[inline]
    pub(super) fn push(&mut self, scope: Scope, character: char, is_plain: bool) {
        let mut buffer = [0; 4];
        let bytes = character.encode_utf8(&mut buffer).as_bytes();
        let depth = self.text.len();
        if self.keeps_text {
            bytes.iter().for_each(|&byte| self.text.push(byte));
        }
        self.pending = Pending::None;
        self.length = self.length.saturating_add(1);
        self.keep(|lexeme, cursor| match cursor {
            Cursor::Literals { owner, start, end } => {
                let literals = scope.literals(owner);
                let Range { start, end } = literals.narrow(start..end, depth, bytes);
                let start = (start..end).find(|&literal| lexeme.permits(scope, owner, literal))?;
                (is_plain || !scope.is_plain(owner, None)).then_some(Cursor::Literals {
                    owner,
                    start,
                    end,
                })
            }
            Cursor::Language { source, state } => {
                let language = scope.language(source);
                let state = language.dfa().step(state, character)?;
                let lives = (is_plain || !scope.is_plain(source.owner, Some(language)))
                    && lexeme.can_finish(scope, source, &lexeme.text, state, lexeme.length);
                lives.then_some(Cursor::Language { source, state })
            }
        });
    }

    #[inline]
    fn keep(&mut self, advance: impl Fn(&Self, Cursor) -> Option<Cursor>) {
        let mut kept = 0;
        for index in 0..self.cursors.len() {
            if let Some(cursor) = advance(self, self.cursors[index]) {
                self.cursors[kept] = cursor;
                kept += 1;
            }
        }
        self.cursors.truncate(kept);
    }

    /// The owners whose strings include the text as it stands, each with what it is as a key.
    pub(super) fn matches(&self, scope: Scope) -> impl Iterator<Item = (Owner, Key)> {
        self.cursors.iter().filter_map(move |&cursor| match cursor {
            // A cursor starts at a permitted literal, and a literal sorts before all that extend it.
            Cursor::Literals { owner, start, .. } => (scope.literals(owner).get(start).len()
                == self.text.len())
            .then_some((owner, Key::Name(start))),
            Cursor::Language { source, state } => {
                let ends = scope.language(source).can_end(state, self.length)
                    && !self.rules_out(scope, source, &self.text);
                ends.then_some((source.owner, Key::Region(source.region.into())))
            }
        })
    }

    pub(crate) fn can_close(&self, scope: Scope) -> bool {
        self.matches(scope).next().is_some()
    }

    /// The cursors in languages.
    #[inline]
    pub(crate) fn languages(&self) -> impl Iterator<Item = (Source, StateId)> {
        self.cursors.iter().filter_map(|cursor| match *cursor {
            Cursor::Language { source, state } => Some((source, state)),
            Cursor::Literals { .. } => None,
        })
    }

    /// Whether no language of the lexeme can be used up, whatever is ruled out.
    #[inline]
    pub(crate) fn is_endless(&self, scope: Scope) -> bool {
        self.languages().all(|(source, _)| scope.language(source).is_endless())
    }

    /// The cursors in lists of literals.
    #[inline]
    pub(crate) fn lists(&self) -> impl Iterator<Item = (Owner, Range<u32>)> {
        self.cursors.iter().filter_map(|cursor| match *cursor {
            Cursor::Literals { owner, start, end } => Some((owner, start..end)),
            Cursor::Language { .. } => None,
        })
    }

    /// Whether the owner's literal with this index may be written here.
    #[inline]
    pub(crate) fn permits(&self, scope: Scope, owner: Owner, literal: u32) -> bool {
        work::charge(1 + 8 * usize::from(scope.keeps_values()));
        let is_allowed = match owner {
            Owner::Value(_) => true,
            Owner::Key(live) => scope.live_rule(live).allows(scope.schema, Key::Name(literal)),
        };
        is_allowed && !scope.forbids_string(self.is_key, scope.literals(owner).get(literal))
    }

    /// Whether the pending character can become one that `cursor` goes on with.
    pub(super) fn awaits(&self, scope: Scope, cursor: Cursor) -> bool {
        match cursor {
            Cursor::Literals { owner, start, end } => {
                let can_become = |next| self.pending.can_become(next, scope.is_plain(owner, None));
                work::charge((end - start) as usize);
                (start..end).any(|literal| {
                    first_character(&scope.literals(owner).get(literal)[self.text.len()..])
                        .is_some_and(can_become)
                        && self.permits(scope, owner, literal)
                })
            }
            Cursor::Language { source, state } => {
                let language = scope.language(source);
                let ranges = self.pending.ranges(scope.is_plain(source.owner, Some(language)));
                let mut next =
                    ranges.into_iter().flat_map(|r| continuations(language, state, self.length, r));
                next.any(|(character, state)| {
                    self.can_finish(
                        scope,
                        source,
                        &extended(&self.text, character),
                        state,
                        self.length + 1,
                    )
                })
            }
        }
    }

    /// Whether `text`, which leads to `state`, can become a string that is not ruled out.
    #[inline]
    pub(super) fn can_finish(
        &self,
        scope: Scope,
        source: Source,
        text: &[u8],
        state: StateId,
        length: u32,
    ) -> bool {
        let language = scope.language(source);
        language.can_finish(state, length)
            && (!has_label_at_stake(language, text)
                || label_ending(language, text, length).is_some())
            && (!self.begins_exception(scope, source, text)
                || self.can_escape(scope, source, text, state, length))
    }

    /// Whether `text` begins one of the listed strings that are ruled out, and that could matter.
    #[inline]
    pub(crate) fn begins_exception(&self, scope: Scope, source: Source, text: &[u8]) -> bool {
        let exceptions = scope.exceptions(source);
        let extends_text = |literal: &[u8]| literal.starts_with(text);
        !scope.language(source).is_endless()
            && (scope
                .suspect_strings(self.is_key)
                .any(|set| set.at_or_after(text).is_some_and(extends_text))
                || exceptions.at_or_after(text).is_some_and(extends_text))
    }

    /// Searches for a string that is not ruled out. It only ever follows prefixes of strings that are
    /// ruled out, so it is short.
    fn can_escape(
        &self,
        scope: Scope,
        source: Source,
        text: &[u8],
        state: StateId,
        length: u32,
    ) -> bool {
        let language = scope.language(source);
        let mut stack = vec![(SmallVec::from_slice(text), state, length)];
        while let Some((text, state, length)) = stack.pop().filter(|_| !work::has_run_out()) {
            if language.can_end(state, length) && !self.rules_out(scope, source, &text) {
                return true;
            }
            for (character, state) in continuations(language, state, length, 0..=char::MAX.into()) {
                let longer = extended(&text, character);
                work::charge(16);
                if !self.begins_exception(scope, source, &longer) {
                    return true;
                }
                stack.push((longer, state, length + 1));
            }
        }
        false
    }

    pub(super) fn rules_out(&self, scope: Scope, source: Source, text: &[u8]) -> bool {
        let domain = scope.language(source).domain();
        scope.exceptions(source).find(text).is_some()
            || scope.forbids_string(self.is_key, text)
            || domain.is_some_and(|domain| domain.is_at_stake(text) && !domain.is_valid(text))
    }
}

#[inline]
fn depends_on_text(language: &Language) -> bool {
    !language.exceptions().is_empty() || language.domain().is_some()
}

#[inline]
fn has_label_at_stake(language: &Language, text: &[u8]) -> bool {
    language.domain().is_some_and(|domain| domain.is_at_stake(text))
}

/// What makes the `xn--` labels of a text of so many characters valid, if anything does.
pub(super) fn label_ending(language: &Language, text: &[u8], length: u32) -> Option<Vec<u8>> {
    work::charge(LABEL_WORK);
    language.domain()?.ending(text, language.lengths().1.saturating_sub(length) as usize)
}

/// The characters in `range` that `language` can go on with, and the state after each.
fn continuations(
    language: &Language,
    state: StateId,
    length: u32,
    range: RangeInclusive<u32>,
) -> impl Iterator<Item = (char, StateId)> {
    let steps = language.dfa().steps(state, range);
    let live = steps.filter(move |&(_, next)| language.can_finish(next, length.saturating_add(1)));
    live.flat_map(|(run, next)| {
        run.filter_map(char::from_u32).map(move |character| (character, next))
    })
}

pub(super) fn extended(text: &[u8], character: char) -> SmallVec<[u8; 32]> {
    let mut longer = SmallVec::from_slice(text);
    longer.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
    longer
}
