//! Takes out of an interior the ids after which only strings that are ruled out would be left.
//!
//! An interior knows nothing of a language's exceptions, or of keys and items written before. Only
//! a prefix of one of those can be a dead end, so the walk is short. Nor does it know which `xn--`
//! labels of a domain name are valid.

use molde_schema::shape::Domain;

use super::Canvas;
use super::interior::StringPlace;
use super::probe::Probe;
use crate::json::cursor::{Scope, Source};
use crate::json::escape::Pending;
use crate::json::string::{Fed, StringLexeme};
use crate::vocabulary::trie::{LETTERS_AND_DIGITS, NodeId, Trie};
use crate::work;

pub(super) struct Shadow<'a> {
    pub(super) scope: Scope<'a>,
    pub(super) source: Source,
    /// Where the source's interior was taken.
    pub(super) place: StringPlace<'a>,
}

impl Shadow<'_> {
    pub(super) fn remove(&self, lexeme: &StringLexeme, canvas: &mut Canvas) {
        self.remove_below(Trie::ROOT, self.place.probe, lexeme, canvas);
    }

    /// True only if the ids below `node` need no more judging than the interior gave them.
    #[inline]
    fn is_clear(&self, node: NodeId, lexeme: &StringLexeme) -> bool {
        let StringPlace { language, inside, vocabulary, .. } = self.place;
        let labels_are_clear = |domain: Domain| {
            let below = inside.stays.below(node);
            let room = (language.lengths().1 - lexeme.length) as usize;
            !vocabulary.0.may_open_labels && !domain.is_at_stake(&lexeme.text)
                || below.marks & !LETTERS_AND_DIGITS == 0
                    && lexeme.pending == Pending::None
                    && domain.takes_any_letters(&lexeme.text, below.depth.into(), room)
        };
        !lexeme.begins_exception(self.scope, self.source, &lexeme.text)
            && language.domain().is_none_or(labels_are_clear)
    }

    fn remove_below(&self, node: NodeId, probe: Probe, lexeme: &StringLexeme, canvas: &mut Canvas) {
        // Where this language is used up but another lives, its ids still have to be judged.
        let is_alive = lexeme.languages().any(|(source, _)| source == self.source);
        if is_alive && self.is_clear(node, lexeme) || work::spend(8).is_none() {
            return;
        }
        let trie = &self.place.inside.stays;
        for (byte, child) in trie.children(node) {
            let Some(probe) = self.place.prober(true).step(probe, byte) else { continue };
            let mut next = lexeme.clone();
            match next.feed(self.scope, byte) {
                Some(Fed::Inside) => self.remove_below(child, probe, &next, canvas),
                Some(Fed::Closed) => {}
                None => trie.ids_from(child).iter().for_each(|&id| canvas.remove(id)),
            }
        }
    }
}
