//! What all the generations of one engine share.

use std::sync::Arc;

use molde_backend::Tokenize;
use molde_grammar::{Matcher, TokenId, Vocabulary};

use crate::{Guard, Shortcuts};

pub(crate) struct Setting {
    pub model_name: String,
    pub tokenizer: Arc<dyn Tokenize>,
    pub vocabulary: Vocabulary,
    /// The most tokens in one sequence.
    pub window: usize,
    pub can_rewind: bool,
    pub guard: Option<Arc<dyn Guard>>,
    /// Those that were asked for, and that the model allows.
    pub shortcuts: Shortcuts,
}

impl Setting {
    /// The tokens to write without asking the model.
    pub(super) fn forced_tokens(&self, matcher: &Matcher) -> Vec<TokenId> {
        if self.shortcuts.forced_text {
            matcher.forced_tokens(|text| self.tokenizer.tokenize(text))
        } else {
            Vec::new()
        }
    }
}
