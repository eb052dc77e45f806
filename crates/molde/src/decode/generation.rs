//! One request while it is generated: from logits to tokens, and from tokens to events.
//!
//! Every output token, forced or sampled, goes through the matcher exactly once. A turn is
//! reported as complete only when the matcher says that it is.

use std::sync::Arc;
use std::time::Instant;

use molde_grammar::{Mask, Matcher, Reading, TokenId, within_budget};

use super::blocks::Blocks;
use super::draft::{Drafter, Run};
use super::finish::Finisher;
use super::healing::heal;
use super::outline::{Node, outline};
use super::output::Output;
use super::repetition::is_repeating;
use super::trace::{Opinion, Trace};
use super::{Flow, Reuse, Setting};
use crate::api::new_id;
use crate::chat::Turn;
use crate::stream::Sink;
use crate::{
    Cause, Error, Event, Request, Sampler, Start, Stats, Stop, StopReason, Thinking, Unenforced,
    Usage,
};

/// The matcher's work for one mask, and for the token that is chosen with all that it forces. Every
/// other request waits that long: `molde-bench hostile` measures it.
const WORK_PER_MASK: u64 = 700_000;
const WORK_PER_TOKEN: u64 = 1_100_000;

/// A mask that runs out of work keeps the parts that it has built, so it may get further after the
/// next pass. A few real schemas need that, when their patterns are new. This is for one request.
const MOST_POSTPONEMENTS: u32 = 12;

/// The matcher's work for one draft. A draft that takes more is not worth having.
const WORK_PER_DRAFT: u64 = 200_000;

pub(crate) struct Generation {
    setting: Arc<Setting>,
    sink: Sink,
    model_name: String,
    /// The prompt, then the output. The model has not always read the last of them yet.
    tokens: Vec<TokenId>,
    prompt_length: usize,
    pub reuse: Reuse,
    reused: usize,
    /// The most output tokens, and the reason to give on reaching them.
    limit: (usize, StopReason),
    thinking_budget: usize,
    end_of_thinking: Vec<TokenId>,
    unenforced: Vec<Unenforced>,
    matcher: Matcher,
    sampler: Sampler,
    finisher: Option<Finisher>,
    trace: Option<Trace>,
    postponements: u32,
    drafter: Drafter,
    /// What is guessed to follow `tokens`.
    pub draft: Vec<Run>,
    output: Output,
    /// The output's JSON values, once they are complete and only if a report needs them.
    values: Vec<Node>,
    blocks: Blocks,
    pub stats: Stats,
    submitted: Instant,
    started: Option<Instant>,
    prompt_read: Option<Instant>,
}

impl Generation {
    /// The prompt must be shorter than the window.
    pub fn new(
        setting: Arc<Setting>,
        request: &Request,
        (prompt, reuse): (Vec<TokenId>, Reuse),
        turn: Turn,
        sink: Sink,
    ) -> Result<Self, Error> {
        let room = setting.window - prompt.len();
        let limit = match request.max_tokens.map(|tokens| tokens as usize) {
            Some(max_tokens) if max_tokens <= room => (max_tokens, StopReason::MaxTokens),
            _ => (room, StopReason::ModelContextWindowExceeded),
        };
        let matcher = Matcher::new(&turn.grammar, &setting.vocabulary);
        Ok(Self {
            finisher: request.finish.then(|| Finisher::new(&matcher, limit.0)).transpose()?,
            trace: request.confidence.then(Trace::default),
            drafter: Drafter::new(&prompt, &setting.vocabulary),
            postponements: 0,
            draft: Vec::new(),
            model_name: request.model.as_ref().unwrap_or(&setting.model_name).clone(),
            prompt_length: prompt.len(),
            tokens: prompt,
            reuse,
            reused: 0,
            thinking_budget: thinking_budget(request, limit.0),
            limit,
            end_of_thinking: turn.end_of_thinking,
            unenforced: turn.unenforced,
            matcher,
            sampler: Sampler::new(request.sampling),
            output: Output::default(),
            values: Vec::new(),
            blocks: Blocks::new(request, sink.clone()),
            stats: Stats::default(),
            submitted: Instant::now(),
            started: None,
            prompt_read: None,
            setting,
            sink,
        })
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
        let message =
            Start { id: new_id("msg_"), model: self.model_name.clone(), usage: self.usage() };
        self.sink.send(Event::MessageStart { message });
    }

    /// Writes what is forced from the start, so that it is read in the same pass as the prompt.
    pub fn start(&mut self) -> Flow {
        // With no tokens to spend, the request is only there to have its prompt read.
        if self.limit.0 == 0 { Ok(()) } else { within_token_budget(|| self.force()) }
    }

