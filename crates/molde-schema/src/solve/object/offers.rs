//! Keeps the keys that other branches declare within reach.
//!
//! By default an object gets only the keys that its rule declares, and a rule follows one branch.
//! But branches can hold together. Under `anyOf: [A, B]`, where `A` declares `email` and `B`
//! declares `phone`, an object may have both. And a branch that adds nothing to what must hold
//! gets no rule at all. So each branch *offers* its keys to every rule that it can hold beside.

use rustc_hash::FxHashSet;

use super::ObjectSketch;
use crate::error::Fault;
use crate::formula::{Expr, Formula, Kinds, ObjectAtom, Term};
use crate::solve::Solver;
use crate::solve::search::{Connective, connective};

/// Each pair of a rule and a branch costs a search. Past this many, a union is so wide that it
/// lists alternatives, and each branch's keys come only with its own rule.
const MOST_PAIRS: usize = 4096;

/// A key, and what a branch asks of its value.
pub(crate) type Offer<'a> = (&'a str, Term);

struct Branch<'a> {
    term: Term,
    keys: Vec<Offer<'a>>,
}

impl<'a> Solver<'_, 'a> {
    /// What the branches of `goal` offer to each of its sketches.
    pub(crate) fn offers(
        &mut self,
        goal: &[Term],
        sketches: &[ObjectSketch<'a>],
    ) -> Result<Vec<Vec<Offer<'a>>>, Fault> {
        let mut offers = vec![Vec::new(); sketches.len()];
        if !sketches.iter().any(|sketch| sketch.takes_offers(self.formula)) {
            return Ok(offers);
        }
        let branches = self.branches(goal)?;
        if branches.len() * sketches.len() > MOST_PAIRS {
            return Ok(offers);
        }
        let entries = sketches.iter().flat_map(|sketch| &sketch.entries);
        let has_a_rule: FxHashSet<Offer> =
            entries.flat_map(|entry| entry.terms.iter().map(|&term| (entry.name, term))).collect();
        for (sketch, offers) in sketches.iter().zip(&mut offers) {
            for Branch { term, keys } in &branches {
                self.budget.spend(keys.len())?;
                // Where the key is declared already, only the keys inside its value are at stake.
                let is_news = |offer: &&Offer| {
                    !sketch.declares(offer.0)
                        || offer.1 != Term::TRUE && !has_a_rule.contains(offer)
                };
                let news: Vec<Offer> = keys.iter().filter(is_news).copied().collect();
                if !news.is_empty()
                    && sketch.takes_offers(self.formula)
                    && self.may_extend(sketch.clone(), &[*term])?
                {
                    offers.extend(news);
                }
            }
            offers.sort_unstable();
            offers.dedup();
        }
        Ok(offers)
    }

    /// The options of all the choices in `goal`, at any depth, that declare keys.
    fn branches(&mut self, goal: &[Term]) -> Result<Vec<Branch<'a>>, Fault> {
        let (mut branches, mut known) = (Vec::new(), FxHashSet::default());
        let mut options = Vec::new();
        self.declarations(goal, &mut options)?;
        while let Some(term) = options.pop() {
            if known.insert(term) && !self.formula.truth(term).never.has(Kinds::OBJECT) {
                let keys = self.declarations(&[term], &mut options)?;
                branches.extend((!keys.is_empty()).then_some(Branch { term, keys }));
            }
        }
        Ok(branches)
    }

    /// The keys that `terms` declare with no choice. The options of their choices go to `options`.
    fn declarations(
        &mut self,
        terms: &[Term],
        options: &mut Vec<Term>,
    ) -> Result<Vec<Offer<'a>>, Fault> {
        let (mut keys, mut required, mut stack) = (Vec::new(), Vec::new(), terms.to_vec());
        while let Some(term) = stack.pop() {
            self.budget.spend(1)?;
            let (term, expr) = self.formula.resolve(term);
            let signed = |part: &Term| term.part(*part);
            match (connective(term, expr), expr) {
                (Some((Connective::And, parts)), _) => stack.extend(parts.iter().map(signed)),
                (Some((Connective::Or, parts)), _) => options.extend(parts.iter().map(signed)),
                _ if term.is_negated() => {}
                (_, Expr::Object(ObjectAtom::Member { name, value })) => {
                    keys.push((*name, signed(value)));
                }
                (_, Expr::Object(ObjectAtom::Has(name))) => required.push(*name),
                _ => {}
            }
        }
        let described: FxHashSet<_> = keys.iter().map(|(name, _)| *name).collect();
        required.retain(|name| !described.contains(name));
        keys.extend(required.into_iter().map(|name| (name, Term::TRUE)));
        Ok(keys)
    }
}

impl ObjectSketch<'_> {
    fn declares(&self, name: &str) -> bool {
        self.index_of.get(name).is_some_and(|&index| self.entries[index].is_declared)
    }

    /// An object that declares no key may have any already, and a closed one can have no more.
    fn takes_offers(&self, formula: &Formula) -> bool {
        let is_open = !self.clauses.iter().any(|clause| clause.closes(formula));
        let is_described = self.entries.iter().any(|entry| entry.is_declared);
        is_open && (is_described || !self.clauses.is_empty())
    }
}
