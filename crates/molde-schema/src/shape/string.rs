//! Sets of strings: listed as [`Literals`], or described as a [`Language`].

use std::iter::repeat;
use std::ops::Range;
use std::sync::{Arc, LazyLock, OnceLock};

use super::{Dfa, Domain, PLENTY, StateId, UNBOUNDED};
use crate::budget::Budget;
use crate::error::Fault;

/// A sorted list of strings. The literals with one prefix form a range, so the list is also a trie.
#[derive(Clone, Debug, Default)]
pub struct Literals {
    text: String,
    ends: Vec<u32>,
}

impl Literals {
    /// `sorted` is ascending and has no repeats.
    pub(crate) fn new<'a>(sorted: impl Iterator<Item = &'a str> + Clone) -> Self {
        let mut text = String::with_capacity(sorted.clone().map(str::len).sum());
        let ends = sorted.map(|literal| {
            text.push_str(literal);
            text.len() as u32
        });
        Self { ends: ends.collect(), text }
    }

    /// The indices of all the literals.
    #[inline]
    pub fn indices(&self) -> Range<u32> {
        0..self.ends.len() as u32
    }

    /// Whether there is no literal.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    /// The UTF-8 of the literal at `index`.
    #[inline]
    pub fn get(&self, index: u32) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.text.as_bytes()[start as usize..self.ends[index as usize] as usize]
    }

    /// The index of `literal`.
    #[inline]
    pub fn find(&self, literal: &[u8]) -> Option<u32> {
        self.first_from(literal).filter(|&index| self.get(index) == literal)
    }

    /// The least literal that is not below `text`.
    #[inline]
    pub fn at_or_after(&self, text: &[u8]) -> Option<&[u8]> {
        self.first_from(text).map(|index| self.get(index))
    }

    #[inline]
    fn first_from(&self, text: &[u8]) -> Option<u32> {
        let index = self.partition(self.indices(), |literal| literal.iter().lt(text));
        self.indices().contains(&index).then_some(index)
    }

    /// Of the literals in `range`, which share their first `depth` bytes, those that go on with `bytes`.
    #[inline]
    pub fn narrow(&self, range: Range<u32>, depth: usize, bytes: &[u8]) -> Range<u32> {
        let start = self.partition(range.clone(), |literal| literal[depth..].iter().lt(bytes));
        start..self.run_end(start..range.end, depth, bytes)
    }

    /// The first literal in `range` that does not have `bytes` at `depth`. Those that do come first.
    #[inline]
    pub fn run_end(&self, range: Range<u32>, depth: usize, bytes: &[u8]) -> u32 {
        self.partition(range, |literal| literal[depth..].iter().take(bytes.len()).eq(bytes))
    }

    /// The first index in `range` whose literal fails `is_before`.
    #[inline]
    fn partition(&self, mut range: Range<u32>, is_before: impl Fn(&[u8]) -> bool) -> u32 {
        while !range.is_empty() {
            let middle = range.start.midpoint(range.end - 1);
            if is_before(self.get(middle)) { range.start = middle + 1 } else { range.end = middle }
        }
        range.start
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &str> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        starts.zip(&self.ends).map(|(start, &end)| &self.text[start as usize..end as usize])
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.text.len() + size_of_val(&*self.ends)
    }
}

/// The strings that an automaton accepts, within a range of lengths and less a few exceptions.
/// Lengths count characters.
#[derive(Clone, Debug)]
pub struct Language {
    dfa: Arc<Dfa>,
    min: u32,
    max: u32,
    except: Literals,
    domain: Option<Domain>,
    /// Row `k - 1` gives, for each state, the shortest way to finish that has at least `k`
    /// characters. Empty where any longer length works as well as the shortest.
    shortest_from: Vec<u32>,
    detour: u32,
    count: OnceLock<u32>,
    is_quoted: bool,
}

impl Language {
    /// The language, unless it is empty.
    pub(crate) fn new(
        dfa: Arc<Dfa>,
        lengths: (u32, u32),
        except: Literals,
        domain: Option<Domain>,
        budget: &mut Budget,
    ) -> Result<Option<Self>, Fault> {
        if dfa.is_empty() {
            return Ok(None);
        }
        let (min, max) = lengths;
        let mut detour = dfa.farthest();
        let mut shortest_from = Vec::new();
        if min > 0 && !dfa.is_universal() {
            budget.spend(dfa.size().saturating_mul(min as usize) / 2)?;
            let states = 0..dfa.states() as StateId;
            let mut row: Vec<u32> = states.clone().map(|state| dfa.shortest(state)).collect();
            for least in 1..=min {
                let best = |state| dfa.successors(state).map(|(_, next)| row[next as usize]).min();
                let longer = |best: Option<u32>| best.map_or(UNBOUNDED, |b| b.saturating_add(1));
                row = states.clone().map(best).map(longer).collect();
                detour = row.iter().map(|length| length - least).fold(detour, u32::max);
                shortest_from.extend_from_slice(&row);
            }
        }
        let (count, is_quoted) = Default::default();
        let language =
            Self { dfa, min, max, except, domain, shortest_from, detour, count, is_quoted };
        let is_empty = !language.can_finish(Dfa::START, 0)
            || !language.except.is_empty() && language.count() == 0;
        Ok((!is_empty).then_some(language))
    }

