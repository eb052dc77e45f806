//! Masks at positions that a schema has been at before.
//!
//! The outputs of one schema, and the items of one array, pass the same keys and punctuation again
//! and again. After `{"name": "Ann", ` and after `{"name": "Bob", ` the stacks are equal, so the
//! second mask is the first. A [`MaskKey`] spells out all that a mask depends on. Looking masks up
//! by it takes a third off the median step of `molde-bench replay`.

use molde_schema::Schema;
use molde_schema::shape::Identify;

use super::writer::MaskWriter;
use crate::json::cursor::Source;
use crate::json::{Json, Phase};
use crate::vocabulary::recordings::RecordedMask;
use crate::{Vocabulary, work};

/// A position that needs a longer key is deep or rare, and is not worth keeping.
const LONGEST_KEY: usize = 160;

/// What is computed, and what that depends on besides the stack.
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

/// Has `compute` fill a blank `writer`, unless it has done so before. What it writes must depend
/// on nothing but the schema, the stack of `json`, and `subject`.
pub(super) fn recall(
    vocabulary: &Vocabulary,
    schema: &Schema,
    json: &Json,
    subject: Subject,
    writer: &mut MaskWriter,
    compute: impl FnOnce(&mut MaskWriter),
) {
    let mut key = MaskKey { parts: [0; LONGEST_KEY], len: 0 };
    (schema.serial(), subject).identify(&mut |part| key.push(part));
    let is_described =
        json.stack.frames().all(|frame| frame.describe(&mut |part| key.push(part)) && key.fits());
    let Some(key) = key.parts.get(..key.len).filter(|_| is_described) else {
        return compute(writer);
    };
    let recordings = &vocabulary.cache().recordings;
    let was_kept = recordings.replay(key, |base, ids| {
        if let Some(base) = base {
            writer.add_interior(&base);
        }
        writer.add(ids);
    });
    if !was_kept {
        let mut recording = RecordedMask::default();
        if writer.record(&mut recording, compute) && !work::has_run_out() {
            recordings.keep(key, &recording);
        }
    }
}

/// A position written out in full and never just hashed, so equal keys mean equal masks.
struct MaskKey {
    parts: [u32; LONGEST_KEY],
    /// Counts on past the end of `parts`.
    len: usize,
}

impl MaskKey {
    fn fits(&self) -> bool {
        self.len <= LONGEST_KEY
    }

    #[inline]
    fn push(&mut self, part: u32) {
        if let Some(free) = self.parts.get_mut(self.len) {
            *free = part;
        }
        self.len += 1;
    }
}
