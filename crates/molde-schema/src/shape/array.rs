//! Rules for arrays, and whether a half-written array can still meet one.

use super::{Duties, ShapeId, UNBOUNDED, Variant, Variants};
use crate::budget::Budget;
use crate::error::Fault;

/// What a rule says about equal items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Distinctness {
    /// Nothing.
    Any,
    /// No two items are equal.
    Unique,
    /// Some two items are equal.
    Repeated,
}

/// A duty that counts items from index `from` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Tally {
    pub(crate) from: u32,
    pub(crate) count: u32,
    /// Either at least `count` items must serve the duty, or at most `count` may fail to. Both
    /// ways, serving it never hurts.
    pub(crate) is_minimum: bool,
}

/// The arrays with given items, lengths and counts of certain items.
#[derive(Clone, Debug)]
pub struct ArrayRule {
    /// One slot for each leading item, and a last one for all the rest.
    pub(crate) slots: Vec<Variants>,
    pub(crate) min: u32,
    pub(crate) max: u32,
    pub(crate) tallies: Vec<Tally>,
    pub(crate) distinctness: Distinctness,
    /// For each length up to `Self::horizon` and each value of the counters, the fewest further
    /// items that finish the array. Empty without tallies.
    pub(crate) distances: Vec<u32>,
}

/// How far an array has come under one rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ArrayProgress {
    length: u32,
    /// What is left of each tally's count, as the digits of a mixed-radix number.
    counters: u32,
}

crate::identify_by_fields!(ArrayProgress { length, counters });

impl ArrayRule {
    /// What the rule says about equal items. The caller keeps the items, and enforces this.
    #[inline]
    pub fn distinctness(&self) -> Distinctness {
        self.distinctness
    }

    /// Whether the same is asked of every item, whatever its index.
    pub fn is_uniform(&self) -> bool {
        self.slots.len() == 1
    }

    /// Whether any array that meets the rule can be made longer without end.
    pub fn is_open_ended(&self) -> bool {
        self.max == UNBOUNDED
            && self.distinctness != Distinctness::Unique
            && self.tallies.iter().all(|tally| tally.is_minimum)
    }

    /// Roughly how many steps of work it takes to judge one item.
    #[inline]
    pub fn cost_of_an_item(&self) -> usize {
        (1 + self.tallies.len()) << self.tallies.len()
    }

    /// The progress of an empty array.
    #[inline]
    pub fn start(&self) -> ArrayProgress {
        ArrayProgress { length: 0, counters: self.counter_values() as u32 - 1 }
    }

    /// The variants that the next item may have, such that the array can then be finished.
    #[inline]
    pub fn next_item(&self, progress: ArrayProgress) -> impl Iterator<Item = Variant> {
        let variants = self.slot(progress.length).iter().copied();
        variants.filter(move |variant| {
            self.after_item(progress, variant.serves).is_some_and(|next| self.can_finish(next))
        })
    }

    /// The progress after an item that serves the given duties, unless a count overflows.
    #[inline]
    pub fn after_item(&self, progress: ArrayProgress, serves: Duties) -> Option<ArrayProgress> {
        let (mut counters, mut weight) = (progress.counters, 1);
        for (index, tally) in self.tallies.iter().enumerate() {
            let left = progress.counters / weight % (tally.count + 1);
            let is_counted = (serves >> index & 1 == 1) == tally.is_minimum;
            if is_counted && progress.length >= tally.from {
                match left {
                    0 if tally.is_minimum => {}
                    0 => return None,
                    _ => counters -= weight,
                }
            }
            weight *= tally.count + 1;
        }
        // Where the length no longer matters it stands still, and so does the caller's state.
        let is_counted = self.max < UNBOUNDED || progress.length < self.horizon();
        Some(ArrayProgress { length: progress.length + u32::from(is_counted), counters })
    }

    /// Whether the array may end here.
    #[inline]
    pub fn can_close(&self, progress: ArrayProgress) -> bool {
        let mut counters = progress.counters;
        progress.length >= self.min
            && self.tallies.iter().all(|tally| {
                let left = counters % (tally.count + 1);
                counters /= tally.count + 1;
                left == 0 || !tally.is_minimum
            })
    }

    #[inline]
    fn can_finish(&self, progress: ArrayProgress) -> bool {
        let missing = self.missing_items(progress);
        missing != UNBOUNDED && progress.length.saturating_add(missing) <= self.max
    }

    #[inline]
    pub(super) fn missing_items(&self, progress: ArrayProgress) -> u32 {
        if self.tallies.is_empty() {
            self.min.saturating_sub(progress.length)
        } else {
            self.distances[self.cell(progress)]
        }
    }

    /// Drops the variants whose shapes have no value, and says whether any array is left.
    pub(crate) fn settle(
        &mut self,
        has_values: impl Fn(ShapeId) -> bool,
        budget: &mut Budget,
    ) -> Result<bool, Fault> {
        self.slots.iter_mut().for_each(|slot| slot.retain(|variant| has_values(variant.shape)));
        if let Some(first_empty) = self.slots.iter().position(|slot| slot.is_empty()) {
            self.max = self.max.min(first_empty as u32);
            self.slots.truncate(first_empty + 1);
        }
        if !self.tallies.is_empty() {
            self.measure(budget)?;
        }
        match self.distinctness {
            Distinctness::Repeated if self.max < 2 => return Ok(false),
            Distinctness::Unique if self.max < 2 => self.distinctness = Distinctness::Any,
            _ => {}
        }
        Ok(self.can_finish(self.start()))
    }

    /// Fills the table of distances. An item never raises a counter, so every cell depends only
    /// on longer arrays or on lower counters.
    fn measure(&mut self, budget: &mut Budget) -> Result<(), Fault> {
        let cells = self.counter_values().saturating_mul(self.horizon() as usize + 1);
        budget.spend(cells.saturating_mul(1 << self.tallies.len()))?;
        self.distances = vec![UNBOUNDED; cells];
        for length in (0..=self.horizon()).rev() {
            for counters in 0..self.counter_values() as u32 {
                let here = ArrayProgress { length, counters };
                let next = self.slot(length).iter().filter_map(|v| self.after_item(here, v.serves));
                let further = next.map(|next| self.distances[self.cell(next)].saturating_add(1));
                let distance = further.chain(self.can_close(here).then_some(0)).min();
                let cell = self.cell(here);
                self.distances[cell] = distance.unwrap_or(UNBOUNDED);
            }
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn slot(&self, index: u32) -> &Variants {
        &self.slots[(index as usize).min(self.slots.len() - 1)]
    }

    /// Past this length, one index is like another.
    #[inline]
    fn horizon(&self) -> u32 {
        self.min.max(self.slots.len() as u32 - 1)
    }

    #[inline]
    fn counter_values(&self) -> usize {
        self.tallies.iter().map(|tally| tally.count as usize + 1).fold(1, usize::saturating_mul)
    }

    fn cell(&self, progress: ArrayProgress) -> usize {
        progress.length.min(self.horizon()) as usize * self.counter_values()
            + progress.counters as usize
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.slots) + size_of_val(&*self.distances)
    }
}
