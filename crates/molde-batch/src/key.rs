//! What tells a record from all others, wherever it stands in the input and whatever its id.
//!
//! Keys are kept on disk. What goes into one must not change between releases.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Hash, PartialEq, Serialize)]
pub(crate) struct Key(u64, u64);

impl Key {
    pub fn of(content: &impl Serialize) -> Self {
        let hash = Sha256::digest(serde_json::to_vec(content).unwrap_or_default());
        let (words, _) = hash.as_chunks();
        Self(u64::from_be_bytes(words[0]), u64::from_be_bytes(words[1]))
    }

    /// The key that `text` begins with.
    pub fn parse(text: &str) -> Option<Self> {
        let word = |at: usize| u64::from_str_radix(text.get(at..at + 16)?, 16).ok();
        Some(Self(word(0)?, word(16)?))
    }

    pub fn as_seed(self) -> u64 {
        self.0
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}{:016x}", self.0, self.1)
    }
}
