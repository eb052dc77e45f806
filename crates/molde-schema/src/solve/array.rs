//! Conjunctions of atoms about an array.

use super::search::Sketch;
use super::{Goal, Solver};
use crate::error::Fault;
use crate::formula::{ArrayAtom, Expr, Kinds, Term};
use crate::shape::{ArrayRule, Distinctness, Duties, Tally, UNBOUNDED};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ArraySketch {
    /// Terms for the item at one index.
    at: Vec<(u32, Term)>,
    /// Terms for all items from an index on.
    from: Vec<(u32, Term)>,
    /// Each with the term that an item serves it by.
    tallies: Vec<(Tally, Term)>,
    min: u32,
    max: u32,
    distinctness: Distinctness,
}

impl Default for ArraySketch {
    fn default() -> Self {
        let (at, from, tallies) = Default::default();
        Self { at, from, tallies, min: 0, max: UNBOUNDED, distinctness: Distinctness::Any }
    }
}

impl<'a> Sketch<'a> for ArraySketch {
    const KIND: Kinds = Kinds::ARRAY;

    fn assume(&mut self, term: Term, atom: &Expr<'a>) -> Result<bool, Fault> {
        let Expr::Array(atom) = atom else { return Ok(true) };
        match (atom.clone(), !term.is_negated()) {
            (ArrayAtom::MinItems(min), true) => self.min = self.min.max(min),
            (ArrayAtom::MinItems(0), false) => return Ok(false),
            (ArrayAtom::MinItems(min), false) => self.max = self.max.min(min - 1),
            (ArrayAtom::MaxItems(max), true) => self.max = self.max.min(max),
            (ArrayAtom::MaxItems(max), false) => self.min = self.min.max(max + 1),
            (ArrayAtom::Item { index, value }, holds) => {
                self.at.push((index, term.part(value)));
                self.min = self.min.max(if holds { 0 } else { index + 1 });
            }
            (ArrayAtom::Items { from, value }, true) => self.from.push((from, term.part(value))),
            (ArrayAtom::Items { from, value }, false) => self.at_least(from, 1, term.part(value)),
            (ArrayAtom::AtLeast { count, value }, true) => {
                self.at_least(0, count, term.part(value))
            }
            (ArrayAtom::AtLeast { count, value }, false) => {
                self.at_most(count - 1, term.unsigned_part(value));
            }
            (ArrayAtom::AtMost { count, value }, true) => self.at_most(count, term.part(value)),
            (ArrayAtom::AtMost { count, value }, false) => {
                self.at_least(0, count + 1, term.unsigned_part(value));
            }
            (ArrayAtom::Unique, holds) => {
                let wanted = if holds { Distinctness::Unique } else { Distinctness::Repeated };
                if ![Distinctness::Any, wanted].contains(&self.distinctness) {
                    return Ok(false);
                }
                self.distinctness = wanted;
                self.min = self.min.max(if holds { 0 } else { 2 });
            }
        }
        Ok(self.min <= self.max)
    }

    fn is_viable(&mut self, solver: &mut Solver<'_, 'a>) -> Result<bool, Fault> {
        let leading = self.leading();
        solver.budget.spend(self.min.min(leading) as usize * self.weight() / 4)?;
        for index in 0..self.min.min(leading + 1) {
            if !solver.may_have_value(&self.goal(index))? {
                return Ok(false);
            }
        }
        for (tally, term) in self.tallies.iter().filter(|(tally, _)| tally.is_minimum) {
            let everywhere = self.from.iter().filter(|(from, _)| *from <= tally.from);
            let goal: Goal = everywhere.map(|(_, term)| *term).chain([*term]).collect();
            if !solver.may_have_value(&goal)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn weight(&self) -> usize {
        self.at.len() + self.from.len() + self.tallies.len()
    }
}

impl ArraySketch {
    pub(super) fn rule(self, solver: &mut Solver) -> Result<ArrayRule, Fault> {
        if self.tallies.len() > Duties::BITS as usize {
            let reason = format!("more than {} `contains` apply to one array", Duties::BITS);
            return Err(Fault::TooComplex(reason));
        }
        let mut slots = Vec::new();
        for index in 0..=self.leading().min(self.max) {
            solver.budget.spend(self.weight() / 8)?;
            let duties = self.tallies.iter().enumerate();
            let duties = duties.filter(|(_, (tally, _))| tally.from <= index);
            let duties = duties.map(|(duty, (_, term))| (1 << duty, Goal::from_slice(&[*term])));
            slots.push(solver.variants(self.goal(index), duties)?);
        }
        Ok(ArrayRule {
            slots,
            min: self.min,
            max: self.max,
            tallies: self.tallies.iter().map(|(tally, _)| *tally).collect(),
            distinctness: self.distinctness,
            distances: Vec::new(),
        })
    }

    fn at_least(&mut self, from: u32, count: u32, value: Term) {
        self.min = self.min.max(from.saturating_add(count));
        self.add(Tally { from, count, is_minimum: true }, value);
    }

    fn at_most(&mut self, count: u32, value: Term) {
        match count {
            0 => self.from.push((0, !value)),
            _ => self.add(Tally { from: 0, count, is_minimum: false }, !value),
        }
    }

    fn add(&mut self, tally: Tally, serving: Term) {
        if !self.tallies.contains(&(tally, serving)) {
            self.tallies.push((tally, serving));
        }
    }

    /// How many items come before those that are all alike.
    fn leading(&self) -> u32 {
        let past_single = self.at.iter().map(|(index, _)| index + 1);
        let starts = self.from.iter().map(|(from, _)| *from);
        past_single.chain(starts).chain(self.tallies.iter().map(|(t, _)| t.from)).fold(0, u32::max)
    }

    fn goal(&self, index: u32) -> Goal {
        let single = self.at.iter().filter(|(at, _)| *at == index);
        let general = self.from.iter().filter(|(from, _)| *from <= index);
        single.chain(general).map(|(_, term)| *term).collect()
    }
}
