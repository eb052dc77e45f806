//! An engine on llama.cpp. Nothing else in this crate depends on which backend it has.

use std::path::Path;

use molde_llama::{Context, ContextOptions, Forecast, MemoryNeed, Model, ModelOptions, Shortage};

use crate::decode::Slots;
use crate::{Engine, EngineOptions, LoadError};

/// Larger batches read prompts little faster on a CPU, and a cancellation waits for a whole one.
const BATCH_SIZE: usize = 256;

impl Engine {
    /// Loads a GGUF file. `molde::store()` finds or downloads one by name.
    pub fn load(path: impl AsRef<Path>, options: EngineOptions) -> Result<Self, LoadError> {
        options.checked_parallel()?;
        // Whatever keeps a forecast from being made is for the load itself to report.
        let need = options.check_memory.then(|| Self::memory_needed(&path, &options).ok());
        if let Some(shortage) =
            need.flatten().and_then(|it| it.shortage()).filter(Shortage::is_fatal)
        {
            return Err(LoadError::Memory(shortage));
        }
        let model = Model::load_with(path, for_model(&options))?;
        let context = Context::new(&model, &for_context(&options, model.can_rewind()))?;
        Self::with_backend(context, options)
    }

    /// The memory that [`Self::load`] would take for the model and its context. It reads no weights.
    pub fn memory_needed(
        path: impl AsRef<Path>,
        options: &EngineOptions,
    ) -> Result<MemoryNeed, LoadError> {
        options.checked_parallel()?;
        let mut forecast = Forecast::new(path, for_model(options))?;
        Ok(forecast.memory(&for_context(options, forecast.can_rewind()))?)
    }
}

fn for_model(options: &EngineOptions) -> ModelOptions {
    let mut model = ModelOptions::default();
    model.gpu_layers = options.gpu_layers;
    model
}

fn for_context(options: &EngineOptions, can_rewind: bool) -> ContextOptions {
    let mut context = ContextOptions::default();
    context.capacity = options.context;
    context.sequences = Slots::sequences_for(options.parallel, can_rewind);
    context.batch = BATCH_SIZE;
    context.threads = options.threads;
    context.flash_attention = options.flash_attention;
    context
}
