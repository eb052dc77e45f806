//! The parts of masks that depend on no stack, built on first use and shared by content.

use std::sync::Arc;

use molde_schema::shape::{Charset, Dfa, Language, NumberRule, StateId, UNBOUNDED};

use smallvec::SmallVec;

use super::Canvas;
use super::probe::{Found, Probe, Prober};
use crate::json::escape::Pending;
use crate::json::number::Prefix;
use crate::text::{FreeText, TextState, TextStep};
use crate::vocabulary::inside::Inside;
use crate::vocabulary::trie::{NodeId, Trie};
use crate::{Vocabulary, mask, work};

/// Above this many tokens, copying a whole bitset is quicker than setting their bits.
const MOST_SPARSE: usize = 512;

/// Above this many tokens, walking the trie again is quicker than judging each.
const MOST_DOUBTFUL: usize = 4000;

/// All that an interior depends on.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum InteriorKey {
    String {
        index: u32,
        automaton: u128,
        state: StateId,
        pending: Pending,
        is_plain: bool,
        /// The characters still needed, and still allowed.
        room: (u32, u32),
    },
    /// A free string, with the closers of these tails.
    Closable {
        index: u32,
        is_plain: bool,
        tails: SmallVec<[u32; 8]>,
    },
    /// A subtree is told by the address of its summary, which lives as long as the cache does.
    Number(usize, Box<(NumberRule, Prefix)>),
    Text(Arc<[String]>, TextState),
}

pub(crate) type Shared = Arc<Interior>;

#[derive(Debug)]
pub(crate) struct Interior {
    pub(super) tokens: Tokens,
    /// For a string, the contents that may close it, as a bitset; empty if all may. For free
    /// text, the tokens that complete a marker.
    pub(super) exits: Box<[u32]>,
}

#[derive(Clone, Debug)]
pub(super) enum Tokens {
    Dense(Arc<[u32]>),
    Sparse(Arc<[u32]>),
}

impl Tokens {
    fn from_words(words: Vec<u32>) -> Self {
        match mask::count(&words) {
            ..=MOST_SPARSE => Self::Sparse(mask::members(words.into_iter()).collect()),
            _ => Self::Dense(words.into()),
        }
    }
}

impl Interior {
    /// Whether some content of `inside` closes the string.
    #[inline]
    pub(super) fn has_exits(&self, inside: &Inside) -> bool {
        match &*self.exits {
            [] => !inside.contents.is_empty(),
            exits => exits.iter().any(|&word| word != 0),
        }
    }

    fn shared(tokens: Tokens, exits: Vec<u32>) -> (Shared, usize) {
        let (Tokens::Dense(numbers) | Tokens::Sparse(numbers)) = &tokens;
        work::charge(numbers.len() / 4);
        let bytes = size_of::<Self>() + 4 * (numbers.len() + exits.len());
        (Arc::new(Self { tokens, exits: exits.into() }), bytes)
    }
}

/// A place in a string, for the tokens of one index.
#[derive(Clone, Copy)]
pub(super) struct StringPlace<'a> {
    pub(super) vocabulary: &'a Vocabulary,
    pub(super) inside: &'a Inside,
    pub(super) language: &'a Language,
    pub(super) probe: Probe,
    pub(super) is_plain: bool,
}

