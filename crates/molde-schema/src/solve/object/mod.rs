//! Conjunctions of atoms about an object.

mod failures;
mod offers;
mod regions;
mod rules;

use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;

use super::search::Sketch;
use super::{Goal, Solver};
use crate::error::Fault;
use crate::formula::{Expr, Formula, Keys, Kinds, ObjectAtom, Term};
use crate::shape::UNBOUNDED;

/// What is known about one name.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Entry<'a> {
    name: &'a str,
    terms: Goal,
    is_required: bool,
    is_declared: bool,
    /// Its place among the names that `properties` gave.
    position: Option<u32>,
}

/// Selected members, and a term for their values.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Clause<'a> {
    keys: Keys<'a>,
    value: Term,
}

impl Clause<'_> {
    /// Whether it forbids every key but its exceptions.
    fn closes(&self, formula: &Formula) -> bool {
        [self.keys.matching, !self.value].iter().all(|&it| formula.truth(it).always == Kinds::ALL)
    }
}

/// A member whose presence makes some schema fail.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Flaw<'a> {
    Named(&'a str, Term),
    Selected(Clause<'a>),
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct ObjectSketch<'a> {
    entries: Vec<Entry<'a>>,
    index_of: FxHashMap<&'a str, usize>,
    positions: u32,
    /// Each holds for every member that it selects.
    clauses: Vec<Clause<'a>>,
    /// For each duty, the object has one of these flaws.
    duties: Vec<Vec<Flaw<'a>>>,
    implications: Vec<(usize, usize)>,
    min: u32,
    max: u32,
}

impl Default for ObjectSketch<'_> {
    fn default() -> Self {
        let (entries, index_of, clauses, duties, implications) = Default::default();
        Self {
            entries,
            index_of,
            positions: 0,
            clauses,
            duties,
            implications,
            min: 0,
            max: UNBOUNDED,
        }
    }
}

impl Hash for ObjectSketch<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.entries, &self.clauses, &self.duties, self.min, self.max).hash(state);
    }
}

impl<'a> Sketch<'a> for ObjectSketch<'a> {
    const KIND: Kinds = Kinds::OBJECT;

    fn assume(&mut self, term: Term, atom: &Expr<'a>) -> Result<bool, Fault> {
        let Expr::Object(atom) = atom else { return Ok(true) };
        match (atom, !term.is_negated()) {
            (ObjectAtom::MinMembers(min), true) => self.min = self.min.max(*min),
            (ObjectAtom::MinMembers(0), false) => return Ok(false),
            (ObjectAtom::MinMembers(min), false) => self.max = self.max.min(min - 1),
            (ObjectAtom::MaxMembers(max), true) => self.max = self.max.min(*max),
            (ObjectAtom::MaxMembers(max), false) => self.min = self.min.max(max + 1),
            (ObjectAtom::Has(name), true) => self.require(name),
            (ObjectAtom::Has(name), false) => self.constrain(name, Term::FALSE),
            (ObjectAtom::Member { name, value }, true) => {
                self.constrain(name, term.part(*value));
                let position = self.positions;
                self.positions += 1;
                self.declare(name).position.get_or_insert(position);
            }
            (ObjectAtom::Member { name, value }, false) => {
                self.constrain(name, term.part(*value));
                self.require(name);
            }
            (ObjectAtom::Members { keys, value }, true) => {
                self.clauses.push(clause(term, keys, *value));
            }
            (ObjectAtom::Members { keys, value }, false) => {
                self.duties.push(vec![Flaw::Selected(clause(term, keys, *value))]);
            }
            (ObjectAtom::Implies(from, to), true) => {
                let [from, to] = [from, to].map(|name| {
                    self.declare(name);
                    self.index(name)
                });
                self.implications.push((from, to));
            }
            (ObjectAtom::Implies(from, to), false) => {
                self.require(from);
                self.constrain(to, Term::FALSE);
            }
        }
        Ok(self.min <= self.max)
    }

    fn is_viable(&mut self, solver: &mut Solver<'_, 'a>) -> Result<bool, Fault> {
        self.require_implied(solver)?;
        let required = || self.entries.iter().filter(|entry| entry.is_required);
        if required().count() > self.max as usize {
            return Ok(false);
        }
        for entry in required() {
            let goal = self.goal(entry.name, solver)?;
            if !solver.may_have_value(&goal)? {
                return Ok(false);
            }
        }
        for flaws in &self.duties {
            if !self.may_have_one_of(flaws, solver)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn weight(&self) -> usize {
        let flaws: usize = self.duties.iter().map(Vec::len).sum();
        self.entries.len() + self.clauses.len() + self.implications.len() + flaws
    }

    fn gather(&mut self, options: &mut Goal, solver: &Solver<'_, 'a>) -> Vec<Self> {
        self.gather_failures(options, solver.formula)
    }
}

fn clause<'a>(term: Term, keys: &Keys<'a>, value: Term) -> Clause<'a> {
    let keys = Keys { matching: term.unsigned_part(keys.matching), except: keys.except.clone() };
    Clause { keys, value: term.part(value) }
}

impl<'a> ObjectSketch<'a> {
    fn index(&mut self, name: &'a str) -> usize {
        *self.index_of.entry(name).or_insert_with(|| {
            self.entries.push(Entry { name, ..Entry::default() });
            self.entries.len() - 1
        })
    }

    fn declare(&mut self, name: &'a str) -> &mut Entry<'a> {
        let index = self.index(name);
        self.entries[index].is_declared = true;
        &mut self.entries[index]
    }

    fn require(&mut self, name: &'a str) {
        self.declare(name).is_required = true;
    }

    fn constrain(&mut self, name: &'a str, term: Term) {
        let index = self.index(name);
        if !self.entries[index].terms.contains(&term) {
            self.entries[index].terms.push(term);
        }
    }

    fn require_implied(&mut self, solver: &mut Solver) -> Result<(), Fault> {
        if !self.implications.is_empty() {
            let required = (0..self.entries.len()).filter(|&index| self.entries[index].is_required);
            for implied in self.implied_by(required.collect(), solver)? {
                self.entries[implied].is_required = true;
            }
        }
        Ok(())
    }

    /// The entries that must be present if those in `present` are, themselves included.
    fn implied_by(
        &self,
        mut present: Vec<usize>,
        solver: &mut Solver,
    ) -> Result<Vec<usize>, Fault> {
        let mut followed = 0;
        while let Some(&next) = present.get(followed) {
            solver.budget.spend(1 + (self.implications.len() + present.len()) / 8)?;
            for &(from, to) in &self.implications {
                if from == next && !present.contains(&to) {
                    present.push(to);
                }
            }
            followed += 1;
        }
        Ok(present)
    }

    /// All that the value of the member called `name` must satisfy.
    fn goal(&self, name: &str, solver: &mut Solver) -> Result<Goal, Fault> {
        let own = self.index_of.get(name).map(|&index| self.entries[index].terms.clone());
        let mut goal = own.unwrap_or_default();
        solver.budget.spend(self.clauses.len())?;
        for Clause { keys, value } in &self.clauses {
            // A name that may or may not match has to take the clause.
            if keys.except.binary_search(&name).is_err()
                && !solver.holds_for(!keys.matching, name)?
            {
                goal.push(*value);
            }
        }
        Ok(goal)
    }

    fn may_have_one_of(&self, flaws: &[Flaw], solver: &mut Solver) -> Result<bool, Fault> {
        for flaw in flaws {
            let Flaw::Named(name, term) = flaw else { return Ok(true) };
            let mut goal = self.goal(name, solver)?;
            goal.push(*term);
            if solver.may_have_value(&goal)? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
