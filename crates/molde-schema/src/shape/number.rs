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
}

/// The numbers in some intervals that are multiples of one step and of no excluded one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NumberRule {
    /// Ascending and disjoint.
    pub(crate) intervals: Vec<Interval>,
    pub(crate) step: Option<Decimal>,
    pub(crate) excluded: Vec<Decimal>,
    pub(crate) form: NumberForm,
}

impl NumberRule {
    /// How the numbers may be written.
    #[inline]
    pub fn form(&self) -> NumberForm {
        self.form
    }

    /// Whether every integer that is not negative is a member, and so is every negative one if
    /// `is_negative`. Most rules are like that, and need no arithmetic.
    #[inline]
    pub fn has_all_integers(&self, is_negative: bool) -> bool {
        let [Interval { low, high: Unbounded }] = &*self.intervals else { return false };
        self.excluded.is_empty()
            && self.step.as_ref().is_none_or(Decimal::is_one)
            && match low {
                Unbounded => true,
                Included(low) => !is_negative && (low.is_zero() || low.is_negative()),
                Excluded(_) => false,
            }
    }

    /// A range that holds the [magnitude](Decimal::magnitude) of every member on one side of zero.
    pub fn magnitudes(&self, is_negative: bool) -> Option<RangeInclusive<i32>> {
        let (near, far) = if is_negative { (1, 0) } else { (0, 1) };
        let is_on_side = |end: &Decimal| !end.is_zero() && end.is_negative() == is_negative;
        let reaches_side = |interval: &Interval| interval.ends()[far].is_none_or(is_on_side);
        let split =
            self.intervals.partition_point(|interval| reaches_side(interval) == is_negative);
        let (below, above) = self.intervals.split_at(split);
        let (nearest, farthest) = match is_negative {
            true => (below.last()?, below.first()?),
            false => (above.first()?, above.last()?),
        };
        let floors =
            nearest.ends()[near].filter(|end| is_on_side(end)).into_iter().chain(&self.step);
        let least = floors.map(Decimal::magnitude).max().unwrap_or(i32::MIN / 2);
        Some(least..=farthest.ends()[far].map_or(i32::MAX / 2, Decimal::magnitude))
    }

    /// A scale past which no member starts with the integer `digits` and has at most `room` more.
    /// More factors of ten soon stop changing what a number is a multiple of.
    pub fn last_scale(&self, digits: &Decimal, room: i32) -> Option<i32> {
        let grain =
            self.step.iter().chain(&self.excluded).map(Decimal::saturating_exponent).max()?;
        let (scale, step) = (grain + room, self.step_at(grain));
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
    pub fn members<'a>(
        &'a self,
        low: &'a Decimal,
        high: &'a Decimal,
        grain: i32,
    ) -> impl Iterator<Item = Decimal> {
        let step = self.step_at(grain);
        // Unless all of the step's multiples are excluded, the gaps between the others are short.
        let reachable = if self.is_excluded(&step) { &[] } else { self.intervals.as_slice() };
        let skipped = reachable.partition_point(|interval| interval.compare(low).is_lt());
        let overlapping = reachable[skipped..].iter().take_while(|i| i.compare(high).is_le());
        let multiples = overlapping.flat_map(move |interval| {
            let start = interval.ends()[0].map_or(low, |end| end.max(low));
            let first = match start.is_multiple_of(&step) && interval.compare(start).is_eq() {
                true => start.clone(),
                false => start.next_multiple(&step),
            };
            let step = step.clone();
            let mut last: Option<Decimal> = None;
            let all = std::iter::from_fn(move || {
                last = Some(last.as_ref().map_or_else(|| first.clone(), |last| last + &step));
                last.clone()
            });
            all.take_while(move |number| number <= high && interval.compare(number).is_eq())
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

    /// Some member can be written.
    pub(crate) fn has_members(&self) -> bool {
        let (low, high, grain) = self.window();
        self.members(&low, &high, grain).next().is_some()
    }

    /// A lower bound on the number of members, and whether it is exact.
    pub(crate) fn count(&self) -> (u32, bool) {
        const MOST_LISTED: usize = 1024;
        let (low, high, grain) = self.window();
        let listed = self.members(&low, &high, grain).take(MOST_LISTED).count();
        let step = self.step_at(grain);
        let widest = self.intervals.iter().map(|interval| {
            let [from, to] = interval.ends();
            (to.unwrap_or(&high) + &-from.unwrap_or(&low)).steps(&step).saturating_sub(1)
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
        let NumberForm { digits, fraction_digits, .. } = self.form;
        let ends = self.intervals.iter().flat_map(Interval::ends).flatten().chain(&self.step);
        let whole = ends.map(|end| end.magnitude() + 1).fold(9, i32::max).min(digits.into());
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
