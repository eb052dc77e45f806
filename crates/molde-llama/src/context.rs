//! The KV cache of several sequences, and decoding them in one batch.
//!
//! The context knows each sequence's length, so callers never give positions and cannot leave a
//! gap. The cache is unified: all sequences draw on one capacity, and a fork shares its cells.

use std::fmt;

use crate::ffi::{Batch, Outcome, RawContext, Settings};
use crate::threads::{Threads, physical_cores};
use crate::{Model, TokenId};

const DEFAULT_CAPACITY: usize = 8192;
const MAX_CAPACITY: usize = 1 << 24;
const MAX_SEQUENCES: usize = 256;
const MAX_BATCH: usize = 4096;
const MAX_THREADS: usize = 256;

/// How to set up a [`Context`]. Start from the default and change fields.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ContextOptions {
    /// The tokens that all sequences together may hold. The default is 8,192. It is lowered to what
    /// the sequences can use, given [`Model::trained_context`].
    pub capacity: Option<usize>,
    /// The number of sequences, 1 to 256.
    pub sequences: usize,
    /// The most tokens in one decode, 1 to 4,096. It is raised to the number of sequences.
    pub batch: usize,
    /// CPU threads, 1 to 256. The default is one for each physical core and, on Linux, fewer for
    /// as long as other work keeps some of the cores busy.
    pub threads: Option<usize>,
    /// Whether to use flash attention. By default llama.cpp uses it where the device can.
    pub flash_attention: Option<bool>,
}

impl Default for ContextOptions {
    fn default() -> Self {
        Self { capacity: None, sequences: 1, batch: 512, threads: None, flash_attention: None }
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

/// Why a context refused or failed a call. Only `Failed` changes any sequence.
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
    /// The call needs [`Model::can_rewind`].
    #[error("this model cannot take tokens back")]
    CannotRewind,
    /// llama.cpp failed, for example for want of memory. The sequences in the call are now empty.
    #[error("llama.cpp failed: {0}")]
    Failed(String),
}

/// The KV cache of a fixed number of sequences. It can move to another thread.
pub struct Context {
    raw: RawContext,
    model: Model,
    threads: Threads,
    capacity: usize,
    lengths: Vec<usize>,
}

impl Context {
    /// Allocates the cache. Every sequence starts empty.
    pub fn new(model: &Model, options: &ContextOptions) -> Result<Context, ContextError> {
        let sequences = within("the number of sequences", options.sequences, 1, MAX_SEQUENCES)?;
        let batch = within("the batch size", options.batch, 1, MAX_BATCH)?.max(sequences);
        let threads = options.threads.unwrap_or_else(|| physical_cores().min(MAX_THREADS));
        let threads = within("the number of threads", threads, 1, MAX_THREADS)?;
        let capacity = options.capacity.unwrap_or(DEFAULT_CAPACITY);
        let capacity = capacity.min(model.trained_context().saturating_mul(sequences));
        let capacity = within("the context size", capacity, 1, MAX_CAPACITY)?;

        let settings = Settings {
            // llama.cpp lowers the batch size to the context size, and then aborts on a full batch.
            capacity: capacity.max(batch),
            sequences,
            batch,
            threads,
            flash_attention: options.flash_attention,
        };
        let threads = match options.threads {
            Some(_) => Threads::fixed(threads),
            None => Threads::adaptive(threads),
        };
        let raw = RawContext::new(model.raw(), &settings).map_err(ContextError::Failed)?;
        Ok(Context { raw, model: model.clone(), threads, capacity, lengths: vec![0; sequences] })
    }

    /// The model that this context runs.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The tokens that all sequences together can hold. A shared prefix counts once.
    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// The tokens that one sequence may hold.
    pub fn sequence_capacity(&self) -> usize {
        self.capacity.min(self.model.trained_context())
    }

    /// The most tokens that one call to [`decode`](Self::decode) takes.
    pub fn batch_size(&self) -> usize {
        self.raw.batch_size()
    }

