//! One example on its way through the decode loop: the labels go in, and the sights come out.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use super::script::{Cue, Script};
use super::sight::Sight;

/// Clones share the sights.
#[derive(Clone)]
pub(crate) struct Lesson {
    pub cues: Arc<[Cue]>,
    sights: Arc<Mutex<Vec<Sight>>>,
}

impl Lesson {
    pub(super) fn new(script: &Script) -> Self {
        Self { cues: script.cues[..].into(), sights: Arc::default() }
    }

    pub fn note(&self, sight: Sight) {
        self.sights.lock().unwrap_or_else(PoisonError::into_inner).push(sight);
    }

    pub(super) fn take_sights(&self) -> Vec<Sight> {
        std::mem::take(&mut self.sights.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl fmt::Debug for Lesson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lesson").field("labels", &self.cues.len()).finish_non_exhaustive()
    }
}