    /// The language of all strings.
    pub fn universal() -> &'static Self {
        static UNIVERSAL: LazyLock<Language> = LazyLock::new(|| {
            let (except, shortest_from, count) = Default::default();
            Language {
                dfa: Dfa::universal(),
                min: 0,
                max: UNBOUNDED,
                except,
                domain: None,
                shortest_from,
                detour: 0,
                count,
                is_quoted: false,
            }
        });
        &UNIVERSAL
    }

    pub(crate) fn quoted_if(self, is_quoted: bool) -> Self {
        Self { is_quoted, ..self }
    }

    /// Whether its strings must also stand in a text. No other method looks at that.
    #[inline]
    pub fn is_quoted(&self) -> bool {
        self.is_quoted
    }

    /// The automaton.
    #[inline]
    pub fn dfa(&self) -> &Dfa {
        &self.dfa
    }

    /// The least and the greatest length, which may be [`UNBOUNDED`].
    #[inline]
    pub fn lengths(&self) -> (u32, u32) {
        (self.min, self.max)
    }

    /// The strings that are left out. The other methods that take a state do not look at them.
    #[inline]
    pub fn exceptions(&self) -> &Literals {
        &self.except
    }

    /// Where the strings have a domain name. The methods that take a state do not check it.
    #[inline]
    pub fn domain(&self) -> Option<Domain> {
        self.domain
    }

    /// From any state, a string can be finished within this many characters past its least length.
    pub fn detour(&self) -> u32 {
        self.detour
    }

    /// Whether a string that is at `state` after `length` characters can be finished.
    #[inline]
    pub fn can_finish(&self, state: StateId, length: u32) -> bool {
        let needed = self.shortest(state, length);
        needed != UNBOUNDED && length.saturating_add(needed) <= self.max
    }

    /// The fewest characters that finish such a string, or [`UNBOUNDED`] if none reach the least
    /// length.
    #[inline]
    pub fn shortest(&self, state: StateId, length: u32) -> u32 {
        match self.min.saturating_sub(length) {
            0 => self.dfa.shortest(state),
            missing if self.shortest_from.is_empty() => missing,
            missing => {
                self.shortest_from[(missing - 1) as usize * self.dfa.states() + state as usize]
            }
        }
    }

    /// Whether a string that is at `state` after `length` characters may end there.
    #[inline]
    pub fn can_end(&self, state: StateId, length: u32) -> bool {
        self.dfa.accepts_at(state) && (self.min..=self.max).contains(&length)
    }

    /// Whether every prefix that can be finished can be finished in infinitely many ways.
    #[inline]
    pub fn is_endless(&self) -> bool {
        self.max == UNBOUNDED && self.dfa.is_endless()
    }

    /// Whether `text` is a member.
    pub fn contains(&self, text: &str) -> bool {
        self.describes(text)
            && self.except.find(text.as_bytes()).is_none()
            && self.domain.is_none_or(|domain| domain.is_valid(text.as_bytes()))
    }

    /// The members, each once. The next is always near, since the shortest ways are taken first.
    pub fn members(&self) -> impl Iterator<Item = String> {
        let mut text = String::new();
        let mut ways = vec![self.ways_on(Dfa::START, 0)];
        let prefixes = std::iter::from_fn(move || {
            loop {
                if let Some((character, state)) = ways.last_mut()?.next() {
                    text.push(character);
                    let length = ways.len() as u32;
                    ways.push(self.ways_on(state, length));
                    return Some(self.can_end(state, length).then(|| text.clone()));
                }
                ways.pop();
                text.pop();
            }
        });
        [String::new()].into_iter().chain(prefixes.flatten()).filter(|text| self.contains(text))
    }

    fn ways_on(&self, state: StateId, length: u32) -> impl Iterator<Item = (char, StateId)> {
        let runs = self.dfa.steps(state, 0..=char::MAX.into());
        let mut runs: Vec<_> =
            runs.filter(|(_, next)| self.can_finish(*next, length + 1)).collect();
        runs.sort_by_key(|(_, next)| self.shortest(*next, length + 1));
        runs.into_iter().flat_map(|(run, next)| run.filter_map(char::from_u32).zip(repeat(next)))
    }

    /// The number of members, up to [`PLENTY`]. Very long members may go uncounted.
    #[inline]
    pub fn count(&self) -> u32 {
        *self.count.get_or_init(|| {
            if self.is_endless() {
                return PLENTY;
            }
            let excepted =
                self.except.iter().filter(|literal| self.describes(literal)).count() as u64;
            let described = self.count_described(u64::from(PLENTY) + excepted);
            described.saturating_sub(excepted) as u32
        })
    }

    fn describes(&self, text: &str) -> bool {
        (self.min..=self.max).contains(&(text.chars().count() as u32)) && self.dfa.accepts(text)
    }

    fn count_described(&self, cap: u64) -> u64 {
        const MOST_STEPS: usize = 1 << 20;
        let sizes = self.dfa.class_sizes();
        let (mut total, mut steps) = (0, 0);
        let mut ways = vec![(Dfa::START, 1u64)];
        for length in 0..=self.max {
            let ending = ways.iter().filter(|(state, _)| self.can_end(*state, length));
            total += ending.map(|(_, ways)| ways).sum::<u64>();
            // Each of these prefixes has a member of its own.
            let prefixes = ways.iter().map(|(_, ways)| ways).sum::<u64>();
            steps += ways.len() * sizes.len();
            if total.max(prefixes) >= cap || ways.is_empty() || steps > MOST_STEPS {
                return total.max(prefixes).min(cap);
            }
            let mut longer = std::collections::BTreeMap::new();
            for &(state, ways) in &ways {
                for (class, next) in self.dfa.successors(state) {
                    if self.can_finish(next, length + 1) {
                        *longer.entry(next).or_default() += ways * u64::from(sizes[class]);
                    }
                }
            }
            ways = longer.into_iter().collect();
        }
        total
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        let shared = 4 * self.dfa.size() / Arc::strong_count(&self.dfa);
        size_of::<Self>() + shared + self.except.heap_bytes() + size_of_val(&*self.shortest_from)
    }
}
