//! Multiplies a goal out into conjunctions of atoms, for one kind of value.
//!
//! The search is depth first. It takes in everything that needs no choice, drops the branch if
//! that is plainly impossible, and skips a choice that the branch has already settled. The last
//! is what makes a `oneOf` of disjoint branches cost no more than an `anyOf`.

use std::hash::Hash;

use rustc_hash::FxHashSet;

use super::{Goal, Solver};
use crate::error::Fault;
use crate::formula::{Expr, Kinds, Term};

/// How many branches a test for emptiness tries before it answers "maybe".
const BRANCHES_PER_TEST: usize = 64;

/// A conjunction of atoms about one kind of value.
pub(super) trait Sketch<'a>: Clone + Default + Eq + Hash {
    const KIND: Kinds;

    /// Takes in an atom of this kind, signed by `term`. False if that is plainly impossible.
    fn assume(&mut self, term: Term, atom: &Expr<'a>) -> Result<bool, Fault>;

    /// False only if no value fits.
    fn is_viable(&mut self, solver: &mut Solver<'_, 'a>) -> Result<bool, Fault>;

    /// What a copy costs, in steps of work.
    fn weight(&self) -> usize;

    /// Takes from a choice the `options` that fewer sketches can stand for, and gives those.
    /// `self` is narrowed to what they leave for the other options.
    fn gather(&mut self, _options: &mut Goal, _solver: &Solver<'_, 'a>) -> Vec<Self> {
        Vec::new()
    }
}

#[derive(Clone)]
struct Branch<S> {
    sketch: S,
    /// The disjunctions still to decide, the next one last.
    choices: Vec<Term>,
}

