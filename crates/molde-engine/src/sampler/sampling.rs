//! The settings of a sampler.

/// How to choose among the allowed tokens. The penalties come first. The filters then apply in
/// the order of the fields, and keep or drop equally likely tokens together.
///
/// Penalties count the tokens that were chosen for this reply. They spare whitespace, and every
/// token that holds some of JSON's punctuation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sampling {
    /// Divides the logits. Zero, the default, always takes the likeliest token of the answer.
    pub temperature: f32,
    /// At temperature 0, takes the likeliest token while the model thinks too. By default thoughts
    /// are drawn as the model's makers recommend, since greedy ones tend to loop.
    pub greedy_thinking: bool,
    /// Keeps only this many of the likeliest tokens. Zero keeps all.
    pub top_k: Option<u32>,
    /// Keeps the fewest likeliest tokens that together hold this share of the probability.
    pub top_p: Option<f32>,
    /// Keeps the tokens that are at least this fraction as likely as the best.
    pub min_p: Option<f32>,
    /// Is taken off the logit of each token that was chosen before. From -2 to 2.
    pub presence_penalty: f32,
    /// Is taken off once for each time that it was. From -2 to 2.
    pub frequency_penalty: f32,
    /// Divides the logit of such a token, or multiplies it if it is negative. 1 changes nothing.
    pub repetition_penalty: Option<f32>,
    /// Makes the draws repeatable.
    pub seed: Option<u64>,
}

impl Sampling {
    /// Sets [`temperature`](Self::temperature), for thoughts as well. So zero also sets
    /// [`greedy_thinking`](Self::greedy_thinking).
    #[must_use]
    pub fn with_temperature(mut self, temperature: f32) -> Self {
        (self.temperature, self.greedy_thinking) = (temperature, temperature == 0.0);
        self
    }

    /// Sets [`top_k`](Self::top_k).
    #[must_use]
    pub fn with_top_k(mut self, top_k: u32) -> Self {
        self.top_k = Some(top_k);
        self
    }

    /// Sets [`top_p`](Self::top_p).
    #[must_use]
    pub fn with_top_p(mut self, top_p: f32) -> Self {
        self.top_p = Some(top_p);
        self
    }

    /// Sets [`min_p`](Self::min_p).
    #[must_use]
    pub fn with_min_p(mut self, min_p: f32) -> Self {
        self.min_p = Some(min_p);
        self
    }

    /// Sets [`presence_penalty`](Self::presence_penalty).
    #[must_use]
    pub fn with_presence_penalty(mut self, presence_penalty: f32) -> Self {
        self.presence_penalty = presence_penalty;
        self
    }

    /// Sets [`frequency_penalty`](Self::frequency_penalty).
    #[must_use]
    pub fn with_frequency_penalty(mut self, frequency_penalty: f32) -> Self {
        self.frequency_penalty = frequency_penalty;
        self
    }

    /// Sets [`repetition_penalty`](Self::repetition_penalty).
    #[must_use]
    pub fn with_repetition_penalty(mut self, repetition_penalty: f32) -> Self {
        self.repetition_penalty = Some(repetition_penalty);
        self
    }

    /// Whether any penalty has an effect.
    pub fn has_penalties(&self) -> bool {
        self.presence_penalty != 0.0
            || self.frequency_penalty != 0.0
            || self.repetition_penalty.is_some_and(|factor| factor != 1.0)
    }

    /// Sets [`seed`](Self::seed).
    #[must_use]
    pub fn with_seed(mut self, seed: u64) -> Self {
        self.seed = Some(seed);
        self
    }
}
