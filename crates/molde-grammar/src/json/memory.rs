//! What a container remembers while it is, or is inside, an array that compares its items.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use rpds::VectorSync;

use super::STAND_IN;
use super::datum::{Datum, Text, Values};
use super::frame::{Body, Frame};
use crate::work;

/// Every key and value so far inside the outermost array that compares its items.
#[derive(Clone, Debug, Default)]
pub(super) struct Seen {
    pub(super) values: Values,
    /// The depth of the deepest container among them.
    deepest: u16,
}

/// What it costs to make a [`Memory`] from the last.
const MEMORY_WORK: usize = 40;

/// What a container remembers if it compares its items, or is inside one that does.
#[derive(Clone, Debug)]
pub(super) struct Memory {
    pub(super) seen: Seen,
    /// At most so many earlier values could turn out to equal this container.
    pub(super) possible_duplicates: usize,
    keys: VectorSync<Text>,
    values: VectorSync<Datum>,
    /// Whether the keys and values are kept, because the container is itself compared.
    is_compared: bool,
    pub(super) verdicts: Verdicts,
}

/// Which seen values, or keys, are forbidden next. A mask asks about each of them many times.
#[derive(Debug, Default)]
pub(super) struct Verdicts(Mutex<BTreeMap<(bool, Datum), bool>>);

/// A memory is cloned to make the next one, for which no verdict holds.
impl Clone for Verdicts {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Verdicts {
    pub(super) fn get(
        &self,
        is_key: bool,
        part: Datum,
        judge: impl FnOnce(&Datum) -> bool,
    ) -> bool {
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
        let possible_duplicates = outer
            .filter(|_| depth <= seen.deepest)
            .map_or(0, |(outer, items)| outer.possible_duplicates + items);
        let (keys, values) = (VectorSync::new_sync(), VectorSync::new_sync());
        let (is_compared, verdicts) = (outer.is_some(), Verdicts::default());
        work::charge(MEMORY_WORK);
        Some(Arc::new(Self { seen, possible_duplicates, keys, values, is_compared, verdicts }))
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
        if next.possible_duplicates > 0 && next.keys.is_empty() && !next.begins_a_seen_array() {
            next.possible_duplicates = 0;
        }
        Arc::new(next)
    }

    fn see(&mut self, part: Datum, before: &Seen) {
        work::charge(MEMORY_WORK + part.width());
        if !before.values.contains(&part) {
            self.possible_duplicates = 0;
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
