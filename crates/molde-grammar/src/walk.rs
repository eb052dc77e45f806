//! Random outputs, made by walking through the real masks.
//!
//! A uniform walk would never close a string or hit a declared key. So this one often follows a
//! *script*: a literal, the end of a string, or a completion of the whole output. Scripted or
//! not, every token has to be in the mask.

use fastrand::Rng;

use crate::json::Phase;
use crate::json::characters::spell;
use crate::json::cursor::Scope;
use crate::json::escape::Pending;
use crate::json::string::StringLexeme;
use crate::{Grammar, Mask, MatchError, Matcher, TokenId, Vocabulary, bits};

/// Choices that a walk makes freely before it heads for the end.
const FREE_CHOICES: std::ops::Range<usize> = 10..120;
/// It also heads there at this depth, well within what JSON parsers read.
const DEEPEST: u16 = 12;
/// On the way to the end, this many more scalars are random. The rest are the shortest.
const LATE_SCALARS: usize = 24;

/// Why a walk gave no output.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WalkError {
    /// The matcher had no way on. Given a token for every byte, that is a fault in this crate.
    #[error("dead end after {text:?}: {source}")]
    #[non_exhaustive]
    DeadEnd {
        /// The output so far.
        text: String,
        /// What the matcher said.
        source: MatchError,
    },
    /// No short [completion](Matcher::completion) was found.
    #[error("even the smallest value is too long to write")]
    TooLong,
}

/// A random complete output of `grammar`. The same seed gives the same output.
pub fn random_text(
    grammar: &Grammar,
    vocabulary: &Vocabulary,
    seed: u64,
) -> Result<String, WalkError> {
    let (matcher, mask) = (Matcher::new(grammar, vocabulary), Mask::new(vocabulary));
    let mut walker =
        Walker { vocabulary, matcher, mask, random: Rng::with_seed(seed), bytes: Vec::new() };
    walker.wander()?;
    walker.finish()?;
    Ok(walker.text())
}

struct Walker<'a> {
    vocabulary: &'a Vocabulary,
    matcher: Matcher,
    mask: Mask,
    random: Rng,
    bytes: Vec<u8>,
}

