//! Keeps an item of a unique array from turning into a copy of an earlier one.
//!
//! A copy is made only of parts that have been *seen* in the array before. So a container is safe
//! from the moment it has one fresh part, and only a seen string or number can be a wrong step.
//! Whether it is, a [search](super::search) finds out: take it, and look for any way to finish the
//! item.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use molde_schema::Schema;
use molde_schema::shape::{PLENTY, ShapeId};
use rpds::VectorSync;

use super::cursor::Scope;
use super::datum::{Datum, Strings, Text, Values};
use super::frame::{Body, Frame};
use super::object::ObjectThread;
use super::{STAND_IN, search};
use crate::work;

/// Every key and value so far inside the outermost array that compares its items.
#[derive(Clone, Debug, Default)]
pub(super) struct Seen {
    values: Values,
    /// The depth of the deepest container among them.
    deepest: u16,
}

/// What it costs to make a [`Memory`] from the last.
const MEMORY_WORK: usize = 40;

/// What a container remembers if it compares its items, or is inside one that does.
#[derive(Clone, Debug)]
pub(super) struct Memory {
    seen: Seen,
    /// At most so many earlier values could turn out to equal this container.
    rivals: usize,
    keys: VectorSync<Text>,
    values: VectorSync<Datum>,
    /// Whether the keys and values are kept, because the container is itself compared.
    is_compared: bool,
    verdicts: Verdicts,
}

/// Which seen values, or keys, are forbidden next. A mask asks about each of them many times.
#[derive(Debug, Default)]
struct Verdicts(Mutex<BTreeMap<(bool, Datum), bool>>);

/// A memory is cloned to make the next one, for which no verdict holds.
impl Clone for Verdicts {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Verdicts {
    fn get(&self, is_key: bool, part: Datum, judge: impl FnOnce(&Datum) -> bool) -> bool {
        let (question, known) =
            ((is_key, part), || self.0.lock().unwrap_or_else(PoisonError::into_inner));
        work::charge(4);
        if let Some(&verdict) = known().get(&question) {
            return verdict;
        }
        let verdict = judge(&question.1);
        if !work::has_run_out() {
            known().insert(question, verdict);
        }
        verdict
    }
}

impl Memory {
    /// The memory of a container that opens at `depth`, if it needs one.
    #[inline]
    pub(super) fn new(parent: Option<&Frame>, body: &Body, depth: u16) -> Option<Arc<Self>> {
        let outer =
            parent.and_then(|parent| Some((parent.memory.as_deref()?, parent.earlier_items())));
        if outer.is_none() && !matches!(body, Body::Array(array) if array.compares_items) {
            return None;
        }
        let seen = outer.map(|(outer, _)| outer.seen.clone()).unwrap_or_default();
        let rivals = outer
            .filter(|_| depth <= seen.deepest)
            .map_or(0, |(outer, items)| outer.rivals + items);
        let (keys, values) = (VectorSync::new_sync(), VectorSync::new_sync());
        let (is_compared, verdicts) = (outer.is_some(), Verdicts::default());
        work::charge(MEMORY_WORK);
        Some(Arc::new(Self { seen, rivals, keys, values, is_compared, verdicts }))
    }

    pub(super) fn with_key(&self, key: &[u8]) -> Arc<Self> {
        let (mut next, key) = (self.clone(), Text::from(key));
        next.keys.push_back_mut(key.clone());
        next.see(Datum::String(key), &self.seen);
        Arc::new(next)
    }

    /// `inside` is what had been seen by the end of the value, if that is a container.
    pub(super) fn with_value(&self, value: Datum, inside: Option<Seen>) -> Arc<Self> {
        let mut next = self.clone();
        if self.is_compared {
            next.values.push_back_mut(value.clone());
        }
        next.seen = inside.unwrap_or(next.seen);
        next.see(value, &self.seen);
        if next.rivals > 0 && next.keys.is_empty() && !next.begins_a_seen_array() {
            next.rivals = 0;
        }
        Arc::new(next)
    }

