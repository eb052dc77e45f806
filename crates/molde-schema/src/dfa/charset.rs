//! The kinds of character by which a vocabulary is sliced.

use std::ops::RangeInclusive;

/// The characters beyond ASCII, less those that `\s` matches.
const VISIBLE_BEYOND_ASCII: [RangeInclusive<u32>; 9] = [
    0x80..=0x9F,
    0xA1..=0x167F,
    0x1681..=0x1FFF,
    0x200B..=0x2027,
    0x202A..=0x202E,
    0x2030..=0x205E,
    0x2060..=0x2FFF,
    0x3001..=0xFEFE,
    0xFF00..=0x10_FFFF,
];

/// A kind of character that patterns tend to treat alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Charset {
    /// `0` to `9`.
    Digits,
    /// `a` to `z`.
    Lowercase,
    /// The ASCII letters.
    Letters,
    /// Those, and all that is visible beyond ASCII. A pattern such as `[^/]` takes them all.
    Words,
    /// ASCII from `!` on.
    VisibleAscii,
    /// All but controls below the space, and spaces of any kind.
    Visible,
    /// Those, and the space.
    Text,
    /// Every character.
    Any,
}

impl Charset {
    pub(super) const COUNT: usize = Self::Any as usize + 1;

    /// Whether `character` is of this kind.
    pub fn contains(self, character: char) -> bool {
        self.ranges().any(|range| range.contains(&character.into()))
    }

    pub(super) fn ranges(self) -> impl Iterator<Item = RangeInclusive<u32>> {
        let (ranges, beyond): (&[_], &[_]) = match self {
            Self::Digits => (&[0x30..=0x39], &[]),
            Self::Lowercase => (&[0x61..=0x7A], &[]),
            Self::Letters => (&[0x41..=0x5A, 0x61..=0x7A], &[]),
            Self::Words => (&[0x41..=0x5A, 0x61..=0x7A], &VISIBLE_BEYOND_ASCII),
            Self::VisibleAscii => (&[0x21..=0x7F], &[]),
            Self::Visible => (&[0x21..=0x7F], &VISIBLE_BEYOND_ASCII),
            Self::Text => (&[0x20..=0x7F], &VISIBLE_BEYOND_ASCII),
            Self::Any => (&[0..=0x10_FFFF], &[]),
        };
        ranges.iter().chain(beyond).cloned()
    }
}
