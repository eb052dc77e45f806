//! The engine: prepares each request on its caller's thread, and hands it to the decode loop.
//!
//! Whatever can be wrong with a request is found before it is queued.

use std::fmt;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use molde_grammar::{Grammar, Mask, TokenId, Vocabulary};
use molde_schema::Meter;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;

use crate::backend::{Backend, vocabulary_of};
use crate::cache::SchemaCache;
use crate::chat::{Chat, Prompt, Turn};
use crate::counters::SharedCounters;
use crate::decode::{
    DecodeLoop, Generation, Memory, Precedents, Reuse, Setting, Slots, common_prefix,
};
use crate::health::Pulse;
use crate::learn::{Fit, Learner};
use crate::prompt_limit::PromptLimit;
use crate::schemas::Compiler;
use crate::sequel::lasting_lengths;
use crate::{
    Canceller, Counters, EngineOptions, Error, Events, Format, LoadError, Reply, Request, Sharing,
    Unhealthy, stream,
};

/// The steps of compilation that [`Engine::try_stream`] takes on: about ten milliseconds.
const BRIEF_WORK: u64 = 400_000;

/// A loaded model that answers Messages requests.
///
/// It is `Send + Sync`, and requests from several threads share batches. Dropping it cancels the
/// requests that are still under way.
pub struct Engine {
    setting: Arc<Setting>,
    chat: Chat,
    learner: Learner,
    compiler: Compiler,
    counters: SharedCounters,
    pulse: Pulse,
    longest_window: usize,
    prompt_limit: PromptLimit,
    /// The most requests that may be running or waiting.
    capacity: usize,
    // Dropped in this order: closing the channel ends the thread, which is then joined.
    arrivals: flume::Sender<Generation>,
    thread: JoinOnDrop,
}

impl Engine {
    /// Runs on any source of logits. The options `context`, `threads`, `gpu_layers`,
    /// `check_memory` and `flash_attention` are then its own affair.
    pub fn with_backend(
        backend: impl Backend + 'static,
        options: EngineOptions,
    ) -> Result<Self, LoadError> {
        let description = backend.describe();
        for (name, count) in [("sequences", description.sequences), ("batch", description.batch)] {
            if count == 0 {
                return Err(LoadError::Option { name, reason: "must be at least 1".to_owned() });
            }
        }
        let parallel = options.checked_parallel()?.min(description.sequences);
        let tokenizer = &*description.tokenizer;
        let chat = Chat::new(description.tokenizer.clone(), options.chat_template.as_deref())?;
        let template = options.chat_template.as_deref().or(tokenizer.chat_template());
        let learner =
            Learner::new(&description.name, &description.identity, template.unwrap_or(""));
        let vocabulary = vocabulary_of(tokenizer)?;
        let counters = SharedCounters::default();
        let cache = Arc::new(SchemaCache::new(options.schema_cache_bytes));
        let compiler =
            Compiler { cache: cache.clone(), hosted: options.hosted, counters: counters.clone() };

        let shortcuts = options.shortcuts.for_model(description.can_rewind);
        let slots = Slots::new(Box::new(backend), &description, shortcuts.prefix_reuse, parallel);
        let mask = Mask::new(&vocabulary);
        let decode = DecodeLoop::new(slots, description.batch, mask, parallel, counters.clone());
        let ((arrivals, receiver), pulse) = (flume::unbounded(), decode.pulse());
        let thread = thread::Builder::new()
            .name("molde-decode".to_owned())
            .spawn(move || decode.run(&receiver, || cache.trim(Instant::now())))
            .map_err(LoadError::Thread)?;
        Ok(Self {
            chat,
            learner,
            compiler,
            counters,
            pulse,
            longest_window: description.longest_window,
            prompt_limit: PromptLimit::new(tokenizer, description.window),
            capacity: parallel.saturating_add(options.queue),
            setting: Arc::new(Setting {
                model_name: description.name,
                tokenizer: description.tokenizer,
                vocabulary,
                window: description.window,
                can_rewind: description.can_rewind,
                recommendation: description.recommendation,
                guard: options.guard,
                shortcuts,
                memory: Memory::default(),
                precedents: Precedents::default(),
            }),
            arrivals,
            thread: JoinOnDrop(Some(thread)),
        })
    }

    /// Answers a request, and blocks until the reply is whole.
    pub fn create(&self, request: &Request) -> Result<Reply, Error> {
        Reply::from_events(self.stream(request)?)
    }

    /// Answers with a `T`. The request's format is replaced with that of `T`.
    ///
    /// A reply that was cut, [finished](Request::finish) or refused, or that calls a tool, is
    /// [`Error::Incomplete`]. One with a value that the schema forced is [`Error::Overruled`].
    pub fn parse<T: DeserializeOwned + JsonSchema>(
        &self,
        request: impl Into<Request>,
    ) -> Result<T, Error> {
        self.create(&request.into().with_format(Format::of::<T>()))?.parse()
    }

    /// Validates, compiles and queues a request, and returns its events without waiting for them.
    pub fn stream(&self, request: &Request) -> Result<Events, Error> {
        self.stream_with(request, Canceller::default())
    }

    /// As [`Self::stream`], with a canceller that works from the start. Some schemas take a second
    /// to compile, and it stops that too.
    pub fn stream_with(&self, request: &Request, canceller: Canceller) -> Result<Events, Error> {
        let watched = canceller.clone();
        let events =
            self.submit(request, canceller, &Meter::new(move |_| !watched.has_cancelled()));
        if let Err(Error::Cancelled) = events {
            self.counters.update(|counters| counters.cancelled += 1);
        }
        events
    }

