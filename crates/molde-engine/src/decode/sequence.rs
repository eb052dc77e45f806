//! One line of output: from logits to tokens. It sends nothing, so a clone is a point to go back to.
//!
//! Every written token, forced or sampled, is accepted by the matcher. A sequence ends
//! as [`End::Complete`] only when the matcher says that it is.

use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::Arc;

use molde_grammar::{Edge, Mask, Matcher, TokenId, within_budget};

use super::Setting;
use super::budget::TokenBudget;
use super::finish::Finisher;
use super::forcing::Forcing;
use super::healing::heal;
use super::output::Output;
use super::trace::{Opinion, Trace};
use crate::chat::{Label, Turn};
use crate::{Error, Origin, Request, Sampler, Sampling};

/// The matcher's work for one mask, and for the token that is chosen with all that it forces. Every
/// other request waits that long: `molde-bench hostile` measures it.
pub(super) const WORK_PER_MASK: u64 = 700_000;
const WORK_PER_TOKEN: u64 = 1_100_000;

/// What a mask may take besides, for each token of the prompt, where it has to look for quotes.
const WORK_PER_QUOTABLE_TOKEN: u64 = 400;

/// A mask that runs out of work keeps the parts that it has built, so it may get further after the
/// next pass. A few real schemas need that, when their patterns are new. This is for one request.
const MOST_POSTPONEMENTS: u32 = 12;

/// A guessed token, and the tokens that it would force.
pub(super) type Run = Vec<TokenId>;

/// Why a sequence goes no further.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum End {
    Complete,
    OutOfTokens,
    /// The vocabulary has no token for what the grammar needs.
    Unspellable,
    /// One step took more of the matcher's work than it may.
    TooCostly,
}

#[derive(Clone)]
pub(super) struct Sequence {
    setting: Arc<Setting>,
    pub budget: Arc<TokenBudget>,
    pub forcing: Forcing,
    work_per_mask: u64,
    /// The prompt, then the output. The model has not always read the last of them yet.
    pub tokens: Vec<TokenId>,
    pub prompt_length: usize,
    /// What is guessed to follow `tokens`.
    pub draft: Vec<Run>,
    pub output: Output,
    pub forced_tokens: usize,
    pub sampled_tokens: usize,
    pub matcher: Matcher,
    sampler: Sampler,
    for_thoughts: Sampling,
    for_answer: Sampling,
    pub finisher: Option<Finisher>,
    pub trace: Option<Trace>,
    postponements: u32,
    pub end: Option<End>,
}

impl Sequence {
    /// The prompt must be shorter than the window.
    pub fn new(
        setting: Arc<Setting>,
        request: &Request,
        prompt: Vec<TokenId>,
        turn: &Turn,
    ) -> Result<Self, Error> {
        let budget = TokenBudget::new(request, setting.window - prompt.len(), turn);
        let forcing = match turn.guide {
            _ if !setting.shortcuts.forced_text => Forcing::Nothing,
            Some(_) => Forcing::AroundValues,
            None => Forcing::All,
        };
        let quotable_tokens = if turn.has_quotes { prompt.len() as u64 } else { 0 };
        let matcher = if request.finish || request.confidence || turn.guide.is_some() {
            Matcher::with_spans(&turn.grammar, &setting.vocabulary)
        } else {
            Matcher::new(&turn.grammar, &setting.vocabulary)
        };
        let for_thoughts = request.sampling.for_thoughts(&setting.recommendation);
        Ok(Self {
            finisher: request.finish.then(|| Finisher::new(&matcher, budget.tokens)).transpose()?,
            trace: request.confidence.then(Trace::default),
            forcing,
            work_per_mask: WORK_PER_MASK + WORK_PER_QUOTABLE_TOKEN * quotable_tokens,
            budget: budget.into(),
            prompt_length: prompt.len(),
            tokens: prompt,
            draft: Vec::new(),
            output: Output::default(),
            forced_tokens: 0,
            sampled_tokens: 0,
            matcher,
            sampler: Sampler::new(for_thoughts),
            for_thoughts,
            for_answer: request.sampling,
            postponements: 0,
            end: None,
            setting,
        })
    }

    /// Writes what is forced from the start, so that it is read in the same pass as the prompt.
    pub fn start(&mut self) {
        // With no tokens to spend, the request is only there to have its prompt read.
        if self.budget.tokens > 0 {
            self.end = within_work_per_token(|| self.force()).break_value();
        }
    }

    pub fn output_length(&self) -> usize {
        self.forced_tokens + self.sampled_tokens
    }

    pub fn output_tokens(&self) -> &[TokenId] {
        &self.tokens[self.prompt_length..]
    }

    /// Writes one token of the model's choosing, and all that it forces.
    pub fn step(&mut self, logits: &[f32], mask: &mut Mask) {
        if self.fill_mask(mask) {
            self.draw_from(logits, mask);
        }
    }

    /// False if the sequence has ended, or the mask has to wait for the next pass.
    pub fn fill_mask(&mut self, mask: &mut Mask) -> bool {
        self.end = self.check_end(self.section()).break_value();
        if self.end.is_none() {
            match within_budget(self.work_per_mask, || self.matcher.fill_mask(mask)) {
                Ok(Ok(())) => return true,
                Ok(Err(_)) => self.end = Some(End::Unspellable),
                Err(_) if self.postponements == MOST_POSTPONEMENTS => {
                    self.end = Some(End::TooCostly)
                }
                Err(_) => self.postponements += 1,
            }
        }
        false
    }

