//! One request while it is generated: from logits to tokens, and from tokens to events.
//!
//! Every output token, forced or sampled, goes through the matcher exactly once. A turn is
//! reported as complete only when the matcher says that it is.

use std::sync::Arc;
use std::time::Instant;

use molde_grammar::{Mask, Matcher, Reading, TokenId, Vocabulary};
use molde_llama::Tokenizer;

use super::blocks::Blocks;
use crate::chat::Turn;
use crate::stream::Sink;
use crate::{
    Error, Event, Guard, Reply, Request, Sampler, Stats, Stop, StopReason, Thinking, Usage,
};

/// What all the generations of one engine share.
pub(crate) struct Setting {
    pub model_name: String,
    pub tokenizer: Tokenizer,
    pub vocabulary: Vocabulary,
    /// The most tokens in one sequence.
    pub window: usize,
    pub guard: Option<Arc<dyn Guard>>,
}

pub(crate) struct Generation {
    setting: Arc<Setting>,
    sink: Sink,
    model_name: String,
    /// The prompt, then the output. The model has not always read the last of them yet.
    tokens: Vec<TokenId>,
    prompt_length: usize,
    /// How many tokens of the prompt other requests are likely to begin with, or zero.
    pub shared_prefix: usize,
    reused: usize,
    /// The most output tokens, and the reason to give on reaching them.
    limit: (usize, StopReason),
    thinking_budget: usize,
    end_of_thinking: Vec<TokenId>,
    matcher: Matcher,
    sampler: Sampler,
    output: Output,
    blocks: Blocks,
    stats: Stats,
    submitted: Instant,
    started: Option<Instant>,
    prompt_read: Option<Instant>,
}

impl Generation {
    /// The prompt must be shorter than the window.
    pub fn new(
        setting: Arc<Setting>,
        request: &Request,
        prompt: Vec<TokenId>,
        turn: Turn,
        sink: Sink,
    ) -> Self {
        let room = setting.window - prompt.len();
        let limit = match request.max_tokens.map(|tokens| tokens as usize) {
            Some(max_tokens) if max_tokens <= room => (max_tokens, StopReason::MaxTokens),
            _ => (room, StopReason::ModelContextWindowExceeded),
        };
        Self {
            model_name: request.model.as_ref().unwrap_or(&setting.model_name).clone(),
            prompt_length: prompt.len(),
            tokens: prompt,
            shared_prefix: 0,
            reused: 0,
            thinking_budget: thinking_budget(request, limit.0),
            limit,
            end_of_thinking: turn.end_of_thinking,
            matcher: Matcher::new(&turn.grammar, &setting.vocabulary),
            sampler: Sampler::new(request.sampling),
            output: Output::default(),
            blocks: Blocks::new(request, sink.clone()),
            stats: Stats::default(),
            submitted: Instant::now(),
            started: None,
            prompt_read: None,
            setting,
            sink,
        }
    }

    pub fn tokens(&self) -> &[TokenId] {
        &self.tokens
    }

    pub fn is_cancelled(&self) -> bool {
        self.sink.is_cancelled()
    }

    pub fn has_started(&self) -> bool {
        self.started.is_some()
    }

    /// Whether a client is watching its tokens arrive.
    pub fn is_writing(&self) -> bool {
        self.prompt_read.is_some()
    }

    pub fn usage(&self) -> Usage {
        Usage {
            input_tokens: self.prompt_length - self.reused,
            output_tokens: self.output_length(),
            cache_creation_input_tokens: 0,
            cache_read_input_tokens: self.reused,
        }
    }

    pub fn stats(&self) -> Stats {
        let now = Instant::now();
        let (started, prompt_read) = (self.started.unwrap_or(now), self.prompt_read.unwrap_or(now));
        Stats {
            queue_time: started - self.submitted,
            prompt_time: prompt_read - started,
            generation_time: now - prompt_read,
            ..self.stats
        }
    }

    /// Sends the first event.
    pub fn announce(&mut self, reused: usize) {
        (self.started, self.reused) = (Some(Instant::now()), reused);
        let message = Reply::begin(self.model_name.clone(), self.usage());
        self.sink.send(Event::MessageStart { message });
    }

    /// Writes what is forced from the start, so that it is read in the same pass as the prompt.
    pub fn start(&mut self) -> Result<(), Stop> {
        // With no tokens to spend, the request is only there to have its prompt read.
        if self.limit.0 == 0 { Ok(()) } else { self.force() }
    }

