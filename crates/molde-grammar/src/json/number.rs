//! A number that is being written, checked by arithmetic on its digits so far.
//!
//! The digits `D` stand for a *cell* of numbers at each scale `e`: from `D × 10^e` up to, but not
//! including, `(D + 1) × 10^e`. A prefix is worth going on with if some cell that it can still
//! reach holds a member of a rule.

use std::ops::RangeInclusive;

use molde_schema::shape::{Decimal, Identify, NumberForm, NumberRule, ShapeId};
use molde_schema::{Schema, identify_by_fields};
use smallvec::SmallVec;

use super::Shapes;
use super::cursor::Scope;
use super::datum::Datum;
use crate::work;

/// What it costs to look for members in one cell.
const CELL_WORK: usize = 40;

/// What was written last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Part {
    Start,
    Minus,
    Zero,
    Whole,
    Point,
    Fraction,
    Mark,
    ExponentSign,
    Exponent,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Prefix {
    part: Part,
    is_negative: bool,
    /// All digits before the exponent, as one integer.
    mantissa: Decimal,
    digits: i32,
    fraction_digits: i32,
    exponent: i32,
    exponent_digits: i32,
    is_exponent_negative: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct NumberLexeme {
    prefix: Prefix,
    /// The rules that the prefix can still meet.
    rules: SmallVec<[(ShapeId, u32); 2]>,
}

impl Identify for Part {
    #[inline]
    fn identify(&self, out: &mut impl FnMut(u32)) {
        out(*self as u32);
    }
}

identify_by_fields!(Prefix {
    part,
    is_negative,
    mantissa,
    digits,
    fraction_digits,
    exponent,
    exponent_digits,
    is_exponent_negative
});
identify_by_fields!(NumberLexeme { prefix, rules });

impl NumberLexeme {
    /// A number with no byte yet, unless none of `shapes` has numbers.
    pub(super) fn new(schema: &Schema, shapes: &[ShapeId]) -> Option<Self> {
        let mut rules = SmallVec::new();
        for &shape in shapes {
            (0..schema.shape(shape).numbers.len() as u32)
                .for_each(|index| rules.push((shape, index)));
        }
        (!rules.is_empty()).then_some(Self { prefix: Prefix::EMPTY, rules })
    }

    pub(crate) fn takes(byte: u8) -> bool {
        matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E')
    }

    pub(crate) fn step(&self, scope: Scope, byte: u8) -> Option<Self> {
        let prefix = self.prefix.step(byte)?;
        work::spend(4 * self.rules.len())?;
        let mut rules = SmallVec::from_slice(&self.rules);
        rules.retain(|rule| prefix.can_meet(rule_at(scope.schema, *rule), scope));
        (!rules.is_empty()).then_some(Self { prefix, rules })
    }

    /// The value and its shapes, if the number may end here.
    pub(super) fn finish(&self, scope: Scope) -> Option<(Shapes, Decimal)> {
        let value = self.prefix.value()?;
        let mut shapes = Shapes::new();
        for &rule in &self.rules {
            if self.prefix.may_be(&value, rule_at(scope.schema, rule), scope) {
                shapes.push(rule.0);
            }
        }
        (!shapes.is_empty()).then_some((shapes, value))
    }

    /// True only if any `count` digits may follow, which spares a mask from trying them all.
    pub(crate) fn takes_any_digits(&self, scope: Scope, count: usize) -> bool {
        let spare = spare_digits(scope);
        self.rules
            .iter()
            .any(|&rule| self.prefix.is_roomy(rule_at(scope.schema, rule), count as i32, spare))
    }

    /// All that the lexeme's future depends on, if that is one rule and the prefix.
    pub(crate) fn identity<'s>(&self, scope: Scope<'s>) -> Option<(&'s NumberRule, &Prefix)> {
        match *self.rules {
            [rule] if spare_digits(scope) == 0 => Some((rule_at(scope.schema, rule), &self.prefix)),
            _ => None,
        }
    }
}

/// With this many digits to spare, the numbers that are ruled out as repeats cannot fill a cell.
#[inline]
fn spare_digits(scope: Scope) -> i32 {
    let suspects = scope.suspects().filter(|values| values.has_numbers());
    suspects.map_or(0, |values| values.len().ilog10() as i32 + 1)
}

fn rule_at(schema: &Schema, (shape, index): (ShapeId, u32)) -> &NumberRule {
    &schema.shape(shape).numbers[index as usize]
}

