//! Keeps an item of a unique array from turning into a copy of an earlier one.
//!
//! A copy is made only of parts that have been *seen* in the array before. Take `[{"x": 1, "y": 2}, `:
//!
//! | The next item so far | Possible duplicates | So |
//! |---|---|---|
//! | `{"x": 5` | None, since `5` is a fresh part | Anything may follow |
//! | `{"x": 1` | One, the first item | The seen values are *suspects*, and all others are safe |
//! | `{"x": 1, "y": 2` | One | It may not end so, unless it can take another member |
//!
//! Only a suspect can be a wrong step. Whether it is, a [search](super::search) finds out: take it,
//! and look for any way to finish the item. This file adds those questions to [`Frame`] and to
//! [`Scope`], and a frame's [`Memory`](super::memory::Memory) holds what has been seen.

use std::sync::Arc;

use molde_schema::Schema;
use molde_schema::shape::{PLENTY, ShapeId};

use super::cursor::Scope;
use super::datum::{Datum, Strings, Values};
use super::frame::{Body, Frame};
use super::object::LiveObjectRule;
use super::search;
use crate::work;

impl Frame {
    pub(super) fn earlier_items(&self) -> usize {
        match &self.body {
            Body::Array(array) => array.items.len(),
            Body::Object(_) => 0,
        }
    }

    /// Whether the container could still turn out to equal an earlier one.
    pub(super) fn may_be_duplicate(&self) -> bool {
        self.memory.as_ref().is_some_and(|memory| memory.possible_duplicates > 0)
    }

    /// All values that it might be wrong to write next, unless there are none.
    #[inline]
    pub(super) fn suspects(&self) -> Option<&Values> {
        let memory = self.memory.as_deref()?;
        (memory.possible_duplicates + self.earlier_items() > 0).then_some(&memory.seen.values)
    }

    /// Whether it can matter which of two fresh values comes next. It can in a unique tuple, where
    /// one of them may be the only value for a later item.
    pub(crate) fn tells_fresh_values_apart(&self, schema: &Schema) -> bool {
        self.outwards()
            .take_while(|frame| frame.keeps_values())
            .any(|frame| matches!(&frame.body, Body::Array(array) if array.is_unique_tuple(schema)))
    }

    /// Whether the container, between two of its values, can still become more than a copy.
    #[inline]
    pub(super) fn can_avoid_copy(self: &Arc<Self>, schema: &Schema) -> bool {
        self.is_safe(schema) || search::finds_fresh_item(schema, search::moves(schema, self))
    }

    /// True only if the container has more ways to end than it has possible duplicates.
    #[inline]
    pub(super) fn is_safe(&self, schema: &Schema) -> bool {
        let Some(possible_duplicates @ 1..) =
            self.memory.as_ref().map(|memory| memory.possible_duplicates)
        else {
            return true;
        };
        let is_plentiful = |shape| schema.shape(shape).fewest_values as usize > possible_duplicates;
        let has_plenty = |live: &LiveObjectRule| {
            work::charge(live.rule(schema).names().indices().len() / 4);
            live.rule(schema).has_plenty_left(&live.progress, is_plentiful)
        };
        match &self.body {
            Body::Array(array) => array.live_rules.iter().any(|it| it.rule(schema).is_open_ended()),
            Body::Object(object) => object.live_rules.iter().any(has_plenty),
        }
    }

    /// Whether a value of one of `shapes` can come next without leading to a copy.
    pub(super) fn has_unused_value(self: &Arc<Self>, schema: &Schema, shapes: &[ShapeId]) -> bool {
        let duplicates = self.memory.as_ref().map_or(0, |memory| memory.possible_duplicates);
        let taken = (duplicates + self.earlier_items()).min(PLENTY as usize - 1);
        let is_plentiful = |&shape: &ShapeId| schema.shape(shape).fewest_values as usize > taken;
        shapes.iter().any(is_plentiful)
            || search::finds_fresh_item(schema, search::values(schema, self.clone()))
    }
}

impl<'a> Scope<'a> {
    /// Sets that hold every string that [`Self::forbids_string`].
    #[inline]
    pub(crate) fn suspect_strings(self, is_key: bool) -> impl Iterator<Item = &'a Strings> {
        let sets = [self.written_keys(is_key), self.suspects().map(|values| &values.strings)];
        sets.into_iter().flatten().filter(|set| !set.is_empty())
    }

    /// Whether `text` must not be the next key or value, though the schema has it.
    #[inline]
    pub(super) fn forbids_string(self, is_key: bool, text: &[u8]) -> bool {
        let is_suspect = self.suspects().is_some_and(|values| values.strings.contains(text));
        self.written_keys(is_key).is_some_and(|keys| keys.contains(text))
            || is_suspect && self.leads_to_copies(is_key, Datum::String(text.into()))
    }

    /// Whether `datum` must not be the next value, though the schema has it.
    pub(super) fn forbids(self, datum: Datum) -> bool {
        let is_suspect = self.suspects().is_some_and(|values| values.contains(&datum));
        is_suspect && self.leads_to_copies(false, datum)
    }

    fn leads_to_copies(self, is_key: bool, part: Datum) -> bool {
        let Scope { schema, frame: Some(frame) } = self else { return false };
        let judge = |part: &Datum| match part {
            Datum::String(key) if is_key => {
                !search::after_key(schema, frame, key).is_some_and(|it| it.has_next_value(schema))
            }
            _ => !search::after_scalar(schema, frame, &frame.expected(schema), part.clone())
                .is_some_and(|next| next.can_avoid_copy(schema)),
        };
        frame.memory.as_ref().is_some_and(|memory| memory.verdicts.get(is_key, part, judge))
    }

    #[inline]
    pub(super) fn suspects(self) -> Option<&'a Values> {
        self.frame?.suspects()
    }

    #[inline]
    fn written_keys(self, is_key: bool) -> Option<&'a Strings> {
        match &self.frame?.body {
            Body::Object(object) if is_key && !object.keys.is_empty() => Some(&object.keys),
            _ => None,
        }
    }
}