    /// The rest of a step, once `mask` is filled and perhaps narrowed.
    pub fn draw_from(&mut self, logits: &[f32], mask: &mut Mask) {
        let step = || {
            self.draw(logits, mask)?;
            self.force()
        };
        self.end = within_work_per_token(step).break_value();
    }

    /// Writes tokens that were decided on by looking ahead, and all that they force. It writes
    /// nothing, and is false, if they are not allowed or would leave no room to finish.
    pub fn write(&mut self, tokens: &[TokenId]) -> bool {
        let is_valid = || !tokens.is_empty() && self.matcher.valid_prefix(tokens) == tokens.len();
        if within_budget(WORK_PER_TOKEN, is_valid) != Ok(true) || !self.admits(tokens) {
            return false;
        }
        let write = || {
            for &token in tokens.iter().take(self.tokens_left()) {
                self.sampled_tokens += 1;
                self.sampler.record(token, self.setting.text(token));
                if let Some(trace) = &mut self.trace {
                    trace.unasked(self.setting.text(token), Origin::Weighed);
                }
                self.append(token)?;
            }
            self.force()
        };
        self.end = within_work_per_token(write).break_value();
        true
    }

    fn draw(&mut self, logits: &[f32], mask: &mut Mask) -> ControlFlow<End> {
        let opinion = self.trace.is_some().then(|| Opinion::new(logits, mask));
        let is_thinking = self.section() == Some(Label::Thinking);
        self.sampler.switch_to(if is_thinking { self.for_thoughts } else { self.for_answer });
        let Some(wanted) = self.sampler.sample(logits, mask.words()) else {
            return Break(End::Unspellable);
        };
        let previous = self.tokens[self.prompt_length..].last();
        let healed =
            previous.and_then(|&previous| heal(&self.setting, &self.matcher, previous, wanted));
        let wanted = healed.as_ref().map_or(wanted, |healed| healed.quote);
        let Some(token) = self.fit_in(wanted, logits, mask) else { return Break(End::OutOfTokens) };
        self.sampled_tokens += 1;
        self.sampler.record(token, self.setting.vocabulary.text(token).unwrap_or_default());
        if let Some((trace, opinion)) = self.trace.as_mut().zip(opinion) {
            trace.sampled(&self.setting, opinion, wanted, token);
        }
        if self.ends_turn(token) {
            return Break(End::Complete);
        }
        self.append(token)?;
        if let Some(healed) = healed.filter(|it| it.quote == token && self.setting.can_rewind) {
            self.tokens.splice(self.tokens.len() - 2.., [healed.joined]);
        }
        Continue(())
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
            mask.remove(refused);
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

    pub fn tokens_left(&self) -> usize {
        self.budget.tokens - self.output_length()
    }

    /// Writes tokens for as long as there is no choice. A forced ending thus needs no pass at all.
    fn force(&mut self) -> ControlFlow<End> {
        loop {
            let section = self.section();
            self.check_end(section)?;
            let forced = if section == Some(Label::Thinking) && self.must_end_thinking() {
                self.budget.end_of_thinking.clone()
            } else {
                self.forcing.tokens(&self.setting, &self.matcher)
            };
            // The tokenizer's spelling of forced text can be longer than the one that fits.
            if forced.is_empty() || !self.admits(&forced) {
                return Continue(());
            }
            for token in forced.into_iter().take(self.tokens_left()) {
                self.forced_tokens += 1;
                if let Some(trace) = &mut self.trace {
                    trace.unasked(self.setting.text(token), Origin::Forced);
                }
                self.append(token)?;
            }
        }
    }

    /// The marker cannot go inside a character, so there the model first finishes the character.
    fn must_end_thinking(&self) -> bool {
        let marker = &self.budget.end_of_thinking;
        self.output_length() + marker.len() >= self.budget.thinking_tokens
            && self.matcher.valid_prefix(marker) == marker.len()
    }

    fn append(&mut self, token: TokenId) -> ControlFlow<End> {
        if self.matcher.accept(token).is_err() {
            return Break(End::Unspellable);
        }
        self.tokens.push(token);
        self.output.push(self.setting.vocabulary.text(token).unwrap_or_default());
        Continue(())
    }

    /// The labelled section that the output is sure to be in.
    pub fn section(&self) -> Option<Label> {
        let last = self.matcher.settled().boundaries.pop()?;
        (last.edge == Edge::Start).then(|| Label::from_number(last.label))
    }

    fn check_end(&self, section: Option<Label>) -> ControlFlow<End> {
        if self.matcher.must_stop() || section == Some(Label::Afterword) {
            Break(End::Complete)
        } else if self.tokens_left() == 0 {
            Break(End::OutOfTokens)
        } else {
            Continue(())
        }
    }
}

/// Whatever a step made of the matcher's answers after its budget ran out counts for nothing.
fn within_work_per_token(step: impl FnOnce() -> ControlFlow<End>) -> ControlFlow<End> {
    within_budget(WORK_PER_TOKEN, step).unwrap_or(Break(End::TooCostly))
}
