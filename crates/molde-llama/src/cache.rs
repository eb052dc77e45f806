//! llama.cpp's context, together with the model that it borrows: a KV cache, and one pass over it.
//!
//! llama.cpp aborts on arguments that are out of range. [`Context`](crate::Context) checks them.

use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};

use llama_cpp_2::DecodeError;
use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::context::params::LlamaContextParams;
use llama_cpp_2::llama_batch::LlamaBatch;
use llama_cpp_2::token::LlamaToken;
use llama_cpp_sys_2 as sys;
use molde_backend::{ContextError, TokenId};

use crate::{Model, ffi};

self_cell::self_cell! {
    struct WithModel {
        owner: Model,
        #[not_covariant]
        dependent: LlamaContext,
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Settings {
    pub capacity: usize,
    pub sequences: usize,
    pub batch: usize,
    pub threads: usize,
    pub flash_attention: Option<bool>,
}

impl Settings {
    pub fn params(&self) -> LlamaContextParams {
        LlamaContextParams::default()
            .with_n_ctx(NonZeroU32::new(self.capacity as u32))
            .with_n_batch(self.batch as u32)
            .with_n_ubatch(self.batch as u32)
            .with_n_seq_max(self.sequences as u32)
            .with_n_threads(self.threads as i32)
            .with_n_threads_batch(self.threads as i32)
            .with_flash_attention_policy(match self.flash_attention {
                None => sys::LLAMA_FLASH_ATTN_TYPE_AUTO,
                Some(true) => sys::LLAMA_FLASH_ATTN_TYPE_ENABLED,
                Some(false) => sys::LLAMA_FLASH_ATTN_TYPE_DISABLED,
            })
            .with_kv_unified(true)
            // Without this, cutting a sliding-window model's sequence silently corrupts its logits.
            .with_swa_full(true)
            .with_no_perf(true)
    }
}

/// One token of a pass.
pub(crate) struct Entry {
    pub token: TokenId,
    pub position: usize,
    pub sequence: usize,
    pub wants_logits: bool,
}

/// It is unified: all sequences draw on one capacity, and a copy shares its cells.
pub(crate) struct KvCache {
    context: WithModel,
    batch: LlamaBatch<'static>,
    /// The batch index of each row of logits from the last pass.
    rows: Vec<i32>,
}

impl KvCache {
    pub fn new(model: &Model, settings: &Settings) -> Result<Self, ContextError> {
        let params = settings.params();
        // Creating a context writes to the model.
        static CREATING: Mutex<()> = Mutex::new(());
        let _guard = CREATING.lock().unwrap_or_else(PoisonError::into_inner);
        let context = WithModel::try_new(model.clone(), |model| {
            let create = || model.llama().new_context(ffi::started(), params).ok();
            ffi::explained(|| ffi::with_throwing_aborts(create)).map_err(ContextError::Failed)
        })?;
        Ok(Self { context, batch: LlamaBatch::new(settings.batch, 1), rows: Vec::new() })
    }

    /// The most tokens in one pass. It can be less than was asked for.
    pub fn batch_size(&self) -> usize {
        self.context.with_dependent(|_, context| context.n_batch() as usize)
    }

    /// [`ContextError::Full`] leaves the cache as it was.
    pub fn decode(&mut self, entries: &[Entry]) -> Result<(), ContextError> {
        self.batch.clear();
        for &Entry { token, position, sequence, wants_logits } in entries {
            let token = LlamaToken(token.cast_signed());
            let added = self.batch.add(token, position as i32, &[sequence as i32], wants_logits);
            added.map_err(|error| ContextError::Failed(error.to_string()))?;
        }
        // Aborts are not made to throw here, since the pass runs on several threads.
        let pass = || self.context.with_dependent_mut(|_, context| context.decode(&mut self.batch));
        let outcome = ffi::explained(|| match ffi::catching(pass)? {
            Ok(()) => Some(Ok(())),
            Err(DecodeError::NoKvCacheSlot) => Some(Err(ContextError::Full)),
            Err(_) => None,
        });
        outcome.map_err(ContextError::Failed)??;
        let wanted = (0..).zip(entries).filter(|(_, entry)| entry.wants_logits);
        self.rows = wanted.map(|(index, _)| index).collect();
        Ok(())
    }

    pub fn logits(&self, row: usize) -> Option<&[f32]> {
        let index = *self.rows.get(row)?;
        Some(self.context.with_dependent(|_, context| context.get_logits_ith(index)))
    }

    pub fn forget_logits(&mut self) {
        self.rows.clear();
    }

    /// Keeps the first `length` tokens of a sequence.
    pub fn cut(&mut self, sequence: usize, length: usize) -> Result<(), ContextError> {
        let (sequence, start) = (sequence as i32, Some(length as u32));
        let cut =
            self.context.with_dependent_mut(|_, it| it.kv_cache_seq_rm(sequence, start, None));
        cut.map_err(|_| ContextError::CannotRewind)
    }

    /// Adds the first `length` tokens of `from`, or all of them, to the empty sequence `to`.
    ///
    /// Some caches that cannot rewind, such as DeepSeek V4's, abort on any length, even the whole.
    pub fn copy(
        &mut self,
        from: usize,
        to: usize,
        length: Option<usize>,
    ) -> Result<(), ContextError> {
        let (from, to, end) = (from as i32, to as i32, length.map(|length| length as u32));
        let copied =
            self.context.with_dependent_mut(|_, it| it.kv_cache_seq_cp(from, to, None, end));
        copied.map_err(|error| ContextError::Failed(error.to_string()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::fixtures::Tiny;

    #[test]
    fn an_exception_in_a_pass_is_an_error() {
        let settings =
            Settings { capacity: 64, sequences: 1, batch: 2, threads: 1, flash_attention: None };
        let mut cache = KvCache::new(&Tiny::llama().load().unwrap(), &settings).unwrap();
        // Too many tokens fail an assertion before any thread starts.
        cache.batch = LlamaBatch::new(3, 1);
        let entry = |position| Entry { token: 5, position, sequence: 0, wants_logits: true };
        let error = ffi::with_throwing_aborts(|| cache.decode(&[0, 1, 2].map(entry))).unwrap_err();
        assert!(error.to_string().contains("n_batch"), "{error}");
    }
}
