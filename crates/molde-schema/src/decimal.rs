//! Exact decimal numbers, since `0.07` is a multiple of `0.01` and no binary float says so.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Neg};

use dashu_int::ops::{DivEuclid, Gcd, UnsignedAbs};
use dashu_int::{IBig, Sign, UBig};

use crate::shape::Identify;

/// `mantissa × 10^exponent`.
///
/// The mantissa has no trailing zero, and zero has exponent 0, so equal numbers have equal
/// fields. Mantissas of up to 38 digits need no allocation.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Decimal {
    mantissa: IBig,
    exponent: i32,
    digits: i32,
}

impl Decimal {
    /// Zero.
    pub const ZERO: Self = Self { mantissa: IBig::ZERO, exponent: 0, digits: 0 };

    /// How far from the point a digit of a schema's number may stand. Every `f64` is within it.
    pub(crate) const REACH: i32 = 400;

    fn new(mut mantissa: IBig, mut exponent: i32) -> Self {
        if let Ok(small) = i64::try_from(&mantissa) {
            return Self::from_small(small, exponent);
        }
        for zeros in [18, 4, 1] {
            while mantissa.trailing_zeros() >= Some(zeros)
                && &mantissa % 10i64.pow(zeros as u32) == 0
            {
                mantissa /= 10i64.pow(zeros as u32);
                exponent += zeros as i32;
            }
        }
        let size = (&mantissa).unsigned_abs();
        let digits = match u128::try_from(&size) {
            Ok(size) => size.ilog10() as usize,
            Err(_) => size.ilog(&UBig::from(10u8)),
        };
        Self { mantissa, exponent, digits: digits as i32 + 1 }
    }

    fn from_small(mut mantissa: i64, mut exponent: i32) -> Self {
        if mantissa == 0 {
            return Self::ZERO;
        }
        while mantissa % 10 == 0 {
            mantissa /= 10;
            exponent += 1;
        }
        let digits = mantissa.unsigned_abs().ilog10() as i32 + 1;
        Self { mantissa: mantissa.into(), exponent, digits }
    }

    /// `10^exponent`.
    pub fn power_of_ten(exponent: i32) -> Self {
        Self { mantissa: IBig::ONE, exponent, digits: 1 }
    }

    /// Reads a JSON number, unless it has a digit beyond [`Self::REACH`].
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        if digits.len() > 2 * Self::REACH as usize {
            return None;
        }
        let exponent = i32::from(exponent.parse::<i16>().ok()?) - fraction.len() as i32;
        let number = Self::new([whole, fraction].concat().parse().ok()?, exponent);
        (number.exponent >= -Self::REACH && number.magnitude() <= Self::REACH).then_some(number)
    }

    /// The shortest decimal that parses to `float`, if that is finite.
    pub(crate) fn from_f64(float: f64) -> Option<Self> {
        Self::parse(&format!("{float:e}"))
    }

    pub(crate) fn to_f64(&self) -> f64 {
        self.to_string().parse().unwrap_or(f64::NAN)
    }

    /// The number as a count, saturating; `None` if it is negative or has a fraction.
    pub(crate) fn to_count(&self) -> Option<u32> {
        (!self.is_negative() && self.is_integer())
            .then(|| u32::try_from(self.in_units_of(0)).unwrap_or(u32::MAX))
    }

    /// Whether this is zero.
    #[inline]
    pub fn is_zero(&self) -> bool {
        self.digits == 0
    }

    #[inline]
    pub(crate) fn is_one(&self) -> bool {
        self.exponent == 0 && self.mantissa.is_one()
    }

    /// Whether this is below zero.
    #[inline]
    pub fn is_negative(&self) -> bool {
        self.mantissa.sign() == Sign::Negative
    }

    pub(crate) fn is_integer(&self) -> bool {
        self.exponent >= 0
    }

    /// The `m` for which `10^(m-1) <= |self| < 10^m`, or 0 for zero.
    #[inline]
    pub fn magnitude(&self) -> i32 {
        self.digits + self.exponent
    }

    /// The power of ten that the last non-zero digit stands for.
    pub fn exponent(&self) -> i32 {
        self.exponent
    }

    /// `self × 10^by`.
    #[inline]
    pub fn shifted(&self, by: i32) -> Self {
        let exponent = if self.is_zero() { 0 } else { self.exponent + by };
        Self { exponent, ..self.clone() }
    }

    /// `10 × self + digit`, for an integer that is not negative.
    #[inline]
    pub fn with_digit(&self, digit: u8) -> Self {
        match digit {
            0 => self.shifted(1),
            _ => Self {
                mantissa: self.in_units_of(-1) + digit,
                exponent: 0,
                digits: self.magnitude() + 1,
            },
        }
    }

    /// Whether `self / step` is an integer. `step` is positive.
    pub fn is_multiple_of(&self, step: &Self) -> bool {
        // A mantissa has no factor 10, so a finer last digit can never be a multiple.
        self.is_zero()
            || self.exponent >= step.exponent
                && (step.mantissa.is_one()
                    || (self.shifted(-self.idle_zeros(step)).in_units_of(step.exponent)
                        % &step.mantissa)
                        .is_zero())
    }

    /// The least common multiple of two positive numbers.
    pub(crate) fn lcm(&self, other: &Self) -> Self {
        if self.is_multiple_of(other) {
            return self.clone();
        }
        if other.is_multiple_of(self) {
            return other.clone();
        }
        let (coarse, fine) =
            if self.exponent > other.exponent { (self, other) } else { (other, self) };
        let idle = coarse.idle_zeros(fine);
        let (a, b, exponent) = coarse.shifted(-idle).aligned(fine);
        let divisor = (&a).gcd(&b);
        Self::new(a * b / divisor, exponent + idle)
    }

    /// From this exponent on, more factors of ten do not make a number a multiple of `self`: its
    /// mantissa has fewer than four factors of 2 or 5 for each digit.
    pub(crate) fn saturating_exponent(&self) -> i32 {
        self.exponent + 4 * self.digits
    }

    /// The factors of ten in `self` that make no difference to division by `step`.
    fn idle_zeros(&self, step: &Self) -> i32 {
        (self.exponent - step.saturating_exponent()).max(0)
    }

    /// The least multiple of the positive `step` that is above `self`.
    pub(crate) fn next_multiple(&self, step: &Self) -> Self {
        if self.is_zero() {
            return step.clone();
        }
        let (a, b, _) = self.aligned(step);
        Self::new((a.div_euclid(b) + 1i8) * &step.mantissa, step.exponent)
    }

    /// How many whole `step`s fit in `self`, saturating.
    pub(crate) fn steps(&self, step: &Self) -> u32 {
        let (a, b, _) = self.aligned(step);
        u32::try_from(a / b).unwrap_or(u32::MAX)
    }

    fn aligned(&self, other: &Self) -> (IBig, IBig, i32) {
        let exponent = self.exponent.min(other.exponent);
        (self.in_units_of(exponent), other.in_units_of(exponent), exponent)
    }

    /// `self / 10^exponent`, for an exponent no larger than its own.
    fn in_units_of(&self, exponent: i32) -> IBig {
        match (self.exponent - exponent) as u32 {
            0 => self.mantissa.clone(),
            shift @ ..=19 => &self.mantissa * 10u64.pow(shift),
            shift => &self.mantissa * IBig::from(10u8).pow(shift as usize),
        }
    }
}

