//! UTF-8, a byte at a time, since a token may end inside a character.

use std::ops::RangeInclusive;

/// The first bytes of a character. They are well formed, so some character starts with them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Partial {
    bits: u32,
    missing: u8,
    length: u8,
}

molde_schema::identify_by_fields!(Partial { bits, missing, length });

pub(crate) enum Decoded {
    Whole(char),
    Partial(Partial),
}

/// Decodes `byte`, which follows `partial` if that is given. `None` if that is ill formed.
#[inline]
pub(crate) fn decode(partial: Option<Partial>, byte: u8) -> Option<Decoded> {
    let start = |bits: u8, length| Partial { bits: bits.into(), missing: length - 1, length };
    let next = match (partial, byte) {
        (None, ..0x80) => return Some(Decoded::Whole(byte.into())),
        (None, 0xC0..0xE0) => start(byte & 0x1F, 2),
        (None, 0xE0..0xF0) => start(byte & 0x0F, 3),
        (None, 0xF0..0xF8) => start(byte & 0x07, 4),
        (Some(Partial { bits, missing, length }), 0x80..0xC0) => {
            Partial { bits: bits << 6 | u32::from(byte & 0x3F), missing: missing - 1, length }
        }
        _ => return None,
    };
    match next.missing {
        _ if next.range().is_empty() => None,
        0 => char::from_u32(next.bits).map(Decoded::Whole),
        _ => Some(Decoded::Partial(next)),
    }
}

/// The character that well-formed `utf8` starts with.
#[inline]
pub(crate) fn first_character(utf8: &[u8]) -> Option<char> {
    match *utf8.first()? {
        ascii @ ..0x80 => Some(ascii.into()),
        _ => utf8[..utf8.len().min(4)].utf8_chunks().next()?.valid().chars().next(),
    }
}

impl Partial {
    /// The characters that start with these bytes. It holds no surrogate.
    #[inline]
    pub(crate) fn range(self) -> RangeInclusive<u32> {
        let (least, greatest) = match self.length {
            2 => (0x80, 0x7FF),
            3 if self.bits << (6 * self.missing) < 0xE000 => (0x800, 0xD7FF),
            3 => (0xE000, 0xFFFF),
            _ => (0x1_0000, 0x10_FFFF),
        };
        let shift = 6 * self.missing;
        (self.bits << shift).max(least)..=(((self.bits + 1) << shift) - 1).min(greatest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_the_standard_library() {
        let edges = [0, 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0];
        for first in 0..=u8::MAX {
            for bytes in edges.iter().flat_map(|&a| edges.map(|b| [first, a, b, 0x80])) {
                let mut partial = None;
                for length in 1..=4 {
                    let expected = str::from_utf8(&bytes[..length]);
                    match decode(partial, bytes[length - 1]) {
                        Some(Decoded::Partial(next)) => {
                            assert_eq!(expected.unwrap_err().error_len(), None, "{bytes:x?}");
                            partial = Some(next);
                            continue;
                        }
                        Some(Decoded::Whole(c)) => assert_eq!(expected, Ok(&*c.to_string())),
                        None => assert!(expected.unwrap_err().error_len().is_some(), "{bytes:x?}"),
                    }
                    break;
                }
            }
        }
    }
}
