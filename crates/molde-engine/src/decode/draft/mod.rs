//! Guesses the model's next choices, so that one pass can give the logits for several of them.
//!
//! A guess never decides anything. Each token is still drawn from the model's logits for the text
//! before it; a right guess only means that the logits for the next draw are there already.
//!
//! | Source | After `{"city": "New` it guesses | File |
//! |---|---|---|
//! | The grammar | `",`, since the value may end | `punctuation` |
//! | The prompt | ` Haven`, if the user wrote "New Haven" | `copy` |
//! | Earlier output | ` York`, if that is what the model usually writes | `precedents` |
//!
//! The guess of the kind that has been right most often is taken, for as long as it is worth its
//! tokens. `molde-bench generate` measures what each source gains.

mod copy;
mod guess;
mod precedents;
mod punctuation;

use std::collections::VecDeque;
use std::sync::Arc;

use molde_grammar::{Matcher, TokenId, within_budget};

use self::copy::Prompt;
use self::guess::{Guesses, Tail};
pub(crate) use self::precedents::Precedents;
use self::precedents::Scope;
use super::Setting;
use super::sequence::{Run, Sequence};
use crate::Sharing;

const LONGEST_DRAFT: usize = 32;

/// The matcher's work for one draft. A draft that takes more is not worth having.
const WORK_PER_DRAFT: u64 = 400_000;

/// [`Backend::token_cost`](crate::backend::Backend::token_cost) where that is not known.
const USUAL_TOKEN_COST: f32 = 0.25;

/// A right guess saves less than a whole pass, since that pass would have checked later guesses too.
const PASSES_SAVED: f32 = 0.5;

pub(super) struct Drafter {
    setting: Arc<Setting>,
    prompt: Prompt,
    scope: Scope,
    token_cost: f32,
    /// What was guessed for the next draws, one after another.
    pending: VecDeque<Guesses>,
}

impl Drafter {
    pub fn new(setting: Arc<Setting>, prompt: &[TokenId], sharing: &Sharing) -> Self {
        Self {
            prompt: Prompt::new(prompt, &setting.vocabulary),
            scope: setting.precedents.scope(sharing),
            setting,
            token_cost: USUAL_TOKEN_COST,
            pending: VecDeque::new(),
        }
    }

    /// It is set once for a request. So an engine's first request depends on no clock, and repeats
    /// to the last digit.
    pub fn set_token_cost(&mut self, measured: Option<f32>) {
        self.token_cost = measured.unwrap_or(USUAL_TOKEN_COST);
    }

    /// Replaces the sequence's draft, for a pass whose fixed cost so many `sharers` divide.
    pub fn redraft(&mut self, sequence: &mut Sequence, sharers: usize) {
        self.pending.clear();
        let start = sequence.matcher.checkpoint();
        let runs = within_budget(WORK_PER_DRAFT, || self.runs(sequence, sharers));
        sequence.draft = runs.unwrap_or_default();
        sequence.matcher.rollback(&start);
    }

    /// Learns from the next draw, which wrote this token, or none.
    pub fn hear(&mut self, written: Option<TokenId>) {
        let Some((guesses, token)) = self.pending.pop_front().zip(written) else { return };
        self.setting.precedents.judge(self.scope, &guesses, token);
        if self.setting.shortcuts.precedent_drafts {
            self.setting.precedents.remember(self.scope, &guesses.tail, token);
        }
    }

    /// Moves the matcher along the runs.
    fn runs(&mut self, sequence: &mut Sequence, sharers: usize) -> Vec<Run> {
        // Nothing is drawn after the last token of the budget, so it need not be read.
        let mut tokens_left = sequence.tokens_left().saturating_sub(1).min(LONGEST_DRAFT);
        let mut tail = Tail::new(&sequence.tokens, sequence.output.text.as_bytes());
        let (mut runs, mut chance) = (Vec::new(), 1.0);
        loop {
            let guesses = self.guesses(&tail, &mut sequence.matcher);
            let best = self.setting.precedents.likeliest(self.scope, &guesses);
            self.pending.push_back(guesses);
            let Some((token, own_chance)) = best else { return runs };
            let Some(run) = self.run_from(token, sequence, tokens_left) else { return runs };
            chance *= own_chance;
            let saved = chance * PASSES_SAVED * (1.0 - self.token_cost) / sharers as f32;
            if saved <= (1.0 - chance) * self.token_cost * run.len() as f32 {
                return runs;
            }
            run.iter().for_each(|&token| tail.push(token, self.setting.text(token)));
            tokens_left -= run.len();
            runs.push(run);
        }
    }

    fn guesses(&self, tail: &Tail, matcher: &mut Matcher) -> Guesses {
        let (setting, mut all) = (&*self.setting, Vec::new());
        if setting.shortcuts.grammar_drafts {
            all.extend(punctuation::guess(setting, tail, matcher));
        }
        let is_allowed = |token| matcher.valid_prefix(&[token]) == 1;
        if setting.shortcuts.prompt_drafts {
            all.extend(self.prompt.guess(setting, tail, is_allowed));
        }
        if setting.shortcuts.precedent_drafts {
            all.extend(setting.precedents.guess(self.scope, tail, is_allowed));
        }
        Guesses { tail: tail.clone(), all }
    }

    /// Moves past `guess` and all that it forces. A run that ends the turn needs no logits.
    fn run_from(&self, guess: TokenId, sequence: &mut Sequence, most: usize) -> Option<Run> {
        let (mut run, mut next) = (Vec::new(), vec![guess]);
        while !next.is_empty() {
            next.iter().try_for_each(|&token| sequence.matcher.accept(token)).ok()?;
            run.append(&mut next);
            if run.len() > most || sequence.matcher.must_stop() {
                return None;
            }
            next = sequence.forcing.tokens(&self.setting, &sequence.matcher);
        }
        Some(run)
    }
}
