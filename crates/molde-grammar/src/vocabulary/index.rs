//! The tokens, sorted once by what they do in JSON, so that no schema has to look at them all.

use std::sync::OnceLock;

use molde_schema::shape::Domain;

use super::skeletons::{Spacing, skeleton};
use super::slices::Slice;
use super::string_tokens::{StringTokens, StructuralTokens, structural_tokens};
use super::table::{TokenId, TokenTable};
use super::trie::{Entry, Trie};
use crate::bits;
use crate::json::escape::{Pending, Unit};

pub(crate) struct JsonIndex {
    /// All text tokens, to build interiors from.
    pub(crate) slices: Vec<Slice>,
    /// Those that can start inside a string.
    pub(crate) strings: StringTokens,
    /// Those that can start outside one, for each [`Spacing`].
    structural: [StructuralTokens; 3],
    /// Whether some token [may open](Domain::may_open_label) an `xn--` label by itself.
    pub(crate) may_open_labels: bool,
    /// For each token, the characters that it adds to a string.
    characters: OnceLock<Vec<u16>>,
    /// For each count, the tokens that add at most so many.
    no_longer_than: Vec<OnceLock<Box<[u32]>>>,
    with_quotation_mark: OnceLock<Vec<TokenId>>,
}

impl JsonIndex {
    pub(super) fn new(table: &TokenTable, sorted: &[Entry]) -> Self {
        let has_skeleton = |(text, _): &Entry| skeleton(text, Spacing::Loose).is_some();
        let structural: Vec<Entry> = sorted.iter().copied().filter(has_skeleton).collect();
        let longest = table.trie.below(Trie::ROOT).depth;
        Self {
            slices: Slice::cut(sorted, bits::words_for(table.len())),
            strings: StringTokens::new(sorted, table.trie.clone()),
            structural: [Spacing::Exact, Spacing::Loose, Spacing::LooseAfterLexeme]
                .map(|spacing| structural_tokens(structural.iter().copied(), spacing)),
            may_open_labels: sorted.iter().any(|(text, _)| Domain::may_open_label(text)),
            characters: OnceLock::new(),
            no_longer_than: (0..=longest).map(|_| OnceLock::new()).collect(),
            with_quotation_mark: OnceLock::new(),
        }
    }

    pub(crate) fn with_quotation_mark(&self, table: &TokenTable) -> &[TokenId] {
        let has_one = |&token: &TokenId| table.text(token).is_some_and(|it| it.contains(&b'"'));
        self.with_quotation_mark
            .get_or_init(|| (0..table.len() as TokenId).filter(has_one).collect())
    }

    pub(crate) fn structural(&self, spacing: Spacing) -> &StructuralTokens {
        &self.structural[spacing as usize]
    }

    /// The tokens that add at most `count` characters to a string, counting a half-written one.
    pub(crate) fn no_longer_than(&self, table: &TokenTable, count: u32) -> &[u32] {
        let count = (count as usize).min(self.no_longer_than.len() - 1);
        self.no_longer_than[count].get_or_init(|| {
            let characters = self.characters.get_or_init(|| {
                let texts =
                    (0..table.len() as TokenId).map(|it| table.text(it).unwrap_or_default());
                texts.map(characters_in).collect()
            });
            let shift_in = |word: u32, &n: &u16| word << 1 | u32::from(usize::from(n) <= count);
            characters.chunks(32).map(|lengths| lengths.iter().rev().fold(0, shift_in)).collect()
        })
    }
}

/// How many characters `bytes` add to a string, counting a half-written last one.
fn characters_in(bytes: &[u8]) -> u16 {
    let (mut pending, mut count) = (Pending::None, 0);
    for &byte in bytes {
        count += u16::from(pending == Pending::None);
        pending = match pending.feed(byte) {
            Some(Unit::Pending(pending)) => pending,
            _ => Pending::None,
        };
    }
    count
}
