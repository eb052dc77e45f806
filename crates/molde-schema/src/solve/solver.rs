//! What the solving of one schema keeps: its goals, and what is known of them.

use rustc_hash::FxHashMap;
use serde_json::Value;
use smallvec::SmallVec;

use crate::budget::Budget;
use crate::dfa::Dfa;
use crate::formula::{Formula, Kinds, Term, Truth};
use crate::shape::ShapeId;
use crate::{Limits, Style};

/// The terms that one value must satisfy. Their order decides the order of declared keys.
pub(super) type Goal = SmallVec<[Term; 4]>;

pub(super) struct Solver<'s, 'a> {
    pub formula: &'s Formula<'a>,
    pub style: Style,
    pub limits: Limits,
    pub budget: &'s mut Budget,
    /// The goal of each shape, and the subschema that it comes from.
    pub goals: Vec<Goal>,
    pub origins: Vec<Option<&'a Value>>,
    pub shape_of: FxHashMap<Goal, ShapeId>,
    /// False for a goal that is known to have no value.
    pub verdicts: FxHashMap<Goal, bool>,
    pub products: FxHashMap<(u128, u128, bool), std::sync::Arc<Dfa>>,
    pub depth: usize,
}

impl Solver<'_, '_> {
    /// The shape that answers `terms`. It is built later, if it is new.
    pub fn shape_for(&mut self, terms: &[Term]) -> ShapeId {
        *self.shape_of.entry(self.goal(terms)).or_insert_with_key(|goal| {
            self.goals.push(goal.clone());
            self.origins.push(terms.iter().find_map(|&term| self.formula.origin(term)));
            ShapeId(self.goals.len() as u32 - 1)
        })
    }

    pub fn goal(&self, terms: &[Term]) -> Goal {
        let mut goal = Goal::new();
        for &term in terms {
            let (term, _) = self.formula.resolve(term);
            if self.formula.truth(term).always != Kinds::ALL && !goal.contains(&term) {
                goal.push(term);
            }
        }
        goal
    }

    pub fn truth(&self, terms: &[Term]) -> Truth {
        terms.iter().fold(Truth::TRUE, |all, &term| all.and(self.formula.truth(term)))
    }
}
