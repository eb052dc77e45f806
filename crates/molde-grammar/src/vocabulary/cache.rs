//! The parts of masks that all matchers of a vocabulary share, within a fixed size.

use std::sync::Arc;

use super::bounded_map::BoundedMap;
use super::interior::{Interior, InteriorKey};
use super::recordings::Recordings;

/// The two are kept apart, so that the quick turnover of recordings cannot push out interiors.
pub(crate) struct MaskCache {
    /// Each may take milliseconds to build, and serves every schema.
    pub(crate) interiors: BoundedMap<InteriorKey, Arc<Interior>>,
    /// Each takes microseconds, and serves one position in one schema.
    pub(crate) recordings: Recordings,
}

impl MaskCache {
    pub(super) fn new(bytes: usize) -> Self {
        let for_recordings = bytes / 16;
        Self {
            interiors: BoundedMap::new(bytes - for_recordings),
            recordings: Recordings::new(for_recordings),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.interiors.bytes() + self.recordings.bytes()
    }

    pub(super) fn clear(&self) {
        self.interiors.clear();
        self.recordings.clear();
    }
}
