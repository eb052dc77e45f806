//! Removes the tokens that lead only to forbidden strings.
//!
//! Take unique items that match `^(ab|cd)$`, after `["ab", "`. The cached interior allows `a`, since
//! it knows only the pattern. But `a` can only become `ab`, which is taken.
//!
//! An interior is as ignorant of a language's exceptions, of keys written before, and of which
//! `xn--` labels are valid. Only a prefix of such a string can be a dead end, so the walk is short.

use molde_schema::shape::Domain;

use super::interiors::StringState;
use super::probe::{Lengths, Probe};
use super::writer::MaskWriter;
use crate::json::cursor::{Scope, Source};
use crate::json::escape::Pending;
use crate::json::string::{Fed, StringLexeme};
use crate::vocabulary::trie::{LETTERS_AND_DIGITS, NodeId, Trie};
use crate::work;

pub(super) struct Exclusions<'a> {
    pub(super) scope: Scope<'a>,
    pub(super) source: Source,
    /// Where the source's interior was taken.
    pub(super) state: StringState<'a>,
}

impl Exclusions<'_> {
    pub(super) fn remove(&self, lexeme: &StringLexeme, writer: &mut MaskWriter) {
        self.remove_below(Trie::ROOT, self.state.probe, lexeme, writer);
    }

    /// True only if the ids below `node` need no more judging than the interior gave them.
    #[inline]
    fn is_clear(&self, node: NodeId, lexeme: &StringLexeme) -> bool {
        let StringState { language, strings, vocabulary, .. } = self.state;
        let labels_are_clear = |domain: Domain| {
            let below = strings.stays.below(node);
            let remaining = (language.lengths().1 - lexeme.length) as usize;
            !vocabulary.index().may_open_labels && !domain.is_at_stake(&lexeme.text)
                || below.marks & !LETTERS_AND_DIGITS == 0
                    && lexeme.pending == Pending::None
                    && domain.takes_any_letters(&lexeme.text, below.depth.into(), remaining)
        };
        !lexeme.begins_exception(self.scope, self.source, &lexeme.text)
            && language.domain().is_none_or(labels_are_clear)
    }

    fn remove_below(
        &self,
        node: NodeId,
        probe: Probe,
        lexeme: &StringLexeme,
        writer: &mut MaskWriter,
    ) {
        // Where this language is used up but another lives, its ids still have to be judged.
        let is_alive = lexeme.languages().any(|(source, _)| source == self.source);
        if is_alive && self.is_clear(node, lexeme) || work::spend(8).is_none() {
            return;
        }
        let trie = &self.state.strings.stays;
        for (byte, child) in trie.children(node) {
            let Some(probe) = self.state.prober(Lengths::Heeded).step(probe, byte) else {
                continue;
            };
            let mut next = lexeme.clone();
            match next.feed(self.scope, byte) {
                Some(Fed::Inside) => self.remove_below(child, probe, &next, writer),
                Some(Fed::Closed) => {}
                None => trie.ids_from(child).iter().for_each(|&id| writer.remove(id)),
            }
        }
    }
}
