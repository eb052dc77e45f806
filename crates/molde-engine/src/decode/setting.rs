//! What all the generations of one engine share.

use std::sync::Arc;

use molde_backend::{Recommendation, Tokenize};
use molde_grammar::{TokenId, Vocabulary};

use super::{Memory, Precedents};
use crate::{Guard, Shortcuts};

pub(crate) struct Setting {
    pub model_name: String,
    pub tokenizer: Arc<dyn Tokenize>,
    pub vocabulary: Vocabulary,
    /// The most tokens in one sequence.
    pub window: usize,
    pub can_rewind: bool,
    pub recommendation: Recommendation,
    pub guard: Option<Arc<dyn Guard>>,
    /// Those that were asked for, and that the model allows.
    pub shortcuts: Shortcuts,
    pub memory: Memory,
    pub precedents: Precedents,
}

impl Setting {
    /// Tokens that spell exactly `text`, as the model would see it in the middle of its output.
    pub(super) fn spell(&self, text: &[u8]) -> Vec<TokenId> {
        self.vocabulary.spell(text, |text| self.tokenizer.tokenize(text))
    }

    /// A marker has none.
    pub(super) fn text(&self, token: TokenId) -> &[u8] {
        self.vocabulary.text(token).unwrap_or_default()
    }
}
