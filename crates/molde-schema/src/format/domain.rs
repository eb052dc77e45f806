//! The rule of domain names that no automaton can hold: an `xn--` label must be the Punycode of a
//! valid label. `xn--mnchen-3ya` is `münchen`, but `xn--x` is nothing.
//!
//! The automaton of a format lets any such label pass, and the text is checked beside it. A label
//! that is half written is worth going on with if it has an *ending* that fits.

use unicode_normalization::UnicodeNormalization;

use super::letters::LETTERS;
use super::punycode::{self, LONGEST_ENDING};

const PREFIX: &[u8] = b"xn--";

/// What every format's automaton allows in one label.
const LONGEST_LABEL: usize = 62;

/// Where a format's text has its domain name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Domain {
    /// It is the whole text.
    Whole,
    /// It follows the `@`.
    AfterAt,
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    LeftToRight,
    RightToLeft,
}

impl Domain {
    /// Whether `text` has an `xn--` label, or ends in `xn` or `xn-`. Until then, only bytes that
    /// [may open a label](Self::may_open_label) can make a difference.
    #[inline]
    pub fn is_at_stake(self, text: &[u8]) -> bool {
        let open = self.open_label(text);
        open == b"xn" || open == b"xn-" || self.labels(text).any(|it| it.starts_with(PREFIX))
    }

    /// Whether the bytes of a token could lead into an `xn--` label from a text that is not
    /// [at stake](Self::is_at_stake), perhaps by escapes. Real vocabularies have no such token.
    pub fn may_open_label(bytes: &[u8]) -> bool {
        bytes.array_windows().any(|window| matches!(window, b"n--" | b"n-\\"))
            || bytes.len() >= 6 && bytes.array_windows().any(|window| window == b"\\u")
    }

    /// Whether the `xn--` labels of a whole text are valid.
    pub fn is_valid(self, text: &[u8]) -> bool {
        self.are_valid(text, self.labels(text).count())
    }

    /// Bytes, at most `bytes_left` of them, after which the `xn--` labels of `text` are valid. Each
    /// prefix of an ending leaves the rest as a shorter one, so following them makes progress.
    pub fn ending(self, text: &[u8], bytes_left: usize) -> Option<Vec<u8>> {
        let open = self.open_label(text);
        let code = match open.strip_prefix(PREFIX) {
            Some(code) if !self.is_valid(text) => code,
            _ => return self.is_valid(text).then(Vec::new),
        };
        let bytes_left = bytes_left.min(LONGEST_LABEL.saturating_sub(open.len()));
        let begun = (0..=code.len().min(LONGEST_ENDING)).rev();
        let mut rests = begun.filter_map(|begun| {
            let (before, begun) = code.split_at(code.len() - begun);
            Some(punycode::ending(before.len()).strip_prefix(begun)?.to_vec())
        });
        let are_others_valid = self.are_valid(text, self.labels(text).count() - 1);
        rests.find(|rest| rest.len() <= bytes_left && are_others_valid)
    }

    /// True only if a text that has an [ending](Self::ending) within `bytes_left` still has one after
    /// any `count` ASCII letters and digits.
    pub fn takes_any_letters(self, text: &[u8], count: usize, bytes_left: usize) -> bool {
        let open = self.open_label(text);
        !open.is_empty()
            && count + LONGEST_ENDING <= bytes_left.min(LONGEST_LABEL.saturating_sub(open.len()))
    }

    /// Checks the first `count` labels, and how all of them begin.
    fn are_valid(self, text: &[u8], count: usize) -> bool {
        let mut has_leftward = false;
        for label in self.labels(text).take(count) {
            let direction = match label.strip_prefix(PREFIX) {
                Some(code) => punycode::decode(code).and_then(|label| direction(&label)),
                None => Some(written_direction(label)),
            };
            let Some(direction) = direction else { return false };
            has_leftward |= direction == Direction::RightToLeft;
        }
        // RFC 5893: beside a label that runs from right to left, none begins with a digit.
        let begins_with_digit = |(index, label): (usize, &[u8])| match label.strip_prefix(PREFIX) {
            Some(code) if index < count => punycode::decode(code)
                .is_some_and(|it| it.first().is_some_and(char::is_ascii_digit)),
            _ => label.first().is_some_and(u8::is_ascii_digit),
        };
        !(has_leftward && self.labels(text).enumerate().any(begins_with_digit))
    }

    #[inline]
    fn open_label(self, text: &[u8]) -> &[u8] {
        self.labels(text).next_back().unwrap_or_default()
    }

    #[inline]
    fn labels(self, text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
        let name = match self {
            Self::Whole => text,
            Self::AfterAt => text.splitn(2, |&byte| byte == b'@').nth(1).unwrap_or_default(),
        };
        name.split(|&byte| byte == b'.')
    }
}

/// The direction of a label that the automaton has checked.
fn written_direction(label: &[u8]) -> Direction {
    let first = label.utf8_chunks().next().and_then(|chunk| chunk.valid().chars().next());
    match first {
        Some(first @ '\u{80}'..) if LETTERS.right_to_left.contains(first) => Direction::RightToLeft,
        _ => Direction::LeftToRight,
    }
}

/// The direction of a decoded label, unless it is not surely valid (RFC 5891, section 4.2.3).
fn direction(label: &[char]) -> Option<Direction> {
    let (&first, &last) = (label.first()?, label.last()?);
    let is_well_formed = first != '-'
        && last != '-'
        && label.get(2..4) != Some(&['-', '-'])
        && !label.iter().all(char::is_ascii)
        && !LETTERS.marks.contains(first)
        && label.iter().copied().nfc().eq(label.iter().copied());
    let is_leftward = LETTERS.right_to_left.contains(first);
    let belongs = |&character: &char| match character {
        '0'..='9' | '-' => true,
        _ if is_leftward => LETTERS.right_to_left.contains(character),
        'a'..='z' => true,
        _ => LETTERS.left_to_right.contains(character) || LETTERS.marks.contains(character),
    };
    let direction = if is_leftward { Direction::RightToLeft } else { Direction::LeftToRight };
    (is_well_formed && label.iter().all(belongs)).then_some(direction)
}
