//! Regular languages over characters, closed under intersection and complement.

mod alphabet;
mod charset;
mod lifespan;
mod table;

use std::hash::{BuildHasher, RandomState};
use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock, OnceLock};

use rustc_hash::FxHashMap;
use xxhash_rust::xxh3::xxh3_128_with_seed;

pub(crate) use self::alphabet::Alphabet;
pub use self::charset::Charset;
use self::table::NEVER;
pub(crate) use self::table::Table;
use crate::budget::Budget;
use crate::error::Fault;

/// A state of a [`Dfa`].
pub type StateId = u32;

/// A deterministic automaton over Unicode scalar values.
///
/// It is trimmed: some string is accepted from every state. The empty language has no states.
#[derive(Debug)]
pub struct Dfa {
    alphabet: Alphabet,
    next: Vec<StateId>,
    shortest: Vec<u32>,
    farthest: u32,
    is_endless: bool,
    is_printable_ascii: bool,
    fingerprint: u128,
    lifespans: [OnceLock<Vec<u32>>; Charset::COUNT],
}

impl Dfa {
    /// Where every string starts.
    pub const START: StateId = 0;

    /// Trims and minimises `table`. States are numbered as they are first reached, so that two
    /// spellings of one pattern get one fingerprint.
    pub(crate) fn new(table: &Table, classes: &Alphabet) -> Self {
        let distances = table.distances();
        let blocks = table.blocks(&distances);
        let alphabet = table.coarsen(classes, &blocks);

        let mut numbers = vec![NEVER; blocks.len()];
        let mut reached = Vec::new();
        let mut number = |state: u32, reached: &mut Vec<u32>| {
            let Some(number) = numbers.get_mut(blocks[state as usize] as usize) else {
                return NEVER;
            };
            if *number == NEVER {
                *number = reached.len() as u32;
                reached.push(state);
            }
            *number
        };
        number(table.start, &mut reached);
        let (mut next, mut shortest) = (Vec::new(), Vec::new());
        while let Some(&state) = reached.get(shortest.len()) {
            shortest.push(distances[state as usize]);
            for &example in alphabet.examples() {
                next.push(number(table.row(state)[classes.class(example)], &mut reached));
            }
        }

        let rows = || next.chunks(alphabet.len());
        let is_unused = |(_, class): (_, usize)| rows().all(|row| row[class] == NEVER);
        let unprintable = [0..=0x1F, 0x7F..=char::MAX.into()];
        let is_printable_ascii =
            unprintable.into_iter().flat_map(|r| alphabet.runs(r)).all(is_unused);
        Self {
            farthest: shortest.iter().copied().max().unwrap_or(0),
            is_endless: rows().all(|row| row.iter().any(|&target| target != NEVER)),
            is_printable_ascii,
            lifespans: Default::default(),
            fingerprint: fingerprint(&alphabet, &next, &shortest),
            alphabet,
            next,
            shortest,
        }
    }

    /// The language of all strings.
    pub(crate) fn universal() -> Arc<Self> {
        static UNIVERSAL: LazyLock<Arc<Dfa>> = LazyLock::new(|| {
            let table = Table { classes: 1, start: 0, next: vec![0], accepting: vec![true] };
            Arc::new(Dfa::new(&table, &Alphabet::new([], |_| ())))
        });
        UNIVERSAL.clone()
    }

    /// The strings of `self` that `other` has (`wanted`) or lacks (not `wanted`).
    pub(crate) fn filter(
        &self,
        other: &Self,
        wanted: bool,
        budget: &mut Budget,
    ) -> Result<Self, Fault> {
        budget.spend(self.alphabet.len() * other.alphabet.len())?;
        let alphabet = Alphabet::new(self.alphabet.cuts().chain(other.alphabet.cuts()), |c| {
            (self.alphabet.class(c), other.alphabet.class(c))
        });
        let start = |dfa: &Self| (!dfa.is_empty()).then_some(Self::START);
        let mut pairs = vec![(start(self), start(other))];
        let mut numbers = FxHashMap::from_iter([(pairs[0], 0)]);
        let mut table =
            Table { classes: alphabet.len(), start: 0, next: Vec::new(), accepting: Vec::new() };
        while let Some(&(left, right)) = pairs.get(table.accepting.len()) {
            budget.spend(4 * alphabet.len())?;
            let accepts = |dfa: &Self, state: Option<_>| state.is_some_and(|s| dfa.accepts_at(s));
            table.accepting.push(accepts(self, left) && accepts(other, right) == wanted);
            for &example in alphabet.examples() {
                let left = left.and_then(|state| self.step(state, example));
                let right = left.and(right).and_then(|state| other.step(state, example));
                let pair = if wanted && right.is_none() { (None, None) } else { (left, right) };
                table.next.push(*numbers.entry(pair).or_insert_with(|| {
                    pairs.push(pair);
                    pairs.len() as u32 - 1
                }));
            }
        }
        Ok(Self::new(&table, &alphabet))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.shortest.is_empty()
    }

