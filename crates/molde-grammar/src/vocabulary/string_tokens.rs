//! The tokens that can start inside a JSON string, sorted by what they do.
//!
//! Most *stay* inside. The others are *closers*: some *content*, the closing quote, and a *tail*.
//!
//! | Token | Content | Tail |
//! |---|---|---|
//! | `hn` | It stays inside | |
//! | `hn"` | `hn` | Nothing |
//! | `hn",` | `hn` | `,` |
//! | `",` | Nothing | `,` |
//! | `"Hello` | No JSON has that after a string, so it is left out | |
//!
//! Whether the string may end after `hn` is one question, and whether `,` may follow a string is
//! another. So contents and tails are judged apart, and there are few of each: Llama 3's 1,345
//! tokens with a quote have 138 tails.
//!
//! The two indexes nest as JSON does. Tails start outside a string, so they are [`StructuralTokens`]
//! of their own. A tail such as `: "` opens another string, and so leads to [`StringTokens`] again.
//! In an index of tails, and in all below it, an id numbers a tail and not a token.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, OnceLock};

use super::interior::Interior;
use super::skeletons::{Skeletons, Spacing, skeleton};
use super::trie::{Entry, Trie};
use crate::json::escape::{Pending, Unit};
use crate::json::is_whitespace;

/// The tokens that can start outside a string.
pub(crate) type StructuralTokens = Skeletons<StringTokens>;

pub(super) fn structural_tokens<'a>(
    entries: impl Iterator<Item = Entry<'a>>,
    spacing: Spacing,
) -> StructuralTokens {
    let index = |rests: &[Entry]| StringTokens::new(rests, Trie::new(rests.iter().copied()).into());
    Skeletons::new(entries, spacing, index)
}

/// What some closers have before their quote.
#[derive(Debug)]
pub(crate) struct Content {
    pub(crate) decoded: Box<[u8]>,
    pub(crate) spelled: Box<[u8]>,
    /// Each closer with this content, and its tail.
    pub(crate) closers: Vec<(u32, u32)>,
}

/// What some closers have after their quote.
#[derive(Debug)]
pub(crate) struct Tail {
    bytes: Box<[u8]>,
    /// The closers with this tail, and beside them their contents.
    pub(crate) closers: Vec<u32>,
    pub(crate) contents: Vec<u32>,
    /// So many of them, the first, have no content.
    bare: usize,
}

impl Tail {
    pub(crate) fn bare_closers(&self) -> &[u32] {
        &self.closers[..self.bare]
    }
}

/// A closer that goes on into another string, which might repeat the one that it closes. In a unique
/// array, `a","a` must not follow `["`, though its content and its tail each could.
#[derive(Debug)]
pub(crate) struct BridgingToken {
    pub(crate) id: u32,
    pub(crate) bytes: Box<[u8]>,
    /// The first byte of the other string, if that is all that the verdict can turn on.
    opening: Option<u8>,
}

impl BridgingToken {
    /// False if the other string plainly differs from one that has `text` so far.
    #[inline]
    pub(crate) fn may_repeat(&self, text: &[u8]) -> bool {
        self.opening.zip(text.first()).is_none_or(|(opening, &first)| opening == first)
    }
}

#[derive(Debug)]
pub(crate) struct StringTokens {
    /// Tells this index from all others, in the cache.
    pub(crate) serial: u32,
    /// Holds every id that stays inside, and may hold others.
    pub(crate) stays: Arc<Trie>,
    /// Sorted by decoded text.
    pub(crate) contents: Vec<Content>,
    /// The contents as they are spelled, with their indices as ids.
    pub(crate) content_trie: Trie,
    pub(crate) tails: Vec<Tail>,
    /// The bridging tokens that close a value, and those that close a key.
    pub(crate) bridging: [Vec<BridgingToken>; 2],
    /// The interiors of a free string under any and under plain spelling, kept out of the cache's
    /// lock because most steps need one.
    pub(crate) free: [OnceLock<Arc<Interior>>; 2],
    /// The tails with their indices as ids, under exact and under loose spacing.
    tail_indexes: [OnceLock<StructuralTokens>; 2],
}