    fn see(&mut self, part: Datum, before: &Seen) {
        work::charge(MEMORY_WORK + part.width());
        if !before.values.contains(&part) {
            self.rivals = 0;
            if !matches!(&part, Datum::String(text) if **text == *STAND_IN) {
                self.seen.values.insert(part);
            }
        }
    }

    /// Arrays with one prefix sort together.
    fn begins_a_seen_array(&self) -> bool {
        work::charge(2 * self.values.len());
        let prefix: Arc<[Datum]> = self.values.iter().cloned().collect();
        let next = self.seen.values.at_or_after(&Datum::Array(prefix.clone()));
        matches!(next, Some(Datum::Array(items)) if items.starts_with(&prefix))
    }

    /// The container's value if it ends here, and what has been seen; if it is compared.
    pub(super) fn finish(&self, body: &Body, depth: u16) -> Option<(Datum, Seen)> {
        work::charge(4 * self.values.len());
        let values = self.values.iter().cloned();
        let datum = match body {
            _ if !self.is_compared => return None,
            Body::Array(_) => Datum::Array(values.collect()),
            Body::Object(_) => {
                let mut members: Vec<_> = self.keys.iter().cloned().zip(values).collect();
                members.sort_unstable();
                Datum::Object(members.into())
            }
        };
        Some((datum, Seen { deepest: self.seen.deepest.max(depth), ..self.seen.clone() }))
    }
}

impl Frame {
    fn earlier_items(&self) -> usize {
        match &self.body {
            Body::Array(array) => array.items.len(),
            Body::Object(_) => 0,
        }
    }

    /// Whether the container could still turn out to equal an earlier one.
    pub(super) fn has_rivals(&self) -> bool {
        self.memory.as_ref().is_some_and(|memory| memory.rivals > 0)
    }

    /// All values that it might be wrong to write next, unless there are none.
    #[inline]
    pub(super) fn suspects(&self) -> Option<&Values> {
        let memory = self.memory.as_deref()?;
        (memory.rivals + self.earlier_items() > 0).then_some(&memory.seen.values)
    }

    /// Whether it can matter which of two fresh values comes next. It can in a unique tuple, where
    /// one of them may be the only value for a later place.
    pub(crate) fn tells_fresh_values_apart(&self, schema: &Schema) -> bool {
        self.outwards()
            .take_while(|frame| frame.keeps_values())
            .any(|frame| matches!(&frame.body, Body::Array(array) if array.is_unique_tuple(schema)))
    }

    /// Whether the container, between two of its values, can still become more than a copy.
    #[inline]
    pub(super) fn is_live(self: &Arc<Self>, schema: &Schema) -> bool {
        self.is_safe(schema) || search::finds_fresh_item(schema, search::moves(schema, self))
    }

    /// True only if the container has more ways to end than it has rivals.
    #[inline]
    pub(super) fn is_safe(&self, schema: &Schema) -> bool {
        let Some(rivals @ 1..) = self.memory.as_ref().map(|memory| memory.rivals) else {
            return true;
        };
        let is_plentiful = |shape| schema.shape(shape).fewest_values as usize > rivals;
        let has_plenty = |thread: &ObjectThread| {
            work::charge(thread.rule(schema).names().indices().len() / 4);
            thread.rule(schema).has_plenty_left(&thread.progress, is_plentiful)
        };
        match &self.body {
            Body::Array(array) => array.threads.iter().any(|it| it.rule(schema).is_open_ended()),
            Body::Object(object) => object.threads.iter().any(has_plenty),
        }
    }

    #[inline]
    pub(super) fn has_next_value(self: &Arc<Self>, schema: &Schema) -> bool {
        let shapes = self.expected(schema);
        let (Some(memory), Some(_)) = (&self.memory, self.suspects()) else {
            return !shapes.is_empty();
        };
        let taken = (memory.rivals + self.earlier_items()).min(PLENTY as usize - 1);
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
                .is_some_and(|next| next.is_live(schema)),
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
