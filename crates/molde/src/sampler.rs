//! Chooses the next token from logits and a mask.
//!
//! The mask comes first, so no filter can leave only illegal tokens. Every pass over the logits
//! is one [`scan`], which looks only for values above a floor. Nothing is ever fully sorted, and
//! after the first call nothing is allocated.

use molde_grammar::TokenId;

/// Tokens less likely than the best by this many nats are never drawn. Even a million of them
/// would together hold about one part in 100,000 of the probability.
const NEGLIGIBLE: f32 = 25.0;

/// Up to this many allowed tokens in a mask word are looked at one by one.
const SPARSE: u32 = 4;

/// How to choose among the allowed tokens. The filters apply in the order of the fields.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sampling {
    /// Divides the logits. Zero, the default, always takes the likeliest token.
    pub temperature: f32,
    /// Keeps only this many of the likeliest tokens. Zero keeps all.
    pub top_k: Option<u32>,
    /// Keeps the fewest likeliest tokens that together hold this share of the probability.
    pub top_p: Option<f32>,
    /// Keeps the tokens that are at least this fraction as likely as the best.
    pub min_p: Option<f32>,
    /// Makes the draws repeatable.
    pub seed: Option<u64>,
}

/// Draws tokens for one sequence.
///
/// ```
/// use molde::{Sampler, Sampling};
///
/// let mut sampler = Sampler::new(Sampling::default());
/// // Token 1 is the likeliest, but only tokens 0 and 2 are allowed.
/// assert_eq!(sampler.sample(&[0.5, 9.0, 2.0], &[0b101]), Some(2));
/// ```
#[derive(Clone, Debug)]
pub struct Sampler {
    sampling: Sampling,
    rng: fastrand::Rng,
    candidates: Vec<Candidate>,
}

#[derive(Clone, Copy, Debug)]
struct Candidate {
    token: TokenId,
    /// First the logit, then the probability relative to the best token's.
    score: f32,
}

impl Sampler {
    /// A sampler at the start of its random sequence.
    pub fn new(sampling: Sampling) -> Self {
        let rng = sampling.seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed);
        Self { sampling, rng, candidates: Vec::new() }
    }

    /// Chooses a token whose bit is set in `mask`: token `t` is bit `t % 32` of word `t / 32`.
    ///
    /// Returns `None` if no allowed token has a logit above negative infinity.
    pub fn sample(&mut self, logits: &[f32], mask: &[u32]) -> Option<TokenId> {
        let mut best = None;
        scan(logits, mask, f32::NEG_INFINITY, |candidate| best.insert(candidate).score);
        let best = best?;
        if self.sampling.temperature > 0.0 && best.score.is_finite() {
            self.gather(logits, mask, best.score);
            self.filter(best.score);
            return Some(self.draw().unwrap_or(best.token));
        }
        Some(best.token)
    }

    /// Collects the `top_k` likeliest tokens, less those that no later filter would keep.
    fn gather(&mut self, logits: &[f32], mask: &[u32], best: f32) {
        let Sampling { temperature, top_k, top_p, min_p, .. } = self.sampling;
        let top_k = top_k.filter(|&k| k > 0).map_or(usize::MAX, |k| k as usize);
        // Top-p weighs the tokens that min-p drops afterwards, so with it they must be gathered.
        let reach = match (top_p, min_p) {
            (None, Some(min_p)) => NEGLIGIBLE.min(-min_p.ln()),
            _ => NEGLIGIBLE,
        };
        let mut floor = (best - temperature * reach).next_down();
        let candidates = &mut self.candidates;
        candidates.clear();
        candidates.reserve(logits.len());
        scan(logits, mask, floor, |candidate| {
            candidates.push(candidate);
            if candidates.len() == top_k.saturating_mul(2) {
                floor = keep_best(candidates, top_k);
            }
            floor
        });
        if candidates.len() > top_k {
            keep_best(candidates, top_k);
        }
    }

    /// Turns logits into weights, then applies top-p and min-p.
    fn filter(&mut self, best: f32) {
        for candidate in &mut self.candidates {
            candidate.score = ((candidate.score - best) / self.sampling.temperature).exp();
        }
        if let Some(top_p) = self.sampling.top_p.filter(|&share| share < 1.0) {
            let size = nucleus_size(&mut self.candidates, top_p);
            self.candidates.truncate(size);
        }
        if let Some(min_p) = self.sampling.min_p {
            self.candidates.retain(|candidate| candidate.score >= min_p);
        }
    }

    fn draw(&mut self) -> Option<TokenId> {
        let mut left = self.rng.f64() * weight(&self.candidates);
        let drawn = self.candidates.iter().find(|candidate| {
            left -= f64::from(candidate.score);
            left < 0.0
        });
        drawn.map(|candidate| candidate.token)
    }
}

/// Visits, in order, each allowed token whose logit is above `floor`. A visit returns the new floor.
///
/// A dense word is first tested whole, without its mask: that comparison vectorises, and almost
/// always shows that the word can be skipped. A sparse word touches only its allowed logits.
fn scan(logits: &[f32], mask: &[u32], mut floor: f32, mut visit: impl FnMut(Candidate) -> f32) {
    for (index, (block, &word)) in logits.chunks(32).zip(mask).enumerate() {
        if word == 0 || (word.count_ones() > SPARSE && !may_exceed(block, floor)) {
            continue;
        }
        let mut bits = word;
        while bits != 0 {
            let bit = bits.trailing_zeros();
            bits &= bits - 1;
            if let Some(&score) = block.get(bit as usize).filter(|&&logit| logit > floor) {
                floor = visit(Candidate { token: index as TokenId * 32 + bit, score });
            }
        }
    }
}

