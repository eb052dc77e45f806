//! A KV cache, and one forward pass over it.

use std::ptr::{self, NonNull};
use std::slice;
use std::sync::{Arc, Mutex, PoisonError};

use llama_cpp_sys_2 as sys;

use super::{RawModel, explained, molde_new_context};
use crate::TokenId;

pub(crate) struct Settings {
    pub capacity: usize,
    pub sequences: usize,
    pub batch: usize,
    pub threads: usize,
    pub flash_attention: Option<bool>,
}

/// The tokens of one pass, in columns of equal length.
#[derive(Default)]
pub(crate) struct Batch {
    tokens: Vec<sys::llama_token>,
    positions: Vec<sys::llama_pos>,
    sequences: Vec<sys::llama_seq_id>,
    wants_logits: Vec<i8>,
}

impl Batch {
    pub fn push(&mut self, token: TokenId, position: usize, sequence: usize, wants_logits: bool) {
        self.tokens.push(token.cast_signed());
        self.positions.push(position as i32);
        self.sequences.push(sequence as i32);
        self.wants_logits.push(wants_logits.into());
    }
}

pub(crate) enum Outcome {
    Decoded,
    /// The cache is as it was.
    NoRoom,
}

/// Its cache is unified: all sequences draw on one capacity, and a copy shares its cells.
pub(crate) struct RawContext {
    pointer: NonNull<sys::llama_context>,
    model: Arc<RawModel>,
    /// The batch index of each row of logits from the last pass.
    rows: Vec<i32>,
}

// SAFETY: a context is bound to no thread. It is not `Sync`, since reading logits changes it.
unsafe impl Send for RawContext {}

impl RawContext {
    pub fn new(model: &Arc<RawModel>, settings: &Settings) -> Result<RawContext, String> {
        let params = sys::llama_context_params {
            n_ctx: settings.capacity as u32,
            n_batch: settings.batch as u32,
            n_ubatch: settings.batch as u32,
            n_seq_max: settings.sequences as u32,
            n_threads: settings.threads as i32,
            n_threads_batch: settings.threads as i32,
            flash_attn_type: match settings.flash_attention {
                None => sys::LLAMA_FLASH_ATTN_TYPE_AUTO,
                Some(true) => sys::LLAMA_FLASH_ATTN_TYPE_ENABLED,
                Some(false) => sys::LLAMA_FLASH_ATTN_TYPE_DISABLED,
            },
            kv_unified: true,
            // Without this, cutting a sliding-window model's sequence silently corrupts its logits.
            swa_full: true,
            no_perf: true,
            // SAFETY: this only fills in a struct.
            ..unsafe { sys::llama_context_default_params() }
        };
        // Creating a context writes to the model.
        static CREATING: Mutex<()> = Mutex::new(());
        let _guard = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the model is alive, and the context keeps it so.
        let create = || NonNull::new(unsafe { molde_new_context(model.pointer(), &params) });
        Ok(RawContext { pointer: explained(create)?, model: Arc::clone(model), rows: Vec::new() })
    }

    /// The most tokens in one pass. It can be less than was asked for.
    pub fn batch_size(&self) -> usize {
        // SAFETY: the context is alive.
        unsafe { sys::llama_n_batch(self.pointer.as_ptr()) as usize }
    }

    pub fn decode(&mut self, mut batch: Batch, threads: usize) -> Result<Outcome, String> {
        self.forget_logits();
        let context = self.pointer.as_ptr();
        // llama.cpp wants a list of sequences for each token. Ours all have one entry.
        let mut lists: Vec<*mut i32> = batch.sequences.iter_mut().map(ptr::from_mut).collect();
        let mut list_lengths = vec![1; lists.len()];
        let raw = sys::llama_batch {
            n_tokens: batch.tokens.len() as i32,
            token: batch.tokens.as_mut_ptr(),
            embd: ptr::null_mut(),
            pos: batch.positions.as_mut_ptr(),
            n_seq_id: list_lengths.as_mut_ptr(),
            seq_id: lists.as_mut_ptr(),
            logits: batch.wants_logits.as_mut_ptr(),
        };
        // SAFETY: the context is alive. Each column has `n_tokens` entries and outlives the call.
        let outcome = explained(|| unsafe {
            sys::llama_set_n_threads(context, threads as i32, threads as i32);
            match super::molde_decode(context, &raw) {
                0 => Some(Outcome::Decoded),
                1 => Some(Outcome::NoRoom),
                _ => None,
            }
        })?;
        if let Outcome::Decoded = outcome {
            let wanted = (0..).zip(batch.wants_logits).filter(|&(_, wanted)| wanted != 0);
            self.rows.extend(wanted.map(|(index, _)| index));
        }
        Ok(outcome)
    }

    pub fn logits(&self, row: usize) -> Option<&[f32]> {
        let index = *self.rows.get(row)?;
        // SAFETY: the token at `index` asked for logits, one for each token of the vocabulary.
        // They stay in place until the next pass, which takes `&mut self`.
        unsafe {
            let first = NonNull::new(sys::llama_get_logits_ith(self.pointer.as_ptr(), index))?;
            Some(slice::from_raw_parts(first.as_ptr(), self.model.vocabulary_size()))
        }
    }

    pub fn forget_logits(&mut self) {
        self.rows.clear();
    }

    /// Keeps the first `length` tokens of a sequence. False if the model cannot do that.
    pub fn cut(&mut self, sequence: usize, length: usize) -> bool {
        // SAFETY: the memory is the context's own.
        unsafe { sys::llama_memory_seq_rm(self.memory(), sequence as i32, length as i32, -1) }
    }

    /// Adds the first `length` tokens of `from` to the empty sequence `to`.
    pub fn copy(&mut self, from: usize, to: usize, length: usize) {
        // SAFETY: the memory is the context's own.
        unsafe {
            sys::llama_memory_seq_cp(self.memory(), from as i32, to as i32, -1, length as i32)
        }
    }

    fn memory(&self) -> sys::llama_memory_t {
        // SAFETY: the context is alive.
        unsafe { sys::llama_get_memory(self.pointer.as_ptr()) }
    }
}

impl Drop for RawContext {
    fn drop(&mut self) {
        // SAFETY: the pointer is ours, and the model is dropped only afterwards.
        unsafe { sys::llama_free(self.pointer.as_ptr()) }
    }
}
