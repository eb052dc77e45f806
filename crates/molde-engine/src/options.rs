//! How an engine is set up.

use std::fmt;
use std::sync::Arc;

use crate::{Guard, LoadError};

const MAX_PARALLEL: usize = 128;

/// How to set up an [`Engine`](crate::Engine).
///
/// ```
/// # use molde_engine as molde;
/// let mut options = molde::EngineOptions::default().with_context(32_768).with_parallel(8);
/// options.shortcuts.prefix_reuse = false;
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct EngineOptions {
    /// The tokens that the KV cache holds, for all requests together. The default is 8,192.
    pub context: Option<usize>,
    /// The most requests that run at once, from 1 to 128. The default is 4.
    pub parallel: usize,
    /// CPU threads. The default is one for each physical core that other work leaves free while the
    /// model loads.
    pub threads: Option<usize>,
    /// How many layers a GPU build puts on the GPU. The default is all, and 0 runs on the CPU alone.
    pub gpu_layers: Option<u32>,
    /// Refuses to load a model for which there is not enough memory. It is on by default.
    pub check_memory: bool,
    /// The most requests that wait for a slot before
    /// [`Error::Overloaded`](crate::Error::Overloaded). The default is 256.
    pub queue: usize,
    /// Accepts only the schemas that the hosted API does, and writes required keys first.
    pub hosted: bool,
    /// Decides what to refuse. By default nothing is.
    pub guard: Option<Arc<dyn Guard>>,
    /// The memory for compiled schemas. The default is 64 MiB.
    pub schema_cache_bytes: usize,
    /// A Jinja chat template to use instead of the model's own.
    pub chat_template: Option<String>,
    /// Whether to use flash attention. By default llama.cpp uses it where the device can.
    pub flash_attention: Option<bool>,
    /// The ways to save forward passes.
    pub shortcuts: Shortcuts,
}

impl Default for EngineOptions {
    fn default() -> Self {
        Self {
            context: None,
            parallel: 4,
            threads: None,
            gpu_layers: None,
            check_memory: true,
            queue: 256,
            hosted: false,
            guard: None,
            schema_cache_bytes: 64 << 20,
            chat_template: None,
            flash_attention: None,
            shortcuts: Shortcuts::default(),
        }
    }
}

impl EngineOptions {
    /// Sets [`context`](Self::context).
    #[must_use]
    pub fn with_context(mut self, context: usize) -> Self {
        self.context = Some(context);
        self
    }

    /// Sets [`parallel`](Self::parallel).
    #[must_use]
    pub fn with_parallel(mut self, parallel: usize) -> Self {
        self.parallel = parallel;
        self
    }

    /// Sets [`threads`](Self::threads).
    #[must_use]
    pub fn with_threads(mut self, threads: usize) -> Self {
        self.threads = Some(threads);
        self
    }

    /// Sets [`gpu_layers`](Self::gpu_layers).
    #[must_use]
    pub fn with_gpu_layers(mut self, gpu_layers: u32) -> Self {
        self.gpu_layers = Some(gpu_layers);
        self
    }

    /// Sets [`check_memory`](Self::check_memory).
    #[must_use]
    pub fn with_check_memory(mut self, check_memory: bool) -> Self {
        self.check_memory = check_memory;
        self
    }

    /// Sets [`queue`](Self::queue).
    #[must_use]
    pub fn with_queue(mut self, queue: usize) -> Self {
        self.queue = queue;
        self
    }

    /// Sets [`hosted`](Self::hosted).
    #[must_use]
    pub fn with_hosted(mut self, hosted: bool) -> Self {
        self.hosted = hosted;
        self
    }

    /// Sets [`guard`](Self::guard).
    #[must_use]
    pub fn with_guard(mut self, guard: impl Guard + 'static) -> Self {
        self.guard = Some(Arc::new(guard));
        self
    }

    /// Sets [`schema_cache_bytes`](Self::schema_cache_bytes).
    #[must_use]
    pub fn with_schema_cache_bytes(mut self, schema_cache_bytes: usize) -> Self {
        self.schema_cache_bytes = schema_cache_bytes;
        self
    }

    /// Sets [`chat_template`](Self::chat_template).
    #[must_use]
    pub fn with_chat_template(mut self, chat_template: impl Into<String>) -> Self {
        self.chat_template = Some(chat_template.into());
        self
    }

    /// Sets [`flash_attention`](Self::flash_attention).
    #[must_use]
    pub fn with_flash_attention(mut self, flash_attention: bool) -> Self {
        self.flash_attention = Some(flash_attention);
        self
    }

    pub(crate) fn checked_parallel(&self) -> Result<usize, LoadError> {
        if !(1..=MAX_PARALLEL).contains(&self.parallel) {
            let reason = format!("must be from 1 to {MAX_PARALLEL}");
            return Err(LoadError::Option { name: "parallel", reason });
        }
        Ok(self.parallel)
    }
}

impl fmt::Debug for EngineOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EngineOptions")
            .field("context", &self.context)
            .field("parallel", &self.parallel)
            .field("threads", &self.threads)
            .field("gpu_layers", &self.gpu_layers)
            .field("check_memory", &self.check_memory)
            .field("queue", &self.queue)
            .field("hosted", &self.hosted)
            .field("guard", &self.guard.as_ref().map(|_| ..))
            .field("schema_cache_bytes", &self.schema_cache_bytes)
            .field("chat_template", &self.chat_template)
            .field("flash_attention", &self.flash_attention)
            .field("shortcuts", &self.shortcuts)
            .finish()
    }
}

/// The ways in which an engine saves forward passes. All are on by default.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct Shortcuts {
    /// Writes text that the grammar determines without asking the model.
    pub forced_text: bool,
    /// Guesses the punctuation around values, and checks it in the same pass.
    pub grammar_drafts: bool,
    /// Guesses that a value found in the prompt goes on as it does there, and checks likewise.
    pub prompt_drafts: bool,
    /// Guesses that the model writes what it has written before, and checks likewise.
    pub precedent_drafts: bool,
    /// Reuses the KV cache of earlier prompts that begin alike.
    pub prefix_reuse: bool,
}

impl Default for Shortcuts {
    fn default() -> Self {
        Self {
            forced_text: true,
            grammar_drafts: true,
            prompt_drafts: true,
            precedent_drafts: true,
            prefix_reuse: true,
        }
    }
}

impl Shortcuts {
    /// A wrong guess must be taken back, which not every model can do.
    pub(crate) fn for_model(self, can_rewind: bool) -> Self {
        Self {
            grammar_drafts: self.grammar_drafts && can_rewind,
            prompt_drafts: self.prompt_drafts && can_rewind,
            precedent_drafts: self.precedent_drafts && can_rewind,
            ..self
        }
    }
}
