//! One request's output as an inference server sees it: tokens that end with a stop token.
//!
//! It adds two things to a [`Matcher`]: stop tokens of its own, and going back by a count.

use std::sync::Arc;

use molde_grammar::{Checkpoint, Grammar, MatchError, Matcher, TokenId, Vocabulary};

/// Tokens between checkpoints. Going back replays fewer than this, and most steps save nothing.
const STRIDE: usize = 16;

#[derive(Clone)]
pub struct Output {
    matcher: Matcher,
    /// Each is within the vocabulary, and is never text here.
    stops: Arc<[TokenId]>,
    /// Only the last can be a stop token.
    tokens: Vec<TokenId>,
    /// Entry `n` is the matcher after `n * STRIDE` tokens, for each `n` that has been reached.
    checkpoints: Vec<Checkpoint>,
}

impl Output {
    pub fn new(grammar: &Grammar, vocabulary: &Vocabulary, stops: Arc<[TokenId]>) -> Self {
        let matcher = Matcher::new(grammar, vocabulary);
        Self { checkpoints: vec![matcher.checkpoint()], matcher, stops, tokens: Vec::new() }
    }

    pub fn tokens(&self) -> &[TokenId] {
        &self.tokens
    }

    pub fn can_stop(&self) -> bool {
        self.matcher.can_stop()
    }

    pub fn has_stopped(&self) -> bool {
        self.tokens.last().is_some_and(|last| self.stops.contains(last))
    }

    pub fn forced_bytes(&self) -> Vec<u8> {
        self.matcher.forced_bytes()
    }

    /// After the stop it allows the stop tokens, since a sampler cannot draw from nothing.
    pub fn fill_mask(&mut self, words: &mut [u32]) -> Result<(), MatchError> {
        let can_stop = self.can_stop();
        match self.matcher.fill_mask(words) {
            Err(MatchError::EmptyMask) if can_stop => {}
            filled => filled?,
        }
        if self.has_stopped() {
            words.fill(0);
        }
        let mut has_lost_text = false;
        for &stop in &*self.stops {
            let (word, bit) = (&mut words[stop as usize / 32], 1 << (stop % 32));
            has_lost_text |= !can_stop && *word & bit != 0;
            *word = if can_stop { *word | bit } else { *word & !bit };
        }
        let is_empty = has_lost_text && words.iter().all(|&word| word == 0);
        if is_empty { Err(MatchError::EmptyMask) } else { Ok(()) }
    }

    /// Whether the token was allowed. If not, nothing has changed.
    pub fn accept(&mut self, token: TokenId) -> Result<bool, MatchError> {
        let is_stop = self.stops.contains(&token);
        if self.has_stopped() || (is_stop && !self.can_stop()) {
            return Ok(false);
        }
        if !is_stop {
            match self.matcher.accept(token) {
                Err(MatchError::TokenRejected(_)) => return Ok(false),
                accepted => accepted?,
            }
        }
        self.tokens.push(token);
        if self.tokens.len().is_multiple_of(STRIDE) {
            self.checkpoints.push(self.matcher.checkpoint());
        }
        Ok(true)
    }

    /// Accepts tokens up to the first that is not allowed, and keeps them if `is_kept` likes
    /// their number, which is returned.
    pub fn try_out(
        &mut self,
        tokens: &[TokenId],
        is_kept: impl FnOnce(usize) -> bool,
    ) -> Result<usize, MatchError> {
        let (before, checkpoint) = (self.tokens.len(), self.matcher.checkpoint());
        let refusal = tokens.iter().map(|&token| self.accept(token)).find(|it| *it != Ok(true));
        let count = refusal.transpose().map(|_| self.tokens.len() - before);
        if !count.clone().is_ok_and(is_kept) {
            self.matcher.rollback(&checkpoint);
            self.forget_after(before);
        }
        count
    }

    /// Goes back to where it had only `length` tokens.
    pub fn truncate(&mut self, length: usize) -> Result<(), MatchError> {
        if length >= self.tokens.len() {
            return Ok(());
        }
        self.forget_after(length);
        self.matcher.rollback(&self.checkpoints[length / STRIDE]);
        let since = &self.tokens[length - length % STRIDE..];
        since.iter().try_for_each(|&token| self.matcher.accept(token))
    }

    /// Moves to the end of `tokens`, counted from the start, or as near as is allowed.
    pub fn seek(&mut self, tokens: &[TokenId]) -> Result<usize, MatchError> {
        let common = self.tokens.iter().zip(tokens).take_while(|(own, other)| own == other).count();
        self.truncate(common)?;
        Ok(common + self.try_out(&tokens[common..], |_| true)?)
    }

    fn forget_after(&mut self, length: usize) {
        self.tokens.truncate(length);
        self.checkpoints.truncate(length / STRIDE + 1);
    }
}
