//! The set of tokens that may come next, one bit per token.
//!
//! Token `t` is bit `t % 32` of word `t / 32`, and 1 means allowed: the layout that inference
//! engines share. Filling a mask clears the bits past the end of the vocabulary.

use crate::bits::{count, members, words_for};
use crate::{TokenId, Vocabulary};

/// A buffer for [`Matcher::fill_mask`](crate::Matcher::fill_mask). Refilling it never allocates.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mask(Box<[u32]>);

impl Mask {
    /// An empty mask as wide as `vocabulary`.
    pub fn new(vocabulary: &Vocabulary) -> Self {
        Self(vec![0; words_for(vocabulary.len())].into())
    }

    /// The bits, 32 tokens to a word.
    pub fn words(&self) -> &[u32] {
        &self.0
    }

    /// Whether `token` is allowed.
    pub fn contains(&self, token: TokenId) -> bool {
        self.0.get(token as usize / 32).is_some_and(|word| word >> (token % 32) & 1 == 1)
    }

    /// Forbids `token`.
    pub fn remove(&mut self, token: TokenId) {
        if self.contains(token) {
            crate::bits::remove(&mut self.0, token);
        }
    }

    /// Forbids the tokens that are not wanted.
    pub fn retain(&mut self, is_wanted: impl Fn(TokenId) -> bool) {
        let unwanted = Vec::from_iter(self.iter().filter(|&token| !is_wanted(token)));
        unwanted.into_iter().for_each(|token| self.remove(token));
    }

    /// How many tokens are allowed.
    pub fn count(&self) -> usize {
        count(&self.0)
    }

    /// The allowed tokens, ascending.
    pub fn iter(&self) -> impl Iterator<Item = TokenId> {
        members(self.0.iter().copied())
    }
}

impl AsMut<[u32]> for Mask {
    fn as_mut(&mut self) -> &mut [u32] {
        &mut self.0
    }
}
