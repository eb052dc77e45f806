//! A set of ids that is being written into somebody's buffer.

use smallvec::SmallVec;

use super::interior::{Shared, Tokens};
use crate::{mask, work};

/// It is cleared only when it has to be: a dense interior overwrites it anyway.
pub(super) struct Canvas<'a> {
    words: &'a mut [u32],
    is_blank: bool,
    strokes: Option<&'a mut Strokes>,
}

/// What has been painted: perhaps a dense interior, and then some ids.
#[derive(Default)]
pub(super) struct Strokes {
    pub(super) base: Option<Shared>,
    pub(super) ids: SmallVec<[u32; 2048]>,
}

impl<'a> Canvas<'a> {
    /// An empty set, whatever `words` hold.
    pub(super) fn blank(words: &'a mut [u32]) -> Self {
        Self { words, is_blank: true, strokes: None }
    }

    /// The set that `words` hold.
    pub(super) fn over(words: &'a mut [u32]) -> Self {
        Self { words, is_blank: false, strokes: None }
    }

    pub(super) fn is_blank(&self) -> bool {
        self.is_blank
    }

    /// Has `paint` cover this blank canvas. True if `strokes` then tell all that it did.
    #[inline]
    pub(super) fn record(
        &mut self,
        strokes: &mut Strokes,
        paint: impl FnOnce(&mut Canvas),
    ) -> bool {
        let mut recorder = Canvas { strokes: Some(strokes), ..Canvas::blank(self.words) };
        paint(&mut recorder);
        recorder.add(&[]);
        self.is_blank = false;
        recorder.strokes.is_some()
    }

    #[inline]
    pub(super) fn add(&mut self, ids: &[u32]) {
        if std::mem::take(&mut self.is_blank) {
            self.words.fill(0);
        }
        work::charge(ids.len() / 8);
        mask::insert_all(self.words, ids);
        if let Some(strokes) = &mut self.strokes {
            match ids {
                [] => {}
                &[id] => strokes.ids.push(id),
                _ => strokes.ids.extend_from_slice(ids),
            }
        }
    }

    #[inline]
    pub(super) fn add_interior(&mut self, interior: &Shared) {
        match &interior.tokens {
            Tokens::Sparse(ids) => self.add(ids),
            Tokens::Dense(words) if self.is_blank => {
                self.words.copy_from_slice(words);
                self.is_blank = false;
                self.strokes.iter_mut().for_each(|strokes| strokes.base = Some(interior.clone()));
            }
            Tokens::Dense(words) => self.add_words(words),
        }
    }

    pub(super) fn add_words(&mut self, words: &[u32]) {
        self.add(&[]);
        work::charge(words.len() / 64);
        mask::union(self.words, words);
        self.strokes = None;
    }

    pub(super) fn remove(&mut self, id: u32) {
        if !self.is_blank && mask::has(self.words, id) {
            mask::remove(self.words, id);
            self.strokes = None;
        }
    }
}
