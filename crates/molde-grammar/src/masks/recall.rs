//! Masks at places that a schema has been at before.
//!
//! The outputs of one schema, and the items of one array, pass the same keys and punctuation again
//! and again. A *place* spells out all that a position's mask depends on. Looking masks up by it
//! takes a third off the median step of `molde-bench replay`.

use std::hash::{Hash, Hasher};

use super::Painter;
use super::canvas::{Canvas, Strokes};
use crate::json::cursor::Source;
use crate::json::{Json, Phase};

/// The words of a place. A position that needs more is deep or rare, and is not worth keeping.
const LONGEST_PLACE: usize = 160;

/// What is painted, and what that depends on besides the stack.
#[derive(Hash)]
pub(super) enum Subject<'a> {
    /// The mask in a phase, after so much whitespace.
    Mask(&'a Phase, u8),
    /// The tails that can follow a fresh string of these languages.
    Tails(&'a [Source]),
}

impl Painter<'_> {
    /// Has `paint` cover a blank canvas, unless it has done so before. What it paints must depend
    /// on nothing but the schema, the stack of `json`, and `subject`.
    pub(super) fn recall(
        &self,
        json: &Json,
        subject: Subject,
        canvas: &mut Canvas,
        paint: impl FnOnce(&mut Canvas),
    ) {
        let mut place = Place { words: [0; LONGEST_PLACE], len: 0 };
        (self.schema.serial(), subject).hash(&mut place);
        let is_described = json.frames().all(|frame| frame.describe(&mut place) && place.fits());
        let Some(place) = place.words.get(..place.len).filter(|_| is_described) else {
            return paint(canvas);
        };
        let patches = &self.vocabulary.0.patches;
        if patches.paint(place, canvas).is_none() {
            let mut strokes = Strokes::default();
            if canvas.record(&mut strokes, paint) {
                patches.keep(place, &strokes);
            }
        }
    }
}

/// Writes down all that it is given instead of hashing it, so two places are equal only if their
/// positions are.
struct Place {
    words: [u32; LONGEST_PLACE],
    /// Counts on past the end of `words`.
    len: usize,
}

impl Place {
    fn fits(&self) -> bool {
        self.len <= LONGEST_PLACE
    }
}

impl Hasher for Place {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        for chunk in bytes.chunks(4) {
            if let Some(word) = self.words.get_mut(self.len) {
                *word = chunk.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
            }
            self.len += 1;
        }
    }

    fn finish(&self) -> u64 {
        self.len as u64
    }
}
