//! The KV cache of several sequences, and decoding them in one batch.
//!
//! The context knows each sequence's length, so callers never give positions and cannot leave a
//! gap. The cache is unified: all sequences draw on one capacity, and a fork shares its cells.

use std::num::NonZeroU32;
use std::sync::{Arc, Mutex, PoisonError};
use std::{fmt, thread};

use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::context::params::LlamaContextParams;
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::token::LlamaToken;
use llama_cpp_2::{DecodeError, LlamaStateSeqFlags, SeqState};
use llama_cpp_sys_2 as sys;

use crate::{Model, TokenId, backend};

const DEFAULT_CAPACITY: usize = 8192;
const MAX_CAPACITY: usize = 1 << 24;
const MAX_SEQUENCES: usize = 256;
const MAX_BATCH: usize = 4096;
const MAX_THREADS: usize = 256;

/// How to set up a [`Context`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ContextOptions {
    /// The tokens that all sequences together may hold. The default is 8,192. It is lowered to what
    /// the sequences can use, given [`Model::trained_context`].
    pub capacity: Option<usize>,
    /// The number of sequences, 1 to 256.
    pub sequences: usize,
    /// The most tokens in one decode, 1 to 4,096. It is raised to the number of sequences.
    pub batch: usize,
    /// CPU threads, 1 to 256. The default is one for each physical core.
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
    /// The snapshot was taken in another context.
    #[error("the snapshot belongs to another context")]
    ForeignSnapshot,
    /// llama.cpp failed, for example for want of memory. The sequences in the call are now empty.
    #[error("llama.cpp failed: {0}")]
    Failed(String),
}

/// A copy of one sequence, held outside the cache. Any model can return to one.
#[derive(Debug, Clone)]
pub struct Snapshot {
    state: SeqState,
    tokens: usize,
    origin: Arc<()>,
}

impl Snapshot {
    /// The length of the sequence when the snapshot was taken.
    pub fn tokens(&self) -> usize {
        self.tokens
    }

    /// The memory that the snapshot takes.
    pub fn heap_bytes(&self) -> usize {
        self.state.byte_len()
    }
}

/// The KV cache of a fixed number of sequences. It can move to another thread.
pub struct Context {
    // Declared before `model`, so that it is dropped before the weights that it borrows.
    raw: LlamaContext<'static>,
    model: Model,
    batch: LlamaBatch<'static>,
    batch_size: usize,
    capacity: usize,
    lengths: Vec<usize>,
    /// The batch index of each row of logits from the last decode.
    rows: Vec<i32>,
    identity: Arc<()>,
}

impl Context {
    /// Allocates the cache. Every sequence starts empty.
    pub fn new(model: &Model, options: &ContextOptions) -> Result<Context, ContextError> {
        let sequences = within("the number of sequences", options.sequences, 1, MAX_SEQUENCES)?;
        let batch_size = within("the batch size", options.batch, 1, MAX_BATCH)?.max(sequences);
        let threads = options.threads.unwrap_or_else(physical_cores);
        let threads = within("the number of threads", threads, 1, MAX_THREADS)? as i32;
        let capacity = options.capacity.unwrap_or(DEFAULT_CAPACITY);
        let capacity = capacity.min(model.trained_context().saturating_mul(sequences));
        let capacity = within("the context size", capacity, 1, MAX_CAPACITY)?;

        let params = LlamaContextParams::default()
            // llama.cpp lowers the batch size to the context size, and then aborts on a full batch.
            .with_n_ctx(NonZeroU32::new(capacity.max(batch_size) as u32))
            .with_n_batch(batch_size as u32)
            .with_n_ubatch(batch_size as u32)
            .with_n_seq_max(sequences as u32)
            .with_n_threads(threads)
            .with_n_threads_batch(threads)
            .with_kv_unified(true)
            // Without this, cutting a sliding-window model's sequence silently corrupts its logits.
            .with_swa_full(true)
            .with_no_perf(true)
            .with_flash_attention_policy(match options.flash_attention {
                None => sys::LLAMA_FLASH_ATTN_TYPE_AUTO,
                Some(true) => sys::LLAMA_FLASH_ATTN_TYPE_ENABLED,
                Some(false) => sys::LLAMA_FLASH_ATTN_TYPE_DISABLED,
            });

        // Creating a context writes to the model.
        static CREATING: Mutex<()> = Mutex::new(());
        let _guard = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
        let raw = backend::explained(|| model.raw().new_context(backend::get(), params))
            .map_err(ContextError::Failed)?;
        #[allow(unsafe_code, reason = "a context owns the model that it borrows")]
        // SAFETY: the weights sit behind an `Arc`, which `self.model` holds for longer than `raw`.
        let raw = unsafe { std::mem::transmute::<LlamaContext<'_>, LlamaContext<'static>>(raw) };
        let batch_size = raw.n_batch() as usize;
        Ok(Context {
            raw,
            model: model.clone(),
            batch: LlamaBatch::new(batch_size, 1),
            batch_size,
            capacity,
            lengths: vec![0; sequences],
            rows: Vec::new(),
            identity: Arc::new(()),
        })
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
        self.batch_size
    }

    /// The number of tokens in each sequence.
    pub fn lengths(&self) -> &[usize] {
        &self.lengths
    }

