//! Makes tokens that were chosen before less likely.
//!
//! JSON must repeat its punctuation, and a model that is kept from `",` cannot end a string. So a
//! token that holds any of it is never counted.

use std::collections::BTreeMap;

use molde_grammar::TokenId;

use super::Sampling;

#[derive(Clone, Debug, Default)]
pub(super) struct Penalties {
    counts: BTreeMap<TokenId, u32>,
}

impl Penalties {
    pub(super) fn record(&mut self, token: TokenId, text: &[u8]) {
        let has_punctuation = text.iter().any(|byte| br#""\,:[]{}"#.contains(byte));
        if !has_punctuation && !text.trim_ascii().is_empty() {
            *self.counts.entry(token).or_default() += 1;
        }
    }

    /// The logits with the penalties taken off, which are written to `buffer` if there are any.
    pub(super) fn apply<'a>(
        &self,
        sampling: &Sampling,
        logits: &'a [f32],
        buffer: &'a mut Vec<f32>,
    ) -> &'a [f32] {
        if self.counts.is_empty() {
            return logits;
        }
        logits.clone_into(buffer);
        let factor = sampling.repetition_penalty.unwrap_or(1.0);
        for (&token, &count) in &self.counts {
            if let Some(logit) = buffer.get_mut(token as usize) {
                let scaled = if *logit > 0.0 { *logit / factor } else { *logit * factor };
                *logit =
                    scaled - sampling.presence_penalty - sampling.frequency_penalty * count as f32;
            }
        }
        buffer
    }
}
