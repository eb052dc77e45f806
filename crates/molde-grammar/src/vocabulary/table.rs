//! What each token is, and nothing about JSON.

use std::sync::Arc;

use super::trie::{self, Entry, Trie};

/// The index of a token, which is also the index of its logit.
pub type TokenId = u32;

const MOST_TOKENS: usize = 1 << 24;
/// Walks recurse once for each byte of a token.
const LONGEST_TOKEN: usize = 512;

/// What a token is to a grammar.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Token {
    /// Text. The bytes need not be whole characters. If there are none, it is never allowed.
    Text(Vec<u8>),
    /// Ends the output.
    End,
    /// A control, reserved or unused token. Only a [`Section::Token`](crate::Section::Token)
    /// allows it, and never as text.
    Special,
}

/// Why tokens do not make a vocabulary.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum VocabularyError {
    /// There are no tokens, or far too many.
    #[error("a vocabulary has from 1 to {MOST_TOKENS} tokens")]
    Size,
    /// A token is too long.
    #[error("token {0} is longer than {LONGEST_TOKEN} bytes")]
    TokenTooLong(TokenId),
}

pub(crate) struct TokenTable {
    /// All tokens' bytes, end to end, and where each starts.
    bytes: Vec<u8>,
    starts: Vec<u32>,
    pub(crate) ends: Vec<TokenId>,
    /// Of all the text tokens.
    pub(crate) trie: Arc<Trie>,
}

impl TokenTable {
    /// Gives the table, and what `index` makes of its text tokens. They are sorted only once.
    pub(super) fn new<Index>(
        tokens: impl IntoIterator<Item = Token>,
        index: impl FnOnce(&Self, &[Entry]) -> Index,
    ) -> Result<(Self, Index), VocabularyError> {
        let (mut bytes, mut starts, mut ends) = (Vec::new(), vec![0], Vec::new());
        for (token, id) in tokens.into_iter().zip(0..) {
            match token {
                _ if id as usize == MOST_TOKENS => return Err(VocabularyError::Size),
                Token::Text(text) if text.len() > LONGEST_TOKEN => {
                    return Err(VocabularyError::TokenTooLong(id));
                }
                Token::Text(text) => bytes.extend(text),
                Token::End => ends.push(id),
                Token::Special => {}
            }
            starts.push(u32::try_from(bytes.len()).map_err(|_| VocabularyError::Size)?);
        }
        if starts.len() == 1 {
            return Err(VocabularyError::Size);
        }
        let texts =
            starts.array_windows().map(|&[start, end]| &bytes[start as usize..end as usize]);
        let entries = trie::sorted(texts.zip(0..).filter(|(text, _)| !text.is_empty()));
        let trie = Arc::new(Trie::of_sorted(&entries));
        let table = Self { bytes: bytes.clone(), starts, ends, trie };
        let index = index(&table, &entries);
        Ok((table, index))
    }

    pub(crate) fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline]
    pub(crate) fn text(&self, token: TokenId) -> Option<&[u8]> {
        let &[start, end] = self.starts.get(token as usize..)?.first_chunk()?;
        Some(&self.bytes[start as usize..end as usize]).filter(|text| !text.is_empty())
    }

    /// The longest text token that `bytes` start with.
    pub(crate) fn longest_prefix(&self, bytes: &[u8]) -> Option<TokenId> {
        let path = bytes.iter().scan(Trie::ROOT, |node, &byte| {
            *node = self.trie.child(*node, byte)?;
            Some(*node)
        });
        // Where several ids spell the same, the byte fallbacks come first.
        path.filter_map(|node| self.trie.ids_at(node).last().copied()).last()
    }

    /// Tokens for `bytes`, each the longest that fits, unless a byte has none.
    pub(crate) fn spell(&self, mut bytes: &[u8]) -> Option<Vec<TokenId>> {
        let mut tokens = Vec::new();
        while !bytes.is_empty() {
            let token = self.longest_prefix(bytes)?;
            bytes = &bytes[self.text(token)?.len()..];
            tokens.push(token);
        }
        Some(tokens)
    }
}
