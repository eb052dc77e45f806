//! What a compiled schema is made of. This is the interface between the compiler and
//! `molde-grammar`, which asks for this crate's exact version. It is no part of the public API.
//!
//! A [`Shape`] is a union of rules, each for one kind of value. Rules may overlap. Every rule has
//! a value, and so has every shape that a rule mentions: whatever a rule lets a writer begin, the
//! writer can finish.
//!
//! A rule is more than data. It also answers the matcher's questions about *progress* through it,
//! such as [`ObjectRule::allows`] for "may this key come next?".

mod array;
mod bits;
mod common;
mod identity;
mod number;
mod object;
mod size;
mod string;

pub(crate) use self::array::Tally;
pub use self::array::{ArrayProgress, ArrayRule, Distinctness};
pub(crate) use self::bits::Bits;
pub(crate) use self::common::Variants;
pub use self::common::{Duties, PLENTY, ShapeId, UNBOUNDED, Variant};
pub use self::identity::Identify;
pub(crate) use self::number::Interval;
pub use self::number::{NumberForm, NumberRule};
pub(crate) use self::object::Member;
pub use self::object::{Key, ObjectProgress, ObjectRule, Region};
pub use self::size::Sizes;
pub use self::string::{Language, Literals};
pub use crate::decimal::Decimal;
pub use crate::dfa::{Charset, Dfa, StateId};
pub use crate::format::Domain;

/// The values allowed at one position.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Shape {
    /// Whether `null` is allowed.
    pub null: bool,
    /// Whether `false` and `true` are allowed, in that order.
    pub booleans: [bool; 2],
    /// The numbers.
    pub numbers: Vec<NumberRule>,
    /// The strings that are listed.
    pub literals: Literals,
    /// The strings that are described.
    pub languages: Vec<Language>,
    /// The arrays.
    pub arrays: Vec<ArrayRule>,
    /// The objects.
    pub objects: Vec<ObjectRule>,
    /// At least this many different values are allowed, up to [`PLENTY`]. It is worked out only
    /// for the items of unique arrays, and is zero elsewhere.
    pub fewest_values: u32,
}

impl Shape {
    pub(crate) fn has_scalars(&self) -> bool {
        self.null
            || self.booleans.contains(&true)
            || !self.numbers.is_empty()
            || !self.literals.is_empty()
            || !self.languages.is_empty()
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        size_of::<Self>()
            + self.literals.heap_bytes()
            + self.numbers.iter().map(NumberRule::heap_bytes).sum::<usize>()
            + self.languages.iter().map(Language::heap_bytes).sum::<usize>()
            + self.arrays.iter().map(ArrayRule::heap_bytes).sum::<usize>()
            + self.objects.iter().map(ObjectRule::heap_bytes).sum::<usize>()
    }
}
