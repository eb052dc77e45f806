//! What the decode loop needs of a model.
//!
//! [`Engine::load`](crate::Engine::load) uses llama.cpp. Implement [`Backend`] to put anything else
//! that gives logits behind an [`Engine`](crate::Engine): another runtime, or a script.

use molde_grammar::Vocabulary;
use molde_llama::Context;
pub use molde_llama::{
    ContextError, LoadError as ModelError, Part, Span, Token, TokenId, TokenKind, Tokenizer,
};

use crate::LoadError;

/// A model with a KV cache of several sequences, each of which starts empty.
pub trait Backend: Send {
    /// What the model is and what it can hold. It is asked once.
    fn describe(&self) -> Description;

    /// Appends each span to its sequence, in order and in one forward pass. A sequence may have
    /// several spans. [`ContextError::Full`] must leave every sequence as it was.
    fn decode(&mut self, spans: &[Span<'_>]) -> Result<(), ContextError>;

    /// A row of the logits that the spans of the last pass asked for, counted in their order.
    fn logits(&self, row: usize) -> Option<&[f32]>;

    /// Replaces the sequence `to` with the first `length` tokens of `from`, which may be itself.
    fn fork(&mut self, from: usize, to: usize, length: usize) -> Result<(), ContextError>;
}

/// The fixed facts of a [`Backend`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Description {
    /// The model's name, for replies to requests that name none.
    pub name: String,
    /// Its vocabulary and chat template.
    pub tokenizer: Tokenizer,
    /// The number of sequences, at least 1.
    pub sequences: usize,
    /// The most tokens in one sequence.
    pub window: usize,
    /// The most that `window` could be, were there more room. By default no limit is known.
    pub longest_window: usize,
    /// The most tokens in one pass, at least 1.
    pub batch: usize,
    /// Whether part of a sequence can be forked. Recurrent and hybrid models can fork only all of
    /// one, or none of it.
    pub can_rewind: bool,
}

impl Description {
    /// A backend of one sequence, which reads 256 tokens a pass and cannot rewind.
    pub fn new(name: impl Into<String>, tokenizer: Tokenizer, window: usize) -> Self {
        let (name, longest_window) = (name.into(), usize::MAX);
        Self {
            name,
            tokenizer,
            sequences: 1,
            window,
            longest_window,
            batch: 256,
            can_rewind: false,
        }
    }

    /// Sets [`sequences`](Self::sequences).
    #[must_use]
    pub fn with_sequences(mut self, sequences: usize) -> Self {
        self.sequences = sequences;
        self
    }

    /// Sets [`batch`](Self::batch).
    #[must_use]
    pub fn with_batch(mut self, batch: usize) -> Self {
        self.batch = batch;
        self
    }

    /// Sets [`can_rewind`](Self::can_rewind).
    #[must_use]
    pub fn with_rewind(mut self, can_rewind: bool) -> Self {
        self.can_rewind = can_rewind;
        self
    }
}

impl Backend for Context {
    fn describe(&self) -> Description {
        Description {
            name: self.model().name().to_owned(),
            tokenizer: self.model().tokenizer().clone(),
            sequences: self.lengths().len(),
            window: self.sequence_capacity(),
            longest_window: self.model().trained_context(),
            batch: self.batch_size(),
            can_rewind: self.model().can_rewind(),
        }
    }

    fn decode(&mut self, spans: &[Span<'_>]) -> Result<(), ContextError> {
        Context::decode(self, spans)
    }

    fn logits(&self, row: usize) -> Option<&[f32]> {
        Context::logits(self, row)
    }

    fn fork(&mut self, from: usize, to: usize, length: usize) -> Result<(), ContextError> {
        Context::fork(self, from, to, length)
    }
}

/// A model's tokens as a [`Vocabulary`], to make masks for an inference loop of your own.
pub fn vocabulary_of(tokenizer: &Tokenizer) -> Result<Vocabulary, LoadError> {
    let tokens = tokenizer.tokens().iter().map(|token| match token.kind {
        TokenKind::Text => molde_grammar::Token::Text(token.bytes.clone()),
        TokenKind::End => molde_grammar::Token::End,
        TokenKind::Special => molde_grammar::Token::Special,
    });
    Ok(Vocabulary::new(tokens)?)
}
