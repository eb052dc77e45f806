//! Turns a [`Formula`] into shapes.
//!
//! A shape answers a *goal*: a list of terms that must all hold for one value. For each kind of
//! value, `search` multiplies the goal out into sketches, which become rules. A rule's inner
//! values are goals again. Equal goals share one shape, which is why recursion ends. Last,
//! `settle` removes what has no value.

mod array;
mod number;
mod object;
mod quotes;
mod search;
mod settle;
mod solver;
mod string;
mod uniqueness;

use rustc_hash::FxHashMap;
use serde_json::Value;
use smallvec::SmallVec;

use self::array::ArraySketch;
use self::number::NumberSketch;
use self::object::ObjectSketch;
pub(crate) use self::quotes::without_quotes;
use self::search::Sketch;
use self::solver::{Goal, Solver};
use self::string::StringSketch;
use crate::budget::Budget;
use crate::error::Fault;
use crate::formula::{Formula, Kinds, Term};
use crate::shape::{Duties, Shape, Variant, Variants};
use crate::{Options, UndeclaredKeys};

/// How many levels of values a test for emptiness looks into. Past that it answers "maybe".
const DEEPEST_LOOK: usize = 8;

/// Why there are no shapes, and the subschema to blame.
pub(crate) type Failure<'a> = (Fault, Option<&'a Value>);

/// The shapes, and the subschema that each comes from.
pub(crate) type Solution<'a> = (Vec<Shape>, Vec<Option<&'a Value>>);

pub(crate) fn solve<'a>(
    formula: &Formula<'a>,
    root: Term,
    options: &Options,
    budget: &mut Budget,
) -> Result<Solution<'a>, Failure<'a>> {
    let Options { style, limits, quote, .. } = *options;
    let mut solver = Solver {
        formula,
        style,
        limits,
        budget,
        goals: Vec::new(),
        origins: Vec::new(),
        shape_of: FxHashMap::default(),
        verdicts: FxHashMap::default(),
        products: FxHashMap::default(),
        depth: 0,
    };
    solver.shape_for(&[root]);
    let mut shapes = Vec::new();
    while let Some(goal) = solver.goals.get(shapes.len()).cloned() {
        let at = solver.origins[shapes.len()];
        shapes.push(solver.shape(&goal, quote).map_err(|fault| (fault, at))?);
    }
    let origins = solver.origins;
    settle::settle(&mut shapes, style, budget)
        .and_then(|()| quotes::check(&shapes))
        .map_err(|(fault, shape)| (fault, origins[shape.index()]))?;
    Ok((shapes, origins))
}

impl<'a> Solver<'_, 'a> {
    fn shape(&mut self, goal: &[Term], quotes_free_strings: bool) -> Result<Shape, Fault> {
        self.budget.spend(32)?;
        let always = self.truth(goal).always;
        let mut shape = Shape {
            null: always.has(Kinds::NULL),
            booleans: [always.has(Kinds::FALSE), always.has(Kinds::TRUE)],
            ..Shape::default()
        };
        shape.numbers = number::rules(self.sketches(goal)?, self.style.spelling);
        (shape.literals, shape.languages) = self.strings(goal, quotes_free_strings)?;
        for sketch in self.sketches::<ArraySketch>(goal)? {
            shape.arrays.push(sketch.rule(self)?);
        }
        let sketches = self.sketches::<ObjectSketch>(goal)?;
        let offers = match self.style.undeclared_keys {
            UndeclaredKeys::WhereAsked => self.offers(goal, &sketches)?,
            UndeclaredKeys::Allowed => vec![Vec::new(); sketches.len()],
        };
        for (sketch, offers) in sketches.into_iter().zip(offers) {
            shape.objects.extend(sketch.rules(&offers, self)?);
        }
        Ok(shape)
    }

    /// The variants of a value that satisfies `base`, and may serve each duty by any of its terms.
    fn variants(
        &mut self,
        base: Goal,
        duties: impl IntoIterator<Item = (Duties, Goal)>,
    ) -> Result<Variants, Fault> {
        self.budget.spend(4 + base.len())?;
        if self.truth(&base).never == Kinds::ALL {
            return Ok(Variants::new());
        }
        let mut goals: SmallVec<[_; 1]> = smallvec::smallvec![(base, 0)];
        for (duty, ways) in duties {
            for known in 0..goals.len() {
                if self.always_serves(&goals[known].0, &ways)? {
                    goals[known].1 |= duty;
                    continue;
                }
                for &way in &ways {
                    let (mut goal, serves) = goals[known].clone();
                    goal.push(way);
                    self.budget.spend(16)?;
                    if self.may_have_value(&goal)? {
                        goals.push((goal, serves | duty));
                    }
                }
            }
        }
        Ok(goals
            .iter()
            .map(|(goal, serves)| Variant { shape: self.shape_for(goal), serves: *serves })
            .collect())
    }

    fn always_serves(&mut self, goal: &[Term], ways: &[Term]) -> Result<bool, Fault> {
        let avoiding: Goal =
            goal.iter().copied().chain(ways.iter().map(|way| way.complement())).collect();
        Ok(!ways.is_empty() && !self.may_have_value(&avoiding)?)
    }

    /// False only if no value satisfies `terms`. It serves to cut the search short, so a goal that
    /// is still being looked at, or lies too deep, counts as possible.
    fn may_have_value(&mut self, terms: &[Term]) -> Result<bool, Fault> {
        self.budget.spend(2 + terms.len())?;
        let truth = self.truth(terms);
        if truth.always != Kinds::NONE || truth.never == Kinds::ALL || self.depth >= DEEPEST_LOOK {
            return Ok(truth.never != Kinds::ALL);
        }
        let goal = self.goal(terms);
        if let Some(&verdict) = self.verdicts.get(&goal) {
            return Ok(verdict);
        }
        // The search below can give up before it finds that a large schema contradicts its negation.
        let is_denied = |&term: &Term| !term.is_generous() && goal.iter().any(|&t| t.denies(term));
        if goal.iter().any(is_denied) {
            return Ok(false);
        }
        self.verdicts.insert(goal.clone(), true);
        self.depth += 1;
        let verdict = self.may_have::<NumberSketch>(&goal)?
            || self.may_have::<StringSketch>(&goal)?
            || self.may_have::<ArraySketch>(&goal)?
            || self.may_have::<ObjectSketch>(&goal)?;
        self.depth -= 1;
        self.verdicts.insert(goal, verdict);
        Ok(verdict)
    }

    fn may_have<S: Sketch<'a>>(&mut self, goal: &[Term]) -> Result<bool, Fault> {
        Ok(!self.truth(goal).never.has(S::KIND) && self.may_extend(S::default(), goal)?)
    }
}
