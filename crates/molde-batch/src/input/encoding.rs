//! The text encodings that an input may name.

use std::str::FromStr;

/// A text encoding, read from a name such as `windows-1252`, `shift_jis` or `utf-16le`.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Encoding(pub(super) &'static encoding_rs::Encoding);

/// A name that is not one of the WHATWG Encoding Standard's.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[error("expected a name such as windows-1252, macintosh, shift_jis or utf-16le")]
#[non_exhaustive]
pub struct UnknownEncoding;

impl FromStr for Encoding {
    type Err = UnknownEncoding;

    fn from_str(name: &str) -> Result<Self, UnknownEncoding> {
        let found = encoding_rs::Encoding::for_label_no_replacement(name.as_bytes());
        found.map(Self).ok_or(UnknownEncoding)
    }
}
