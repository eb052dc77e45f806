//! Values that have been written, as far as they must be remembered.

use std::sync::Arc;

use molde_schema::shape::Decimal;

use super::set::Set;

/// A decoded string, as UTF-8.
pub(crate) type Text = Arc<[u8]>;

/// A JSON value in a form where equal values are equal: `1.0` is `1`, and members are sorted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Datum {
    Null,
    Boolean(bool),
    Number(Decimal),
    String(Text),
    Array(Arc<[Datum]>),
    Object(Arc<[(Text, Datum)]>),
}

impl Datum {
    /// How many parts lie directly in it, which is about what comparing it costs.
    pub(crate) fn width(&self) -> usize {
        match self {
            Self::Array(items) => items.len(),
            Self::Object(members) => members.len(),
            _ => 0,
        }
    }
}

pub(crate) type Strings = Set<Text>;

/// A persistent set of values. Strings are kept apart, so that they can be searched by prefix.
#[derive(Clone, Debug, Default)]
pub(crate) struct Values {
    pub(crate) strings: Strings,
    others: Set<Datum>,
    has_numbers: bool,
}

impl Values {
    pub(crate) fn len(&self) -> usize {
        self.strings.len() + self.others.len()
    }

    pub(crate) fn has_numbers(&self) -> bool {
        self.has_numbers
    }

    pub(crate) fn contains(&self, datum: &Datum) -> bool {
        match datum {
            Datum::String(text) => self.strings.contains(&**text),
            _ => self.others.contains(datum),
        }
    }

    /// `datum` is not a member yet.
    pub(crate) fn insert(&mut self, datum: Datum) {
        self.has_numbers |= matches!(datum, Datum::Number(_));
        match datum {
            Datum::String(text) => self.strings.insert(text),
            _ => self.others.insert(datum),
        }
    }

    /// The least member that is not below `datum`, and is not a string.
    pub(crate) fn at_or_after(&self, datum: &Datum) -> Option<&Datum> {
        self.others.at_or_after(datum)
    }
}
