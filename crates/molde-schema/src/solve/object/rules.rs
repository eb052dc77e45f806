//! Turns a sketch of an object into rules.

use super::offers::Offer;
use super::{Clause, Flaw, ObjectSketch};
use crate::KeyOrder;
use crate::error::Fault;
use crate::formula::Term;
use crate::shape::{Bits, Duties, Literals, Member, ObjectRule, UNBOUNDED, Variants};
use crate::solve::search::Sketch;
use crate::solve::{Goal, Solver};

impl<'a> ObjectSketch<'a> {
    /// The rules of this sketch. There are several only if implications meet counts or duties,
    /// where they are multiplied out.
    pub(crate) fn rules(
        self,
        offers: &[Offer<'a>],
        solver: &mut Solver<'_, 'a>,
    ) -> Result<Vec<ObjectRule>, Fault> {
        let (mut rules, mut stack) = (Vec::new(), vec![self]);
        while let Some(mut sketch) = stack.pop() {
            let is_counted = sketch.min > 0 || sketch.max < UNBOUNDED || !sketch.duties.is_empty();
            let Some(&(from, _)) = sketch.implications.first().filter(|_| is_counted) else {
                rules.push(sketch.rule(offers, solver)?);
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

    /// `offers` are sorted.
    fn rule(
        mut self,
        offers: &[Offer<'a>],
        solver: &mut Solver<'_, 'a>,
    ) -> Result<ObjectRule, Fault> {
        if self.duties.len() > Duties::BITS as usize {
            let reason = format!("one object must fail more than {} open schemas", Duties::BITS);
            return Err(Fault::TooComplex(reason));
        }
        self.require_implied(solver)?;
        let partition = solver.partition(&self)?;
        // A region stands for keys that are all alike, so every name that is mentioned gets an entry.
        let mut sketch: ObjectSketch = self;
        let mentioned: Vec<&str> = sketch.mentioned_names().chain(partition.names()).collect();
        for name in mentioned.into_iter().chain(offers.iter().map(|(name, _)| *name)) {
            sketch.index(name);
        }

        let key_order = solver.style.key_order;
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
        let members = order.iter().map(|&index| sketch.member(index, &rank_of, offers, solver));
        let mut members: Vec<Member> = members.collect::<Result<_, _>>()?;

        order.sort_unstable_by_key(|&index| sketch.entries[index].name);
        for (&index, name) in order.iter().zip(0..) {
            members[rank_of[index] as usize].name = name;
        }
        let names = Literals::new(order.iter().map(|&index| sketch.entries[index].name));
        let is_counted = sketch.min > 0 || !sketch.duties.is_empty();
        Ok(ObjectRule {
            regions: partition.regions(&names, is_counted),
            names,
            ranks: order.iter().map(|&index| rank_of[index]).collect(),
            // They are counted when the rule is settled.
            allowed_names: 0,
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

    fn member(
        &self,
        index: usize,
        rank_of: &[u32],
        offers: &[Offer],
        solver: &mut Solver,
    ) -> Result<Member, Fault> {
        let entry = &self.entries[index];
        let goal = self.goal(entry.name, solver)?;
        let is_asked_for = goal.len() > entry.terms.len();
        let mut implies = Vec::new();
        if !self.implications.is_empty() {
            implies.extend(self.implied_by(vec![index], solver)?[1..].iter().map(|&i| rank_of[i]));
        }
        let mut offered = Variants::new();
        let later = &offers[offers.partition_point(|(name, _)| *name < entry.name)..];
        for (_, term) in later.iter().take_while(|(name, _)| *name == entry.name) {
            let narrower = goal.iter().chain([term]).copied().collect();
            offered.extend(self.variants(entry.name, narrower, solver)?);
        }
        let variants = self.variants(entry.name, goal, solver)?;
        let is_declared = entry.is_declared || is_asked_for;
        Ok(Member { name: 0, variants, implies, is_declared, offered })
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
