//! Conjunctions of atoms about a number, and how their members are written.

use std::cmp::Ordering;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::sync::LazyLock;

use super::Solver;
use super::search::Sketch;
use crate::Spelling;
use crate::decimal::Decimal;
use crate::error::Fault;
use crate::formula::{Expr, Kinds, NumberAtom, Term};
use crate::shape::{Interval, NumberForm, NumberRule};

/// More than any id or constant that people write.
const DIGITS: i32 = 64;
const EXPONENT_DIGITS: u8 = 3;
/// Rounding would spoil a rule about divisibility, so such a rule gets only as many digits as
/// survive parsing: to a 64-bit integer, or to a 64-bit float.
const EXACT_INTEGER_DIGITS: i32 = 19;
const EXACT_FLOAT_DIGITS: i32 = 15;
/// The least float above zero.
const LEAST_FLOAT: f64 = 5e-324;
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
        let end = |bound: &Decimal, strictly: bool| {
            if strictly == holds { Excluded(bound.clone()) } else { Included(bound.clone()) }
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
        Ok(self.clone().rule(Spelling::Any).examples().next().is_some())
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
        } else if rule.examples().next().is_some() {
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
            let (high, done) = if high_end(&a.high) <= high_end(&b.high) {
                (&a.high, &mut mine)
            } else {
                (&b.high, &mut theirs)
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

    fn has_only_integers(&self) -> bool {
        let is_integer = |interval: &Interval| interval.point().is_some_and(Decimal::is_integer);
        self.bare_digits
            || self.step.as_ref().is_some_and(Decimal::is_integer)
            || self.intervals.iter().all(is_integer)
    }

    fn is_about_divisibility(&self) -> bool {
        !self.excluded.is_empty() || self.step.as_ref().is_some_and(|step| !step.is_one())
    }

    fn rule(mut self, spelling: Spelling) -> NumberRule {
        if spelling == Spelling::Plain {
            self.keep_clear_of_open_ends();
        }
        let form = self.form(spelling);
        if spelling == Spelling::Plain {
            self.keep_within_floats(form);
        }
        NumberRule::new(self.intervals, self.step, self.excluded, form)
    }

    /// `0.74999999999999999` is below `0.75`, but not once it is parsed to `f64`. So an excluded
    /// end moves in to the next float. Zero needs no such care, nor do multiples that parse exactly.
    fn keep_clear_of_open_ends(&mut self) {
        let is_safe = |end: &Decimal| {
            end.is_zero() || self.step.is_some() && end.magnitude() <= EXACT_INTEGER_DIGITS
        };
        let moved = |end: &mut Bound<Decimal>, next: fn(f64) -> f64| {
            if let Excluded(number) = end
                && !is_safe(number)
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

    /// Leaves out what `form` can spell but a parser would turn into infinity or zero.
    fn keep_within_floats(&mut self, form: NumberForm) {
        static ENDS: LazyLock<[Decimal; 2]> = LazyLock::new(|| {
            [LEAST_FLOAT, f64::MAX].map(|end| Decimal::from_f64(end).unwrap_or(Decimal::ZERO))
        });
        if form.exponent_digits == 0 && i32::from(form.digits) <= f64::MAX_10_EXP {
            return;
        }
        let [least, mut most] = ENDS.clone();
        if self.is_about_divisibility() {
            most = most.min(Decimal::power_of_ten(form.digits.into()));
        }
        let sides = [(-&most, -&least), (Decimal::ZERO, Decimal::ZERO), (least, most)];
        self.restrict(
            &sides.map(|(low, high)| Interval { low: Included(low), high: Included(high) }),
        );
    }

    fn form(&self, spelling: Spelling) -> NumberForm {
        let ends = || self.intervals.iter().flat_map(Interval::ends).flatten();
        let named = || ends().chain(&self.step).chain(&self.excluded);
        let places = |number: &Decimal| (-number.exponent()).max(0);
        // One more digit on each side reaches past any bound, and between any two.
        let whole = named().map(|number| number.magnitude() + 1).fold(9, i32::max);
        let (needed_places, is_dense) = match &self.step {
            Some(step) => (places(step), false),
            None if self.is_list() => (ends().map(places).fold(0, i32::max), false),
            None => (named().map(places).fold(0, i32::max) + 1, true),
        };
        let is_plain = spelling == Spelling::Plain;
        // Typed parsers take an integer only as bare digits.
        let is_bare = self.bare_digits || is_plain && self.has_only_integers();
        let digits = match (is_plain && self.is_about_divisibility(), is_bare) {
            (true, true) => EXACT_INTEGER_DIGITS,
            (true, false) => EXACT_FLOAT_DIGITS,
            (false, _) => DIGITS,
        };
        let digits = digits.max(whole + needed_places);
        // A price of `19.999` stops at `19.99`. With more places it could only go on to `19.999e1`.
        let fraction_digits = if is_plain && !is_dense { needed_places } else { digits };
        let is_constant = is_plain && self.is_list() && self.intervals.len() == 1;
        let has_negatives = self
            .intervals
            .first()
            .is_some_and(|first| low_end(&first.low) < End::Near(&Decimal::ZERO, Ordering::Equal));
        NumberForm {
            digits: digits as u16,
            fraction_digits: if is_bare { 0 } else { fraction_digits as u16 },
            exponent_digits: if is_bare || is_constant { 0 } else { EXPONENT_DIGITS },
            // Where `-0.0` can be begun, as the start of `-0.01`, it must be able to end.
            negative_zero: !is_plain || has_negatives && !is_bare,
            whole_digits: whole as u16,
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