impl StringTokens {
    /// `stays` is a trie of the entries.
    pub(super) fn new(entries: &[Entry], stays: Arc<Trie>) -> Self {
        static SERIALS: AtomicU32 = AtomicU32::new(0);

        let with_quote = entries.iter().filter(|(bytes, _)| bytes.contains(&b'"'));
        let mut closers: Vec<_> =
            with_quote.filter_map(|&(bytes, id)| Some((split(bytes)?, bytes, id))).collect();
        closers.sort_unstable();
        let mut tails: Vec<&[u8]> = closers.iter().map(|((_, _, tail), ..)| *tail).collect();
        tails.sort_unstable();
        tails.dedup();
        let mut tails: Vec<_> = tails
            .into_iter()
            .map(|tail| Tail {
                bytes: tail.into(),
                closers: Vec::new(),
                contents: Vec::new(),
                bare: 0,
            })
            .collect();

        let (mut contents, mut bridging) = (Vec::<Content>::new(), [Vec::new(), Vec::new()]);
        for ((decoded, spelled, tail), bytes, id) in closers {
            if contents.last().is_none_or(|last| *last.spelled != *spelled) {
                contents.push(Content {
                    decoded: decoded.into(),
                    spelled: spelled.into(),
                    closers: Vec::new(),
                });
            }
            let (content, index) =
                (contents.len() - 1, tails.partition_point(|known| *known.bytes < *tail));
            contents[content].closers.push((id, index as u32));
            tails[index].closers.push(id);
            tails[index].contents.push(content as u32);
            if let Some(other @ [first, ..]) = next_string(tail) {
                let closes_key = first_sign(tail) == Some(b':');
                let opening = (*first != b'\\' && !other.contains(&b'"')).then_some(*first);
                bridging[usize::from(closes_key)].push(BridgingToken {
                    id,
                    bytes: bytes.into(),
                    opening,
                });
            }
            tails[index].bare += usize::from(spelled.is_empty());
        }
        Self {
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
            stays,
            content_trie: Trie::new(contents.iter().map(|content| &*content.spelled).zip(0..)),
            contents,
            tails,
            bridging,
            free: Default::default(),
            tail_indexes: Default::default(),
        }
    }

    /// The index of the first content that is not below `text`.
    #[inline]
    pub(crate) fn first_content_from(&self, text: &[u8]) -> usize {
        // Comparing byte by byte is quicker than a call, for texts that differ at once.
        self.contents.partition_point(|content| content.decoded.iter().lt(text))
    }

    #[inline]
    pub(crate) fn tail_index(&self, is_loose: bool) -> &StructuralTokens {
        self.tail_indexes[usize::from(is_loose)].get_or_init(|| {
            let spacing = if is_loose { Spacing::Loose } else { Spacing::Exact };
            structural_tokens(self.tails.iter().map(|tail| &*tail.bytes).zip(0..), spacing)
        })
    }
}

/// A closer's decoded content, spelled content and tail. `None` for any other token.
fn split(bytes: &[u8]) -> Option<(Vec<u8>, &[u8], &[u8])> {
    let (mut pending, mut decoded) = (Pending::None, String::new());
    for (at, &byte) in bytes.iter().enumerate() {
        pending = match pending.feed(byte)? {
            Unit::Pending(pending) => pending,
            Unit::Character { character, .. } => {
                decoded.push(character);
                Pending::None
            }
            Unit::Quote => {
                let tail = &bytes[at + 1..];
                let can_follow = first_sign(tail).is_none_or(|sign| b",:]}".contains(&sign))
                    && skeleton(tail, Spacing::Loose).is_some();
                return can_follow.then(|| (decoded.into_bytes(), &bytes[..at], tail));
            }
        };
    }
    None
}

fn first_sign(tail: &[u8]) -> Option<u8> {
    tail.iter().copied().find(|&byte| !is_whitespace(byte))
}

/// What follows the first quote after a comma.
fn next_string(tail: &[u8]) -> Option<&[u8]> {
    let after = |text, sign| <[u8]>::splitn(text, 2, move |&byte| byte == sign).nth(1);
    after(after(tail, b',')?, b'"')
}
