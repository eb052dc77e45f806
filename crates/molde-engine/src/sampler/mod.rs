//! Chooses the next token from logits and a mask.
//!
//! The mask comes first, so no filter can leave only illegal tokens. Nothing is ever sorted, and
//! after the first calls nothing is allocated.

mod penalties;
mod pool;
mod sampling;
mod scan;
mod thoughts;

use molde_grammar::TokenId;

use self::penalties::Penalties;
use self::pool::{Pool, Scale};
pub use self::sampling::Sampling;

/// Tokens less likely than the best by this many nats are never drawn. Even a million of them
/// would together hold about one part in 100,000 of the probability.
const NEGLIGIBLE: f32 = 25.0;

/// Draws tokens for one sequence.
///
/// ```
/// # use molde_engine as molde;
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
    /// The highest logits, while top-k looks for them.
    leaders: Vec<f32>,
    pool: Pool,
    penalties: Penalties,
    penalised_logits: Vec<f32>,
}

impl Sampler {
    /// A sampler at the start of its random sequence.
    pub fn new(sampling: Sampling) -> Self {
        let rng = sampling.seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed);
        let (leaders, pool, penalties, penalised_logits) = Default::default();
        Self { sampling, rng, leaders, pool, penalties, penalised_logits }
    }

    /// Goes on with other settings, but with the same random sequence and the same counts.
    pub(crate) fn switch_to(&mut self, sampling: Sampling) {
        self.sampling = sampling;
    }

    /// Counts a token that was chosen, whose bytes are `text`, towards the penalties.
    pub fn record(&mut self, token: TokenId, text: &[u8]) {
        if self.sampling.has_penalties() {
            self.penalties.record(token, text);
        }
    }

    /// Chooses a token whose bit is set in `mask`: token `t` is bit `t % 32` of word `t / 32`.
    ///
    /// Returns `None` if no allowed token has a logit above negative infinity.
    pub fn sample(&mut self, logits: &[f32], mask: &[u32]) -> Option<TokenId> {
        let mut buffer = std::mem::take(&mut self.penalised_logits);
        let token = self.choose(self.penalties.apply(&self.sampling, logits, &mut buffer), mask);
        self.penalised_logits = buffer;
        token
    }

    fn choose(&mut self, logits: &[f32], mask: &[u32]) -> Option<TokenId> {
        let mut best = None;
        scan::rising(logits, mask, |token, logit| best.insert((token, logit)).1);
        let ((likeliest, best), temperature) = (best?, self.sampling.temperature);
        if temperature > 0.0 && best.is_finite() {
            let least = (best - temperature * self.reach()).max(self.least_of_top_k(logits, mask));
            self.pool.fill(logits, mask, Scale { best, temperature, floor: least.next_down() });
            return self.draw().or(Some(likeliest));
        }
        Some(likeliest)
    }

    /// How far below the best, in nats, a token can still matter.
    fn reach(&self) -> f32 {
        match (self.sampling.top_p, self.sampling.min_p) {
            (None, Some(min_p)) => NEGLIGIBLE.min(-min_p.ln()),
            // Top-p also weighs the tokens that min-p drops afterwards.
            _ => NEGLIGIBLE,
        }
    }

    fn least_of_top_k(&mut self, logits: &[f32], mask: &[u32]) -> f32 {
        let mut least = f32::NEG_INFINITY;
        let Some(k) = self.sampling.top_k.filter(|&k| k > 0).map(|k| k as usize) else {
            return least;
        };
        let keep_k = |leaders: &mut Vec<f32>| {
            let least = *leaders.select_nth_unstable_by(k - 1, |a, b| b.total_cmp(a)).1;
            leaders.truncate(k);
            least
        };
        self.leaders.clear();
        scan::rising(logits, mask, |_, logit| {
            self.leaders.push(logit);
            if self.leaders.len() / 2 == k {
                least = keep_k(&mut self.leaders);
            }
            least
        });
        if self.leaders.len() >= k { keep_k(&mut self.leaders) } else { least }
    }

    /// Top-p is met by rejection, with no need to find the nucleus. A token is in it unless the
    /// likelier ones hold the share already, and then only those are left for the next draw.
    fn draw(&mut self) -> Option<TokenId> {
        let share = self.sampling.top_p.map(|top_p| f64::from(top_p) * self.pool.total());
        if let Some(min_p) = self.sampling.min_p {
            self.pool.keep_above(min_p.next_down());
        }
        loop {
            let (token, weight) = self.pool.draw(&mut self.rng)?;
            let Some(share) = share else { return Some(token) };
            self.pool.keep_above(weight);
            if self.pool.total() < share {
                return Some(token);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The probability of each token, found the plain way: by sorting.
    fn reference(logits: &[f32], mask: &[u32], sampling: Sampling) -> Vec<f64> {
        let mut tokens: Vec<_> =
            (0..logits.len()).filter(|t| mask[t / 32] >> (t % 32) & 1 == 1).collect();
        tokens.sort_by(|&a, &b| logits[b].total_cmp(&logits[a]));
        tokens.truncate(sampling.top_k.map_or(usize::MAX, |k| k as usize));
        let weight =
            |t: usize| f64::from((logits[t] - logits[tokens[0]]) / sampling.temperature).exp();
        let total: f64 = tokens.iter().map(|&t| weight(t)).sum();
        let (mut weights, mut kept) = (vec![0.0; logits.len()], 0.0);
        for &t in &tokens {
            if kept < f64::from(sampling.top_p.unwrap_or(2.0)) * total
                && weight(t) >= f64::from(sampling.min_p.unwrap_or(0.0))
            {
                (weights[t], kept) = (weight(t), kept + weight(t));
            }
        }
        weights.iter().map(|weight| weight / kept).collect()
    }

    #[test]
    fn draws_follow_the_probabilities_that_a_full_sort_gives() {
        const DRAWS: f64 = 2000.0;
        for seed in 0..100 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let logits: Vec<_> = (0..rng.usize(1..150)).map(|_| rng.f32() * 8.0 - 4.0).collect();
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
                ..Sampling::default()
            };
            let (mut sampler, mut counts) = (Sampler::new(sampling), vec![0.0; logits.len()]);
            for _ in 0..DRAWS as usize {
                counts[sampler.sample(&logits, &mask).unwrap() as usize] += 1.0;
            }
            for (count, p) in counts.into_iter().zip(reference(&logits, &mask, sampling)) {
                let slack = if p == 0.0 { 0.0 } else { 4.5 * (DRAWS * p * (1.0 - p)).sqrt() + 3.0 };
                assert!((count - DRAWS * p).abs() <= slack, "seed {seed}: {count} draws at {p}");
            }

            let greedy = Sampler::new(Sampling::default()).sample(&logits, &mask).unwrap();
            let best = reference(&logits, &mask, Sampling { top_k: Some(1), ..sampling });
            assert_eq!(best[greedy as usize], 1.0, "seed {seed}");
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
            for temperature in [0.0, 1e-45, 1e-30, 1.0, f32::INFINITY] {
                for top_p in [None, Some(0.0), Some(f32::NAN)] {
                    let sampling = Sampling { temperature, top_p, ..Sampling::default() };
                    let drawn = Sampler::new(sampling).sample(&logits, &[mask]);
                    assert_eq!(drawn, expected, "{why} with {sampling:?}");
                }
            }
        }
    }
}
