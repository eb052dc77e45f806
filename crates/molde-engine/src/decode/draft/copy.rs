//! Guesses that a value which is found in the prompt goes on as it does there.

use memchr::memmem;
use molde_grammar::{TokenId, Vocabulary};

use super::Setting;
use super::guess::{Guess, Kind, Next, Tail, last};

/// Output that has followed the prompt for this many bytes is taken to be copying it.
const LONG_COPY: usize = 20;

/// Only the last so many places are tried, however long the prompt is.
const MOST_PLACES: usize = 64;

/// Stands for a marker. No output has this byte.
const MARKER: u8 = 0xFF;

pub(super) struct Prompt {
    text: Vec<u8>,
    /// Where the text of each token starts, and that token.
    starts: Vec<(usize, TokenId)>,
}

impl Prompt {
    pub fn new(tokens: &[TokenId], vocabulary: &Vocabulary) -> Self {
        let (mut text, mut starts) = (Vec::new(), Vec::with_capacity(tokens.len()));
        for &token in tokens {
            starts.push((text.len(), token));
            text.extend(vocabulary.text(token).unwrap_or(&[MARKER]));
        }
        Self { text, starts }
    }

    pub fn guess(
        &self,
        setting: &Setting,
        tail: &Tail,
        is_allowed: impl Fn(TokenId) -> bool,
    ) -> Option<Guess> {
        let value = last(tail.value(), LONG_COPY);
        if value.is_empty() {
            let places = self.places_after(last(&tail.text, 1), false);
            let found = places.filter_map(|at| Some((at, self.token_at(at)?)));
            let (_, token, share) = latest(found.filter(|it| is_allowed(it.1)))?;
            let kind = Kind::Copy { next: Next::Start, is_whole: true };
            return Some(Guess { token, kind, prior: share * chance_of(Next::Start) });
        }
        let word = value.rsplit(|&byte| byte == b' ').next().filter(|it| it.len() < value.len());
        [Some(value), word].into_iter().flatten().find_map(|needle| {
            let places = self.places_after(needle, needle.len() < LONG_COPY);
            // The prompt has ` Lisbon` as one token, where a value starts with `Lis`.
            let spelt = |at: usize| {
                let rest = self.text[at..].utf8_chunks().next()?.valid();
                setting
                    .spell(&rest.as_bytes()[..rest.floor_char_boundary(LONG_COPY)])
                    .first()
                    .copied()
            };
            let found =
                places.filter_map(|at| Some((at, self.token_at(at).or_else(|| spelt(at))?)));
            let (at, token, share) = latest(found.filter(|it| is_allowed(it.1)).take(4))?;
            let (next, is_whole) = (next_in(&self.text[at..]), needle.len() == value.len());
            let prior = share * chance_of(next) * if is_whole { 1.0 } else { 0.7 };
            Some(Guess { token, kind: Kind::Copy { next, is_whole }, prior })
        })
    }

    /// Where `needle` ends in the prompt, the latest first.
    fn places_after(&self, needle: &[u8], starts_a_word: bool) -> impl Iterator<Item = usize> {
        let found = memmem::rfind_iter(&self.text, needle).take_while(|_| !needle.is_empty());
        let is_inside_word = |start: usize| self.text[..start].last().is_some_and(is_in_word);
        let found = found.filter(move |&start| !(starts_a_word && is_inside_word(start)));
        found.map(|start| start + needle.len()).take(MOST_PLACES)
    }

    fn token_at(&self, offset: usize) -> Option<TokenId> {
        let index = self.starts.binary_search_by_key(&offset, |&(start, _)| start).ok()?;
        Some(self.starts[index].1)
    }
}

/// The first place, its token, and the share of all places that have that token.
fn latest(found: impl Iterator<Item = (usize, TokenId)>) -> Option<(usize, TokenId, f32)> {
    let found = Vec::from_iter(found);
    let &(at, token) = found.first()?;
    let agreeing = found.iter().filter(|it| it.1 == token).count();
    Some((at, token, agreeing as f32 / found.len() as f32))
}

fn next_in(rest: &[u8]) -> Next {
    match rest {
        [next, ..] if is_in_word(next) => Next::RestOfWord,
        [b' ', next, ..] if next.is_ascii_lowercase() => Next::Word,
        [b' ', next, ..] if is_in_word(next) => Next::Name,
        [_, next, ..] if is_in_word(next) => Next::Joint,
        _ => Next::Punctuation,
    }
}

fn chance_of(next: Next) -> f32 {
    match next {
        Next::RestOfWord => 0.95,
        Next::Joint => 0.9,
        Next::Start | Next::Name => 0.7,
        Next::Word => 0.35,
        Next::Punctuation => 0.2,
    }
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || (0x80..MARKER).contains(byte)
}
