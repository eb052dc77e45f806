//! From what confidence on an answer can be accepted unchecked.
//!
//! Take the trials from the surest down. The first 60 have one error, and the wish is at most 10%. Were
//! the true rate 10%, so few errors would come up in 1.4% of samples, so those 60 pass. The threshold is
//! that of the longest such run.

use serde::{Deserialize, Serialize};

/// The chance of a fluke that one run may have. Many runs are tried, so it is well under the one in
/// ten that the manual promises for all of them together.
const FLUKE: f64 = 0.025;

/// An answer to a labelled row that was not learnt from.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Trial {
    /// The product of the probabilities of its labelled fields.
    pub confidence: f32,
    /// Whether all of those were right.
    pub is_right: bool,
}

/// The confidence from which answers are accepted unchecked.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Threshold {
    /// The least that is accepted.
    pub confidence: f32,
    /// The trials that reach it.
    pub accepted: usize,
    /// Those of them that were wrong.
    pub errors: usize,
}

impl Trial {
    /// A trial with this outcome.
    pub fn new(confidence: f32, is_right: bool) -> Self {
        Self { confidence, is_right }
    }
}

impl Threshold {
    /// Every threshold that tells some of `trials` apart, from the highest down.
    pub fn all(trials: &[Trial]) -> Vec<Self> {
        let mut trials = trials.to_vec();
        trials.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
        let (mut accepted, mut errors) = (0, 0);
        let lower = |alike: &[Trial]| {
            accepted += alike.len();
            errors += alike.iter().filter(|trial| !trial.is_right).count();
            Self { confidence: alike[0].confidence, accepted, errors }
        };
        trials.chunk_by(|a, b| a.confidence == b.confidence).map(lower).collect()
    }

    /// The lowest at which, nine times in ten, at most the share `max_error` of accepted answers is
    /// wrong. `None` if the trials vouch for none.
    pub fn for_error(trials: &[Trial], max_error: f64) -> Option<Self> {
        let passes = |it: &Self| it.confidence > 0.0 && it.chance_at(max_error) <= FLUKE;
        Self::all(trials).into_iter().rfind(passes)
    }

    /// The fewest trials that can vouch for `max_error`, if all are right.
    pub fn trials_needed(max_error: f64) -> usize {
        (FLUKE.ln() / (-max_error).ln_1p()).ceil() as usize
    }

    /// The chance of no more errors than these, at a true `rate`.
    fn chance_at(&self, rate: f64) -> f64 {
        let (count, log_odds) = (self.accepted as f64, (rate / (1.0 - rate)).ln());
        let mut log_chance = count * (-rate).ln_1p();
        let chances = (0..=self.errors).map(|errors| {
            let (chance, errors) = (log_chance.exp(), errors as f64);
            log_chance += ((count - errors) / (errors + 1.0)).ln() + log_odds;
            chance
        });
        chances.sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_chance_is_the_binomial_one() {
        let chance = Threshold { confidence: 1.0, accepted: 60, errors: 1 }.chance_at(0.1);
        assert!((chance - 0.013777).abs() < 1e-5, "{chance}");
        let flawless = |count| vec![Trial::new(0.9, true); count];
        let needed = Threshold::trials_needed(0.1);
        assert!(Threshold::for_error(&flawless(needed), 0.1).is_some());
        assert!(Threshold::for_error(&flawless(needed - 1), 0.1).is_none());
    }

    /// The worst case is a confidence that says nothing, with a rate just over the wish.
    #[test]
    fn a_rate_that_is_too_high_passes_at_most_once_in_ten() {
        let mut rng = fastrand::Rng::with_seed(1);
        for count in [100, 300] {
            let passes = (0..1000).filter(|_| {
                let trials = (0..count).map(|_| Trial::new(rng.f32(), rng.f64() > 0.102));
                Threshold::for_error(&Vec::from_iter(trials), 0.1).is_some()
            });
            let passes = passes.count();
            assert!(passes <= 100, "{passes} of 1000 with {count} trials");
        }
    }
}