    /// Writes one sampled token, then all that it forces. An error ends the turn.
    pub fn advance(&mut self, logits: &[f32], mask: &mut Mask) -> Result<(), Stop> {
        self.prompt_read.get_or_insert_with(Instant::now);
        self.check_end()?;
        self.matcher.fill_mask(mask).map_err(enforcement_failed)?;
        let token =
            self.sampler.sample(logits, mask.words()).ok_or_else(|| enforcement_failed(()))?;
        self.stats.sampled_tokens += 1;
        // In mid-turn the mask has an end token only as markup, as gpt-oss's `<|end|>` can be.
        if self.setting.vocabulary.is_end(token) && self.matcher.can_stop() {
            return Err(self.conclude(None));
        }
        self.append(token)?;
        self.force()
    }

    /// Sends the last events.
    pub fn finish(mut self, outcome: Result<Stop, Error>) {
        match outcome {
            Ok(delta) => {
                self.blocks.close();
                let (usage, stats) = (self.usage(), self.stats());
                self.sink.send(Event::MessageDelta { delta, usage, stats });
                self.sink.send(Event::MessageStop);
            }
            Err(error) => self.sink.fail(error),
        }
    }

    fn output_length(&self) -> usize {
        self.stats.forced_tokens + self.stats.sampled_tokens
    }

    /// Writes tokens for as long as there is no choice. A forced tail thus needs no pass at all.
    fn force(&mut self) -> Result<(), Stop> {
        loop {
            self.publish(&self.matcher.settled())?;
            self.check_end()?;
            let forced = match self.must_end_thinking() {
                true => self.end_of_thinking.clone(),
                false => self.matcher.forced_tokens(|text| self.setting.tokenizer.tokenize(text)),
            };
            if forced.is_empty() {
                return Ok(());
            }
            for token in forced.into_iter().take(self.limit.0 - self.output_length()) {
                self.stats.forced_tokens += 1;
                self.append(token)?;
            }
        }
    }

    /// The marker cannot go inside a character, so there the model first finishes the character.
    fn must_end_thinking(&self) -> bool {
        let marker = &self.end_of_thinking;
        self.blocks.is_thinking()
            && self.output_length() + marker.len() >= self.thinking_budget
            && self.matcher.valid_prefix(marker) == marker.len()
    }

    fn append(&mut self, token: TokenId) -> Result<(), Stop> {
        self.matcher.accept(token).map_err(enforcement_failed)?;
        self.tokens.push(token);
        self.output.push(self.setting.vocabulary.text(token).unwrap_or_default());
        Ok(())
    }

    fn check_end(&mut self) -> Result<(), Stop> {
        if self.matcher.must_stop() || self.blocks.is_past_calls() {
            Err(self.conclude(None))
        } else if self.output_length() >= self.limit.0 {
            Err(self.conclude(Some(self.limit.1)))
        } else {
            Ok(())
        }
    }

    /// Sends the rest of a turn that is complete, or that was `cut`, and says why it stopped.
    fn conclude(&mut self, cut: Option<StopReason>) -> Stop {
        if let Err(stop) = self.publish(&self.matcher.preferred()) {
            return stop;
        }
        self.blocks.flush();
        let natural =
            if self.blocks.has_calls() { StopReason::ToolUse } else { StopReason::EndTurn };
        cut.unwrap_or(natural).into()
    }

    /// Nothing reaches the client that the guard has not seen.
    fn publish(&mut self, reading: &Reading) -> Result<(), Stop> {
        let (output, guard) = (&mut self.output, self.setting.guard.as_ref());
        if std::mem::take(&mut output.has_grown)
            && let Some(refusal) = guard.and_then(|guard| guard.check_output(&output.text))
        {
            return Err(refusal.into());
        }
        self.blocks.read(reading, &output.text)
    }
}

/// The request's own budget where the answer still gets the rest of `max_tokens`; else half.
fn thinking_budget(request: &Request, available: usize) -> usize {
    match request.thinking {
        Thinking::Enabled { budget_tokens } if request.max_tokens == Some(available as u32) => {
            budget_tokens as usize
        }
        Thinking::Enabled { budget_tokens } => (available / 2).min(budget_tokens as usize),
        Thinking::Adaptive | Thinking::Disabled => available / 2,
    }
}

fn enforcement_failed<E>(_: E) -> Stop {
    StopReason::SchemaEnforcementFailed.into()
}

/// The text written so far. The matcher admits only UTF-8, but a token may end inside a character.
#[derive(Default)]
struct Output {
    text: String,
    partial_character: Vec<u8>,
    has_grown: bool,
}

impl Output {
    fn push(&mut self, bytes: &[u8]) {
        self.partial_character.extend(bytes);
        let whole = self.partial_character.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        self.text += whole;
        self.has_grown |= !whole.is_empty();
        self.partial_character.drain(..whole.len());
    }
}
