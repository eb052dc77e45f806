//! Masks that have been painted before, each kept as its interior and the ids added to that.
//!
//! They lie end to end in one buffer, which is emptied when it is full. So keeping one allocates
//! nothing, and their turnover cannot push interiors out of their own cache.

use std::hash::BuildHasher;
use std::sync::{Arc, PoisonError, RwLock, Weak};

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::canvas::{Canvas, Strokes};
use super::interior::Interior;

#[derive(Debug)]
pub(crate) struct Patches {
    capacity: usize,
    log: RwLock<Log>,
}

#[derive(Debug, Default)]
struct Log {
    /// By the hash of their places.
    patches: FxHashMap<u64, Patch>,
    words: Vec<u32>,
}

#[derive(Debug)]
struct Patch {
    /// The interior under a dense mask. It is weak, so that its cache alone keeps it alive.
    base: Option<Weak<Interior>>,
    /// The log has the place from `start`, and the ids from `ids` to `end`.
    start: usize,
    ids: usize,
    end: usize,
}

impl Patches {
    pub(crate) fn new(capacity: usize) -> Self {
        Self { capacity, log: RwLock::default() }
    }

    /// Paints a blank canvas as it was at `place`, or leaves it blank and gives `None`.
    #[inline]
    pub(super) fn paint(&self, place: &[u32], canvas: &mut Canvas) -> Option<()> {
        let log = self.log.read().unwrap_or_else(PoisonError::into_inner);
        let patch = log.patches.get(&FxBuildHasher.hash_one(place))?;
        (log.words[patch.start..patch.ids] == *place).then_some(())?;
        if let Some(base) = &patch.base {
            canvas.add_interior(&base.upgrade()?);
        }
        canvas.add(&log.words[patch.ids..patch.end]);
        Some(())
    }

    pub(super) fn keep(&self, place: &[u32], strokes: &Strokes) {
        let log = &mut *self.log.write().unwrap_or_else(PoisonError::into_inner);
        let (start, base) = (log.words.len(), strokes.base.as_ref().map(Arc::downgrade));
        log.words.extend_from_slice(place);
        log.words.extend_from_slice(&strokes.ids);
        let patch = Patch { base, start, ids: start + place.len(), end: log.words.len() };
        log.patches.insert(FxBuildHasher.hash_one(place), patch);
        if log.bytes() > self.capacity {
            log.clear();
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.log.read().unwrap_or_else(PoisonError::into_inner).bytes()
    }

    pub(crate) fn clear(&self) {
        self.log.write().unwrap_or_else(PoisonError::into_inner).clear();
    }
}

impl Log {
    fn bytes(&self) -> usize {
        size_of_val(&*self.words) + self.patches.len() * 2 * size_of::<(u64, Patch)>()
    }

    fn clear(&mut self) {
        self.patches.clear();
        self.words.clear();
    }
}