fn may_exceed(block: &[f32], floor: f32) -> bool {
    // A fixed length and no early exit are what let the compiler use vector comparisons.
    let any_above = |block: &[f32; 32]| block.iter().fold(false, |any, &x| any | (x > floor));
    block.first_chunk().is_none_or(any_above)
}

/// Moves the `count` best candidates to the front, in any order, and returns the least of them.
fn partition(candidates: &mut [Candidate], count: usize) -> f32 {
    candidates.select_nth_unstable_by(count - 1, |a, b| b.score.total_cmp(&a.score)).1.score
}

fn keep_best(candidates: &mut Vec<Candidate>, count: usize) -> f32 {
    let least = partition(candidates, count);
    candidates.truncate(count);
    least
}

/// Moves to the front the fewest best candidates that hold `share` of the weight, and counts
/// them. Halving by selection takes linear time in all.
fn nucleus_size(candidates: &mut [Candidate], share: f32) -> usize {
    let mut missing = f64::from(share) * weight(candidates);
    // Those before `start` are in the nucleus, and its last member is in `start..end`.
    let (mut start, mut end) = (0, candidates.len());
    while end - start > 1 {
        let middle = start.midpoint(end);
        partition(&mut candidates[start..end], middle - start);
        let upper = weight(&candidates[start..middle]);
        if upper >= missing {
            end = middle;
        } else {
            missing -= upper;
            start = middle;
        }
    }
    end
}

fn weight(candidates: &[Candidate]) -> f64 {
    candidates.iter().map(|candidate| f64::from(candidate.score)).sum()
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// The tokens that the filters keep, found the plain way: by sorting.
    fn reference(logits: &[f32], mask: &[u32], sampling: Sampling) -> BTreeSet<usize> {
        let mut tokens: Vec<_> =
            (0..logits.len()).filter(|t| mask[t / 32] >> (t % 32) & 1 == 1).collect();
        tokens.sort_by(|&a, &b| logits[b].total_cmp(&logits[a]));
        tokens.truncate(sampling.top_k.map_or(usize::MAX, |k| k as usize));
        let weight =
            |t: usize| f64::from((logits[t] - logits[tokens[0]]) / sampling.temperature).exp();
        let total: f64 = tokens.iter().map(|&t| weight(t)).sum();
        let mut before = 0.0;
        let kept = tokens.iter().copied().take_while(|&t| {
            let inside = before < f64::from(sampling.top_p.unwrap_or(2.0)) * total;
            before += weight(t);
            inside && weight(t) >= f64::from(sampling.min_p.unwrap_or(0.0))
        });
        kept.collect()
    }

    #[test]
    fn the_filters_keep_what_a_full_sort_would() {
        for seed in 0..500 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let logits: Vec<_> = (0..rng.usize(1..300)).map(|_| rng.f32() * 8.0 - 4.0).collect();
            let density = rng.f32();
            let mut word = || (0..32).fold(0, |word, _| word << 1 | u32::from(rng.f32() < density));
            let mut mask: Vec<_> = logits.chunks(32).map(|_| word()).collect();
            mask[0] |= 1;
            let sampling = Sampling {
                temperature: 0.5 + rng.f32(),
                top_k: rng.bool().then(|| rng.u32(1..40)),
                top_p: rng.bool().then(|| 0.01 + 0.98 * rng.f32()),
                min_p: rng.bool().then(|| rng.f32()),
                seed: Some(seed),
            };
            let expected = reference(&logits, &mask, sampling);
            let mut sampler = Sampler::new(sampling);
            let drawn = sampler.sample(&logits, &mask).unwrap() as usize;
            let kept: BTreeSet<_> = sampler.candidates.iter().map(|c| c.token as usize).collect();
            assert_eq!(kept, expected, "seed {seed}");
            assert!(kept.contains(&drawn), "seed {seed}");

            let greedy = Sampler::new(Sampling::default()).sample(&logits, &mask).unwrap();
            let best = reference(&logits, &mask, Sampling { top_k: Some(1), ..sampling });
            assert_eq!(best, BTreeSet::from([greedy as usize]), "seed {seed}");
        }
    }

    #[test]
    fn draws_follow_the_probabilities_among_allowed_tokens() {
        let logits = [0.1_f32, 0.9, 0.3, 0.6].map(|p| 2.0 * p.ln());
        let sampling = Sampling { temperature: 2.0, seed: Some(7), ..Sampling::default() };
        let mut sampler = Sampler::new(sampling);
        let mut shares = [0.0_f64; 4];
        for _ in 0..20_000 {
            shares[sampler.sample(&logits, &[0b1101]).unwrap() as usize] += 1.0 / 20_000.0;
        }
        for (share, expected) in shares.into_iter().zip([0.1, 0.0, 0.3, 0.6]) {
            assert!((share - expected).abs() < 0.01, "{shares:?}");
        }
    }

    #[test]
    fn odd_logits_never_give_a_masked_token() {
        for (why, logits, mask, expected) in [
            ("an empty mask", [1.0, 2.0], 0b00, None),
            ("a bit past the logits", [1.0, 2.0], 0b100, None),
            ("not a number", [f32::NAN, -3.0], 0b11, Some(1)),
            ("only a banned token is allowed", [f32::NEG_INFINITY, 2.0], 0b01, None),
            ("an infinite logit", [1.0, f32::INFINITY], 0b11, Some(1)),
            ("the masked token is certain", [-900.0, 900.0], 0b01, Some(0)),
        ] {
            for temperature in [0.0, 1e-30, 1.0] {
                let mut sampler = Sampler::new(Sampling { temperature, ..Sampling::default() });
                assert_eq!(sampler.sample(&logits, &[mask]), expected, "{why} at {temperature}");
            }
        }
    }
}
