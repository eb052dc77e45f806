//! The vocabulary cut into slices of like tokens.
//!
//! In one trie, every large subtree has some odd token in it, and has to be walked. In a slice,
//! "all lowercase words" or "a space and then letters" is admitted, or ruled out, at the top.

use super::trie::{Entry, NodeId, Trie};
use crate::bits;

/// A subtree with this many tokens has them as a bitset too.
const FEWEST_DENSE: usize = 2000;

#[derive(Debug)]
pub(crate) struct Slice {
    pub(crate) trie: Trie,
    /// For the root and its children, where they have many tokens.
    dense: Vec<(NodeId, Box<[u32]>)>,
}

impl Slice {
    /// `sorted` holds every text token, and `width` is the number of words in a mask.
    pub(super) fn cut(sorted: &[Entry], width: usize) -> Vec<Self> {
        let mut groups: [Vec<Entry>; 6] = Default::default();
        for &(bytes, id) in sorted {
            let has_only_letters_after_first =
                bytes[1..].iter().all(u8::is_ascii_alphabetic) && bytes[0].is_ascii();
            let group = match bytes[0] {
                _ if bytes.iter().all(u8::is_ascii_lowercase) => 0,
                first if has_only_letters_after_first && first.is_ascii_alphabetic() => 1,
                _ if has_only_letters_after_first => 2,
                _ if bytes.is_ascii() || !super::trie::is_regular(bytes) => 3,
                first if first.is_ascii() => 4,
                _ => 5,
            };
            groups[group].push((bytes, id));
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
