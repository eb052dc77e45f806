//! How long an automaton is sure to stay alive on characters of a common kind.
//!
//! A vocabulary is mostly words. Knowing that any twenty letters keep a pattern alive, a mask can
//! admit them by the thousand.

use super::table::{NEVER, distances_to};
use super::{Charset, Dfa, StateId};

impl Dfa {
    /// Any text of so many characters of `charset` keeps the automaton alive from `state`.
    #[inline]
    pub fn lifespan(&self, state: StateId, charset: Charset) -> u32 {
        self.lifespans[charset as usize].get_or_init(|| self.measure_lifespans(charset))
            [state as usize]
    }

    fn measure_lifespans(&self, charset: Charset) -> Vec<u32> {
        let runs = charset.ranges().flat_map(|range| self.alphabet.runs(range));
        let mut classes: Vec<usize> = runs.map(|(_, class)| class).collect();
        classes.sort_unstable();
        classes.dedup();
        let targets = |state| classes.iter().map(move |&class| self.row(state)[class]);
        let can_die = |state| targets(state).any(|target| target == NEVER);
        distances_to(self.states(), can_die, |state| {
            targets(state).filter(|&target| target != NEVER)
        })
    }
}
