//! What the model showed at one choice of one example.
//!
//! Logits are the last hidden state times a fixed matrix. So a few thousand of them are that state in
//! other coordinates, and a linear readout of them is one of the state. Every backend has them, and
//! they cost nothing more.

use molde_grammar::{TokenId, Vocabulary};

use crate::json::pointer_step;

/// The field of the choice among tools. That of a value is the pointer of its keys.
pub(crate) const TOOL: &str = "tool";

/// The two options of a value that may be null, where it has too many others to list.
pub(crate) const NULL: &str = "null";
pub(crate) const PRESENT: &str = "present";

const PROBES: usize = 2048;

/// Later tokens are rarer, and their rows of the matrix less trained.
const PROBED_TOKENS: usize = 32_768;

#[derive(Clone)]
pub(crate) struct Sight {
    pub field: String,
    /// The options, as JSON, each with the probability that it has without examples. Unlikely ones
    /// may be missing.
    pub options: Vec<(String, f32)>,
    pub right: String,
    /// The logarithms of the probabilities of the [`probes`].
    pub state: Vec<f32>,
}

pub(crate) fn field_name(keys: &[String]) -> String {
    keys.iter().map(|key| pointer_step(key)).collect()
}

/// The tokens whose logits stand for the state. Saved fits depend on them.
pub(crate) fn probes(vocabulary: &Vocabulary) -> Vec<TokenId> {
    let all = (0..).take(vocabulary.len().min(PROBED_TOKENS));
    let texts = Vec::from_iter(all.filter(|&token| vocabulary.text(token).is_some()));
    texts.iter().copied().step_by(texts.len().div_ceil(PROBES).max(1)).collect()
}