impl<'a> Solver<'_, 'a> {
    /// The sketches whose union is the part of `goal` that has their kind.
    pub(super) fn sketches<S: Sketch<'a>>(&mut self, goal: &[Term]) -> Result<Vec<S>, Fault> {
        if self.truth(goal).never.has(S::KIND) {
            return Ok(Vec::new());
        }
        let Some(first) = self.branch(S::default(), Vec::new(), goal)? else {
            return Ok(Vec::new());
        };
        if first.choices.is_empty() {
            return Ok(vec![first.sketch]);
        }
        let (mut found, mut known) = (Vec::new(), FxHashSet::default());
        let mut stack = vec![first];
        while let Some(mut branch) = stack.pop() {
            if !branch.sketch.is_viable(self)? {
                continue;
            }
            let mut choice = branch.choices.pop();
            while let Some(term) = choice
                && !self.may_extend(branch.sketch.clone(), &[term.complement()])?
            {
                choice = branch.choices.pop();
            }
            match choice {
                Some(choice) => self.split(&branch, choice, &mut stack)?,
                None if known.insert(branch.sketch.clone()) => found.push(branch.sketch),
                None => {}
            }
            self.check_alternatives(found.len())?;
        }
        Ok(found)
    }

    pub(super) fn check_alternatives(&self, count: usize) -> Result<(), Fault> {
        let limit = self.limits.alternatives.into();
        if count <= limit {
            return Ok(());
        }
        Err(Fault::TooComplex(format!(
            "its combinators multiply out to more than {limit} alternatives; \
             make the branches exclusive, for example with a required `const`"
        )))
    }

    /// False only if no value fits both `sketch` and `terms`.
    pub(super) fn may_extend<S: Sketch<'a>>(
        &mut self,
        sketch: S,
        terms: &[Term],
    ) -> Result<bool, Fault> {
        let mut stack = Vec::from_iter(self.branch(sketch, Vec::new(), terms)?);
        for _ in 0..BRANCHES_PER_TEST {
            let Some(mut branch) = stack.pop() else { return Ok(false) };
            if branch.sketch.is_viable(self)? {
                let Some(choice) = branch.choices.pop() else { break };
                self.split(&branch, choice, &mut stack)?;
            }
        }
        Ok(true)
    }

    /// Pushes a branch for each option of `choice`, the first option on top.
    fn split<S: Sketch<'a>>(
        &mut self,
        branch: &Branch<S>,
        choice: Term,
        stack: &mut Vec<Branch<S>>,
    ) -> Result<(), Fault> {
        let mut options = Goal::new();
        self.collect_options(choice, S::KIND, &mut options)?;
        let weight = branch.sketch.weight();
        self.budget.spend(options.len() * (1 + weight / 4))?;
        let mut rest = branch.sketch.clone();
        let gathered = rest.gather(&mut options, self);
        for &option in options.iter().rev() {
            stack.extend(self.branch(rest.clone(), branch.choices.clone(), &[option])?);
        }
        for sketch in gathered.into_iter().rev() {
            self.budget.spend(weight)?;
            stack.push(Branch { sketch, choices: branch.choices.clone() });
        }
        Ok(())
    }

    /// Flattens a disjunction, leaving out what cannot hold for `kind`.
    fn collect_options(
        &mut self,
        term: Term,
        kind: Kinds,
        options: &mut Goal,
    ) -> Result<(), Fault> {
        self.budget.spend(1)?;
        let formula = self.formula;
        let (term, expr) = formula.resolve(term);
        match connective(term, expr) {
            _ if formula.truth(term).never.has(kind) => {}
            Some((Connective::Or, parts)) => {
                for &part in parts {
                    self.collect_options(term.part(part), kind, options)?;
                }
            }
            _ => options.push(term),
        }
        Ok(())
    }

    fn branch<S: Sketch<'a>>(
        &mut self,
        sketch: S,
        choices: Vec<Term>,
        terms: &[Term],
    ) -> Result<Option<Branch<S>>, Fault> {
        self.budget.spend(4 + sketch.weight() + choices.len() / 4)?;
        let older = choices.len();
        let mut branch = Branch { sketch, choices };
        for &term in terms {
            if !self.absorb(&mut branch, term)? {
                return Ok(None);
            }
        }
        // What a value must be comes first, in the schema's order: it settles most of what the
        // value must not be.
        branch.choices[older..].reverse();
        branch.choices[older..].sort_by_key(|choice| !choice.is_negated());
        Ok(Some(branch))
    }

    /// Takes in all of `term` that needs no choice. False if that is plainly impossible.
    fn absorb<S: Sketch<'a>>(&mut self, branch: &mut Branch<S>, term: Term) -> Result<bool, Fault> {
        self.budget.spend(1)?;
        let formula = self.formula;
        let (term, expr) = formula.resolve(term);
        let truth = formula.truth(term);
        if (truth.always | truth.never).has(S::KIND) {
            return Ok(truth.always.has(S::KIND));
        }
        match connective(term, expr) {
            None => return branch.sketch.assume(term, expr),
            Some((Connective::And, parts)) => {
                for &part in parts {
                    if !self.absorb(branch, term.part(part))? {
                        return Ok(false);
                    }
                }
            }
            Some((Connective::Or, parts)) => {
                let options = parts.iter().map(|&part| term.part(part));
                let mut open = options.filter(|&option| !formula.truth(option).never.has(S::KIND));
                match (open.next(), open.next()) {
                    (Some(only), None) => return self.absorb(branch, only),
                    _ => branch.choices.push(term),
                }
            }
        }
        Ok(true)
    }
}

pub(super) enum Connective {
    And,
    Or,
}

/// What a compound expression is, once the sign of `term` is pushed into its parts.
pub(super) fn connective<'e>(term: Term, expr: &'e Expr) -> Option<(Connective, &'e [Term])> {
    match (expr, term.is_negated()) {
        (Expr::All(parts), false) | (Expr::Any(parts), true) => Some((Connective::And, parts)),
        (Expr::Any(parts), false) | (Expr::All(parts), true) => Some((Connective::Or, parts)),
        _ => None,
    }
}
