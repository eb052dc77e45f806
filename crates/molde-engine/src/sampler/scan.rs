//! Passes over the logits that a mask allows, one mask word at a time.
//!
//! A dense word is handled whole, which vectorises. A sparse one touches only its allowed logits.

use molde_grammar::TokenId;

/// Up to this many allowed tokens in a word are looked at one by one.
const SPARSE: u32 = 4;

/// A word of a mask that allows some token, and the logits that it covers.
pub(super) struct Word<'a> {
    pub(super) first: TokenId,
    pub(super) bits: u32,
    logits: &'a [f32],
}

#[inline]
pub(super) fn words<'a>(logits: &'a [f32], mask: &'a [u32]) -> impl Iterator<Item = Word<'a>> {
    let allowing = mask.iter().enumerate().filter(|(_, bits)| **bits != 0);
    allowing.map_while(|(index, &bits)| {
        let logits = logits.get(32 * index..)?;
        Some(Word { first: 32 * index as TokenId, bits, logits })
    })
}

impl Word<'_> {
    /// All 32 logits, masked or not, if many are allowed.
    #[inline]
    pub(super) fn dense(&self) -> Option<&[f32; 32]> {
        self.logits.first_chunk().filter(|_| self.bits.count_ones() > SPARSE)
    }

    /// The allowed tokens, counted from the first of the word, with their logits.
    #[inline]
    pub(super) fn allowed(&self) -> impl Iterator<Item = (u32, f32)> {
        lanes(self.bits).map_while(|lane| Some((lane, *self.logits.get(lane as usize)?)))
    }

    /// False only if no allowed logit is above `floor`.
    #[inline(always)]
    pub(super) fn may_exceed(&self, floor: f32) -> bool {
        // With no early exit, the compiler can use vector comparisons.
        self.dense().is_none_or(|logits| logits.iter().fold(false, |any, &x| any | (x > floor)))
    }
}

/// The bits that are set, ascending.
#[inline]
pub(super) fn lanes(mut bits: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lane = (bits != 0).then(|| bits.trailing_zeros())?;
        bits &= bits - 1;
        Some(lane)
    })
}

/// Visits, in order, each allowed token whose logit is above a floor. A visit returns the new floor.
pub(super) fn rising(logits: &[f32], mask: &[u32], mut visit: impl FnMut(TokenId, f32) -> f32) {
    let mut floor = f32::NEG_INFINITY;
    for word in words(logits, mask) {
        if word.may_exceed(floor) {
            for (lane, logit) in word.allowed() {
                if logit > floor {
                    floor = visit(word.first + lane, logit);
                }
            }
        }
    }
}
