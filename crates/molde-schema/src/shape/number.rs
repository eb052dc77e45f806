//! Sets of numbers, and the search for their members.

use std::cmp::Ordering;
use std::ops::Bound::{self, Excluded, Included, Unbounded};
use std::ops::RangeInclusive;

use super::{Decimal, PLENTY};

/// A non-empty stretch of the number line.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Interval {
    pub(crate) low: Bound<Decimal>,
    pub(crate) high: Bound<Decimal>,
}

impl Interval {
    pub(crate) const ALL: Self = Self { low: Unbounded, high: Unbounded };

    /// Whether the interval lies below `number`, holds it, or lies above it.
    pub(crate) fn compare(&self, number: &Decimal) -> Ordering {
        match (&self.low, &self.high) {
            (_, Included(high)) if high < number => Ordering::Less,
            (_, Excluded(high)) if high <= number => Ordering::Less,
            (Included(low), _) if low > number => Ordering::Greater,
            (Excluded(low), _) if low >= number => Ordering::Greater,
            _ => Ordering::Equal,
        }
    }

    pub(crate) fn ends(&self) -> [Option<&Decimal>; 2] {
        [&self.low, &self.high].map(|end| match end {
            Included(number) | Excluded(number) => Some(number),
            Unbounded => None,
        })
    }

    /// The least multiple of `step` that is neither below the interval nor below `floor`.
    fn least(&self, floor: &Decimal, step: &Decimal) -> Decimal {
        let start = self.ends()[0].map_or(floor, |end| end.max(floor));
        let is_member = start.is_multiple_of(step) && self.compare(start).is_eq();
        if is_member { start.clone() } else { start.next_multiple(step) }
    }

    pub(crate) fn point(&self) -> Option<&Decimal> {
        let [low, high] = self.ends();
        low.filter(|_| low == high)
    }
}

/// How a rule's numbers may be written. The caps end every number, and leave each bound in reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct NumberForm {
    /// The most digits before any exponent. A lone `0` before the point does not count.
    pub digits: u16,
    /// The most of those digits that may follow the point.
    pub fraction_digits: u16,
    /// The most digits of an exponent, or zero if there may be none.
    pub exponent_digits: u8,
    /// Whether zero may have a minus sign.
    pub negative_zero: bool,
    /// So many digits before the point reach past every bound that the schema names.
    pub(crate) whole_digits: u16,
}

/// The numbers in some intervals that are multiples of one step and of no excluded one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NumberRule {
    /// Ascending and disjoint.
    pub(crate) intervals: Vec<Interval>,
    pub(crate) step: Option<Decimal>,
    pub(crate) excluded: Vec<Decimal>,
    pub(crate) form: NumberForm,
    /// [`Self::has_all_integers`], for each sign.
    all_integers: [bool; 2],
}

impl NumberRule {
    pub(crate) fn new(
        intervals: Vec<Interval>,
        step: Option<Decimal>,
        excluded: Vec<Decimal>,
        form: NumberForm,
    ) -> Self {
        let mut rule = Self { intervals, step, excluded, form, all_integers: [false; 2] };
        let (one, most) = (Decimal::from(1), Decimal::power_of_ten(form.digits.into()));
        rule.all_integers = [rule.covers(&one, &most, 0), rule.covers(&-&most, &-&one, 0)];
        rule
    }

    /// How the numbers may be written.
    #[inline]
    pub fn form(&self) -> NumberForm {
        self.form
    }

    /// Whether every integer that can be written on one side of zero is a member. Most rules are
    /// like that, and need no arithmetic.
    #[inline]
    pub fn has_all_integers(&self, is_negative: bool) -> bool {
        self.all_integers[usize::from(is_negative)]
    }

    /// A range that holds the [magnitude](Decimal::magnitude) of every member on one side of zero.
    pub fn magnitudes(&self, is_negative: bool) -> Option<RangeInclusive<i32>> {
        let (near, far) = if is_negative { (1, 0) } else { (0, 1) };
        let is_on_side = |end: &Decimal| !end.is_zero() && end.is_negative() == is_negative;
        let reaches_side = |interval: &Interval| interval.ends()[far].is_none_or(is_on_side);
        let split =
            self.intervals.partition_point(|interval| reaches_side(interval) == is_negative);
        let (below, above) = self.intervals.split_at(split);
        let (nearest, farthest) = if is_negative {
            (below.last()?, below.first()?)
        } else {
            (above.first()?, above.last()?)
        };
        let floors =
            nearest.ends()[near].filter(|end| is_on_side(end)).into_iter().chain(&self.step);
        let least = floors.map(Decimal::magnitude).max().unwrap_or(i32::MIN / 2);
        Some(least..=farthest.ends()[far].map_or(i32::MAX / 2, Decimal::magnitude))
    }

