//! The memory that a model will take, found by a rehearsal of its load that reads no weights.
//!
//! llama.cpp itself lays out the buffers, so the figures hold for every architecture and device.

use std::fmt;
use std::path::Path;

use llama_cpp_2::model::LlamaModel;
use molde_models::gguf::Value;

use crate::cache::Settings;
use crate::ffi::{self, Sizes};
use crate::model::{self, Content};
use crate::{ContextError, ContextOptions, LoadError, MemoryNeed, ModelOptions};

/// The shapes of a model, without its weights or its vocabulary.
pub struct Forecast(LlamaModel);

impl Forecast {
    /// Reads a GGUF file's metadata.
    pub fn new(path: impl AsRef<Path>, options: ModelOptions) -> Result<Forecast, LoadError> {
        let path = path.as_ref();
        let header = model::vet(path, Content::Everything)?;
        let architecture = header.text("general.architecture").unwrap_or_default();
        let tokens = match header.get("tokenizer.ggml.tokens") {
            Some(Value::Strings(tokens)) => tokens.len(),
            _ => 0,
        };
        ffi::started();
        let load = || ffi::load_shapes(path, options, architecture, tokens);
        let shapes = ffi::explained(|| ffi::quietly(|| ffi::with_throwing_aborts(load)));
        shapes.map(Forecast).map_err(|reason| model::refusal(path, reason))
    }

    /// As [`Model::can_rewind`](crate::Model::can_rewind).
    pub fn can_rewind(&self) -> bool {
        model::can_rewind(&self.0)
    }

    /// What the model and one context with these options take.
    pub fn memory(&mut self, options: &ContextOptions) -> Result<MemoryNeed, ContextError> {
        let (_, settings) = options.checked(self.0.n_ctx_train() as usize, 1)?;
        let Sizes { mapped, repacked, context, gpu } = if self.can_rewind() {
            self.sizes(settings)?
        } else {
            // Even a rehearsal allocates each sequence's recurrent state, so it has only two.
            let one = self.sizes(Settings { sequences: 1, ..settings })?;
            let two = self.sizes(Settings { sequences: 2, ..settings })?;
            let more = settings.sequences as u64 - 1;
            let all = |one: u64, two: u64| one + two.saturating_sub(one) * more;
            Sizes { context: all(one.context, two.context), gpu: all(one.gpu, two.gpu), ..one }
        };
        Ok(MemoryNeed { mapped, repacked, context, gpu })
    }

    fn sizes(&mut self, settings: Settings) -> Result<Sizes, ContextError> {
        let sizes = || ffi::quietly(|| ffi::sizes(&mut self.0, settings.params()));
        ffi::explained(sizes).map_err(ContextError::Failed)
    }
}

impl fmt::Debug for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Forecast").finish_non_exhaustive()
    }
}