    /// Whether every string is accepted.
    #[inline]
    pub fn is_universal(&self) -> bool {
        self.next.len() == 1 && self.next[0] == Self::START
    }

    /// Whether every state has infinitely many ways to finish.
    #[inline]
    pub fn is_endless(&self) -> bool {
        self.is_endless
    }

    /// Whether accepted strings hold only the characters from space to `~`.
    #[inline]
    pub fn is_printable_ascii(&self) -> bool {
        self.is_printable_ascii
    }

    /// Equal for automata with equal tables, within one process.
    #[inline]
    pub fn fingerprint(&self) -> u128 {
        self.fingerprint
    }

    /// How many states there are. They are numbered from zero.
    #[inline]
    pub fn states(&self) -> usize {
        self.shortest.len()
    }

    /// The state after `character`, unless no accepted string goes on that way.
    #[inline]
    pub fn step(&self, state: StateId, character: char) -> Option<StateId> {
        let row = state as usize * self.alphabet.len();
        Some(self.next[row + self.alphabet.class(character)]).filter(|&next| next != NEVER)
    }

    /// The ways on from `state` by a code point in `range`, as runs with one target each.
    #[inline]
    pub fn steps(
        &self,
        state: StateId,
        range: RangeInclusive<u32>,
    ) -> impl Iterator<Item = (RangeInclusive<u32>, StateId)> {
        let row = self.row(state);
        let steps = self.alphabet.runs(range).map(move |(run, class)| (run, row[class]));
        steps.filter(|(_, next)| *next != NEVER)
    }

    /// The targets of `state`, each with the class of characters that leads there.
    pub(crate) fn successors(&self, state: StateId) -> impl Iterator<Item = (usize, StateId)> {
        self.row(state).iter().copied().enumerate().filter(|(_, next)| *next != NEVER)
    }

    pub(crate) fn class_sizes(&self) -> Vec<u32> {
        self.alphabet.sizes()
    }

    /// Whether a string may end at `state`.
    #[inline]
    pub fn accepts_at(&self, state: StateId) -> bool {
        self.shortest(state) == 0
    }

    /// The fewest characters that finish a string from `state`.
    #[inline]
    pub fn shortest(&self, state: StateId) -> u32 {
        self.shortest[state as usize]
    }

    /// The largest [`Self::shortest`] of any state.
    #[inline]
    pub fn farthest(&self) -> u32 {
        self.farthest
    }

    pub(crate) fn accepts(&self, text: &str) -> bool {
        let end = || text.chars().try_fold(Self::START, |state, c| self.step(state, c));
        !self.is_empty() && end().is_some_and(|state| self.accepts_at(state))
    }

    /// The number of transitions, which is what the automaton costs to build or keep.
    pub(crate) fn size(&self) -> usize {
        self.next.len()
    }

    #[inline]
    fn row(&self, state: StateId) -> &[StateId] {
        &self.next[state as usize * self.alphabet.len()..][..self.alphabet.len()]
    }
}

/// Masks are shared between schemas by this hash, so its seed is secret: a schema cannot be
/// crafted to collide with another's.
fn fingerprint(alphabet: &Alphabet, next: &[StateId], shortest: &[u32]) -> u128 {
    static SEED: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(()));
    let runs = alphabet.runs(0..=char::MAX.into());
    let runs = runs.flat_map(|(run, class)| [*run.start(), class as u32]);
    let words = runs.chain([NEVER]).chain(next.iter().chain(shortest).copied());
    xxh3_128_with_seed(&words.flat_map(u32::to_le_bytes).collect::<Vec<_>>(), *SEED)
}
