//! An engine on llama.cpp. Nothing else in this crate depends on which backend it has.

use std::path::Path;

use molde_llama::{Context, ContextOptions, Model};

use crate::decode::Slots;
use crate::{Engine, EngineOptions, LoadError};

/// Larger batches read prompts little faster on a CPU, and a cancellation waits for a whole one.
const BATCH_SIZE: usize = 256;

impl Engine {
    /// Loads a GGUF file. `molde::models::Store` finds or downloads one by name.
    pub fn load(path: impl AsRef<Path>, options: EngineOptions) -> Result<Self, LoadError> {
        let (parallel, model) = (options.checked_parallel()?, Model::load(path)?);
        let mut context_options = ContextOptions::default();
        context_options.capacity = options.context;
        context_options.sequences = Slots::sequences_for(parallel, model.can_rewind());
        context_options.batch = BATCH_SIZE;
        context_options.threads = options.threads;
        context_options.flash_attention = options.flash_attention;
        Self::with_backend(Context::new(&model, &context_options)?, options)
    }
}
