//! What the decode loop needs of a model.
//!
//! `Engine::load` uses llama.cpp. Implement [`Backend`] and [`Tokenize`] to put anything else that
//! gives logits behind an [`Engine`](crate::Engine): another runtime, or a script.

pub use molde_backend::*;
use molde_grammar::Vocabulary;
#[cfg(feature = "llama")]
pub use molde_llama::{Gpu, LoadError as ModelError, MemoryNeed, NoGpu, Shortage, Tokenizer};

use crate::LoadError;

/// A model's tokens as a [`Vocabulary`], to make masks for an inference loop of your own.
pub fn vocabulary_of(tokenizer: &dyn Tokenize) -> Result<Vocabulary, LoadError> {
    let tokens = tokenizer.tokens().iter().map(|token| match token.kind {
        TokenKind::Text => molde_grammar::Token::Text(token.bytes.clone()),
        TokenKind::End => molde_grammar::Token::End,
        TokenKind::Special => molde_grammar::Token::Special,
    });
    Ok(Vocabulary::new(tokens)?)
}