impl Prefix {
    const EMPTY: Self = Self {
        part: Part::Start,
        is_negative: false,
        mantissa: Decimal::ZERO,
        digits: 0,
        fraction_digits: 0,
        exponent: 0,
        exponent_digits: 0,
        is_exponent_negative: false,
    };

    /// JSON's syntax of numbers.
    fn step(&self, byte: u8) -> Option<Self> {
        use Part::*;
        let part = match (self.part, byte) {
            (Start, b'-') => Minus,
            (Start | Minus, b'0') => Zero,
            (Start | Minus | Whole, b'0'..=b'9') => Whole,
            (Zero | Whole, b'.') => Point,
            (Point | Fraction, b'0'..=b'9') => Fraction,
            (Zero | Whole | Fraction, b'e' | b'E') => Mark,
            (Mark, b'+' | b'-') => ExponentSign,
            (Mark | ExponentSign | Exponent, b'0'..=b'9') => Exponent,
            _ => return None,
        };
        let mut next = Self { part, ..self.clone() };
        match part {
            Minus => next.is_negative = true,
            ExponentSign => next.is_exponent_negative = byte == b'-',
            Whole | Fraction => {
                next.mantissa = self.mantissa.with_digit(byte - b'0');
                next.digits += 1;
                next.fraction_digits += i32::from(part == Fraction);
            }
            Exponent => {
                next.exponent = 10 * self.exponent + i32::from(byte - b'0');
                next.exponent_digits += 1;
            }
            _ => {}
        }
        Some(next)
    }

    fn value(&self) -> Option<Decimal> {
        let is_whole =
            matches!(self.part, Part::Zero | Part::Whole | Part::Fraction | Part::Exponent);
        let exponent = if self.is_exponent_negative { -self.exponent } else { self.exponent };
        is_whole.then(|| self.at_scale(exponent - self.fraction_digits))
    }

    fn at_scale(&self, scale: i32) -> Decimal {
        self.signed(self.mantissa.shifted(scale))
    }

    fn signed(&self, number: Decimal) -> Decimal {
        if self.is_negative { -&number } else { number }
    }

    fn may_be(&self, value: &Decimal, rule: &NumberRule, scope: Scope) -> bool {
        work::charge(6);
        rule.contains(value)
            && (rule.form().negative_zero || !(self.is_negative && value.is_zero()))
            && (scope.suspects().is_none() || !scope.forbids(Datum::Number(value.clone())))
    }

    fn can_meet(&self, rule: &NumberRule, scope: Scope) -> bool {
        let form = rule.form();
        let promised = i32::from(self.part == Part::Point);
        if self.digits + promised > form.digits.into()
            || self.fraction_digits + promised > form.fraction_digits.into()
        {
            return false;
        }
        let may_be = |value: &Decimal| self.may_be(value, rule, scope);
        match self.part {
            _ if self.takes_any_whole(rule, spare_digits(scope)) => true,
            Part::Start | Part::Minus => (b'0'..=b'9')
                .filter_map(|digit| self.step(digit))
                .any(|next| next.can_meet(rule, scope)),
            Part::Mark | Part::ExponentSign | Part::Exponent => self
                .exponents(rule)
                .take_while(|_| !work::has_run_out())
                .any(|exponent| may_be(&self.at_scale(exponent - self.fraction_digits))),
            _ if self.mantissa.is_zero() && may_be(&Decimal::ZERO) => true,
            _ => self.scales(rule).take_while(|_| !work::has_run_out()).any(|scale| {
                may_be(&self.at_scale(scale)) || {
                    let (low, high, beyond) = self.cell(scale);
                    let finest = self.grain(rule, scale);
                    // One more digit is nearly always enough, and keeps the arithmetic small.
                    [finest.max(scale - 1), finest].into_iter().any(|grain| {
                        work::charge(CELL_WORK);
                        rule.members(low.clone(), high.clone(), grain)
                            .any(|member| member != beyond && may_be(&member))
                    })
                }
            }),
        }
    }

    /// True only if any `count` more digits make a member. Most rules need no arithmetic for that.
    #[inline]
    fn takes_any_whole(&self, rule: &NumberRule, count: i32) -> bool {
        self.part == Part::Whole
            && self.digits + count <= rule.form().digits.into()
            && rule.has_all_integers(self.is_negative)
    }