impl Identify for Decimal {
    #[inline]
    fn identify(&self, out: &mut impl FnMut(u32)) {
        // The count of digits follows from the mantissa.
        let Self { mantissa, exponent, digits: _ } = self;
        let (sign, words) = mantissa.as_sign_words();
        (exponent, (sign == Sign::Negative, words)).identify(out);
    }
}

impl From<i64> for Decimal {
    fn from(integer: i64) -> Self {
        Self::from_small(integer, 0)
    }
}

impl Neg for &Decimal {
    type Output = Decimal;

    fn neg(self) -> Decimal {
        Decimal { mantissa: -&self.mantissa, ..*self }
    }
}

impl Add for &Decimal {
    type Output = Decimal;

    fn add(self, other: &Decimal) -> Decimal {
        if self.is_zero() || other.is_zero() {
            return if self.is_zero() { other.clone() } else { self.clone() };
        }
        let (a, b, exponent) = self.aligned(other);
        Decimal::new(a + b, exponent)
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        if self.exponent == other.exponent {
            return self.mantissa.cmp(&other.mantissa);
        }
        let sign = self.mantissa.cmp(&IBig::ZERO);
        let by_magnitude = || match self.magnitude().cmp(&other.magnitude()) {
            order if sign.is_lt() => order.reverse(),
            order => order,
        };
        sign.cmp(&other.mantissa.cmp(&IBig::ZERO)).then_with(by_magnitude).then_with(|| {
            let (a, b, _) = self.aligned(other);
            a.cmp(&b)
        })
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}e{}", self.mantissa, self.exponent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn number(text: &str) -> Decimal {
        Decimal::parse(text).unwrap()
    }

    #[test]
    fn orders_by_value() {
        let ascending = ["-1e30", "-12", "-1.5", "-0.01", "0", "1e-9", "0.5", "0.51", "7", "1e40"];
        for pair in ascending.windows(2) {
            assert!(number(pair[0]) < number(pair[1]), "{pair:?}");
        }
        assert_eq!(number("-0.0"), number("0"));
        assert_eq!(number("1200000000000000000000000"), number("1.20E+24"));
    }

    #[test]
    fn multiples_are_exact() {
        for (value, step, is_multiple, next) in [
            ("0.07", "0.01", true, "0.08"),
            ("0.075", "0.01", false, "0.08"),
            ("-7", "5", false, "-5"),
            ("-5", "5", true, "0"),
            ("10", "0.4", true, "10.4"),
            ("1e30", "3", false, "1000000000000000000000000000002"),
        ] {
            assert_eq!(number(value).is_multiple_of(&number(step)), is_multiple, "{value} {step}");
            assert_eq!(number(value).next_multiple(&number(step)), number(next), "{value} {step}");
        }
        assert_eq!(number("1e300").lcm(&number("0.024")), number("3e300"));
        assert!(number("1e300").is_multiple_of(&number("8192")));
        assert_eq!(number("0.4").lcm(&number("1.5")), number("6"));
    }

    #[test]
    fn refuses_what_is_out_of_reach() {
        for text in ["1e401", "1e-401", "1e99999999999"] {
            assert_eq!(Decimal::parse(text), None, "{text}");
        }
    }
}