impl StringPlace<'_> {
    #[inline]
    pub(super) fn interior(self) -> Shared {
        if self.is_free() {
            let build = || Interior::shared(self.walk(false), self.closing_contents(false)).0;
            return self.inside.free[usize::from(self.is_plain)].get_or_init(build).clone();
        }
        let room = self.room();
        work::charge(4);
        self.vocabulary.0.interiors.get_or_insert(self.key(room), || {
            let tokens = match room {
                (0, UNBOUNDED) => self.unlimited(),
                _ => self.shortened(room).unwrap_or_else(|| self.walk(true)),
            };
            Interior::shared(tokens, self.closing_contents(true))
        })
    }

    /// Whether any token that JSON allows in a string may come next.
    #[inline]
    pub(super) fn is_free(self) -> bool {
        self.language.dfa().is_universal()
            && self.probe.pending == Pending::None
            && self.room() == (0, UNBOUNDED)
    }

    /// The characters still needed and still allowed, with differences that no token can feel
    /// levelled out, so that more places share one interior.
    #[inline]
    fn room(self) -> (u32, u32) {
        let (min, max) = self.language.lengths();
        let longest = self.longest_token();
        let needed = min.saturating_sub(self.probe.length);
        let allowed = if max == UNBOUNDED { max } else { max - self.probe.length };
        let is_roomy = allowed >= needed.max(longest).saturating_add(self.detour(needed));
        match is_roomy && self.detour(needed) < UNBOUNDED / 2 {
            true => (needed.min(longest), UNBOUNDED),
            false => (needed, allowed),
        }
    }

    fn detour(self, needed: u32) -> u32 {
        if needed == 0 { self.language.dfa().farthest() } else { self.language.detour() }
    }

    fn key(self, room: (u32, u32)) -> InteriorKey {
        let Probe { state, pending, .. } = self.probe;
        let automaton = self.language.dfa().fingerprint();
        InteriorKey::String {
            index: self.inside.serial,
            automaton,
            state,
            pending,
            is_plain: self.is_plain,
            room,
        }
    }

    fn is_whole_vocabulary(self) -> bool {
        std::ptr::eq(self.inside, &self.vocabulary.0.inside)
    }

    pub(super) fn prober(&self, counts: bool) -> Prober<'_> {
        Prober { language: self.language, is_plain: self.is_plain, counts }
    }

    fn walk(self, counts: bool) -> Tokens {
        if !self.is_whole_vocabulary() {
            let (trie, mut ids) = (&*self.inside.stays, Vec::new());
            self.prober(counts).stays(trie, Trie::ROOT, self.probe, &mut |found| match found {
                Found::Node(node) => ids.extend_from_slice(trie.ids_at(node)),
                Found::Subtree(node) => ids.extend_from_slice(trie.ids_from(node)),
            });
            return Tokens::Sparse(ids.into());
        }
        let mut words = vec![0; mask::words_for(self.vocabulary.len())];
        for slice in &self.vocabulary.0.slices {
            self.prober(counts).stays(
                &slice.trie,
                Trie::ROOT,
                self.probe,
                &mut |found| match found {
                    Found::Node(node) => mask::insert_all(&mut words, slice.trie.ids_at(node)),
                    Found::Subtree(node) => slice.add_subtree(node, &mut words),
                },
            );
        }
        Tokens::from_words(words)
    }

    /// The tokens that stay inside, whatever the length. Where no token can go wrong, as in most
    /// states of an unanchored pattern, they are those of a free string.
    fn unlimited(self) -> Tokens {
        let dfa = self.language.dfa();
        if dfa.is_universal() || dfa.lifespan(self.probe.state, Charset::Any) < self.longest_token()
        {
            return self.walk(false);
        }
        let probe = Probe { state: Dfa::START, ..self.probe };
        Self { language: Language::universal(), probe, ..self }.interior().tokens.clone()
    }

    /// A bound on the characters that one token adds.
    #[inline]
    fn longest_token(self) -> u32 {
        u32::from(self.inside.stays.below(Trie::ROOT).depth) + 1
    }

    /// The interior under a length limit, made from the one without. Short tokens surely fit and
    /// long ones surely do not, so only those in between are judged.
    fn shortened(self, (needed, allowed): (u32, u32)) -> Option<Tokens> {
        let surely = allowed.checked_sub(self.detour(needed)).filter(|&surely| surely >= needed)?;
        if !self.is_whole_vocabulary()
            || self.probe.pending != Pending::None
            || self.detour(needed) >= UNBOUNDED / 2
        {
            return None;
        }
        let unlimited = self.vocabulary.0.interiors.get_or_insert(self.key((0, UNBOUNDED)), || {
            Interior::shared(self.unlimited(), self.closing_contents(false))
        });
        if allowed == UNBOUNDED {
            return Some(unlimited.tokens.clone());
        }
        let Tokens::Dense(all) = &unlimited.tokens else { return None };
        let (short, fitting) =
            (self.vocabulary.no_longer_than(surely), self.vocabulary.no_longer_than(allowed));
        let mut words: Vec<u32> = all.iter().zip(short).map(|(all, short)| all & short).collect();
        if surely < allowed {
            let doubtful: Vec<u32> =
                all.iter().zip(short).zip(fitting).map(|((a, s), f)| a & f & !s).collect();
            if mask::count(&doubtful) > MOST_DOUBTFUL {
                return None;
            }
            let prober = self.prober(true);
            for token in mask::members(doubtful.into_iter()) {
                let mut bytes = self.vocabulary.text(token)?.iter();
                if bytes.try_fold(self.probe, |probe, &byte| prober.step(probe, byte)).is_some() {
                    mask::insert(&mut words, token);
                }
            }
        }
        Some(Tokens::Dense(words.into()))
    }

    fn closing_contents(self, counts: bool) -> Vec<u32> {
        let contents = self.inside.contents.len();
        let mut words = vec![0; mask::words_for(contents)];
        if self.probe.pending == Pending::None {
            let prober = self.prober(counts);
            let mut found = |ids: &[u32]| mask::insert_all(&mut words, ids);
            prober.ends(&self.inside.content_trie, Trie::ROOT, self.probe, &mut found);
        }
        if mask::count(&words) == contents { Vec::new() } else { words }
    }
}

