//! Conjunctions of atoms about a number, and how their members are written.

use std::cmp::Ordering;
use std::ops::Bound::{self, Excluded, Included, Unbounded};

use super::Solver;
use super::search::Sketch;
use crate::Spelling;
use crate::decimal::Decimal;
use crate::error::Fault;
use crate::formula::{Expr, Kinds, NumberAtom, Term};
use crate::shape::{Interval, NumberForm, NumberRule};

/// Enough for any `i64`, and for any `f64` of ordinary size.
const PLAIN_DIGITS: i32 = 19;
const PLAIN_FRACTION_DIGITS: i32 = 17;
/// As many digits as survive parsing to `f64`, for rules about divisibility.
const FAITHFUL_DIGITS: i32 = 15;
const WIDE_DIGITS: i32 = 64;
const WIDE_EXPONENT_DIGITS: u8 = 3;
const MOST_EXCLUDED_STEPS: usize = 12;

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct NumberSketch {
    intervals: Vec<Interval>,
    step: Option<Decimal>,
    excluded: Vec<Decimal>,
    bare_digits: bool,
}

impl Default for NumberSketch {
    fn default() -> Self {
        Self {
            intervals: vec![Interval::ALL],
            step: None,
            excluded: Vec::new(),
            bare_digits: false,
        }
    }
}

impl<'a> Sketch<'a> for NumberSketch {
    const KIND: Kinds = Kinds::NUMBER;

    fn assume(&mut self, term: Term, atom: &Expr<'a>) -> Result<bool, Fault> {
        let Expr::Number(atom) = atom else { return Ok(true) };
        let holds = !term.is_negated();
        let end = |bound: &Decimal, strictly: bool| match strictly == holds {
            true => Excluded(bound.clone()),
            false => Included(bound.clone()),
        };
        let above = |low| [Interval { low, high: Unbounded }];
        let below = |high| [Interval { low: Unbounded, high }];
        match (atom, holds) {
            (NumberAtom::AtLeast { bound, strictly }, true)
            | (NumberAtom::AtMost { bound, strictly }, false) => {
                self.restrict(&above(end(bound, *strictly)));
            }
            (NumberAtom::AtMost { bound, strictly }, true)
            | (NumberAtom::AtLeast { bound, strictly }, false) => {
                self.restrict(&below(end(bound, *strictly)));
            }
            (NumberAtom::Among(points), true) => self.restrict(&only(points.iter().cloned())),
            (NumberAtom::Among(points), false) if let [point] = &**points => self.puncture(point),
            (NumberAtom::Among(points), false) => self.restrict(&all_but(points)),
            (NumberAtom::MultipleOf(step), true) => {
                self.step = Some(self.step.as_ref().map_or_else(|| step.clone(), |s| s.lcm(step)));
            }
            (NumberAtom::MultipleOf(step), false) if self.excluded.contains(step) => {}
            (NumberAtom::MultipleOf(step), false) => self.excluded.push(step.clone()),
            (NumberAtom::BareDigits, _) => self.bare_digits |= holds,
        }
        let is_huge = |step: &Decimal| step.magnitude() > Decimal::REACH;
        if self.excluded.len() > MOST_EXCLUDED_STEPS || self.step.as_ref().is_some_and(is_huge) {
            return Err(Fault::TooComplex("too many `multipleOf` apply to one number".to_owned()));
        }
        Ok(!self.intervals.is_empty())
    }

    fn is_viable(&mut self, _: &mut Solver<'_, 'a>) -> Result<bool, Fault> {
        Ok(self.clone().rule(Spelling::Any).has_members())
    }

    fn weight(&self) -> usize {
        4 * self.intervals.len()
    }
}

/// The non-empty rules of `sketches`. Those that only list numbers become one.
pub(super) fn rules(sketches: Vec<NumberSketch>, spelling: Spelling) -> Vec<NumberRule> {
    let (mut rules, mut listed) = (Vec::new(), [Vec::new(), Vec::new()]);
    for sketch in sketches {
        let (is_list, bare_digits) = (sketch.is_list(), sketch.bare_digits);
        let rule = sketch.rule(spelling);
        if is_list {
            let points = rule.intervals.iter().filter_map(Interval::point);
            listed[usize::from(bare_digits)].extend(points.filter(|p| rule.contains(p)).cloned());
        } else if rule.has_members() {
            rules.push(rule);
        }
    }
    for (mut points, bare_digits) in listed.into_iter().zip([false, true]) {
        if !points.is_empty() {
            points.sort_unstable();
            points.dedup();
            let sketch =
                NumberSketch { intervals: only(points), bare_digits, ..Default::default() };
            rules.push(sketch.rule(spelling));
        }
    }
    rules
}

impl NumberSketch {
    /// Leaves one number out, in place. A long run of conditions on a tag does that very often.
    fn puncture(&mut self, point: &Decimal) {
        if let Ok(index) = self.intervals.binary_search_by(|interval| interval.compare(point)) {
            let Interval { low, high } = self.intervals[index].clone();
            let parts = [(low, Excluded(point.clone())), (Excluded(point.clone()), high)];
            let parts = parts.into_iter().filter(|(low, high)| low_end(low) <= high_end(high));
            self.intervals.splice(index..=index, parts.map(|(low, high)| Interval { low, high }));
        }
    }

