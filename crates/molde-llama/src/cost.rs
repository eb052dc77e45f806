//! What a pass costs on this machine, fitted to the passes that have run.
//!
//! A pass has a fixed part, which is mostly the reading of the weights, and a part for each token.
//! If one token takes 22 ms and eleven take 42, those are 20 ms and 2 ms.

use std::time::Duration;

/// What to expect before any pass, where weights are floats: they take long to read, and need no unpacking.
pub(crate) const TOKEN_COST_OF_FLOATS: f32 = 0.1;

/// The share of its weight that a pass keeps with each later one.
const FADING: f64 = 0.995;

/// The weight of passes below which nothing is said.
const ENOUGH_PASSES: f64 = 16.0;

/// A draft rides in a pass of about this size at most. Tokens in larger ones are cheaper.
const LARGEST_PASS: usize = 96;

/// Sums for least squares. Each pass is divided by its time, so that errors count as shares, and a
/// pass that other work held up counts for little.
#[derive(Clone, Copy, Default)]
pub(crate) struct Costs {
    passes: f64,
    /// Of 1, of the tokens and of their square, each over the square of the time.
    squares: [f64; 3],
    /// Of 1 and of the tokens, each over the time.
    sums: [f64; 2],
}

impl Costs {
    pub fn observe(&mut self, tokens: usize, time: Duration) {
        if tokens > LARGEST_PASS || time.is_zero() {
            return;
        }
        let (one, many) = (1.0 / time.as_secs_f64(), tokens as f64 / time.as_secs_f64());
        let totals = [&mut self.passes].into_iter().chain(&mut self.squares).chain(&mut self.sums);
        let terms = [1.0, one * one, one * many, many * many, one, many];
        totals.zip(terms).for_each(|(total, term)| *total = *total * FADING + term);
    }

    /// One more token, as a share of a pass of one. `None` until passes of different sizes have run.
    pub fn token_cost(&self) -> Option<f32> {
        let ([ones, mixed, manys], [one, many]) = (self.squares, self.sums);
        let are_varied = ones * manys > 1.05 * mixed * mixed;
        // Both lack the same divisor.
        let (fixed, each) = (one * manys - many * mixed, many * ones - one * mixed);
        let share = (each / (fixed + each)) as f32;
        (self.passes >= ENOUGH_PASSES && are_varied && fixed + each > 0.0)
            .then(|| share.clamp(0.01, 0.9))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(passes: impl Iterator<Item = (usize, u64)>) -> Option<f32> {
        let mut costs = Costs::default();
        passes.for_each(|(tokens, time)| costs.observe(tokens, Duration::from_millis(time)));
        costs.token_cost()
    }

    fn varied(fixed: u64, each: u64) -> impl Iterator<Item = (usize, u64)> {
        (1..=12).cycle().map(move |tokens| (tokens as usize, fixed + each * tokens))
    }

    #[test]
    fn finds_the_share_of_a_token_in_spite_of_stalls() {
        let stalls = [(1, 900), (12, 900)].into_iter();
        let cost = after(varied(18, 2).take(40).chain(stalls)).unwrap();
        assert!((cost - 0.1).abs() < 0.005, "{cost}");
    }

    #[test]
    fn follows_a_machine_that_changes() {
        let cost = after(varied(18, 2).take(500).chain(varied(10, 10).take(2000))).unwrap();
        assert!((cost - 0.5).abs() < 0.01, "{cost}");
    }

    #[test]
    fn says_nothing_of_few_passes_or_of_passes_of_one_size() {
        assert_eq!(after(varied(18, 2).take(10)), None);
        assert_eq!(after(std::iter::repeat_n((4, 26), 100)), None);
    }
}
