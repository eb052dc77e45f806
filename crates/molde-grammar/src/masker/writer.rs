//! A set of ids that is being written into somebody's buffer.

use std::sync::Arc;

use crate::vocabulary::interior::{Interior, TokenSet};
use crate::vocabulary::recordings::RecordedMask;
use crate::{bits, work};

/// The buffer is cleared only when it has to be, since a dense interior overwrites it anyway.
pub(super) struct MaskWriter<'a> {
    words: &'a mut [u32],
    /// Nothing has been written, and `words` may hold anything.
    is_blank: bool,
    /// `None` unless all that was written so far can be replayed.
    recording: Option<&'a mut RecordedMask>,
}

impl<'a> MaskWriter<'a> {
    /// An empty set, whatever `words` hold.
    pub(super) fn blank(words: &'a mut [u32]) -> Self {
        Self { words, is_blank: true, recording: None }
    }

    /// The set that `words` hold.
    pub(super) fn over(words: &'a mut [u32]) -> Self {
        Self { words, is_blank: false, recording: None }
    }

    pub(super) fn is_blank(&self) -> bool {
        self.is_blank
    }

    /// Runs `write` on this blank set, and records the ids that it adds. Gives false if it also
    /// removed ids or merged a bitset, since such a mask cannot be replayed.
    #[inline]
    pub(super) fn record(
        &mut self,
        recording: &mut RecordedMask,
        write: impl FnOnce(&mut MaskWriter),
    ) -> bool {
        let mut recorder =
            MaskWriter { recording: Some(recording), ..MaskWriter::blank(self.words) };
        write(&mut recorder);
        recorder.clear_if_blank();
        self.is_blank = false;
        recorder.recording.is_some()
    }

    /// After this, the buffer holds the set.
    #[inline]
    pub(super) fn clear_if_blank(&mut self) {
        if std::mem::take(&mut self.is_blank) {
            self.words.fill(0);
        }
    }

    #[inline]
    pub(super) fn add(&mut self, ids: &[u32]) {
        self.clear_if_blank();
        work::charge(ids.len() / 8);
        bits::insert_all(self.words, ids);
        if let Some(recording) = &mut self.recording {
            match ids {
                [] => {}
                &[id] => recording.ids.push(id),
                _ => recording.ids.extend_from_slice(ids),
            }
        }
    }

    #[inline]
    pub(super) fn add_interior(&mut self, interior: &Arc<Interior>) {
        match &interior.tokens {
            TokenSet::Sparse(ids) => self.add(ids),
            TokenSet::Dense(words) if self.is_blank => {
                self.words.copy_from_slice(words);
                self.is_blank = false;
                if let Some(recording) = &mut self.recording {
                    recording.base = Some(interior.clone());
                }
            }
            TokenSet::Dense(words) => self.add_words(words),
        }
    }

    pub(super) fn add_words(&mut self, words: &[u32]) {
        self.clear_if_blank();
        work::charge(words.len() / 64);
        bits::union(self.words, words);
        self.recording = None;
    }

    pub(super) fn remove(&mut self, id: u32) {
        if !self.is_blank && bits::has(self.words, id) {
            bits::remove(self.words, id);
            self.recording = None;
        }
    }
}
