//! How thoughts are drawn for a request that names no temperature.
//!
//! Models that think are known to repeat themselves without end under greedy decoding. So their
//! thoughts are drawn at random, from a fixed seed, and only the answer is greedy.

use molde_backend::Recommendation;

use super::Sampling;

// For what a model's file does not say. These are what Qwen3's makers advise for thinking.
const TEMPERATURE: f32 = 0.6;
const TOP_K: u32 = 20;
const TOP_P: f32 = 0.95;

const SEED: u64 = 0;

impl Sampling {
    /// The request's own settings come first, and a recommendation that is out of range is none.
    pub(crate) fn for_thoughts(self, recommended: &Recommendation) -> Self {
        if self.temperature != 0.0 || self.greedy_thinking {
            return self;
        }
        let temperature = recommended.temperature.filter(|it| (0.0..f32::INFINITY).contains(it));
        let share = |share: Option<f32>| share.filter(|it| (0.0..=1.0).contains(it));
        Self {
            temperature: temperature.unwrap_or(TEMPERATURE),
            top_k: self.top_k.or(recommended.top_k).or(Some(TOP_K)),
            top_p: self.top_p.or(share(recommended.top_p)).or(Some(TOP_P)),
            min_p: self.min_p.or(share(recommended.min_p)),
            seed: self.seed.or(Some(SEED)),
            ..self
        }
    }
}
