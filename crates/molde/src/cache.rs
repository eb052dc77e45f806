//! Compiled schemas, kept in memory for a day from their last use and bounded in bytes.
//!
//! The key is the schema's structure, so editing a title or a description compiles nothing.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use lru::LruCache;
use molde_schema::{Schema, Style};
use serde_json::Value;

const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);

#[derive(Clone, Eq, Hash, PartialEq)]
pub(crate) struct Key {
    /// As text, because the order of properties matters and `Value` compares without it.
    structure: String,
    style: Style,
}

impl Key {
    pub fn new(schema: &Value, style: Style) -> Self {
        Self { structure: molde_schema::structure(schema).to_string(), style }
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
    schema: Schema,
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

    pub fn get(&self, key: &Key, now: Instant) -> Option<Schema> {
        self.trim(now);
        let mut contents = self.lock();
        let entry = contents.entries.get_mut(key)?;
        entry.last_used = now;
        Some(entry.schema.clone())
    }

    pub fn insert(&self, key: Key, schema: Schema, now: Instant) {
        let bytes = size_of::<(Key, Entry)>() + key.structure.len() + schema.heap_bytes();
        // One that could never fit must not push out all the others.
        if bytes <= self.max_bytes {
            let mut contents = self.lock();
            let replaced = contents.entries.put(key, Entry { schema, bytes, last_used: now });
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

    fn key(constant: u32) -> Key {
        Key::new(&json!({ "const": constant }), Style::default())
    }

    fn insert(cache: &SchemaCache, constant: u32, now: Instant) {
        cache.insert(key(constant), Schema::compile(&json!({ "const": constant })).unwrap(), now);
    }

    #[test]
    fn a_schema_lasts_a_day_from_its_last_use() {
        let (cache, start) = (SchemaCache::new(usize::MAX), Instant::now());
        insert(&cache, 1, start);
        for (hours, is_kept) in [(23, true), (46, true), (70, false)] {
            let found = cache.get(&key(1), start + Duration::from_hours(hours));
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
        cache.get(&key(1), now);
        insert(&cache, 3, now);
        assert_eq!([1, 2, 3].map(|n| cache.get(&key(n), now).is_some()), [true, false, true]);
    }
}
