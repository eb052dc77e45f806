//! A source of logits, with a KV cache of several sequences.

use std::sync::Arc;

use crate::{TokenId, Tokenize};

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

    /// What one more token in a pass costs, as a share of a pass of one token, if that is known.
    /// The cheaper tokens are, the more the engine guesses ahead.
    fn token_cost(&self) -> Option<f32> {
        None
    }
}

/// The fixed facts of a [`Backend`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Description {
    /// The model's name, for replies to requests that name none.
    pub name: String,
    /// What tells its weights from those of any other model. What was learnt from examples is tied to
    /// it. By default it is the name.
    pub identity: Vec<u8>,
    /// Its vocabulary and chat template.
    pub tokenizer: Arc<dyn Tokenize>,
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
    /// How its makers say to draw its tokens. By default they say nothing.
    pub recommendation: Recommendation,
}

/// The sampling that a model's makers recommend. The engine draws the model's thoughts by it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Recommendation {
    /// Divides the logits.
    pub temperature: Option<f32>,
    /// Keeps only this many of the likeliest tokens. Zero keeps all.
    pub top_k: Option<u32>,
    /// Keeps the fewest likeliest tokens that together hold this share of the probability.
    pub top_p: Option<f32>,
    /// Keeps the tokens that are at least this fraction as likely as the best.
    pub min_p: Option<f32>,
}

impl Description {
    /// A backend of one sequence, which reads 256 tokens a pass and cannot rewind.
    pub fn new(name: impl Into<String>, tokenizer: impl Tokenize + 'static, window: usize) -> Self {
        let (name, longest_window): (String, _) = (name.into(), usize::MAX);
        Self {
            identity: name.clone().into(),
            name,
            tokenizer: Arc::new(tokenizer),
            sequences: 1,
            window,
            longest_window,
            batch: 256,
            can_rewind: false,
            recommendation: Recommendation::default(),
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

/// Tokens to append to one sequence.
#[derive(Debug, Clone, Copy)]
pub struct Span<'a> {
    /// The sequence, counted from 0.
    pub sequence: usize,
    /// The tokens.
    pub tokens: &'a [TokenId],
    /// How many of the last tokens need logits: 0 inside a prompt, 1 to sample, more for a draft.
    pub logits: usize,
}

/// Why a backend refused or failed a call. Only `Failed` changes any sequence.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ContextError {
    /// An option or argument is outside its range.
    #[error("{what} must be between {min} and {max}, not {value}")]
    OutOfRange {
        /// The option or argument.
        what: &'static str,
        /// What was given.
        value: usize,
        /// The least that is allowed.
        min: usize,
        /// The most that is allowed.
        max: usize,
    },
    /// The cache, or one sequence, has no room for the batch.
    #[error("the context is full")]
    Full,
    /// The call needs [`Description::can_rewind`].
    #[error("this model cannot take tokens back")]
    CannotRewind,
    /// The runtime failed, for example for want of memory. The sequences in the call are now empty.
    #[error("the model failed: {0}")]
    Failed(String),
}
