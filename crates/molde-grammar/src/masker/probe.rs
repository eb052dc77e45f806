//! Finds the byte strings of a trie that keep a string inside a language.
//!
//! This is the one walk that may cover a whole vocabulary, so it carries a small [`Probe`]
//! instead of a lexeme, and admits whole subtrees where it can. Under `^[a-z]+$`, every token below
//! `con` is lower-case letters, and the automaton survives any run of those. So `con`, `cont` and
//! `continue` are admitted together, unvisited.

use molde_schema::shape::{Language, StateId, UNBOUNDED};

use crate::json::escape::{Pending, Unit};
use crate::vocabulary::trie::{NodeId, Trie};
use crate::work;

/// How far a string has got in some language.
#[derive(Clone, Copy)]
pub(super) struct Probe {
    pub(super) state: StateId,
    pub(super) length: u32,
    pub(super) pending: Pending,
}

/// What a walk has found to stay inside the string.
pub(super) enum Found {
    Node(NodeId),
    Subtree(NodeId),
}

pub(super) struct Prober<'a> {
    pub(super) language: &'a Language,
    pub(super) is_plain: bool,
    pub(super) lengths: Lengths,
}

/// Whether a language's limits on length count, or only its automaton.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Lengths {
    Heeded,
    Ignored,
}

impl Prober<'_> {
    #[inline(always)]
    pub(super) fn step(&self, probe: Probe, byte: u8) -> Option<Probe> {
        let length = probe.length.saturating_add(1);
        // Most bytes stand for themselves.
        let unit = match (probe.pending, byte) {
            (Pending::None, b' '..=b'~') if byte != b'"' && byte != b'\\' => {
                Unit::Character { character: byte.into(), is_plain: true }
            }
            (pending, _) => pending.feed(byte)?,
        };
        match unit {
            Unit::Character { character, is_plain } if is_plain || !self.is_plain => {
                let state = self.language.dfa().step(probe.state, character)?;
                self.lives(state, length).then_some(Probe { state, length, pending: Pending::None })
            }
            Unit::Pending(pending) => {
                self.awaits(probe, pending).then_some(Probe { pending, ..probe })
            }
            _ => None,
        }
    }

    #[inline]
    fn lives(&self, state: StateId, length: u32) -> bool {
        self.lengths == Lengths::Ignored || self.language.can_finish(state, length)
    }

    fn awaits(&self, probe: Probe, pending: Pending) -> bool {
        let lives = |(_, state)| self.lives(state, probe.length.saturating_add(1));
        let awaits = |range| self.language.dfa().steps(probe.state, range).any(lives);
        match pending {
            Pending::Utf8(partial) => awaits(partial.range()),
            _ => pending.ranges(self.is_plain).into_iter().any(awaits),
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
        work::charge(1 + trie.children(node).count());
        let Probe { state, length, .. } = probe;
        if self.language.dfa().accepts_at(state)
            && (self.lengths == Lengths::Ignored || self.language.can_end(state, length))
        {
            found(trie.ids_at(node));
        }
        for (byte, child) in trie.children(node) {
            if let Some(next) = self.step(probe, byte) {
                self.ends(trie, child, next, found);
            }
        }
    }

    /// Reports the parts of `trie` that stay inside the string.
    pub(super) fn stays(
        &self,
        trie: &Trie,
        node: NodeId,
        probe: Probe,
        found: &mut impl FnMut(Found),
    ) {
        if self.admits_all(trie, node, probe) {
            return found(Found::Subtree(node));
        }
        found(Found::Node(node));
        work::charge(1 + trie.children(node).count());
        for (byte, child) in trie.children(node) {
            match self.step(probe, byte) {
                // A leaf needs no call.
                Some(_) if trie.below(child).depth == 0 => found(Found::Node(child)),
                Some(next) => self.stays(trie, child, next, found),
                None => {}
            }
        }
    }

    #[inline]
    fn admits_all(&self, trie: &Trie, node: NodeId, probe: Probe) -> bool {
        let (language, below) = (self.language, trie.below(node));
        let fits = || {
            let (min, max) = language.lengths();
            let longest = probe.length.saturating_add(below.depth.into());
            let detour =
                if probe.length < min { language.detour() } else { language.dfa().farthest() };
            language.is_endless()
                || longest.max(min).saturating_add(detour) <= max.min(UNBOUNDED / 2)
        };
        below.depth == 0
            || probe.pending == Pending::None
                && below.charset.is_some_and(|set| {
                    language.dfa().lifespan(probe.state, set) >= below.depth.into()
                })
                && (self.lengths == Lengths::Ignored || fits())
    }
}
