//! What a source of guesses is shown, and what it gives.

use molde_grammar::TokenId;

/// The tokens and the bytes of output that a guess may depend on.
pub(super) const TAIL_TOKENS: usize = 8;
const TAIL_BYTES: usize = 64;

/// So many bytes before a value tell its field from others.
const FIELD_BYTES: usize = 12;

/// The end of the output. It is read as JSON, which in any other text only makes for worse guesses.
#[derive(Clone)]
pub(super) struct Tail {
    pub tokens: Vec<TokenId>,
    pub text: Vec<u8>,
}

impl Tail {
    pub fn new(tokens: &[TokenId], text: &[u8]) -> Self {
        Self { tokens: last(tokens, TAIL_TOKENS).into(), text: last(text, TAIL_BYTES).into() }
    }

    pub fn push(&mut self, token: TokenId, text: &[u8]) {
        self.tokens.push(token);
        self.text.extend(text);
        *self = Self::new(&self.tokens, &self.text);
    }

    /// As much of the value as is written: `New` in `"city": "New`.
    pub fn value(&self) -> &[u8] {
        let mut pieces = self.text.rsplit(|byte| b"\":[".contains(byte));
        pieces.next().unwrap_or_default().trim_ascii_start()
    }

    /// What stands before the value, back to the value before that: `"city": "`.
    pub fn field(&self) -> &[u8] {
        let before = last(&self.text[..self.text.len() - self.value().len()], FIELD_BYTES);
        before.rsplit(|&byte| byte == b',').next().unwrap_or_default()
    }
}

pub(super) fn last<T>(items: &[T], most: usize) -> &[T] {
    &items[items.len().saturating_sub(most)..]
}

#[derive(Clone, Copy)]
pub(super) struct Guess {
    pub token: TokenId,
    pub kind: Kind,
    /// The chance that it is right, before any like it has been tried.
    pub prior: f32,
}

/// Guesses of one kind are taken to be right equally often.
#[derive(Clone, Copy, Hash)]
pub(super) enum Kind {
    /// Forced text that a longer token could span.
    HeldBack,
    /// The quote that opens a string, where another type is allowed too.
    Opening,
    /// The end of the value.
    Closing,
    /// What follows in the prompt. Either the whole value was found there, or its last word.
    Copy { next: Next, is_whole: bool },
    /// What followed the last so many tokens before, with its share in quarters.
    Precedent { tokens: usize, quarters: u8 },
}

/// How the prompt goes on.
#[derive(Clone, Copy, Hash, PartialEq)]
pub(super) enum Next {
    /// With what may start the value.
    Start,
    RestOfWord,
    /// With a word in lower case.
    Word,
    /// With a number, or a word in upper case.
    Name,
    /// With punctuation, and no space before the next word.
    Joint,
    Punctuation,
}

/// All the guesses for one draw.
pub(super) struct Guesses {
    pub tail: Tail,
    pub all: Vec<Guess>,
}
