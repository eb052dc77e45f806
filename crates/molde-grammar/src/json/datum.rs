//! Values that have been written, as far as they must be remembered.

use std::ops::Bound::{Excluded, Included, Unbounded};
use std::sync::Arc;

use molde_schema::shape::Decimal;
use rpds::RedBlackTreeSetSync;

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

/// A persistent set of strings: a copy shares it, and an insertion leaves the copies as they were.
#[derive(Clone, Debug, Default)]
pub(crate) struct Strings(RedBlackTreeSetSync<Text>);

impl Strings {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub(crate) fn contains(&self, text: &[u8]) -> bool {
        self.0.contains(text)
    }

    pub(crate) fn insert(&mut self, text: Text) {
        if !self.contains(&text) {
            self.0.insert_mut(text);
        }
    }

    /// The least member that is not below `text`.
    pub(crate) fn at_or_after(&self, text: &[u8]) -> Option<&[u8]> {
        if self.is_empty() {
            return None;
        }
        self.0.range::<[u8], _>((Included(text), Unbounded)).next().map(|member| &**member)
    }
}

/// A persistent set of values. Strings are kept apart, so that they can be searched by prefix.
#[derive(Clone, Debug, Default)]
pub(crate) struct Values {
    pub(crate) strings: Strings,
    others: RedBlackTreeSetSync<Datum>,
}

impl Values {
    pub(crate) fn len(&self) -> usize {
        self.strings.0.size() + self.others.size()
    }

    pub(crate) fn has_numbers(&self) -> bool {
        // Numbers sort between the booleans and the arrays.
        let after_booleans = self.others.range((Excluded(Datum::Boolean(true)), Unbounded)).next();
        matches!(after_booleans, Some(Datum::Number(_)))
    }

    pub(crate) fn contains(&self, datum: &Datum) -> bool {
        match datum {
            Datum::String(text) => self.strings.contains(text),
            _ => self.others.contains(datum),
        }
    }

    pub(crate) fn insert(&mut self, datum: Datum) {
        match datum {
            Datum::String(text) => self.strings.insert(text),
            _ => self.others.insert_mut(datum),
        }
    }

    /// The least member that is not below `datum`, and is not a string.
    pub(crate) fn at_or_after(&self, datum: Datum) -> Option<&Datum> {
        self.others.range(datum..).next()
    }
}
