//! Decodes the inside of a JSON string, a byte at a time.
//!
//! Rules apply to the decoded characters, so no escape can dodge one. A half-written character
//! stands for ranges of code points, and is worth going on with only if one of them is.

use std::ops::RangeInclusive;

use molde_schema::shape::Identify;
use smallvec::{SmallVec, smallvec};

use crate::utf8::{self, Decoded, Partial};

const HIGH_SURROGATES: RangeInclusive<u32> = 0xD800..=0xDBFF;
const LOW_SURROGATES: RangeInclusive<u32> = 0xDC00..=0xDFFF;

/// The characters whose plain spelling is `\u00xx`: the controls that have no short escape.
const PLAIN_HEX: [RangeInclusive<u32>; 3] = [0x00..=0x07, 0x0B..=0x0B, 0x0E..=0x1F];

/// A half-written character.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Pending {
    #[default]
    None,
    Utf8(Partial),
    /// A `\`, which follows the high surrogate `high` unless that is zero.
    Backslash {
        high: u16,
    },
    Hex {
        high: u16,
        value: u16,
        digits: u8,
    },
    HighSurrogate(u16),
}

impl Identify for Pending {
    #[inline]
    fn identify(&self, out: &mut impl FnMut(u32)) {
        match self {
            Self::None => out(0),
            Self::Utf8(partial) => (1, partial).identify(out),
            Self::Backslash { high } => (2, high).identify(out),
            Self::Hex { high, value, digits } => (3, (high, (value, digits))).identify(out),
            Self::HighSurrogate(high) => (4, high).identify(out),
        }
    }
}

pub(crate) enum Unit {
    /// A character, and whether it was spelled the plain way: as `serde_json` writes it.
    Character {
        character: char,
        is_plain: bool,
    },
    Pending(Pending),
    Quote,
}

impl Pending {
    /// What `byte` makes of the string, or `None` if JSON forbids it.
    #[inline]
    pub(crate) fn feed(self, byte: u8) -> Option<Unit> {
        let plain = |character| Some(Unit::Character { character, is_plain: true });
        let raw = |partial| match utf8::decode(partial, byte)? {
            Decoded::Whole(character) => plain(character),
            Decoded::Partial(partial) => Some(Unit::Pending(Self::Utf8(partial))),
        };
        match (self, byte) {
            (Self::None, b'"') => Some(Unit::Quote),
            (Self::None, b'\\') => Some(Unit::Pending(Self::Backslash { high: 0 })),
            (Self::None, ..0x20) => None,
            (Self::None, _) => raw(None),
            (Self::Utf8(partial), _) => raw(Some(partial)),
            (Self::HighSurrogate(high), b'\\') => Some(Unit::Pending(Self::Backslash { high })),
            (Self::Backslash { high }, b'u') => {
                Some(Unit::Pending(Self::Hex { high, value: 0, digits: 0 }))
            }
            (Self::Backslash { high: 0 }, b'"' | b'\\') => plain(byte.into()),
            (Self::Backslash { high: 0 }, b'/') => {
                Some(Unit::Character { character: '/', is_plain: false })
            }
            (Self::Backslash { high: 0 }, b'b') => plain('\u{8}'),
            (Self::Backslash { high: 0 }, b'f') => plain('\u{C}'),
            (Self::Backslash { high: 0 }, b'n') => plain('\n'),
            (Self::Backslash { high: 0 }, b'r') => plain('\r'),
            (Self::Backslash { high: 0 }, b't') => plain('\t'),
            (Self::Hex { high, value, digits }, _) => hex_digit(high, value, digits, byte),
            _ => None,
        }
    }

    /// Whether `character` is in [`Self::ranges`].
    #[inline]
    pub(crate) fn can_become(self, character: char, plainly: bool) -> bool {
        let is_open =
            matches!(self, Self::Backslash { high: 0 } | Self::Hex { high: 0, digits: 0, .. });
        is_open && !plainly
            || self.ranges(plainly).iter().any(|range| range.contains(&character.into()))
    }

    /// The characters that this can still become; if `plainly`, by their plain spelling.
    pub(crate) fn ranges(self, plainly: bool) -> SmallVec<[RangeInclusive<u32>; 3]> {
        let all = || smallvec![0..=0xD7FF, 0xE000..=0x10_FFFF];
        let mut ranges: SmallVec<[_; 3]> = match self {
            Self::None => all(),
            Self::Utf8(partial) => smallvec![partial.range()],
            Self::Backslash { high: 0 } if plainly => smallvec![0..=0x1F, 0x22..=0x22, 0x5C..=0x5C],
            Self::Backslash { high: 0 } => all(),
            Self::Hex { high: 0, value, digits } => {
                let units = units(value, digits);
                if plainly {
                    PLAIN_HEX.iter().map(|plain| overlap(plain, &units)).collect()
                } else {
                    let highs = overlap(&units, &HIGH_SURROGATES);
                    let astral = pair(*highs.start(), 0xDC00)..=pair(*highs.end(), 0xDFFF);
                    let basic = [0..=0xD7FF, 0xE000..=0xFFFF].map(|basic| overlap(&basic, &units));
                    basic.into_iter().chain((!highs.is_empty()).then_some(astral)).collect()
                }
            }
            _ if plainly => SmallVec::new(),
            Self::HighSurrogate(high) | Self::Backslash { high } => {
                smallvec![pair(high.into(), 0xDC00)..=pair(high.into(), 0xDFFF)]
            }
            Self::Hex { high, value, digits } => {
                let lows = overlap(&units(value, digits), &LOW_SURROGATES);
                smallvec![pair(high.into(), *lows.start())..=pair(high.into(), *lows.end())]
            }
        };
        ranges.retain(|range| !RangeInclusive::is_empty(range));
        ranges
    }
}

fn hex_digit(high: u16, value: u16, digits: u8, byte: u8) -> Option<Unit> {
    let value = value << 4 | char::from(byte).to_digit(16)? as u16;
    let unit = u32::from(value);
    if digits < 3 {
        let next = Pending::Hex { high, value, digits: digits + 1 };
        return (!next.ranges(false).is_empty()).then_some(Unit::Pending(next));
    }
    let point = match high {
        0 if HIGH_SURROGATES.contains(&unit) => {
            return Some(Unit::Pending(Pending::HighSurrogate(value)));
        }
        0 => unit,
        _ => pair(high.into(), unit),
    };
    // Only the last digit of a plain spelling can be a letter.
    let is_plain =
        PLAIN_HEX.iter().any(|plain| plain.contains(&point)) && !byte.is_ascii_uppercase();
    Some(Unit::Character { character: char::from_u32(point)?, is_plain })
}

/// The UTF-16 units that start with the given hex digits.
fn units(value: u16, digits: u8) -> RangeInclusive<u32> {
    let shift = 4 * (4 - digits);
    u32::from(value) << shift..=((u32::from(value) + 1) << shift) - 1
}

/// The code point of a surrogate pair. It grows with either argument, so an empty range of
/// units gives an empty range of code points.
fn pair(high: u32, low: u32) -> u32 {
    (0x1_0000 + (high << 10) + low).saturating_sub((0xD800 << 10) + 0xDC00)
}

fn overlap(a: &RangeInclusive<u32>, b: &RangeInclusive<u32>) -> RangeInclusive<u32> {
    *a.start().max(b.start())..=*a.end().min(b.end())
}