    /// A scale past which no member starts with the integer `digits` and has at most `digits_left` more.
    /// More factors of ten soon stop changing what a number is a multiple of.
    pub fn last_scale(&self, digits: &Decimal, digits_left: i32) -> Option<i32> {
        let grain =
            self.step.iter().chain(&self.excluded).map(Decimal::saturating_exponent).max()?;
        let (scale, step) = (grain + digits_left, self.step_at(grain));
        let (first, beyond) = (digits.shifted(scale), (digits + &Decimal::from(1)).shifted(scale));
        let may_hold =
            self.divides(&first) || !self.is_excluded(&step) && first.next_multiple(&step) < beyond;
        (!may_hold).then_some(scale)
    }

    /// Whether `number` is a member, however it is written.
    pub fn contains(&self, number: &Decimal) -> bool {
        self.intervals.binary_search_by(|interval| interval.compare(number)).is_ok()
            && self.divides(number)
    }

    fn divides(&self, number: &Decimal) -> bool {
        self.step.as_ref().is_none_or(|step| number.is_multiple_of(step))
            && !self.is_excluded(number)
    }

    /// The members in `low..=high` that are multiples of `10^grain`, ascending.
    pub fn members(
        &self,
        low: Decimal,
        high: Decimal,
        grain: i32,
    ) -> impl Iterator<Item = Decimal> {
        let step = self.step_at(grain);
        // Unless all of the step's multiples are excluded, the gaps between the others are short.
        let reachable = if self.is_excluded(&step) { &[] } else { self.intervals.as_slice() };
        let skipped = reachable.partition_point(|interval| interval.compare(&low).is_lt());
        let mut intervals = &reachable[skipped..];
        let mut last: Option<Decimal> = None;
        let multiples = std::iter::from_fn(move || {
            loop {
                let interval = intervals.first().filter(|next| next.compare(&high).is_le())?;
                let next = last.take().map_or_else(|| interval.least(&low, &step), |n| &n + &step);
                if next <= high && interval.compare(&next).is_eq() {
                    return Some(last.insert(next).clone());
                }
                intervals = &intervals[1..];
            }
        });
        multiples.filter(|number| !self.is_excluded(number))
    }

    /// Whether every multiple of `10^grain` in `low..=high` is a member.
    pub fn covers(&self, low: &Decimal, high: &Decimal, grain: i32) -> bool {
        let around = self.intervals.binary_search_by(|interval| interval.compare(low));
        self.excluded.is_empty()
            && self.step.as_ref().is_none_or(|s| Decimal::power_of_ten(grain).is_multiple_of(s))
            && around.is_ok_and(|index| self.intervals[index].compare(high).is_eq())
    }

    /// Members that can be written, each once. There is one if the rule has any, but those that
    /// take very many digits may be missing.
    pub fn examples(&self) -> impl Iterator<Item = Decimal> {
        let (low, high, grain) = self.window();
        self.members(low, high, grain)
    }

    /// A lower bound on the number of members, and whether it is exact.
    pub(crate) fn count(&self) -> (u32, bool) {
        const MOST_LISTED: usize = 1024;
        let (low, high, grain) = self.window();
        let listed = self.examples().take(MOST_LISTED).count();
        let step = self.step_at(grain);
        let widest = self.intervals.iter().map(|interval| {
            let [from, to] = interval.ends();
            let from = from.map_or(&low, |from| from.max(&low));
            let to = to.map_or(&high, |to| to.min(&high)).max(from);
            (to + &-from).steps(&step).saturating_sub(1)
        });
        // Each exclusion leaves at least half of a long run of multiples.
        let estimate = widest.max().unwrap_or(0).unbounded_shr(2 * self.excluded.len() as u32);
        match listed {
            MOST_LISTED => (estimate.clamp(MOST_LISTED as u32, PLENTY), false),
            _ => (listed as u32, true),
        }
    }

    /// A range and a grain that can be written in full, and that hold a member if there is one.
    fn window(&self) -> (Decimal, Decimal, i32) {
        let NumberForm { digits, fraction_digits, whole_digits, .. } = self.form;
        let whole = i32::from(whole_digits);
        let grain = -(i32::from(digits) - whole).min(fraction_digits.into());
        let high = &Decimal::power_of_ten(whole) + &Decimal::from(-1);
        (-&high, high, grain)
    }

    fn step_at(&self, grain: i32) -> Decimal {
        let unit = Decimal::power_of_ten(grain);
        self.step.as_ref().map_or_else(|| unit.clone(), |step| step.lcm(&unit))
    }

    fn is_excluded(&self, number: &Decimal) -> bool {
        self.excluded.iter().any(|excluded| number.is_multiple_of(excluded))
    }

    /// Roughly how much memory a copy takes.
    pub fn heap_bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.intervals) + size_of_val(&*self.excluded)
    }
}