    /// Guesses what follows, for a pass that so many requests share.
    pub fn redraft(&mut self, sharers: usize) {
        // Nothing is drawn after the last token of the budget, so it need not be read.
        let room = self.tokens_left().saturating_sub(1);
        let output = self.output.text.as_bytes();
        let draft = || self.drafter.draft(&self.setting, &mut self.matcher, output, room, sharers);
        self.draft = within_budget(WORK_PER_DRAFT, draft).unwrap_or_default();
    }

    /// Draws from the logits of one pass: the row after its tokens, then one after each run of the
    /// draft for as long as that proves right. An error ends the turn. It may draw nothing, and
    /// then needs the logits of its last token again.
    pub fn advance(&mut self, rows: &[&[f32]], mask: &mut Mask) -> Flow {
        self.prompt_read.get_or_insert_with(Instant::now);
        self.stats.passes += 1;
        let mut runs = std::mem::take(&mut self.draft).into_iter();
        for logits in rows {
            // The last token is compared too, since healing replaces it.
            let (last, before) = (self.tokens[self.tokens.len() - 1], self.tokens.len());
            self.check_end()?;
            match within_budget(WORK_PER_MASK, || self.matcher.fill_mask(mask)) {
                Ok(filled) => filled.map_err(enforcement_failed)?,
                Err(_) if self.postponements == MOST_POSTPONEMENTS => return Err(too_costly()),
                Err(_) => {
                    self.postponements += 1;
                    break;
                }
            }
            within_token_budget(|| self.draw(logits, mask).and_then(|()| self.force()))?;
            if runs
                .next()
                .is_none_or(|run| self.tokens[before - 1] != last || run != self.tokens[before..])
            {
                break;
            }
        }
        Ok(())
    }

    /// Sends the last events.
    pub fn finish(mut self, outcome: Result<Stop, Error>) {
        match outcome {
            Ok(mut stop) => {
                self.blocks.close();
                stop.unenforced = std::mem::take(&mut self.unenforced);
                let was_cut = matches!(
                    stop.reason,
                    StopReason::MaxTokens | StopReason::ModelContextWindowExceeded
                );
                if was_cut && is_repeating(self.output.text.as_bytes()) {
                    stop.cause = Some(Cause::Repetition);
                }
                if let Some(trace) = self.trace.take() {
                    let leaves = self.values.iter().filter(|node| node.is_leaf());
                    let (text, vocabulary) = (&self.output.text, &self.setting.vocabulary);
                    stop.confidence =
                        Some(leaves.map(|leaf| trace.confidence(leaf, text, vocabulary)).collect());
                    stop.trace = trace.into_steps();
                }
                let (usage, stats) = (self.usage(), self.stats());
                self.sink.send(Event::MessageDelta { stop, usage, stats });
                self.sink.send(Event::MessageStop);
            }
            Err(error) => self.sink.fail(error),
        }
    }

    /// Writes one token of the model's choosing.
    fn draw(&mut self, logits: &[f32], mask: &mut Mask) -> Flow {
        let opinion = self.trace.is_some().then(|| Opinion::new(logits, mask));
        let wanted =
            self.sampler.sample(logits, mask.words()).ok_or_else(|| enforcement_failed(()))?;
        let previous = self.tokens[self.prompt_length..].last();
        let healed = previous.and_then(|&previous| heal(&self.setting, previous, wanted));
        let wanted = healed.as_ref().map_or(wanted, |healed| healed.quote);
        let Some(token) = self.fit_in(wanted, logits, mask) else {
            return Err(self.conclude(Some(self.limit.1)));
        };
        self.stats.sampled_tokens += 1;
        self.sampler.record(token, self.setting.vocabulary.text(token).unwrap_or_default());
        if let Some((trace, opinion)) = self.trace.as_mut().zip(opinion) {
            trace.sampled(&self.setting, opinion, wanted, token);
        }
        if self.ends_turn(token) {
            return Err(self.conclude(None));
        }
        self.append(token)?;
        if let Some(healed) = healed.filter(|it| it.quote == token && self.setting.can_rewind) {
            self.tokens.splice(self.tokens.len() - 2.., [healed.joined]);
        }
        Ok(())
    }

    /// In mid-turn the mask has an end token only as markup, as gpt-oss's `<|end|>` can be.
    fn ends_turn(&self, token: TokenId) -> bool {
        self.setting.vocabulary.is_end(token) && self.matcher.can_stop()
    }

