//! The tokens that can stand in a string, cut into slices of like ones.
//!
//! In one trie, every large subtree has some odd token in it, and has to be walked. In a slice,
//! "all lowercase words" or "a space and then letters" is admitted, or ruled out, at the top.

use super::trie::{Entry, NodeId, Trie, is_regular};
use crate::bits;

/// A subtree with this many tokens has them as a bitset too.
const FEWEST_DENSE: usize = 2000;

#[derive(Debug)]
pub(crate) struct Slice {
    pub(crate) trie: Trie,
    /// For the root and its children, where they have many tokens.
    dense: Vec<(NodeId, Box<[u32]>)>,
}

/// What the tokens of one slice have in common. The *lead* is a first byte of any other kind.
enum Kind {
    Lowercase,
    Letters,
    LeadAndLetters,
    /// Characters beyond ASCII, perhaps among its letters.
    Words,
    LeadAndWords,
    Digits,
    Punctuation,
    /// With a quote, an escape, a space beyond ASCII or a part of a character.
    Odd,
}

impl Kind {
    const COUNT: usize = Self::Odd as usize + 1;

    fn of(bytes: &[u8]) -> Self {
        let is_in_word = |byte: &u8| byte.is_ascii_alphabetic() || !byte.is_ascii();
        let rest = &bytes[1..];
        match bytes {
            _ if bytes.iter().all(u8::is_ascii_lowercase) => Self::Lowercase,
            _ if bytes.iter().all(u8::is_ascii_alphabetic) => Self::Letters,
            [0..0x80, ..] if rest.iter().all(u8::is_ascii_alphabetic) => Self::LeadAndLetters,
            _ if bytes.iter().any(|byte| b"\"\\".contains(byte)) || !is_regular(bytes) => Self::Odd,
            _ if bytes.iter().all(is_in_word) => Self::Words,
            _ if rest.iter().all(is_in_word) => Self::LeadAndWords,
            _ if bytes.iter().all(u8::is_ascii_digit) => Self::Digits,
            _ => Self::Punctuation,
        }
    }
}

/// A quote at the very start may follow a backslash in the token before.
fn may_stay_in_string(bytes: &[u8]) -> bool {
    let closes = |pair: &[u8]| pair[1] == b'"' && pair[0] != b'\\';
    bytes.iter().all(|&byte| byte >= b' ') && !bytes.windows(2).any(closes)
}

impl Slice {
    /// `sorted` holds every text token, and `width` is the number of words in a mask.
    pub(super) fn cut(sorted: &[Entry], width: usize) -> Vec<Self> {
        let mut groups: [Vec<Entry>; Kind::COUNT] = Default::default();
        for &(bytes, id) in sorted.iter().filter(|(bytes, _)| may_stay_in_string(bytes)) {
            groups[Kind::of(bytes) as usize].push((bytes, id));
        }
        groups.iter().map(|entries| Self::new(entries, width)).collect()
    }

    fn new(sorted: &[Entry], width: usize) -> Self {
        let trie = Trie::of_sorted(sorted);
        let top = trie.children(Trie::ROOT).map(|(_, node)| node).chain([Trie::ROOT]);
        let dense = top.filter(|&node| trie.ids_from(node).len() >= FEWEST_DENSE).map(|node| {
            let mut words = vec![0; width];
            bits::insert_all(&mut words, trie.ids_from(node));
            (node, words.into())
        });
        Self { dense: dense.collect(), trie }
    }

    /// Adds the tokens at and below `node`.
    #[inline]
    pub(crate) fn add_subtree(&self, node: NodeId, words: &mut [u32]) {
        let ids = self.trie.ids_from(node);
        match (ids.len() >= FEWEST_DENSE).then(|| self.dense.iter().find(|(top, _)| *top == node)) {
            Some(Some((_, dense))) => bits::union(words, dense),
            _ => bits::insert_all(words, ids),
        }
    }
}
