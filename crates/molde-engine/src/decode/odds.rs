//! From logits to probabilities.

use molde_grammar::TokenId;

/// Tokens this many nats below the favourite add nothing to a sum.
const NEGLIGIBLE: f32 = 20.0;

/// Stands for the logarithm of zero, so that sums and differences stay finite.
pub(super) const NEVER: f32 = -1e4;

/// What a model thinks of each token at one position, with no mask and at temperature 1.
pub(super) struct Odds<'a> {
    logits: &'a [f32],
    log_total: f32,
}

impl<'a> Odds<'a> {
    pub fn new(logits: &'a [f32]) -> Self {
        Self { logits, log_total: log_sum(logits.iter().copied()) }
    }

    pub fn log_probability(&self, token: TokenId) -> f32 {
        match self.logits.get(token as usize) {
            Some(&logit) if logit == self.log_total => 0.0,
            Some(logit) => (logit - self.log_total).max(NEVER),
            None => NEVER,
        }
    }

    /// The probability that the token is one of these.
    pub fn of_any(&self, tokens: impl Iterator<Item = TokenId>) -> f32 {
        tokens.map(|token| self.log_probability(token).exp()).sum()
    }

    pub fn best_of(&self, tokens: impl Iterator<Item = TokenId>) -> Option<TokenId> {
        tokens.max_by(|&a, &b| self.log_probability(a).total_cmp(&self.log_probability(b)))
    }

    /// The tokens that have at least this probability.
    pub fn above(&self, probability: f32) -> impl Iterator<Item = TokenId> {
        let floor = self.log_total + probability.ln();
        (0..).zip(self.logits).filter(move |(_, logit)| **logit >= floor).map(|(token, _)| token)
    }
}

pub(super) fn favourite(logits: &[f32]) -> TokenId {
    let highest = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    logits.iter().position(|&logit| logit == highest).unwrap_or(0) as TokenId
}

/// The logarithm of the sum of the exponentials. What is not a number is left out.
pub(super) fn log_sum(logarithms: impl Iterator<Item = f32> + Clone) -> f32 {
    let highest = logarithms.clone().fold(f32::NEG_INFINITY, f32::max);
    let near = logarithms.map(|it| it - highest).filter(|&below| below > -NEGLIGIBLE);
    if highest.is_finite() { highest + near.map(f32::exp).sum::<f32>().ln() } else { highest }
}