    fn restrict(&mut self, allowed: &[Interval]) {
        let mut common = Vec::new();
        let (mut mine, mut theirs) = (self.intervals.as_slice(), allowed);
        while let ([a, ..], [b, ..]) = (mine, theirs) {
            let low = if low_end(&a.low) >= low_end(&b.low) { &a.low } else { &b.low };
            let (high, done) = match high_end(&a.high) <= high_end(&b.high) {
                true => (&a.high, &mut mine),
                false => (&b.high, &mut theirs),
            };
            if low_end(low) <= high_end(high) {
                common.push(Interval { low: low.clone(), high: high.clone() });
            }
            *done = &done[1..];
        }
        self.intervals = common;
    }

    fn is_list(&self) -> bool {
        self.intervals.iter().all(|interval| interval.point().is_some())
    }

    fn rule(mut self, spelling: Spelling) -> NumberRule {
        if spelling == Spelling::Plain && self.step.is_none() {
            self.keep_clear_of_open_ends();
        }
        let form = self.form(spelling);
        if spelling == Spelling::Plain && i32::from(form.digits) > f64::MAX_10_EXP {
            let [low, high] =
                [f64::MIN, f64::MAX].map(|end| Decimal::from_f64(end).map_or(Unbounded, Included));
            self.restrict(&[Interval { low, high }]);
        }
        NumberRule { intervals: self.intervals, step: self.step, excluded: self.excluded, form }
    }

    /// `0.74999999999999999` is below `0.75`, but not once it is parsed to `f64`. So an excluded
    /// end moves in to the next float. Zero needs no such care.
    fn keep_clear_of_open_ends(&mut self) {
        let moved = |end: &mut Bound<Decimal>, next: fn(f64) -> f64| {
            if let Excluded(number) = end
                && !number.is_zero()
                && let Some(inner) = Decimal::from_f64(next(number.to_f64()))
            {
                *end = Included(inner);
            }
        };
        for interval in &mut self.intervals {
            moved(&mut interval.low, f64::next_up);
            moved(&mut interval.high, f64::next_down);
        }
        self.intervals.retain(|interval| low_end(&interval.low) <= high_end(&interval.high));
    }

    fn form(&self, spelling: Spelling) -> NumberForm {
        let ends = || self.intervals.iter().flat_map(Interval::ends).flatten();
        let named = || ends().chain(&self.step).chain(&self.excluded);
        let places = |number: &Decimal| (-number.exponent()).max(0);
        // One more digit on each side reaches past any bound, and between any two.
        let whole = named().map(|number| number.magnitude() + 1).fold(9, i32::max);
        let (needed_places, most_places) = match &self.step {
            Some(step) => (places(step), 0),
            None if self.is_list() => (ends().map(places).fold(0, i32::max), 0),
            None => (named().map(places).fold(0, i32::max) + 1, PLAIN_FRACTION_DIGITS),
        };
        let divides = !self.excluded.is_empty() || self.step.as_ref().is_some_and(|s| !s.is_one());
        let (digits, fraction_digits, exponent_digits) = match spelling {
            Spelling::Plain if divides => (FAITHFUL_DIGITS, most_places.min(FAITHFUL_DIGITS), 0),
            Spelling::Plain => (PLAIN_DIGITS, most_places, 0),
            Spelling::Any if self.bare_digits => (WIDE_DIGITS, 0, 0),
            Spelling::Any => (WIDE_DIGITS, i32::MAX, WIDE_EXPONENT_DIGITS),
        };
        let digits = digits.max(whole + needed_places);
        let fraction_digits = if self.bare_digits { 0 } else { fraction_digits.max(needed_places) };
        NumberForm {
            digits: digits as u16,
            fraction_digits: fraction_digits.min(digits) as u16,
            exponent_digits,
            negative_zero: spelling == Spelling::Any,
        }
    }
}

/// An end of an interval as a place on the line: an excluded end lies just beside its number.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum End<'a> {
    Least,
    Near(&'a Decimal, Ordering),
    Greatest,
}

fn low_end(bound: &Bound<Decimal>) -> End<'_> {
    match bound {
        Unbounded => End::Least,
        Included(number) => End::Near(number, Ordering::Equal),
        Excluded(number) => End::Near(number, Ordering::Greater),
    }
}

fn high_end(bound: &Bound<Decimal>) -> End<'_> {
    match bound {
        Unbounded => End::Greatest,
        Included(number) => End::Near(number, Ordering::Equal),
        Excluded(number) => End::Near(number, Ordering::Less),
    }
}

fn only(points: impl IntoIterator<Item = Decimal>) -> Vec<Interval> {
    let interval =
        |point: Decimal| Interval { low: Included(point.clone()), high: Included(point) };
    points.into_iter().map(interval).collect()
}

fn all_but(points: &[Decimal]) -> Vec<Interval> {
    let holes = || points.iter().cloned().map(Excluded);
    let (lows, highs) = ([Unbounded].into_iter().chain(holes()), holes().chain([Unbounded]));
    lows.zip(highs).map(|(low, high)| Interval { low, high }).collect()
}