impl Walker<'_> {
    fn wander(&mut self) -> Result<(), WalkError> {
        for _ in 0..self.random.usize(FREE_CHOICES) {
            let is_deep =
                self.matcher.json().is_some_and(|(json, _)| json.stack.depth() >= DEEPEST);
            if is_deep
                || self.matcher.must_stop()
                || self.matcher.can_stop() && self.random.u8(..3) == 0
            {
                break;
            }
            let is_in_number =
                self.matcher.json().is_some_and(|(json, _)| matches!(json.phase, Phase::Number(_)));
            let liked: &[u8] = match self.random.u8(..10) {
                ..5 if is_in_number => b",]}",
                ..5 => b",:\"[{",
                5..8 => b",:\"[{}]tfn-0123456789",
                _ => b"",
            };
            self.choose(liked)?;
            self.string()?;
        }
        Ok(())
    }

    /// Follows a completion, but lets some of the strings and numbers in it be random.
    fn finish(&mut self) -> Result<(), WalkError> {
        let mut late_scalars = LATE_SCALARS;
        while !self.matcher.can_stop() {
            for token in self.matcher.completion().ok_or(WalkError::TooLong)? {
                let is_value = self
                    .matcher
                    .json()
                    .is_some_and(|(json, _)| matches!(json.phase, Phase::Value { .. }));
                let text = self.vocabulary.text(token).unwrap_or_default();
                let first =
                    text.trim_ascii_start().first().filter(|_| is_value && late_scalars > 0);
                let liked: &[u8] = match first {
                    Some(b'"') => b"\"",
                    Some(b'0'..=b'9') => b"0123456789",
                    _ => {
                        self.take(token)?;
                        continue;
                    }
                };
                self.write(&text[..text.len() - text.trim_ascii_start().len()])?;
                self.choose(liked)?;
                self.string()?;
                late_scalars -= 1;
                break;
            }
        }
        Ok(())
    }

    /// StringTokens a string, writes the rest of it.
    fn string(&mut self) -> Result<(), WalkError> {
        let mut free_tokens = self.random.usize(..12);
        let mut wants_literal = self.random.u8(..5) > 0;
        while let Some((lexeme, scope)) = lexeme(&self.matcher) {
            if lexeme.pending != Pending::None {
                self.choose(b"")?;
            } else if std::mem::take(&mut wants_literal)
                && let Some(rest) = random_literal(lexeme, scope, &mut self.random)
            {
                return self.write(rest.as_bytes());
            } else if free_tokens > 0 {
                free_tokens -= 1;
                let is_tame = self.random.u8(..4) > 0;
                self.choose(if is_tame { b"abcdefghijklmnopqrstuvwxyz0123456789 " } else { b"" })?;
            } else if self.matcher.clone().accept_bytes(b"\"").is_ok() {
                return self.write(b"\"");
            } else {
                let character =
                    lexeme.good_character(scope, |options| self.random.usize(..options));
                self.write(
                    spell(character.ok_or_else(|| self.dead_end(MatchError::EmptyMask))?)
                        .as_bytes(),
                )?;
            }
        }
        Ok(())
    }

    /// Takes one of the `liked` bytes or, if the mask has none, any token of it.
    fn choose(&mut self, liked: &[u8]) -> Result<(), WalkError> {
        self.fill_mask()?;
        let liked =
            liked.iter().filter_map(|&byte| self.vocabulary.table().longest_prefix(&[byte]));
        let liked: Vec<_> = liked.filter(|&token| self.mask.contains(token)).collect();
        let token = self.random.choice(liked).unwrap_or_else(|| {
            bits::nth_member(self.mask.words(), self.random.usize(..self.mask.count()))
        });
        self.accept(token)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<(), WalkError> {
        let tokens = self
            .vocabulary
            .table()
            .spell(bytes)
            .ok_or_else(|| self.dead_end(MatchError::EmptyMask))?;
        tokens.into_iter().try_for_each(|token| self.take(token))
    }

    fn take(&mut self, token: TokenId) -> Result<(), WalkError> {
        self.fill_mask()?;
        if self.mask.contains(token) {
            self.accept(token)
        } else {
            Err(self.dead_end(MatchError::TokenRejected(token)))
        }
    }

    fn fill_mask(&mut self) -> Result<(), WalkError> {
        self.matcher.fill_mask(&mut self.mask).map_err(|error| self.dead_end(error))
    }

    fn accept(&mut self, token: TokenId) -> Result<(), WalkError> {
        self.matcher.accept(token).map_err(|error| self.dead_end(error))?;
        self.bytes.extend_from_slice(self.vocabulary.text(token).unwrap_or_default());
        Ok(())
    }

    fn dead_end(&self, source: MatchError) -> WalkError {
        WalkError::DeadEnd { text: self.text(), source }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }
}

fn lexeme(matcher: &Matcher) -> Option<(&StringLexeme, Scope<'_>)> {
    let (json, schema) = matcher.json()?;
    Some((json.string()?, json.scope(schema)))
}

/// What is left of a literal that the string can still become, with its closing quote.
fn random_literal(lexeme: &StringLexeme, scope: Scope, random: &mut Rng) -> Option<String> {
    let (owner, range) = random.choice(lexeme.lists().collect::<Vec<_>>())?;
    let permitted: Vec<_> =
        range.filter(|&literal| lexeme.permits(scope, owner, literal)).collect();
    // Favouring early literals keeps an ordered object from skipping most of its keys.
    let draws = [(); 2].map(|()| random.choice(&permitted).copied());
    let literal = draws.into_iter().flatten().min_by_key(|&literal| scope.rank(owner, literal))?;
    let rest = String::from_utf8_lossy(&scope.literals(owner).get(literal)[lexeme.text.len()..]);
    Some(rest.chars().map(spell).chain(["\"".to_owned()]).collect())
}
