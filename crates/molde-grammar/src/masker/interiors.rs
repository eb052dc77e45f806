//! Builds [interiors](crate::vocabulary::interior) on first use, and finds them again by content.
//!
//! A string's interior is the costly one, and is made in the cheapest way that applies:
//!
//! | Schema | Way |
//! |---|---|
//! | `{"type": "string"}` | Built once for each vocabulary |
//! | `{"maxLength": 20}` | That one, less the tokens of over 20 characters: one pass over two bitsets |
//! | `{"pattern": "^[a-z]+$"}` | A [walk](super::probe) of the vocabulary, for each state of the automaton |

use std::sync::Arc;

use molde_schema::shape::{Charset, Dfa, Language, NumberRule, UNBOUNDED};
use smallvec::SmallVec;

use super::probe::{Found, Lengths, Probe, Prober};
use super::writer::MaskWriter;
use crate::json::escape::Pending;
use crate::json::number::Prefix;
use crate::text::{FreeText, TextState, TextStep};
use crate::vocabulary::interior::{Exits, Interior, InteriorKey, TokenSet};
use crate::vocabulary::string_tokens::StringTokens;
use crate::vocabulary::trie::{NodeId, Trie};
use crate::{Vocabulary, bits, work};

/// Above this many tokens, walking the trie again is quicker than judging each.
const MOST_DOUBTFUL: usize = 4000;

/// Where a string stands in one language, for the tokens of one index.
#[derive(Clone, Copy)]
pub(super) struct StringState<'a> {
    pub(super) vocabulary: &'a Vocabulary,
    pub(super) strings: &'a StringTokens,
    pub(super) language: &'a Language,
    pub(super) probe: Probe,
    pub(super) is_plain: bool,
}

impl StringState<'_> {
    #[inline]
    pub(super) fn interior(self) -> Arc<Interior> {
        if self.is_free() {
            let build = || {
                Interior::weighed(
                    self.walk(Lengths::Ignored),
                    self.closing_contents(Lengths::Ignored),
                )
                .0
            };
            return self.strings.free[usize::from(self.is_plain)].get_or_init(build).clone();
        }
        let remaining = self.remaining();
        work::charge(4);
        self.vocabulary.cache().interiors.get_or_insert(self.key(remaining), || {
            let tokens = match remaining {
                (0, UNBOUNDED) => self.unlimited(),
                _ => self.shortened(remaining).unwrap_or_else(|| self.walk(Lengths::Heeded)),
            };
            Interior::weighed(tokens, self.closing_contents(Lengths::Heeded))
        })
    }

    /// Whether any token that JSON allows in a string may come next.
    #[inline]
    pub(super) fn is_free(self) -> bool {
        self.language.dfa().is_universal()
            && self.probe.pending == Pending::None
            && self.remaining() == (0, UNBOUNDED)
    }

    /// The characters still needed and still allowed. If no token is longer than 128 characters,
    /// then 900 characters left and 899 give the same mask. Both are reported as unbounded, so that
    /// they share a cache entry.
    #[inline]
    fn remaining(self) -> (u32, u32) {
        let (min, max) = self.language.lengths();
        let longest = self.longest_token();
        let needed = min.saturating_sub(self.probe.length);
        let allowed = if max == UNBOUNDED { max } else { max - self.probe.length };
        let is_far_from_limit = allowed >= needed.max(longest).saturating_add(self.detour(needed));
        if is_far_from_limit && self.detour(needed) < UNBOUNDED / 2 {
            (needed.min(longest), UNBOUNDED)
        } else {
            (needed, allowed)
        }
    }

    /// The most characters that the automaton can need, from any state, to reach an end.
    fn detour(self, needed: u32) -> u32 {
        if needed == 0 { self.language.dfa().farthest() } else { self.language.detour() }
    }

    /// All that the tokens which stay in the string depend on.
    pub(super) fn identity(self) -> InteriorKey {
        self.key(self.remaining())
    }

    fn key(self, remaining: (u32, u32)) -> InteriorKey {
        let Probe { state, pending, .. } = self.probe;
        let automaton = self.language.dfa().fingerprint();
        InteriorKey::String {
            index: self.strings.serial,
            automaton,
            state,
            pending,
            is_plain: self.is_plain,
            remaining,
        }
    }

    fn is_whole_vocabulary(self) -> bool {
        std::ptr::eq(self.strings, &self.vocabulary.index().strings)
    }

    pub(super) fn prober(&self, lengths: Lengths) -> Prober<'_> {
        Prober { language: self.language, is_plain: self.is_plain, lengths }
    }

    fn walk(self, lengths: Lengths) -> TokenSet {
        if !self.is_whole_vocabulary() {
            let (trie, mut ids) = (&*self.strings.stays, Vec::new());
            self.prober(lengths).stays(trie, Trie::ROOT, self.probe, &mut |found| match found {
                Found::Node(node) => ids.extend_from_slice(trie.ids_at(node)),
                Found::Subtree(node) => ids.extend_from_slice(trie.ids_from(node)),
            });
            return TokenSet::Sparse(ids.into());
        }
        let mut words = vec![0; bits::words_for(self.vocabulary.len())];
        for slice in &self.vocabulary.index().slices {
            self.prober(lengths).stays(
                &slice.trie,
                Trie::ROOT,
                self.probe,
                &mut |found| match found {
                    Found::Node(node) => bits::insert_all(&mut words, slice.trie.ids_at(node)),
                    Found::Subtree(node) => slice.add_subtree(node, &mut words),
                },
            );
        }
        TokenSet::from_words(words)
    }

    /// The tokens that stay strings, whatever the length. Where no token can go wrong, as in most
    /// states of an unanchored pattern, they are those of a free string.
    fn unlimited(self) -> TokenSet {
        let dfa = self.language.dfa();
        if dfa.is_universal() || dfa.lifespan(self.probe.state, Charset::Any) < self.longest_token()
        {
            return self.walk(Lengths::Ignored);
        }
        let probe = Probe { state: Dfa::START, ..self.probe };
        Self { language: Language::universal(), probe, ..self }.interior().tokens.clone()
    }

    /// A bound on the characters that one token adds.
    #[inline]
    fn longest_token(self) -> u32 {
        u32::from(self.strings.stays.below(Trie::ROOT).depth) + 1
    }

    /// The interior under a length limit, made from the one without. Short tokens surely fit and
    /// long ones surely do not, so only those in between are judged.
    fn shortened(self, (needed, allowed): (u32, u32)) -> Option<TokenSet> {
        let surely = allowed.checked_sub(self.detour(needed)).filter(|&surely| surely >= needed)?;
        if !self.is_whole_vocabulary()
            || self.probe.pending != Pending::None
            || self.detour(needed) >= UNBOUNDED / 2
        {
            return None;
        }
        let unlimited =
            self.vocabulary.cache().interiors.get_or_insert(self.key((0, UNBOUNDED)), || {
                Interior::weighed(self.unlimited(), self.closing_contents(Lengths::Ignored))
            });
        if allowed == UNBOUNDED {
            return Some(unlimited.tokens.clone());
        }
        let TokenSet::Dense(all) = &unlimited.tokens else { return None };
        let (table, index) = (self.vocabulary.table(), self.vocabulary.index());
        let [short, fitting] = [surely, allowed].map(|count| index.no_longer_than(table, count));
        let mut words: Vec<u32> = all.iter().zip(short).map(|(all, short)| all & short).collect();
        if surely < allowed {
            let doubtful: Vec<u32> =
                all.iter().zip(short).zip(fitting).map(|((a, s), f)| a & f & !s).collect();
            if bits::count(&doubtful) > MOST_DOUBTFUL {
                return None;
            }
            let prober = self.prober(Lengths::Heeded);
            for token in bits::members(doubtful.into_iter()) {
                let mut bytes = self.vocabulary.text(token)?.iter();
                if bytes.try_fold(self.probe, |probe, &byte| prober.step(probe, byte)).is_some() {
                    bits::insert(&mut words, token);
                }
            }
        }
        Some(TokenSet::Dense(words.into()))
    }

    fn closing_contents(self, lengths: Lengths) -> Exits {
        let contents = self.strings.contents.len();
        let mut words = vec![0; bits::words_for(contents)];
        if self.probe.pending == Pending::None {
            let prober = self.prober(lengths);
            let mut found = |ids: &[u32]| bits::insert_all(&mut words, ids);
            prober.ends(&self.strings.content_trie, Trie::ROOT, self.probe, &mut found);
        }
        match bits::count(&words) {
            0 => Exits::None,
            count if count == contents => Exits::AllContents,
            _ => Exits::Contents(words.into()),
        }
    }
}

