//! Finds the byte strings of a trie that keep a string inside a language.
//!
//! This is the one walk that may cover a whole vocabulary, so it carries a few words of state
//! instead of a lexeme, and admits whole subtrees where it can.

use molde_schema::shape::{Language, StateId, UNBOUNDED};
use rustc_hash::FxHashMap;

use crate::json::escape::{Pending, Unit};
use crate::vocabulary::trie::{AsciiSet, NodeId, Trie};

/// A place in a string of some language.
#[derive(Clone, Copy)]
pub(super) struct Probe {
    pub(super) state: StateId,
    pub(super) length: u32,
    pub(super) pending: Pending,
}

/// From some state, any text of these characters keeps the automaton alive for `depth` of them.
#[derive(Clone, Copy)]
struct Runway {
    ascii: AsciiSet,
    has_non_ascii: bool,
    depth: u16,
}

pub(super) struct Prober<'a> {
    language: &'a Language,
    is_plain: bool,
    /// Whether the language's lengths are heeded, or only its automaton.
    counts: bool,
    runways: FxHashMap<StateId, Runway>,
}

impl<'a> Prober<'a> {
    pub(super) fn new(language: &'a Language, is_plain: bool, counts: bool) -> Self {
        Self { language, is_plain, counts, runways: FxHashMap::default() }
    }

    #[inline]
    pub(super) fn step(&self, probe: Probe, byte: u8) -> Option<Probe> {
        let dfa = self.language.dfa();
        let length = probe.length.saturating_add(1);
        let lives = |state| !self.counts || self.language.can_finish(state, length);
        match probe.pending.feed(byte)? {
            Unit::Character { character, is_plain } if is_plain || !self.is_plain => {
                let state = dfa.step(probe.state, character).filter(|&state| lives(state))?;
                Some(Probe { state, length, pending: Pending::None })
            }
            Unit::Pending(pending) => {
                let ranges = pending.ranges(self.is_plain).into_iter();
                let mut steps = ranges.flat_map(|range| dfa.steps(probe.state, range));
                steps.any(|(_, state)| lives(state)).then_some(Probe { pending, ..probe })
            }
            _ => None,
        }
    }

    /// Reports the ids of `trie` after which the string can end.
    pub(super) fn ends(
        &self,
        trie: &Trie,
        node: NodeId,
        probe: Probe,
        found: &mut impl FnMut(&[u32]),
    ) {
        let Probe { state, length, .. } = probe;
        if self.language.dfa().accepts_at(state)
            && (!self.counts || self.language.can_end(state, length))
        {
            found(trie.ids_at(node));
        }
        for (byte, child) in trie.children(node) {
            if let Some(next) = self.step(probe, byte) {
                self.ends(trie, child, next, found);
            }
        }
    }

    /// Reports the ids of `trie` that stay inside the string.
    pub(super) fn stays(&mut self, trie: &Trie, probe: Probe, found: &mut impl FnMut(&[u32])) {
        // The summaries call a token well formed by reading it from its start.
        let is_aligned = !matches!(probe.pending, Pending::Utf8(_));
        self.visit(trie, Trie::ROOT, probe, is_aligned, found);
    }

    fn visit(
        &mut self,
        trie: &Trie,
        node: NodeId,
        probe: Probe,
        is_aligned: bool,
        found: &mut impl FnMut(&[u32]),
    ) {
        const FEWEST_TO_ADMIT: usize = 3;
        let ids = trie.ids_from(node);
        if ids.len() >= FEWEST_TO_ADMIT && self.admits_all(trie, node, probe, is_aligned) {
            return found(ids);
        }
        found(trie.ids_at(node));
        for (byte, child) in trie.children(node) {
            if let Some(next) = self.step(probe, byte) {
                self.visit(trie, child, next, is_aligned, found);
            }
        }
    }

    fn admits_all(&mut self, trie: &Trie, node: NodeId, probe: Probe, is_aligned: bool) -> bool {
        let below = trie.below(node);
        let language = self.language;
        let runway =
            *self.runways.entry(probe.state).or_insert_with(|| runway(language, probe.state));
        let (min, max) = language.lengths();
        let longest = probe.length.saturating_add(below.depth.into()).max(min);
        let fits = !self.counts
            || max == UNBOUNDED && language.dfa().is_endless()
            || longest.saturating_add(language.detour()) <= max.min(UNBOUNDED - 1);
        let is_whole = match probe.pending {
            Pending::None | Pending::Utf8(_) if below.has_non_ascii => {
                runway.has_non_ascii && is_aligned && !below.has_ill_formed
            }
            pending => pending == Pending::None,
        };
        below.ascii & !runway.ascii == 0 && below.depth <= runway.depth && is_whole && fits
    }
}

/// Takes the largest set of raw characters that lead from `state` to one state, and follows it for
/// as long as it stays together. That covers both `[a-z]*` and `[a-z]{1,63}`.
fn runway(language: &Language, state: StateId) -> Runway {
    const LONGEST_FOLLOWED: u16 = 24;
    let dfa = language.dfa();
    let raw = || (b' '..=0x7F).filter(|byte| !b"\"\\".contains(byte));
    let mut groups: Vec<(StateId, AsciiSet)> = Vec::new();
    for (byte, next) in raw().filter_map(|byte| Some((byte, dfa.step(state, byte.into())?))) {
        match groups.iter_mut().find(|(target, _)| *target == next) {
            Some((_, bytes)) => *bytes |= 1 << byte,
            None => groups.push((next, 1 << byte)),
        }
    }
    let Some(&(mut next, ascii)) = groups.iter().max_by_key(|(_, bytes)| bytes.count_ones()) else {
        return Runway { ascii: 0, has_non_ascii: false, depth: 0 };
    };
    if next == state {
        let steps = dfa.steps(state, 0x80..=char::MAX.into()).filter(|(_, next)| *next == state);
        let looping: u32 = steps.map(|(run, _)| run.end() - run.start() + 1).sum();
        return Runway {
            ascii,
            has_non_ascii: looping == u32::from(char::MAX) - 0x7F,
            depth: u16::MAX,
        };
    }
    let mut depth = 1;
    while depth < LONGEST_FOLLOWED {
        let mut targets =
            raw().filter(|byte| ascii >> byte & 1 == 1).map(|byte| dfa.step(next, byte.into()));
        match targets.next().flatten().filter(|&first| targets.all(|target| target == Some(first)))
        {
            Some(target) if target == next => depth = u16::MAX,
            Some(target) => (next, depth) = (target, depth + 1),
            None => break,
        }
    }
    Runway { ascii, has_non_ascii: false, depth }
}

/// How many characters `bytes` add to a string, counting a half-written last one.
pub(crate) fn characters_in(bytes: &[u8]) -> u16 {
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
