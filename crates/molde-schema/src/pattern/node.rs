//! A parsed pattern, with nothing left of its dialect.

use regex_syntax::hir::{ClassUnicode, Look};

use super::sets::{ascii_word, set};

#[derive(Clone, PartialEq)]
pub(super) enum Node {
    Set(ClassUnicode),
    Look(Look),
    Around { direction: Direction, negated: bool, pattern: Box<Node> },
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Repeat { node: Box<Node>, min: u32, max: Option<u32> },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Direction {
    Ahead,
    Behind,
}

impl Node {
    pub(super) fn around(direction: Direction, negated: bool, pattern: Self) -> Self {
        Self::Around { direction, negated, pattern: Box::new(pattern) }
    }

    /// Python's `$`, which is `(?=\n?\z)`.
    pub(super) fn end_or_final_newline() -> Self {
        let node = Box::new(Self::Set(set(&[('\n', '\n')])));
        let rest = vec![Self::Repeat { node, min: 0, max: Some(1) }, Self::Look(Look::End)];
        Self::around(Direction::Ahead, false, Self::Sequence(rest))
    }

    /// `\b`, or `\B` if `negated`. A character counts as part of a word if it is in `word`, and as
    /// outside of one if it is not in `not_outside`. The two are equal unless dialects differ.
    pub(super) fn boundary(negated: bool, word: &ClassUnicode, not_outside: &ClassUnicode) -> Self {
        if word == not_outside && *word == ascii_word() {
            return Self::Look(if negated { Look::WordAsciiNegate } else { Look::WordAscii });
        }
        let side = |direction, is_word: bool| {
            let set = if is_word { word } else { not_outside };
            Self::around(direction, !is_word, Self::Set(set.clone()))
        };
        let pair = |before: bool| {
            let after = side(Direction::Ahead, before == negated);
            Self::Sequence(vec![side(Direction::Behind, before), after])
        };
        Self::Choice(vec![pair(true), pair(false)])
    }
}