    /// Appends each span to its sequence, in one forward pass.
    pub fn decode(&mut self, spans: &[Span<'_>]) -> Result<(), ContextError> {
        self.rows.clear();
        let result = self.fill_batch(spans).and_then(|()| self.run_batch(spans));
        if result.is_err() {
            self.rows.clear();
        }
        result
    }

    /// A row of logits from the last decode, which has one for each token that asked for them.
    /// Rows are in the order of the spans, and of the tokens in each.
    pub fn logits(&self, row: usize) -> Option<&[f32]> {
        self.rows.get(row).map(|&index| self.raw.get_logits_ith(index))
    }

    fn fill_batch(&mut self, spans: &[Span<'_>]) -> Result<(), ContextError> {
        let total = spans.iter().map(|span| span.tokens.len()).sum();
        within("the tokens in a batch", total, 1, self.batch_size)?;
        let last_token = self.model.tokenizer().tokens().len() - 1;
        self.batch.clear();
        for (index, span) in spans.iter().enumerate() {
            let sequence = self.checked(span.sequence)?;
            let logits = within("the rows of logits", span.logits, 0, span.tokens.len())?;
            let earlier = spans[..index].iter().filter(|other| other.sequence == span.sequence);
            let start = earlier.fold(self.lengths[span.sequence], |at, s| at + s.tokens.len());
            let end = start + span.tokens.len();
            if end > self.sequence_capacity() {
                return Err(ContextError::Full);
            }
            for (position, &token) in (start..end).zip(span.tokens) {
                let token = LlamaToken(within("a token id", token as usize, 0, last_token)? as i32);
                let wanted = position >= end - logits;
                self.rows.extend(wanted.then_some(self.batch.n_tokens()));
                let added = self.batch.add(token, position as i32, &[sequence], wanted);
                added.map_err(|_| ContextError::Full)?;
            }
        }
        Ok(())
    }

    fn run_batch(&mut self, spans: &[Span<'_>]) -> Result<(), ContextError> {
        let decoded = backend::explained(|| match self.raw.decode(&mut self.batch) {
            Err(DecodeError::NoKvCacheSlot) => Ok(false),
            other => other.map(|()| true),
        });
        match decoded {
            Ok(true) => {
                spans.iter().for_each(|span| self.lengths[span.sequence] += span.tokens.len());
                Ok(())
            }
            Ok(false) => Err(ContextError::Full),
            Err(reason) => {
                spans.iter().try_for_each(|span| self.clear(span.sequence))?;
                Err(ContextError::Failed(reason))
            }
        }
    }

    /// Keeps the first `length` tokens of a sequence.
    ///
    /// A model that cannot rewind can keep all of them or none.
    pub fn cut(&mut self, sequence: usize, length: usize) -> Result<(), ContextError> {
        let id = self.checked(sequence)?;
        if self.checked_prefix(sequence, length)? < self.lengths[sequence] {
            let removed = self.raw.kv_cache_seq_rm(id, Some(length as u32), None);
            removed.map_err(|_| ContextError::CannotRewind)?;
            self.lengths[sequence] = length;
        }
        Ok(())
    }

    /// Empties a sequence.
    pub fn clear(&mut self, sequence: usize) -> Result<(), ContextError> {
        self.cut(sequence, 0)
    }

    /// Replaces the sequence `to` with the first `length` tokens of `from`, sharing their cells.
    ///
    /// A model that cannot rewind can fork only a whole sequence.
    pub fn fork(&mut self, from: usize, to: usize, length: usize) -> Result<(), ContextError> {
        let (source, target) = (self.checked(from)?, self.checked(to)?);
        self.checked_prefix(from, length)?;
        if from == to {
            return self.cut(from, length);
        }
        self.clear(to)?;
        if length > 0 {
            let copied = self.raw.kv_cache_seq_cp(source, target, None, Some(length as u32));
            copied.map_err(|error| ContextError::Failed(error.to_string()))?;
            self.lengths[to] = length;
        }
        Ok(())
    }

    /// Copies a whole sequence out of the cache.
    pub fn snapshot(&self, sequence: usize) -> Result<Snapshot, ContextError> {
        let id = self.checked(sequence)?;
        let state = backend::explained(|| self.raw.state_seq_get(id, LlamaStateSeqFlags::empty()))
            .map_err(ContextError::Failed)?;
        Ok(Snapshot { state, tokens: self.lengths[sequence], origin: Arc::clone(&self.identity) })
    }

    /// Replaces a sequence with a snapshot of any sequence of this context.
    pub fn restore(&mut self, sequence: usize, snapshot: &Snapshot) -> Result<(), ContextError> {
        let id = self.checked(sequence)?;
        if !Arc::ptr_eq(&snapshot.origin, &self.identity) {
            return Err(ContextError::ForeignSnapshot);
        }
        self.clear(sequence)?;
        backend::explained(|| self.raw.state_seq_set(&snapshot.state, id))
            .map_err(ContextError::Failed)?;
        self.lengths[sequence] = snapshot.tokens;
        Ok(())
    }

    fn checked(&self, sequence: usize) -> Result<i32, ContextError> {
        within("a sequence id", sequence, 0, self.lengths.len() - 1).map(|id| id as i32)
    }

    fn checked_prefix(&self, sequence: usize, length: usize) -> Result<usize, ContextError> {
        let whole = self.lengths[sequence];
        within("the length of a prefix", length, 0, whole)?;
        if length == 0 || length == whole || self.model.can_rewind() {
            Ok(length)
        } else {
            Err(ContextError::CannotRewind)
        }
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

/// A second thread on a core only slows the kernels down, and a container may grant fewer cores.
fn physical_cores() -> usize {
    let granted = thread::available_parallelism().map_or(1, usize::from);
    num_cpus::get_physical().min(granted).clamp(1, MAX_THREADS)
}
