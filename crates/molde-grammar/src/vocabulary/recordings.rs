//! Masks that were computed before, each kept as its interior and the ids that were added to that.
//!
//! They lie end to end in one buffer, which is emptied when it is full. So keeping one allocates
//! nothing.

use std::hash::BuildHasher;
use std::sync::{Arc, PoisonError, RwLock, Weak};

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::interior::Interior;

/// How to write a mask again: perhaps copy a dense interior, and then add some ids.
#[derive(Default)]
pub(crate) struct RecordedMask {
    pub(crate) base: Option<Arc<Interior>>,
    pub(crate) ids: SmallVec<[u32; 2048]>,
}

#[derive(Debug)]
pub(crate) struct Recordings {
    capacity: usize,
    log: RwLock<Log>,
}

#[derive(Debug, Default)]
struct Log {
    /// By the hash of their keys.
    kept: FxHashMap<u64, Kept>,
    buffer: Vec<u32>,
}

#[derive(Debug)]
struct Kept {
    /// It is weak, so that the cache of interiors alone keeps one alive.
    base: Option<Weak<Interior>>,
    /// The buffer has the key from `start`, and the ids from `ids` to `end`.
    start: usize,
    ids: usize,
    end: usize,
}

impl Recordings {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity, log: RwLock::default() }
    }

    /// Gives `write` the base and the ids of the mask with this key, and says whether there is one.
    #[inline]
    pub(crate) fn replay(
        &self,
        key: &[u32],
        write: impl FnOnce(Option<Arc<Interior>>, &[u32]),
    ) -> bool {
        let log = self.log.read().unwrap_or_else(PoisonError::into_inner);
        let found = log.kept.get(&FxBuildHasher.hash_one(key));
        let Some(kept) = found.filter(|kept| log.buffer[kept.start..kept.ids] == *key) else {
            return false;
        };
        let base = kept.base.as_ref().and_then(Weak::upgrade);
        let is_whole = base.is_some() == kept.base.is_some();
        if is_whole {
            write(base, &log.buffer[kept.ids..kept.end]);
        }
        is_whole
    }

    pub(crate) fn keep(&self, key: &[u32], mask: &RecordedMask) {
        let log = &mut *self.log.write().unwrap_or_else(PoisonError::into_inner);
        let (start, base) = (log.buffer.len(), mask.base.as_ref().map(Arc::downgrade));
        log.buffer.extend_from_slice(key);
        log.buffer.extend_from_slice(&mask.ids);
        let kept = Kept { base, start, ids: start + key.len(), end: log.buffer.len() };
        log.kept.insert(FxBuildHasher.hash_one(key), kept);
        if log.bytes() > self.capacity {
            log.clear();
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.log.read().unwrap_or_else(PoisonError::into_inner).bytes()
    }

    pub(super) fn clear(&self) {
        self.log.write().unwrap_or_else(PoisonError::into_inner).clear();
    }
}

impl Log {
    fn bytes(&self) -> usize {
        size_of_val(&*self.buffer) + self.kept.len() * 2 * size_of::<(u64, Kept)>()
    }

    fn clear(&mut self) {
        self.kept.clear();
        self.buffer.clear();
    }
}
