//! A complete transition table as it comes from a construction, and its reduction.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Alphabet;

/// Refinement takes quadratic time at worst, and the large tables are counters that are minimal
/// already.
const MOST_STATES_TO_MINIMISE: usize = 600;

/// Marks a state from which nothing is accepted.
pub(super) const NEVER: u32 = u32::MAX;

/// Every state has a successor for every class.
pub(crate) struct Table {
    pub(crate) classes: usize,
    pub(crate) start: u32,
    pub(crate) next: Vec<u32>,
    pub(crate) accepting: Vec<bool>,
}

impl Table {
    pub(crate) fn row(&self, state: u32) -> &[u32] {
        &self.next[state as usize * self.classes..][..self.classes]
    }

    fn states(&self) -> std::ops::Range<u32> {
        0..self.accepting.len() as u32
    }

    /// The fewest characters from each state to an accepting one, or [`NEVER`].
    pub(super) fn distances(&self) -> Vec<u32> {
        let is_accepting = |state: u32| self.accepting[state as usize];
        distances_to(self.accepting.len(), is_accepting, |state| self.row(state).iter().copied())
    }

    /// Numbers the states so that those with one number accept the same strings (Moore's
    /// refinement). States that accept nothing get [`NEVER`].
    pub(super) fn blocks(&self, distances: &[u32]) -> Vec<u32> {
        let is_live = |state: u32| distances[state as usize] != NEVER;
        if self.accepting.len() > MOST_STATES_TO_MINIMISE {
            return self.states().map(|state| if is_live(state) { state } else { NEVER }).collect();
        }
        // Starting from the distances, not just from acceptance, settles a chain in one round.
        let mut blocks = distances.to_vec();
        let mut count = 0;
        let mut signatures = Vec::new();
        loop {
            signatures.clear();
            for state in self.states() {
                signatures.push(blocks[state as usize]);
                signatures.extend(self.row(state).iter().map(|&target| blocks[target as usize]));
            }
            let mut known = FxHashMap::default();
            for (block, signature) in blocks.iter_mut().zip(signatures.chunks(self.classes + 1)) {
                if *block != NEVER {
                    let fresh = known.len() as u32;
                    *block = *known.entry(signature).or_insert(fresh);
                }
            }
            if known.len() == count {
                return blocks;
            }
            count = known.len();
        }
    }

    /// Merges the classes that no state tells apart.
    pub(super) fn coarsen(&self, alphabet: &Alphabet, blocks: &[u32]) -> Alphabet {
        let mut columns = FxHashMap::default();
        let merged: Vec<usize> = (0..self.classes)
            .map(|class| {
                let column = self.states().map(|state| blocks[self.row(state)[class] as usize]);
                let fresh = columns.len();
                *columns.entry(column.collect::<Vec<_>>()).or_insert(fresh)
            })
            .collect();
        Alphabet::new(alphabet.cuts(), |character| merged[alphabet.class(character)])
    }
}

/// The fewest steps from each state to one that `is_goal`, or [`NEVER`].
pub(super) fn distances_to<Targets: Iterator<Item = u32>>(
    states: usize,
    is_goal: impl Fn(u32) -> bool,
    targets: impl Fn(u32) -> Targets,
) -> Vec<u32> {
    let mut sources = vec![SmallVec::<[u32; 4]>::new(); states];
    let (mut distances, mut queue) = (vec![NEVER; states], VecDeque::new());
    for state in 0..states as u32 {
        if is_goal(state) {
            distances[state as usize] = 0;
            queue.push_back(state);
            continue;
        }
        for target in targets(state) {
            if sources[target as usize].last() != Some(&state) {
                sources[target as usize].push(state);
            }
        }
    }
    while let Some(state) = queue.pop_front() {
        for &source in &sources[state as usize] {
            if distances[source as usize] == NEVER {
                distances[source as usize] = distances[state as usize] + 1;
                queue.push_back(source);
            }
        }
    }
    distances
}