    /// Whether some cell is full of members, down to a grain that leaves one below each of the
    /// next `count + spare` digits.
    fn is_roomy(&self, rule: &NumberRule, count: i32, spare: i32) -> bool {
        const SCALES_TRIED: usize = 8;
        let form = rule.form();
        let places = if self.part == Part::Whole { 0 } else { self.fraction_digits + count };
        let fits =
            self.digits + count <= form.digits.into() && places <= form.fraction_digits.into();
        if self.takes_any_whole(rule, count + spare) {
            return true;
        }
        let is_full = |scale: i32| {
            work::charge(CELL_WORK);
            let (low, high, _) = self.cell(scale);
            let grain = scale - count - spare;
            // Without an exponent, digits that are written before the point stay there.
            let stays_whole =
                self.part != Part::Whole || form.exponent_digits > 0 || scale >= count;
            stays_whole && grain >= self.grain(rule, scale) && rule.covers(&low, &high, grain)
        };
        fits && matches!(self.part, Part::Whole | Part::Point | Part::Fraction)
            && !self.mantissa.is_zero()
            && self.scales(rule).take(SCALES_TRIED).any(is_full)
    }

    /// The ends of the cell at `scale`, ascending, and the one of them that lies just outside it.
    fn cell(&self, scale: i32) -> (Decimal, Decimal, Decimal) {
        let first = self.at_scale(scale);
        let beyond = self.signed((&self.mantissa + &Decimal::from(1)).shifted(scale));
        if self.is_negative {
            (beyond.clone(), first, beyond)
        } else {
            (first, beyond.clone(), beyond)
        }
    }

    /// The finest power of ten that the remaining digits can reach in the cell at `scale`.
    fn grain(&self, rule: &NumberRule, scale: i32) -> i32 {
        let form = rule.form();
        let finest = scale - self.digits_left(form);
        if form.exponent_digits > 0 { finest } else { finest.max(-i32::from(form.fraction_digits)) }
    }

    /// How many more digits may come before any exponent.
    fn digits_left(&self, form: NumberForm) -> i32 {
        let in_all = i32::from(form.digits) - self.digits;
        let after_point = i32::from(form.fraction_digits) - self.fraction_digits;
        if self.part == Part::Whole { in_all } else { in_all.min(after_point) }
    }

    /// The scales within reach whose cells may hold a member, the likeliest first.
    fn scales(&self, rule: &NumberRule) -> impl Iterator<Item = i32> + use<> {
        let form = rule.form();
        let (written, digits_left) = (-self.fraction_digits, self.digits_left(form));
        let (least, most) = match 10i32.pow(form.exponent_digits.into()) - 1 {
            0 if self.part == Part::Whole => (0, digits_left),
            reach => (written - reach, written + reach),
        };
        let useful = self.useful_scales(rule);
        // A cell of leading zeros also holds everything smaller, as far as its digits reach.
        let slack = if self.mantissa.is_zero() { digits_left } else { 0 };
        let (least, most) = (least.max(*useful.start()), most.min(useful.end() + slack));
        // Only an exponent reaches so far that the search has to be cut short.
        let last = (form.exponent_digits > 0).then(|| rule.last_scale(&self.mantissa, digits_left));
        let most = last.flatten().map_or(most, |last| most.min(last));
        let first = written.max(least).min(most + 1);
        (first..=most).chain((least..first).rev())
    }

    /// The scales at which the mantissa has the magnitude of some member.
    fn useful_scales(&self, rule: &NumberRule) -> RangeInclusive<i32> {
        let own = self.mantissa.magnitude();
        let (least, most) =
            rule.magnitudes(self.is_negative).map_or((0, i32::MIN / 2), RangeInclusive::into_inner);
        least - own..=most - own
    }

    /// The exponents that can still be written, and are worth trying.
    fn exponents(&self, rule: &NumberRule) -> impl Iterator<Item = i32> {
        let useful = self.useful_scales(rule);
        let most = rule.last_scale(&self.mantissa, 0).unwrap_or(i32::MAX).min(*useful.end());
        let (least, most) = (useful.start() + self.fraction_digits, most + self.fraction_digits);
        let fewest_more = i32::from(self.part != Part::Exponent);
        let more_digits =
            fewest_more..=i32::from(rule.form().exponent_digits) - self.exponent_digits;
        let signs = [false, true].into_iter();
        let signs =
            signs.filter(|&minus| self.part == Part::Mark || minus == self.is_exponent_negative);
        more_digits.flat_map(move |more| signs.clone().map(move |minus| (more, minus))).flat_map(
            move |(more, minus)| {
                let unit = 10i32.pow(more as u32);
                let (low, high) = (self.exponent * unit, (self.exponent + 1) * unit - 1);
                let (low, high) = if minus { (-high, -low) } else { (low, high) };
                if self.mantissa.is_zero() { low..=low } else { low.max(least)..=high.min(most) }
            },
        )
    }
}