/// The `free` interior of `inside`, and the closers of `tails`, which `add` adds. All
/// schemas together have a few dozen sets of tails.
#[inline]
pub(super) fn with_closers(
    vocabulary: &Vocabulary,
    inside: &Inside,
    free: &Shared,
    is_plain: bool,
    tails: &[u32],
    add: impl FnOnce(&mut Canvas),
) -> Shared {
    let (index, tails) = (inside.serial, SmallVec::from_slice(tails));
    let key = InteriorKey::Closable { index, is_plain, tails };
    vocabulary.0.interiors.get_or_insert(key, || {
        let mut words = vec![0; mask::words_for(vocabulary.len())];
        let mut canvas = Canvas::blank(&mut words);
        canvas.add_interior(free);
        add(&mut canvas);
        Interior::shared(Tokens::Dense(words.into()), Vec::new())
    })
}

/// The ids below a node of digits that a number goes on with, as `search` finds them.
pub(super) fn of_number(
    vocabulary: &Vocabulary,
    (trie, node): (&Trie, NodeId),
    rule: &NumberRule,
    prefix: &Prefix,
    search: impl FnOnce() -> Vec<u32>,
) -> Shared {
    // What is kept must be whole, and one rule's search is short.
    let search = || work::on_credit(search);
    let subtree = std::ptr::from_ref(trie.below(node)).addr();
    let key = InteriorKey::Number(subtree, Box::new((rule.clone(), prefix.clone())));
    vocabulary.0.interiors.get_or_insert(key, || {
        let (interior, bytes) = Interior::shared(Tokens::Sparse(search().into()), Vec::new());
        (interior, bytes + rule.heap_bytes())
    })
}

pub(super) fn of_text(vocabulary: &Vocabulary, text: &FreeText, state: TextState) -> Shared {
    fn visit(
        trie: &Trie,
        node: NodeId,
        text: &FreeText,
        state: TextState,
        found: &mut [Vec<u32>; 2],
    ) {
        for (byte, child) in trie.children(node) {
            match text.step(state, byte) {
                TextStep::Inside(next) => {
                    mask::insert_all(&mut found[0], trie.ids_at(child));
                    visit(trie, child, text, next, found);
                }
                TextStep::Marker => found[1].extend_from_slice(trie.ids_from(child)),
                TextStep::NotUtf8 => {}
            }
        }
    }
    vocabulary.0.interiors.get_or_insert(InteriorKey::Text(text.markers.clone(), state), || {
        let mut found = [vec![0; mask::words_for(vocabulary.len())], Vec::new()];
        visit(&vocabulary.0.trie, Trie::ROOT, text, state, &mut found);
        let [words, exits] = found;
        Interior::shared(Tokens::from_words(words), exits)
    })
}
