//! Random outputs, made by walking through the real masks.

use fastrand::Rng;

use crate::{Grammar, Mask, MatchError, Matcher, TokenId, Vocabulary};

/// Tokens that a walk takes at random before it starts to make for the end.
const FREE_STEPS: std::ops::Range<usize> = 20..160;
const MOST_STEPS: usize = 20_000;
const ATTEMPTS: usize = 8;

/// Why a walk gave no output.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WalkError {
    /// The matcher had no way on. Given a token for every byte, that is a fault in this crate.
    #[error("dead end after {text:?}: {source}")]
    DeadEnd {
        /// The output so far.
        text: String,
        /// What the matcher said.
        source: MatchError,
    },
    /// No walk came to an end, as when the smallest output is huge.
    #[error("no walk ended within {MOST_STEPS} tokens")]
    TooLong,
}

/// A random complete output of `grammar`. The same seed gives the same output.
pub fn random_text(
    grammar: &Grammar,
    vocabulary: &Vocabulary,
    seed: u64,
) -> Result<String, WalkError> {
    let mut walker =
        Walker { vocabulary, random: Rng::with_seed(seed), mask: Mask::new(vocabulary) };
    for _ in 0..ATTEMPTS {
        if let Some(text) = walker.walk(Matcher::new(grammar, vocabulary))? {
            return Ok(text);
        }
    }
    Err(WalkError::TooLong)
}

struct Walker<'a> {
    vocabulary: &'a Vocabulary,
    random: Rng,
    mask: Mask,
}

impl Walker<'_> {
    fn walk(&mut self, mut matcher: Matcher) -> Result<Option<String>, WalkError> {
        let mut bytes = Vec::new();
        let free_steps = self.random.usize(FREE_STEPS);
        let mut run = 0;
        for step in 0..MOST_STEPS {
            let is_ending = step >= free_steps;
            if matcher.must_stop() || matcher.can_stop() && (is_ending || self.random.u8(..3) == 0)
            {
                return Ok(Some(String::from_utf8_lossy(&bytes).into_owned()));
            }
            let depth = matcher.depth();
            let stepped = matcher.fill_mask(&mut self.mask).and_then(|()| {
                let token = self.choose(&matcher, is_ending, run).ok_or(MatchError::EmptyMask)?;
                matcher.accept(token).map(|()| token)
            });
            let text = || String::from_utf8_lossy(&bytes).into_owned();
            let token = stepped.map_err(|source| WalkError::DeadEnd { text: text(), source })?;
            bytes.extend_from_slice(self.vocabulary.text(token).unwrap_or_default());
            run = if matcher.distance_in_string().is_some() { run + 1 } else { 0 };
            if depth > DEEPEST {
                break;
            }
        }
        Ok(None)
    }

    /// `run` counts the tokens taken in the current string.
    fn choose(&mut self, matcher: &Matcher, is_ending: bool, run: usize) -> Option<TokenId> {
        let wants_out = is_ending || self.random.usize(..24) < run;
        if wants_out && matcher.distance_in_string().is_some() {
            return self.towards_end_of_string(matcher).or_else(|| self.any());
        }
        let preferred: &[&[u8]] = match self.random.u8(..10) {
            // The rest of the time, a walk that is ending shakes itself out of a loop.
            ..9 if is_ending => &[b"}]", b",:", b"tfn0123456789-", b"\"", b"[{"],
            _ if matcher.distance_in_string().is_some() => match self.random.u8(..4) {
                0 => &[],
                _ => &[b"abcdefghijklmnopqrstuvwxyz0123456789 -"],
            },
            ..5 => &[b",:\"[{"],
            5..8 => &[b",:\"[{}]tfn-0123456789"],
            _ => &[],
        };
        preferred.iter().find_map(|bytes| self.one_of(bytes)).or_else(|| self.any())
    }

    /// The closing quote, or else a byte that brings it nearer.
    fn towards_end_of_string(&mut self, matcher: &Matcher) -> Option<TokenId> {
        let mut bytes: Vec<u8> = (b' '..=u8::MAX).collect();
        self.random.shuffle(&mut bytes);
        let tokens = bytes.iter().filter_map(|&byte| self.vocabulary.longest_prefix(&[byte]));
        let distance = |&token: &TokenId| {
            let mut next = matcher.clone();
            next.accept(token).ok().and_then(|()| next.distance_in_string())
        };
        let quote =
            self.vocabulary.longest_prefix(b"\"").filter(|quote| self.mask.contains(*quote));
        quote
            .filter(|quote| distance(quote).is_none())
            .or_else(|| tokens.filter(|&token| self.mask.contains(token)).min_by_key(distance))
    }

    fn one_of(&mut self, bytes: &[u8]) -> Option<TokenId> {
        let tokens = bytes.iter().filter_map(|&byte| self.vocabulary.longest_prefix(&[byte]));
        self.random.choice(tokens.filter(|&token| self.mask.contains(token)).collect::<Vec<_>>())
    }

    fn any(&mut self) -> Option<TokenId> {
        let words = self.mask.words();
        let mut left = self.random.usize(..self.mask.count().max(1));
        let block = words.iter().position(|word| {
            let is_here = left < word.count_ones() as usize;
            left -= if is_here { 0 } else { word.count_ones() as usize };
            is_here
        })?;
        crate::mask::members([words[block]].into_iter())
            .nth(left)
            .map(|bit| 32 * block as TokenId + bit)
    }
}

/// A walk that gets this deep starts again, well within what JSON parsers read.
const DEEPEST: usize = 60;
