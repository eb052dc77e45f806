//! The KV cache of several sequences, and decoding them in one batch.
//!
//! The context knows each sequence's length, so callers never give positions and cannot leave a
//! gap. The cache is unified: all sequences draw on one capacity, and a fork shares its cells.

use std::fmt;
use std::time::Instant;

use molde_backend::{Backend, ContextError, Description, Span};

use crate::Model;
use crate::cache::{Entry, KvCache, Settings};
use crate::cost::{Costs, TOKEN_COST_OF_FLOATS};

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
    /// CPU threads, 1 to 256. The default is [`Model::free_cores`].
    pub threads: Option<usize>,
    /// Whether to use flash attention. By default llama.cpp uses it where the device can.
    pub flash_attention: Option<bool>,
}

impl Default for ContextOptions {
    fn default() -> Self {
        Self { capacity: None, sequences: 1, batch: 512, threads: None, flash_attention: None }
    }
}

impl ContextOptions {
    /// The capacity that they come to, and what llama.cpp is told.
    pub(crate) fn checked(
        &self,
        trained_context: usize,
        free_cores: usize,
    ) -> Result<(usize, Settings), ContextError> {
        let sequences = within("the number of sequences", self.sequences, 1, MAX_SEQUENCES)?;
        let batch = within("the batch size", self.batch, 1, MAX_BATCH)?.max(sequences);
        let threads = self.threads.unwrap_or(free_cores.min(MAX_THREADS));
        let threads = within("the number of threads", threads, 1, MAX_THREADS)?;
        let capacity = self.capacity.unwrap_or(DEFAULT_CAPACITY);
        let capacity = capacity.min(trained_context.saturating_mul(sequences));
        let capacity = within("the context size", capacity, 1, MAX_CAPACITY)?;

        let settings = Settings {
            // llama.cpp lowers the batch size to the context size, and then aborts on a full batch.
            capacity: capacity.max(batch),
            sequences,
            batch,
            threads,
            flash_attention: self.flash_attention,
        };
        Ok((capacity, settings))
    }
}

/// The KV cache of a fixed number of sequences. It can move to another thread.
pub struct Context {
    cache: KvCache,
    model: Model,
    capacity: usize,
    lengths: Vec<usize>,
    costs: Costs,
}

impl Context {
    /// Allocates the cache. Every sequence starts empty.
    pub fn new(model: &Model, options: &ContextOptions) -> Result<Context, ContextError> {
        let (capacity, settings) = options.checked(model.trained_context(), model.free_cores())?;
        let cache = KvCache::new(model, &settings)?;
        let (lengths, costs) = (vec![0; settings.sequences], Costs::default());
        Ok(Context { cache, model: model.clone(), capacity, lengths, costs })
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
        self.cache.batch_size()
    }

    /// The number of tokens in each sequence.
    pub fn lengths(&self) -> &[usize] {
        &self.lengths
    }

    /// Appends each span to its sequence, in one forward pass.
    pub fn decode(&mut self, spans: &[Span<'_>]) -> Result<(), ContextError> {
        // A GPU is known to have ended a pass only once its logits are read.
        let was_idle = self.cache.logits(0).is_some();
        self.cache.forget_logits();
        let (entries, start) = (self.entries(spans)?, Instant::now());
        let outcome = self.cache.decode(&entries);
        if was_idle && self.cache.logits(0).is_some() {
            self.costs.observe(entries.len(), start.elapsed());
        }
        for span in spans {
            match outcome {
                Ok(()) => self.lengths[span.sequence] += span.tokens.len(),
                Err(ContextError::Full) => {}
                // The pass may have left any part of its tokens behind.
                Err(_) => {
                    self.lengths[span.sequence] = 0;
                    self.cache.cut(span.sequence, 0)?;
                }
            }
        }
        outcome
    }

    /// A row of logits from the last decode, which has one for each token that asked for them.
    /// Rows are in the order of the spans, and of the tokens in each.
    pub fn logits(&self, row: usize) -> Option<&[f32]> {
        self.cache.logits(row)
    }

    /// Keeps the first `length` tokens of a sequence.
    ///
    /// A model that cannot rewind can keep all of them or none.
    pub fn cut(&mut self, sequence: usize, length: usize) -> Result<(), ContextError> {
        self.check_prefix(sequence, length)?;
        if length < self.lengths[sequence] {
            self.cache.cut(sequence, length)?;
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
            self.cache.copy(from, to, Some(length).filter(|&it| it < self.lengths[from]))?;
            self.lengths[to] = length;
        }
        Ok(())
    }

    fn entries(&self, spans: &[Span<'_>]) -> Result<Vec<Entry>, ContextError> {
        let total = spans.iter().map(|span| span.tokens.len()).sum();
        within("the tokens in a batch", total, 1, self.batch_size())?;
        let last_token = self.model.tokenizer().tokens().len() - 1;
        let (mut entries, mut lengths) = (Vec::new(), self.lengths.clone());
        for span in spans {
            let start = lengths[self.checked(span.sequence)?];
            let logits = within("the rows of logits", span.logits, 0, span.tokens.len())?;
            let end = start + span.tokens.len();
            if end > self.sequence_capacity() {
                return Err(ContextError::Full);
            }
            for (position, &token) in (start..end).zip(span.tokens) {
                within("a token id", token as usize, 0, last_token)?;
                let wants_logits = position >= end - logits;
                entries.push(Entry { token, position, sequence: span.sequence, wants_logits });
            }
            lengths[span.sequence] = end;
        }
        Ok(entries)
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

impl Backend for Context {
    fn describe(&self) -> Description {
        let model = &self.model;
        let mut description =
            Description::new(model.name(), model.tokenizer().clone(), self.sequence_capacity());
        description.longest_window = model.trained_context();
        description.identity = model.identity().to_vec();
        description.recommendation = model.recommendation();
        description
            .with_sequences(self.lengths.len())
            .with_batch(self.batch_size())
            .with_rewind(model.can_rewind())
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

    fn token_cost(&self) -> Option<f32> {
        self.costs.token_cost().or(self.model.has_float_weights().then_some(TOKEN_COST_OF_FLOATS))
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
