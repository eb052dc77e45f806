//! How a readout's outputs are mixed with the model's own probabilities.
//!
//! The examples say nothing of an option that none of them has. So such options keep the model's
//! probability, perhaps scaled down, and only the rest is shared out anew.

use serde::{Deserialize, Serialize};

/// The model's probabilities count as at least this, since it is often wrong to be surer.
pub(crate) const LEAST_PROBABILITY: f32 = 1e-4;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub(super) struct Blend {
    /// The weights of the readout's output, and of the logarithm of the model's probability.
    readout: f32,
    model: f32,
    /// What the odds of the options without examples are multiplied by.
    novelty: f32,
}

/// What is known of one option.
#[derive(Clone, Copy)]
pub(super) struct Evidence {
    pub probability: f32,
    /// `None` if no example has the option.
    pub output: Option<f32>,
}

impl Blend {
    /// It gives the model's own probabilities.
    pub const NEUTRAL: Self = Self { readout: 0.0, model: 1.0, novelty: 1.0 };

    /// Those among which cross-validation chooses.
    pub fn candidates() -> impl Iterator<Item = Self> {
        let weights = [1.5, 3.0, 4.5, 6.0, 8.0, 11.0, 15.0, 20.0].into_iter();
        let pairs = weights.flat_map(|it| [0.1, 0.25, 0.45, 0.7, 1.0].map(|model| (it, model)));
        pairs
            .flat_map(|(readout, model)| [1.0, 0.3].map(|novelty| Self { readout, model, novelty }))
    }

    /// How far it is from the model's own opinion.
    pub fn boldness(self) -> f32 {
        self.readout
    }

    pub fn probabilities(self, options: &[Evidence]) -> Vec<f32> {
        let score = |option: &Evidence| {
            let own = option.probability.max(LEAST_PROBABILITY).ln();
            option.output.map(|output| self.readout * output + self.model * own)
        };
        let best = options.iter().filter_map(score).fold(f32::NEG_INFINITY, f32::max);
        let weights =
            Vec::from_iter(options.iter().map(|it| score(it).map(|it| (it - best).exp())));
        let all_weights: f32 = weights.iter().flatten().sum();

        let own = |is_known| {
            let alike = options.iter().filter(|it| it.output.is_some() == is_known);
            alike.map(|it| it.probability).sum::<f32>()
        };
        let known = own(true).max(LEAST_PROBABILITY);
        let total = known + self.novelty * own(false);
        let share = |(option, weight): (&Evidence, Option<f32>)| {
            weight.map_or(self.novelty * option.probability, |it| known * it / all_weights) / total
        };
        options.iter().zip(weights).map(share).collect()
    }
}
