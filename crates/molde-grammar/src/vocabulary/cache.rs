//! The parts of masks that all matchers of a vocabulary share, within a fixed size.

use std::sync::Arc;

use super::awkward::{AwkwardTokens, Profile};
use super::bounded_map::BoundedMap;
use super::interior::{Interior, InteriorKey};
use super::recordings::Recordings;

/// The kinds are kept apart, so that the quick turnover of one cannot push out another.
pub(crate) struct MaskCache {
    /// Each may take milliseconds to build, and serves every schema.
    pub(crate) interiors: BoundedMap<InteriorKey, Arc<Interior>>,
    /// Each takes microseconds, and serves one position in one schema. They are few enough to stay in
    /// the CPU's cache, or keeping one would cost half as much as computing it.
    pub(crate) recordings: Recordings,
    /// One for each kind of string that a model's notation has.
    pub(super) awkward: BoundedMap<Arc<Profile>, Arc<AwkwardTokens>>,
}

impl MaskCache {
    pub(super) fn new(bytes: usize) -> Self {
        let (for_recordings, for_awkward) = (bytes / 128, bytes / 6);
        Self {
            interiors: BoundedMap::new(bytes - for_recordings - for_awkward),
            awkward: BoundedMap::new(for_awkward),
            recordings: Recordings::new(for_recordings),
        }
    }

    pub(super) fn bytes(&self) -> usize {
        self.interiors.bytes() + self.recordings.bytes() + self.awkward.bytes()
    }

    pub(super) fn clear(&self) {
        self.interiors.clear();
        self.recordings.clear();
        self.awkward.clear();
    }
}
