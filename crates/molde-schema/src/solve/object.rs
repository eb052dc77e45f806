//! Conjunctions of atoms about an object.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;

use super::search::Sketch;
use super::{Goal, Solver};
use crate::KeyOrder;
use crate::error::Fault;
use crate::formula::{Expr, Keys, Kinds, ObjectAtom, Term};
use crate::shape::{Bits, Duties, Member, ObjectRule, UNBOUNDED, Variants, Words};

/// A choice between flaws becomes a duty while there are fewer duties than this. Each duty
/// doubles the variants of the members that it concerns.
const COMFORTABLE_DUTIES: usize = 6;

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
pub(super) struct Clause<'a> {
    pub(super) keys: Keys<'a>,
    pub(super) value: Term,
}

/// A member whose presence makes some schema fail.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Flaw<'a> {
    Named(&'a str, Term),
    Selected(Clause<'a>),
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct ObjectSketch<'a> {
    entries: Vec<Entry<'a>>,
    index_of: FxHashMap<&'a str, usize>,
    positions: u32,
    /// Each holds for every member that it selects.
    pub(super) clauses: Vec<Clause<'a>>,
    /// For each duty, the object has one of these flaws.
    pub(super) duties: Vec<Vec<Flaw<'a>>>,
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

    /// "This schema fails" means that a required member is missing, or that one of many has a wrong
    /// value. Multiplied out, the failures of `n` schemas would make `kⁿ` rules, so:
    ///
    /// - On a name that is required there or constrained here, such as a tag, the cases are made
    ///   exclusive. Once the tag is right for one schema, all the others have failed.
    /// - The other wrong values together become one duty.
    fn gather(&mut self, options: &mut Goal, solver: &Solver<'_, 'a>) -> Vec<Self> {
        let failed_atom = |term: Term| match solver.formula.resolve(term) {
            (term, Expr::Object(atom)) if term.is_negated() => Some((term, atom)),
            _ => None,
        };
        let missing = |option| match failed_atom(option)? {
            (_, ObjectAtom::Has(name)) => Some(*name),
            _ => None,
        };
        let flaw = |option| match failed_atom(option)? {
            (term, ObjectAtom::Member { name, value }) => {
                Some(Flaw::Named(name, term.part(*value)))
            }
            (term, ObjectAtom::Members { keys, value }) => {
                Some(Flaw::Selected(clause(term, keys, *value)))
            }
            _ => None,
        };

        let mut cases = Vec::new();
        for wrong in options.clone() {
            let Some(Flaw::Named(name, value)) = flaw(wrong) else { continue };
            let absent = options.iter().copied().find(|&option| missing(option) == Some(name));
            let is_constrained =
                self.index_of.get(name).is_some_and(|&at| !self.entries[at].terms.is_empty());
            if absent.is_some() || is_constrained {
                options.retain(|option| *option != wrong && Some(*option) != absent);
                let mut case = self.clone();
                case.constrain(name, value);
                self.constrain(name, !value);
                if absent.is_some() { &mut *self } else { &mut case }.require(name);
                cases.push(case);
            }
        }
        let flaws: Vec<_> = options.iter().copied().filter_map(flaw).collect();
        if flaws.len() > 1 && self.duties.len() < COMFORTABLE_DUTIES {
            options.retain(|option| flaw(*option).is_none());
            let mut case = self.clone();
            case.duties.push(flaws);
            cases.push(case);
        }
        cases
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

    /// The rules of this sketch. There are several only if implications meet counts or duties,
    /// where they are multiplied out.
    pub(super) fn rules(self, solver: &mut Solver<'_, 'a>) -> Result<Vec<ObjectRule>, Fault> {
        let (mut rules, mut stack) = (Vec::new(), vec![self]);
        while let Some(mut sketch) = stack.pop() {
            let is_counted = sketch.min > 0 || sketch.max < UNBOUNDED || !sketch.duties.is_empty();
            let Some(&(from, _)) = sketch.implications.first().filter(|_| is_counted) else {
                rules.push(sketch.rule(solver)?);
                solver.check_alternatives(rules.len())?;
                continue;
            };
            solver.budget.spend(2 * sketch.weight())?;
            let mut without = sketch.clone();
            without.entries[from].terms.push(Term::FALSE);
            sketch.entries[from].is_required = true;
            for mut case in [sketch, without] {
                if case.is_viable(solver)? {
                    case.implications.retain(|&(other, _)| other != from);
                    stack.push(case);
                }
            }
        }
        Ok(rules)
    }

    fn rule(mut self, solver: &mut Solver<'_, 'a>) -> Result<ObjectRule, Fault> {
        if self.duties.len() > Duties::BITS as usize {
            let reason = format!("one object must fail more than {} open schemas", Duties::BITS);
            return Err(Fault::TooComplex(reason));
        }
        self.require_implied(solver)?;
        let partition = solver.partition(&self)?;
        // A region stands for keys that are all alike, so every name that is mentioned gets an entry.
        let mut sketch: ObjectSketch = self;
        let mentioned: Vec<&str> = sketch.mentioned_names().chain(partition.names()).collect();
        for name in mentioned {
            sketch.index(name);
        }

        let key_order = solver.options.style.key_order;
        let mut order: Vec<usize> = (0..sketch.entries.len()).collect();
        order.sort_by_key(|&index| {
            let entry = &sketch.entries[index];
            let is_later = key_order == KeyOrder::RequiredFirst && !entry.is_required;
            (is_later, entry.position.unwrap_or(u32::MAX))
        });
        let mut rank_of = vec![0; order.len()];
        let mut required = Bits::default();
        for (&index, rank) in order.iter().zip(0..) {
            rank_of[index] = rank;
            if sketch.entries[index].is_required {
                required.insert(rank);
            }
        }
        let members = order.iter().map(|&index| sketch.member(index, &rank_of, solver));
        let members = members.collect::<Result<_, _>>()?;

        order.sort_unstable_by_key(|&index| sketch.entries[index].name);
        let names = Words::new(order.iter().map(|&index| sketch.entries[index].name));
        let is_counted = sketch.min > 0 || !sketch.duties.is_empty();
        Ok(ObjectRule {
            regions: partition.regions(&names, is_counted),
            names,
            ranks: order.iter().map(|&index| rank_of[index]).collect(),
            members,
            required,
            min: sketch.min,
            max: sketch.max,
            duties: ((1u32 << sketch.duties.len()) - 1) as Duties,
            is_ordered: key_order != KeyOrder::Any,
            has_implications: !sketch.implications.is_empty(),
        })
    }

    fn mentioned_names(&self) -> impl Iterator<Item = &'a str> {
        let in_flaws = self.duties.iter().flatten().flat_map(|flaw| match flaw {
            Flaw::Named(name, _) => std::slice::from_ref(name),
            Flaw::Selected(clause) => &clause.keys.except,
        });
        let in_clauses = self.clauses.iter().flat_map(|clause| clause.keys.except.iter());
        in_clauses.chain(in_flaws).copied().filter(|name| !self.index_of.contains_key(name))
    }

    fn member(&self, index: usize, rank_of: &[u32], solver: &mut Solver) -> Result<Member, Fault> {
        let entry = &self.entries[index];
        let goal = self.goal(entry.name, solver)?;
        let is_asked_for = goal.len() > entry.terms.len();
        let mut implies = Vec::new();
        if !self.implications.is_empty() {
            implies.extend(self.implied_by(vec![index], solver)?[1..].iter().map(|&i| rank_of[i]));
        }
        let variants = self.variants(entry.name, goal, solver)?;
        Ok(Member { variants, implies, is_declared: entry.is_declared || is_asked_for })
    }

    fn variants(&self, name: &str, goal: Goal, solver: &mut Solver) -> Result<Variants, Fault> {
        let mut duties = Vec::new();
        for (duty, flaws) in self.duties.iter().enumerate() {
            solver.budget.spend(flaws.len() / 4)?;
            let mut ways = Goal::new();
            for flaw in flaws {
                ways.extend(match flaw {
                    Flaw::Named(flawed, term) => (*flawed == name).then_some(*term),
                    Flaw::Selected(Clause { keys, value }) => {
                        let is_excepted = keys.except.binary_search(&name).is_ok();
                        (!is_excepted && solver.holds_for(keys.matching, name)?).then_some(*value)
                    }
                });
            }
            duties.push((1 << duty, ways));
        }
        solver.variants(goal, duties)
    }
}