/// The interior of a free string and the closers of `tails`, both of which `add` adds. All
/// schemas together have a few dozen sets of tails.
#[inline]
pub(super) fn with_closers(
    vocabulary: &Vocabulary,
    strings: &StringTokens,
    is_plain: bool,
    tails: &[u32],
    add: impl FnOnce(&mut MaskWriter),
) -> Arc<Interior> {
    let (index, tails) = (strings.serial, SmallVec::from_slice(tails));
    let key = InteriorKey::Closable { index, is_plain, tails };
    vocabulary.cache().interiors.get_or_insert(key, || {
        let mut words = vec![0; bits::words_for(vocabulary.len())];
        add(&mut MaskWriter::blank(&mut words));
        Interior::weighed(TokenSet::Dense(words.into()), Exits::None)
    })
}

/// The ids below a node of digits that a number goes on with, as `search` finds them.
pub(super) fn of_number(
    vocabulary: &Vocabulary,
    (trie, node): (&Trie, NodeId),
    rule: &NumberRule,
    prefix: &Prefix,
    search: impl FnOnce() -> Vec<u32>,
) -> Arc<Interior> {
    // What is kept must be whole, and one rule's search is short.
    let search = || work::on_credit(search);
    let subtree = std::ptr::from_ref(trie.below(node)).addr();
    let key = InteriorKey::Number(subtree, Box::new((rule.clone(), prefix.clone())));
    vocabulary.cache().interiors.get_or_insert(key, || {
        let (interior, bytes) = Interior::weighed(TokenSet::Sparse(search().into()), Exits::None);
        (interior, bytes + rule.heap_bytes())
    })
}

pub(super) fn of_text(vocabulary: &Vocabulary, text: &FreeText, state: TextState) -> Arc<Interior> {
    fn visit(
        trie: &Trie,
        node: NodeId,
        text: &FreeText,
        state: TextState,
        words: &mut [u32],
        terminators: &mut Vec<u32>,
    ) {
        for (byte, child) in trie.children(node) {
            match text.step(state, byte) {
                TextStep::Inside(next) => {
                    bits::insert_all(words, trie.ids_at(child));
                    visit(trie, child, text, next, words, terminators);
                }
                TextStep::Terminator => terminators.extend_from_slice(trie.ids_from(child)),
                TextStep::NotUtf8 => {}
            }
        }
    }
    vocabulary.cache().interiors.get_or_insert(
        InteriorKey::Text(text.terminators.clone(), state),
        || {
            let (mut words, mut terminators) =
                (vec![0; bits::words_for(vocabulary.len())], Vec::new());
            visit(&vocabulary.table().trie, Trie::ROOT, text, state, &mut words, &mut terminators);
            Interior::weighed(TokenSet::from_words(words), Exits::Terminators(terminators.into()))
        },
    )
}
