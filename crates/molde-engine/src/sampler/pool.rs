//! The tokens that a draw chooses among, with their weights.
//!
//! Weights are kept in blocks of one mask word, so that a dense mask is weighed with vector
//! instructions, and a draw skips a block by its total. No block is without weight.

use std::f32::consts::{LN_2, LOG2_E};

use molde_grammar::TokenId;

use super::scan::{Word, lanes, words};

#[derive(Clone, Debug, Default)]
pub(super) struct Pool(Vec<Block>);

#[derive(Clone, Debug)]
struct Block {
    first: TokenId,
    total: f32,
    weights: [f32; 32],
}

/// How logits become weights. The best token weighs 1.
#[derive(Clone, Copy)]
pub(super) struct Scale {
    pub(super) best: f32,
    pub(super) temperature: f32,
    /// Logits up to this one weigh nothing.
    pub(super) floor: f32,
}

impl Pool {
    pub(super) fn fill(&mut self, logits: &[f32], mask: &[u32], scale: Scale) {
        let Scale { best, temperature, floor } = scale;
        let steepness = (LOG2_E / temperature).min(f32::MAX);
        let weigh = |logit: f32| if logit > floor { exp2((logit - best) * steepness) } else { 0.0 };
        self.0.clear();
        self.0.reserve(mask.len());
        for word in words(logits, mask).filter(|word| word.may_exceed(floor)) {
            let weights = weigh_word(&word, weigh);
            let total = sum(&weights);
            if total > 0.0 {
                self.0.push(Block { first: word.first, total, weights });
            }
        }
    }

    pub(super) fn total(&self) -> f64 {
        self.0.iter().map(|block| f64::from(block.total)).sum()
    }

    /// Drops the tokens that weigh `limit` or less.
    pub(super) fn keep_above(&mut self, limit: f32) {
        self.0.retain_mut(|block| {
            block.total > limit && {
                block.weights = block.weights.map(|w| if w > limit { w } else { 0.0 });
                block.total = sum(&block.weights);
                block.total > 0.0
            }
        });
    }

    /// A token and its weight, drawn in proportion to the weights.
    pub(super) fn draw(&self, rng: &mut fastrand::Rng) -> Option<(TokenId, f32)> {
        let block = &self.0[pick(self.0.iter().map(|block| block.total), rng)?];
        let lane = pick(block.weights.iter().copied(), rng)?;
        Some((block.first + lane as TokenId, block.weights[lane]))
    }
}

#[inline]
fn weigh_word(word: &Word, weigh: impl Fn(f32) -> f32) -> [f32; 32] {
    let mut weights = [0.0; 32];
    match word.dense() {
        Some(logits) => {
            weights.iter_mut().zip(logits).for_each(|(weight, &logit)| *weight = weigh(logit));
            lanes(!word.bits).for_each(|masked| weights[masked as usize] = 0.0);
        }
        None => word.allowed().for_each(|(lane, logit)| weights[lane as usize] = weigh(logit)),
    }
    weights
}

/// The index of one of the weights, drawn in proportion to them.
fn pick(weights: impl Iterator<Item = f32> + Clone, rng: &mut fastrand::Rng) -> Option<usize> {
    let weights = weights.map(f64::from);
    let (goal, mut passed) = (rng.f64() * weights.clone().sum::<f64>(), 0.0);
    weights.into_iter().position(|weight| {
        passed += weight;
        passed > goal
    })
}

/// Adds in four lanes. A plain sum is one chain of additions, which cannot be vectorised.
#[inline]
fn sum(weights: &[f32; 32]) -> f32 {
    let add = |sums: [f32; 4], more: &[f32; 4]| std::array::from_fn(|i| sums[i] + more[i]);
    weights.as_chunks().0.iter().fold([0.0; 4], add).iter().sum()
}

/// Two to a power from -126 to 0, within six parts in 100,000. Unlike `f32::exp2` it makes no call,
/// so it vectorises (`cargo bench --bench sample`).
#[inline]
fn exp2(power: f32) -> f32 {
    /// Adding this rounds to a whole number, and leaves that in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    let shifted = power + ROUNDER;
    let whole = f32::from_bits(shifted.to_bits().wrapping_add(127) << 23);
    let x = power - (shifted - ROUNDER);
    // Taylor's series, grouped so that few products wait for each other.
    let a = LN_2 * LN_2 / 2.0;
    let (b, c) = (a * LN_2 / 3.0, a * a / 6.0);
    whole * ((1.0 + LN_2 * x) + x * x * ((a + b * x) + c * (x * x)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_power_of_two_is_close() {
        assert_eq!(super::exp2(0.0), 1.0);
        for power in (0..10_000).map(|step| step as f32 / -99.0) {
            let error = super::exp2(power) / power.exp2() - 1.0;
            assert!(error.abs() < 6e-5, "{error} at {power}");
        }
    }
}