    /// The number of tokens in each sequence.
    pub fn lengths(&self) -> &[usize] {
        &self.lengths
    }

    /// Appends each span to its sequence, in one forward pass.
    pub fn decode(&mut self, spans: &[Span<'_>]) -> Result<(), ContextError> {
        self.raw.forget_logits();
        let batch = self.batch(spans)?;
        match self.threads.run(|threads| self.raw.decode(batch, threads)) {
            Ok(Outcome::Decoded) => {
                spans.iter().for_each(|span| self.lengths[span.sequence] += span.tokens.len());
                Ok(())
            }
            Ok(Outcome::NoRoom) => Err(ContextError::Full),
            Err(reason) => {
                spans.iter().try_for_each(|span| self.cut(span.sequence, 0))?;
                Err(ContextError::Failed(reason))
            }
        }
    }

    /// A row of logits from the last decode, which has one for each token that asked for them.
    /// Rows are in the order of the spans, and of the tokens in each.
    pub fn logits(&self, row: usize) -> Option<&[f32]> {
        self.raw.logits(row)
    }

    /// Keeps the first `length` tokens of a sequence.
    ///
    /// A model that cannot rewind can keep all of them or none.
    pub fn cut(&mut self, sequence: usize, length: usize) -> Result<(), ContextError> {
        self.check_prefix(sequence, length)?;
        if length < self.lengths[sequence] && !self.raw.cut(sequence, length) {
            return Err(ContextError::CannotRewind);
        }
        self.lengths[sequence] = length;
        Ok(())
    }

    /// Replaces the sequence `to` with the first `length` tokens of `from`, sharing their cells.
    ///
    /// A model that cannot rewind can fork only a whole sequence.
    pub fn fork(&mut self, from: usize, to: usize, length: usize) -> Result<(), ContextError> {
        if from == to {
            return self.cut(from, length);
        }
        self.check_prefix(from, length)?;
        self.cut(to, 0)?;
        if length > 0 {
            self.raw.copy(from, to, length);
            self.lengths[to] = length;
        }
        Ok(())
    }

    fn batch(&self, spans: &[Span<'_>]) -> Result<Batch, ContextError> {
        let total = spans.iter().map(|span| span.tokens.len()).sum();
        within("the tokens in a batch", total, 1, self.batch_size())?;
        let last_token = self.model.tokenizer().tokens().len() - 1;
        let (mut batch, mut lengths) = (Batch::default(), self.lengths.clone());
        for span in spans {
            let start = lengths[self.checked(span.sequence)?];
            let logits = within("the rows of logits", span.logits, 0, span.tokens.len())?;
            let end = start + span.tokens.len();
            if end > self.sequence_capacity() {
                return Err(ContextError::Full);
            }
            for (position, &token) in (start..end).zip(span.tokens) {
                within("a token id", token as usize, 0, last_token)?;
                batch.push(token, position, span.sequence, position >= end - logits);
            }
            lengths[span.sequence] = end;
        }
        Ok(batch)
    }

    fn checked(&self, sequence: usize) -> Result<usize, ContextError> {
        within("a sequence id", sequence, 0, self.lengths.len() - 1)
    }

    fn check_prefix(&self, sequence: usize, length: usize) -> Result<(), ContextError> {
        let whole = self.lengths[self.checked(sequence)?];
        within("the length of a prefix", length, 0, whole)?;
        let is_possible = length == 0 || length == whole || self.model.can_rewind();
        is_possible.then_some(()).ok_or(ContextError::CannotRewind)
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("capacity", &self.capacity)
            .field("lengths", &self.lengths)
            .finish_non_exhaustive()
    }
}

fn within(what: &'static str, value: usize, min: usize, max: usize) -> Result<usize, ContextError> {
    if (min..=max).contains(&value) {
        Ok(value)
    } else {
        Err(ContextError::OutOfRange { what, value, min, max })
    }
}
