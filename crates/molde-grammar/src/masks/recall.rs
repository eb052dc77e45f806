//! Masks at places that a schema has been at before.
//!
//! The outputs of one schema, and the items of one array, pass the same keys and punctuation again
//! and again. A *place* spells out all that a position's mask depends on. Looking masks up by it
//! takes a third off the median step of `molde-bench replay`.

use molde_schema::shape::Identify;

use super::Painter;
use super::canvas::{Canvas, Strokes};
use crate::json::cursor::Source;
use crate::json::{Json, Phase};
use crate::work;

/// The words of a place. A position that needs more is deep or rare, and is not worth keeping.
const LONGEST_PLACE: usize = 160;

/// What is painted, and what that depends on besides the stack.
pub(super) enum Subject<'a> {
    /// The mask in a phase, after so much whitespace.
    Mask(&'a Phase, u8),
    /// The tails that can follow a fresh string of these languages.
    Tails(&'a [Source]),
}

impl Identify for Subject<'_> {
    #[inline]
    fn identify(&self, out: &mut impl FnMut(u32)) {
        match self {
            Self::Mask(phase, gap) => (false, (phase, gap)).identify(out),
            Self::Tails(sources) => (true, sources).identify(out),
        }
    }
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
        (self.schema.serial(), subject).identify(&mut |word| place.push(word));
        let is_described =
            json.frames().all(|frame| frame.describe(&mut |word| place.push(word)) && place.fits());
        let Some(place) = place.words.get(..place.len).filter(|_| is_described) else {
            return paint(canvas);
        };
        let patches = &self.vocabulary.0.patches;
        if patches.paint(place, canvas).is_none() {
            let mut strokes = Strokes::default();
            if canvas.record(&mut strokes, paint) && !work::has_run_out() {
                patches.keep(place, &strokes);
            }
        }
    }
}

/// A position written out in full, so two places are equal only if their positions are.
struct Place {
    words: [u32; LONGEST_PLACE],
    /// Counts on past the end of `words`.
    len: usize,
}

impl Place {
    fn fits(&self) -> bool {
        self.len <= LONGEST_PLACE
    }

    #[inline]
    fn push(&mut self, word: u32) {
        if let Some(free) = self.words.get_mut(self.len) {
            *free = word;
        }
        self.len += 1;
    }
}