    /// As [`Self::stream`], but it gives up with `None` if the schemas take more than a moment to
    /// compile. A server can then move the request to where it holds up no other.
    pub fn try_stream(&self, request: &Request) -> Result<Option<Events>, Error> {
        match self.submit(request, Canceller::default(), &Meter::new(|steps| steps < BRIEF_WORK)) {
            Err(Error::Cancelled) => Ok(None),
            result => result.map(Some),
        }
    }

    fn submit(
        &self,
        request: &Request,
        canceller: Canceller,
        meter: &Meter,
    ) -> Result<Events, Error> {
        request.validate(self.compiler.hosted)?;
        request.check_fit(&self.learner)?;
        // The length is checked first, since it also bounds how much there is to compile.
        let (prompt, tokens) = self.prompt_limit.fit(&self.chat, request)?;
        let turn = self.turn(request, &prompt, meter)?;
        let reuse = self.reuse(request, &tokens);
        let (sink, events) = stream::channel(canceller);
        let mut generation =
            Generation::new(self.setting.clone(), request, (tokens, reuse), turn, sink)?;
        match self.setting.guard.as_ref().and_then(|guard| guard.check_request(request)) {
            None => self.enqueue(generation)?,
            Some(refusal) => {
                let outcome = Ok(refusal.into());
                generation.announce(0);
                self.counters.update(|counters| counters.record(generation.cost(), &outcome));
                generation.finish(outcome);
            }
        }
        Ok(events)
    }

    /// The length of the request's prompt, with its tools and schema. It compiles nothing.
    pub fn count_tokens(&self, request: &Request) -> Result<usize, Error> {
        Ok(self.prompt_tokens(request)?.len())
    }

    /// The tokens of that prompt, as the model would read them.
    pub fn prompt_tokens(&self, request: &Request) -> Result<Vec<TokenId>, Error> {
        Ok(self.chat.tokenize(&self.prompt(request)?))
    }

    /// That prompt as text, with its markers spelled out.
    pub fn prompt_text(&self, request: &Request) -> Result<String, Error> {
        let (known, prompt) = (self.setting.tokenizer.tokens(), self.prompt_tokens(request)?);
        let bytes = prompt.iter().flat_map(|&token| &known[token as usize].bytes);
        Ok(String::from_utf8_lossy(&bytes.copied().collect::<Vec<_>>()).into_owned())
    }

    /// The grammar that the reply to this request would follow. Nothing is generated.
    pub fn grammar(&self, request: &Request) -> Result<Grammar, Error> {
        Ok(self.turn(request, &self.prompt(request)?, &Meter::default())?.grammar)
    }

    /// An error unless `fit` was made with this model and chat template.
    pub fn check_fit(&self, fit: &Fit) -> Result<(), Error> {
        fit.check_model(&self.learner)
    }

    pub(crate) fn learner(&self) -> &Learner {
        &self.learner
    }

    /// The model's vocabulary.
    pub fn vocabulary(&self) -> &Vocabulary {
        &self.setting.vocabulary
    }

    /// The model's name, as replies give it when a request names none.
    pub fn model_name(&self) -> &str {
        &self.setting.model_name
    }

    /// The most tokens that a prompt and its reply may have together.
    pub fn context_window(&self) -> usize {
        self.setting.window
    }

    /// The most that [`Self::context_window`] can be with this model, whatever the options.
    pub fn longest_context_window(&self) -> usize {
        self.longest_window
    }

    /// Whether requests are being answered. A step that has lasted as long as `patience` counts as
    /// stuck; one pass over a long prompt can take a large model most of a minute.
    pub fn check_health(&self, patience: Duration) -> Result<(), Unhealthy> {
        if self.thread.0.as_ref().is_none_or(JoinHandle::is_finished) {
            return Err(Unhealthy::Stopped);
        }
        self.pulse.check(patience)
    }

    /// What the engine has done so far, and its present load.
    pub fn counters(&self) -> Counters {
        self.counters.update(|counters| counters.clone())
    }

    fn prompt(&self, request: &Request) -> Result<Prompt, Error> {
        request.validate(self.compiler.hosted)?;
        self.chat.prompt(request)
    }

    fn turn(&self, request: &Request, prompt: &Prompt, meter: &Meter) -> Result<Turn, Error> {
        self.chat.turn(request, prompt, &self.compiler.compile(request, meter)?)
    }

    fn reuse(&self, request: &Request, prompt: &[TokenId]) -> Reuse {
        let needs_preamble = !self.setting.can_rewind || request.sharing == Sharing::WholeMessages;
        let preamble =
            needs_preamble.then(|| common_prefix(prompt, &self.chat.sibling_tokens(request)));
        let is_marker = |token| self.setting.vocabulary.text(token).is_none();
        let reuse = Reuse::new(&request.sharing, prompt, preamble.unwrap_or(0), is_marker);
        if self.setting.can_rewind || !self.setting.shortcuts.prefix_reuse {
            return reuse;
        }
        reuse.with_copies(&lasting_lengths(&self.chat, request, prompt))
    }

    fn enqueue(&self, generation: Generation) -> Result<(), Error> {
        self.counters.update(|counters| {
            if counters.queue_depth + counters.busy_slots >= self.capacity {
                counters.overloaded += 1;
                return Err(Error::Overloaded);
            }
            let stopped = |_| Error::Failed(Unhealthy::Stopped.to_string());
            self.arrivals.send(generation).map_err(stopped)?;
            counters.queue_depth += 1;
            Ok(())
        })
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Engine").field("model", &self.model_name()).finish_non_exhaustive()
    }
}

/// The model must be freed before the process starts to exit, so the thread is waited for.
struct JoinOnDrop(Option<JoinHandle<()>>);

impl Drop for JoinOnDrop {
    fn drop(&mut self) {
        // If that thread panicked, each of its requests has had an error already.
        let _ = self.0.take().map(JoinHandle::join);
    }
}
