//! A map that stays under a size, shared by all matchers of a vocabulary.

use std::hash::Hash;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

/// It has two halves. When the young one is full it becomes the old one, and what was
/// not used since the last time is dropped.
#[derive(Debug)]
pub(crate) struct BoundedMap<K, V> {
    capacity: usize,
    halves: Mutex<[Half<K, V>; 2]>,
}

#[derive(Debug)]
struct Half<K, V> {
    entries: FxHashMap<K, (V, usize)>,
    bytes: usize,
}

impl<K, V> Default for Half<K, V> {
    fn default() -> Self {
        Self { entries: FxHashMap::default(), bytes: 0 }
    }
}

impl<K: Hash + Eq, V: Clone> BoundedMap<K, V> {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, halves: Mutex::default() }
    }

    /// `compute` gives the value and its heap bytes. It runs unlocked, and may use the cache.
    #[inline]
    pub(crate) fn get_or_insert(&self, key: K, compute: impl FnOnce() -> (V, usize)) -> V {
        let aged = {
            let [young, old] = &mut *self.lock();
            if let Some((value, _)) = young.entries.get(&key) {
                return value.clone();
            }
            old.entries.remove(&key).inspect(|(_, bytes)| old.bytes -= bytes)
        };
        let (value, bytes) = aged.unwrap_or_else(|| {
            let (value, heap_bytes) = compute();
            (value, heap_bytes + 2 * size_of::<(K, V, usize)>())
        });
        if bytes <= self.capacity / 2 {
            let [young, old] = &mut *self.lock();
            if young.bytes + bytes > self.capacity / 2 {
                *old = std::mem::take(young);
            }
            if young.entries.insert(key, (value.clone(), bytes)).is_none() {
                young.bytes += bytes;
            }
        }
        value
    }

    pub(super) fn bytes(&self) -> usize {
        self.lock().iter().map(|half| half.bytes).sum()
    }

    pub(super) fn clear(&self) {
        *self.lock() = Default::default();
    }

    fn lock(&self) -> MutexGuard<'_, [Half<K, V>; 2]> {
        self.halves.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