    /// The token to write for `wanted`, or `None` if the turn is complete and must end here.
    fn fit_in(&mut self, wanted: TokenId, logits: &[f32], mask: &mut Mask) -> Option<TokenId> {
        if self.ends_turn(wanted) || self.admits(&[wanted]) {
            return Some(wanted);
        }
        let left = self.tokens_left();
        let (finisher, matcher) = (self.finisher.as_mut()?, &mut self.matcher);
        let taken = finisher.replace(matcher, wanted, left, |refused| {
            mask.as_mut()[refused as usize / 32] &= !(1 << (refused % 32));
            self.sampler.sample(logits, mask.words())
        });
        let text = |token| self.setting.vocabulary.text(token).unwrap_or_default();
        finisher.note(matcher, self.output.bytes(), text(wanted), taken.map_or(&[], text));
        taken
    }

    fn admits(&mut self, tokens: &[TokenId]) -> bool {
        let left = self.tokens_left();
        self.finisher
            .as_mut()
            .is_none_or(|finisher| finisher.admits(&mut self.matcher, tokens, left))
    }

    fn tokens_left(&self) -> usize {
        self.limit.0 - self.output_length()
    }

    fn output_length(&self) -> usize {
        self.stats.forced_tokens + self.stats.sampled_tokens
    }

    /// Writes tokens for as long as there is no choice. A forced tail thus needs no pass at all.
    fn force(&mut self) -> Flow {
        loop {
            self.publish(&self.matcher.settled())?;
            self.check_end()?;
            let forced = match self.must_end_thinking() {
                true => self.end_of_thinking.clone(),
                false => self.setting.forced_tokens(&self.matcher),
            };
            // The tokenizer's spelling of forced text can be longer than the one that fits.
            if forced.is_empty() || !self.admits(&forced) {
                return Ok(());
            }
            for token in forced.into_iter().take(self.tokens_left()) {
                self.stats.forced_tokens += 1;
                if let Some(trace) = &mut self.trace {
                    trace.forced(self.setting.vocabulary.text(token).unwrap_or_default());
                }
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

    fn append(&mut self, token: TokenId) -> Flow {
        self.matcher.accept(token).map_err(enforcement_failed)?;
        self.tokens.push(token);
        self.output.push(self.setting.vocabulary.text(token).unwrap_or_default());
        Ok(())
    }

    fn check_end(&mut self) -> Flow {
        if self.matcher.must_stop() || self.blocks.is_past_calls() {
            Err(self.conclude(None))
        } else if self.tokens_left() == 0 {
            Err(self.conclude(Some(self.limit.1)))
        } else {
            Ok(())
        }
    }

    /// Sends the rest of a turn that is complete, or that was `cut`, and says why it stopped.
    fn conclude(&mut self, cut: Option<StopReason>) -> Box<Stop> {
        let reading = self.matcher.preferred();
        if let Err(stop) = self.publish(&reading) {
            return stop;
        }
        self.blocks.flush();
        let is_whole = cut.is_none() || (self.finisher.is_some() && self.matcher.can_stop());
        if is_whole && (self.finisher.is_some() || self.trace.is_some()) {
            self.values = outline(&reading, &self.output.text);
        }
        if let Some(finisher) = &mut self.finisher {
            if cut.is_some() {
                finisher.note_end(self.output.bytes());
            }
            if finisher.has_stepped_in() {
                let finished = (!self.values.is_empty()).then(|| finisher.report(&self.values));
                return Box::new(Stop { finished, ..self.limit.1.into() });
            }
        }
        let natural =
            if self.blocks.has_calls() { StopReason::ToolUse } else { StopReason::EndTurn };
        Box::new(cut.unwrap_or(natural).into())
    }

    /// Nothing reaches the client that the guard has not seen.
    fn publish(&mut self, reading: &Reading) -> Flow {
        let (output, guard) = (&mut self.output, self.setting.guard.as_ref());
        if std::mem::take(&mut output.has_grown)
            && let Some(refusal) = guard.and_then(|guard| guard.check_output(&output.text))
        {
            return Err(Box::new(refusal.into()));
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

/// Whatever a step made of the matcher's answers after its budget ran out counts for nothing.
fn within_token_budget(step: impl FnOnce() -> Flow) -> Flow {
    within_budget(WORK_PER_TOKEN, step).unwrap_or_else(|_| Err(too_costly()))
}

fn too_costly() -> Box<Stop> {
    Box::new(Stop { cause: Some(Cause::SchemaTooCostly), ..*enforcement_failed(()) })
}

fn enforcement_failed<E>(_: E) -> Box<Stop> {
    Box::new(StopReason::SchemaEnforcementFailed.into())
}
