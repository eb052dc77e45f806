//! The tokens, sorted by what they do inside one kind of notated string.
//!
//! In `<value>…</value>`, the token `ome` means what it would in JSON: it is *tame*. The tokens `"`
//! and `.<` are *awkward*, since one needs an escape and the other may begin markup.

use std::sync::Arc;

use memchr::memmem;

use super::table::{TokenId, TokenTable};
use super::trie::{Entry, Trie};
use crate::bits::{self, ByteSet};

/// All that tells one kind of notated string from another.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Profile {
    /// The bytes that may begin markup.
    pub(crate) starts: ByteSet,
    /// The texts that take a token out of the string for good.
    pub(crate) exits: Vec<Vec<u8>>,
    pub(crate) is_raw: bool,
}

pub(crate) struct AwkwardTokens {
    /// A bitset of the tame tokens.
    pub(crate) tame: Box<[u32]>,
    /// The awkward ones that hold no exit.
    pub(crate) staying: Trie,
    /// Those that hold one.
    pub(crate) leaving: Trie,
    /// The same, each without the tame characters that it begins with.
    pub(crate) tails: Trie,
}

impl AwkwardTokens {
    /// The tokens, and the bytes that they take in the cache.
    pub(super) fn new(table: &TokenTable, profile: &Profile) -> (Arc<Self>, usize) {
        let is_awkward = |&byte: &u8| {
            matches!(byte, b'"' | b'\\' | ..b' ') || bits::has(&profile.starts, byte.into())
        };
        let mut tame = vec![0; bits::words_for(table.len())];
        let [mut staying, mut leaving, mut tails] = [(); 3].map(|()| Vec::<Entry>::new());
        for (text, id) in (0..table.len() as TokenId).filter_map(|id| Some((table.text(id)?, id))) {
            let Some(first) = text.iter().position(is_awkward) else {
                bits::insert(&mut tame, id);
                continue;
            };
            if profile.exits.iter().any(|exit| memmem::find(text, exit).is_some()) {
                leaving.push((text, id));
                tails.push((str::from_utf8(&text[..first]).map_or(text, |_| &text[first..]), id));
            } else {
                staying.push((text, id));
            }
        }
        let tries = [staying, leaving, tails].map(|entries| Trie::new(entries.into_iter()));
        let bytes = 4 * tame.len() + tries.iter().map(Trie::heap_bytes).sum::<usize>();
        let [staying, leaving, tails] = tries;
        (Arc::new(Self { tame: tame.into(), staying, leaving, tails }), bytes)
    }
}
