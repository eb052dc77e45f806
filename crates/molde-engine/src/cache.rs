//! The outcomes of compilations, kept in memory for a day from their last use and bounded in bytes.
//!
//! A key holds all that goes into a compilation, and an entry is made from its key alone. So a
//! schema can never get the entry of one that means something else. The key has the schema's
//! structure, so editing a title or a description compiles nothing.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use lru::LruCache;
use molde_schema::{Draft, Limits, Meter, Options, Schema, SchemaError, Style, Warning};
use serde_json::Value;

const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

/// How a schema is to be compiled.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub(crate) struct Terms {
    pub style: Style,
    pub limits: Limits,
    pub draft: Option<Draft>,
    /// Whether keywords that cannot be enforced are left out.
    pub is_lenient: bool,
    pub quote: bool,
}

/// One compilation that is yet to be done.
pub(crate) struct Order {
    structure: Value,
    key: Key,
}

/// The structure is kept as text, because the order of properties matters and `Value` compares
/// without it.
#[derive(Clone, Eq, Hash, PartialEq)]
struct Key(String, Terms);

/// What came of a compilation, be it a refusal.
#[derive(Clone)]
pub(crate) struct Outcome {
    /// The schema, and the keywords that were left out of it.
    pub result: Result<(Schema, Vec<Warning>), SchemaError>,
    /// The steps that it took.
    pub work: u64,
}

impl Order {
    pub fn new(schema: &Value, terms: Terms) -> Self {
        let structure = molde_schema::structure(schema);
        Self { key: Key(structure.to_string(), terms), structure }
    }

    /// `None` if the meter broke it off.
    pub fn compile(&self, meter: &Meter) -> Option<Outcome> {
        let Terms { style, limits, draft, is_lenient, quote } = self.key.1;
        let mut options =
            Options::default().with_style(style).with_limits(limits).with_quote(quote);
        options.draft = draft;
        let before = meter.steps();
        let result = if is_lenient {
            Schema::compile_leniently(&self.structure, &options, meter)
        } else {
            Schema::compile_metered(&self.structure, &options, meter).map(|it| (it, Vec::new()))
        };
        let is_finished = !matches!(result, Err(SchemaError::Interrupted { .. }));
        is_finished.then(|| Outcome { result, work: meter.steps() - before })
    }
}

impl Outcome {
    fn heap_bytes(&self) -> usize {
        let of_warning =
            |it: &Warning| size_of::<Warning>() + it.at.path().len() + it.message.len();
        match &self.result {
            Ok((schema, waived)) => {
                schema.heap_bytes() + waived.iter().map(of_warning).sum::<usize>()
            }
            Err(error) => error.to_string().len(),
        }
    }
}

pub(crate) struct SchemaCache {
    max_bytes: usize,
    contents: Mutex<Contents>,
}

struct Contents {
    entries: LruCache<Key, Entry>,
    bytes: usize,
}

struct Entry {
    outcome: Outcome,
    bytes: usize,
    last_used: Instant,
}

impl SchemaCache {
    pub fn new(max_bytes: usize) -> Self {
        Self {
            max_bytes,
            contents: Mutex::new(Contents { entries: LruCache::unbounded(), bytes: 0 }),
        }
    }

    pub fn get(&self, order: &Order, now: Instant) -> Option<Outcome> {
        self.trim(now);
        let mut contents = self.lock();
        let entry = contents.entries.get_mut(&order.key)?;
        entry.last_used = now;
        Some(entry.outcome.clone())
    }

    pub fn insert(&self, Order { key, .. }: Order, outcome: Outcome, now: Instant) {
        let bytes = size_of::<(Key, Entry)>() + key.0.len() + outcome.heap_bytes();
        // One that could never fit must not push out all the others.
        if bytes <= self.max_bytes {
            let mut contents = self.lock();
            let replaced = contents.entries.put(key, Entry { outcome, bytes, last_used: now });
            contents.bytes = contents.bytes + bytes - replaced.map_or(0, |entry| entry.bytes);
        }
        self.trim(now);
    }

    /// Drops what has expired, and the least recently used of what does not fit.
    pub fn trim(&self, now: Instant) {
        let mut contents = self.lock();
        while let Some((_, oldest)) = contents.entries.peek_lru()
            && (contents.bytes > self.max_bytes || now - oldest.last_used >= LIFETIME)
        {
            contents.bytes -= oldest.bytes;
            contents.entries.pop_lru();
        }
    }

    fn lock(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn order(constant: u32) -> Order {
        let (style, limits) = Default::default();
        let terms = Terms { style, limits, draft: None, is_lenient: false, quote: false };
        Order::new(&json!({ "const": constant }), terms)
    }

    fn insert(cache: &SchemaCache, constant: u32, now: Instant) {
        cache.insert(order(constant), order(constant).compile(&Meter::default()).unwrap(), now);
    }

    #[test]
    fn a_schema_lasts_a_day_from_its_last_use() {
        let (cache, start) = (SchemaCache::new(usize::MAX), Instant::now());
        insert(&cache, 1, start);
        for (hours, is_kept) in [(23, true), (46, true), (70, false)] {
            let found = cache.get(&order(1), start + Duration::from_hours(hours));
            assert_eq!(found.is_some(), is_kept, "after {hours} hours");
        }
        assert_eq!(cache.lock().bytes, 0);
    }

    #[test]
    fn the_least_recently_used_makes_room() {
        let (mut cache, now) = (SchemaCache::new(usize::MAX), Instant::now());
        insert(&cache, 1, now);
        insert(&cache, 2, now);
        let room_for_two = cache.lock().bytes;
        cache.max_bytes = room_for_two;
        cache.get(&order(1), now);
        insert(&cache, 3, now);
        assert_eq!([1, 2, 3].map(|n| cache.get(&order(n), now).is_some()), [true, false, true]);
    }
}
