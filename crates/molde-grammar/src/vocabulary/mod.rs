//! A model's tokens, classified once so that no schema ever has to look at them all.

pub(crate) mod between;
mod cache;
pub(crate) mod inside;
mod slices;
pub(crate) mod trie;

use std::fmt;
use std::sync::{Arc, OnceLock};

use molde_schema::shape::Domain;

use self::between::{Between, Spacing};
use self::cache::Cache;
use self::inside::Inside;
use self::slices::Slice;
use self::trie::Trie;
use crate::masks::{InteriorKey, Patches, Shared};
use crate::{mask, masks};

/// The index of a token, which is also the index of its logit.
pub type TokenId = u32;

/// Bytes, and the id that they belong to.
type Entry<'a> = (&'a [u8], u32);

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

/// A model's tokens, with a cache of mask parts that all its matchers share. A clone shares both.
#[derive(Clone)]
pub struct Vocabulary(pub(crate) Arc<Index>);

pub(crate) struct Index {
    /// All tokens' bytes, end to end, and where each starts.
    bytes: Vec<u8>,
    starts: Vec<u32>,
    pub(crate) ends: Vec<TokenId>,
    pub(crate) trie: Arc<Trie>,
    pub(crate) slices: Vec<Slice>,
    pub(crate) inside: Inside,
    /// Whether some token [may open](Domain::may_open_label) an `xn--` label by itself.
    pub(crate) may_open_labels: bool,
    /// One for each [`Spacing`].
    between: [Between; 3],
    /// For each count, the tokens that add at most so many characters to a string.
    no_longer_than: Vec<OnceLock<Box<[u32]>>>,
    characters: OnceLock<Vec<u16>>,
    pub(crate) interiors: Cache<InteriorKey, Shared>,
    pub(crate) patches: Patches,
}

impl Vocabulary {
    /// The cache's size unless another is chosen.
    pub const DEFAULT_CACHE_BYTES: usize = 48 << 20;

    /// Prepares the tokens, given in the order of their ids: one for each logit.
    pub fn new(tokens: impl IntoIterator<Item = Token>) -> Result<Self, VocabularyError> {
        Self::with_cache(tokens, Self::DEFAULT_CACHE_BYTES)
    }

    /// Like [`Self::new`], with a cache of at most `cache_bytes`. Masks are the same at any size.
    pub fn with_cache(
        tokens: impl IntoIterator<Item = Token>,
        cache_bytes: usize,
    ) -> Result<Self, VocabularyError> {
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
        Ok(Self::index(bytes, starts, ends, cache_bytes))
    }

    /// One token for each byte, with the byte as its id, and then an end token: for work without
    /// a model.
    pub fn bytes() -> Self {
        let starts = (0..=256).chain([256]).collect();
        Self::index((0..=u8::MAX).collect(), starts, vec![256], Self::DEFAULT_CACHE_BYTES)
    }

    fn index(bytes: Vec<u8>, starts: Vec<u32>, ends: Vec<TokenId>, cache_bytes: usize) -> Self {
        let texts =
            starts.array_windows().map(|&[start, end]| &bytes[start as usize..end as usize]);
        let entries = trie::sorted(texts.zip(0..).filter(|(text, _)| !text.is_empty()));
        let trie = Arc::new(Trie::of_sorted(&entries));
        let slices = Slice::cut(&entries, mask::words_for(starts.len() - 1));
        let inside = Inside::new(&entries, Some(trie.clone()));
        let may_open_labels = entries.iter().any(|(text, _)| Domain::may_open_label(text));
        let structural: Vec<Entry> = entries
            .into_iter()
            .filter(|(text, _)| between::skeleton(text, Spacing::Loose).is_some())
            .collect();
        let between = [Spacing::Exact, Spacing::Loose, Spacing::LooseAfterLexeme]
            .map(|spacing| Between::new(structural.iter().copied(), spacing));
        let no_longer_than = (0..=trie.below(Trie::ROOT).depth).map(|_| OnceLock::new()).collect();
        let patch_bytes = cache_bytes / 16;
        Self(Arc::new(Index {
            bytes,
            starts,
            ends,
            trie,
            slices,
            inside,
            may_open_labels,
            between,
            no_longer_than,
            characters: OnceLock::new(),
            interiors: Cache::new(cache_bytes - patch_bytes),
            patches: Patches::new(patch_bytes),
        }))
    }

    /// The number of tokens, which is the width of the logits.
    #[expect(clippy::len_without_is_empty, reason = "a vocabulary is never empty")]
    pub fn len(&self) -> usize {
        self.0.starts.len() - 1
    }

    /// The bytes of a text token.
    #[inline]
    pub fn text(&self, token: TokenId) -> Option<&[u8]> {
        let &[start, end] = self.0.starts.get(token as usize..)?.first_chunk()?;
        Some(&self.0.bytes[start as usize..end as usize]).filter(|text| !text.is_empty())
    }

    /// Whether `token` ends the output.
    pub fn is_end(&self, token: TokenId) -> bool {
        self.0.ends.contains(&token)
    }

    /// The longest text token that `bytes` start with.
    pub(crate) fn longest_prefix(&self, bytes: &[u8]) -> Option<TokenId> {
        let trie = &self.0.trie;
        let path = bytes.iter().scan(Trie::ROOT, |node, &byte| {
            *node = trie.child(*node, byte)?;
            Some(*node)
        });
        // Where several ids spell the same, the byte fallbacks come first.
        path.filter_map(|node| trie.ids_at(node).last().copied()).last()
    }

    /// How much the cache holds now, in bytes.
    pub fn cached_bytes(&self) -> usize {
        self.0.interiors.bytes() + self.0.patches.bytes()
    }

    /// Empties the cache.
    pub fn clear_cache(&self) {
        self.0.interiors.clear();
        self.0.patches.clear();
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

    pub(crate) fn between(&self, spacing: Spacing) -> &Between {
        &self.0.between[spacing as usize]
    }

    /// The tokens that add at most `count` characters to a string, counting a half-written one.
    pub(crate) fn no_longer_than(&self, count: u32) -> &[u32] {
        let count = (count as usize).min(self.0.no_longer_than.len() - 1);
        self.0.no_longer_than[count].get_or_init(|| {
            let characters = self.0.characters.get_or_init(|| {
                let texts =
                    (0..self.len() as TokenId).map(|token| self.text(token).unwrap_or_default());
                texts.map(masks::characters_in).collect()
            });
            let mut words = vec![0; mask::words_for(self.len())];
            for (word, lengths) in words.iter_mut().zip(characters.chunks(32)) {
                *word = lengths
                    .iter()
                    .rev()
                    .fold(0, |word, &n| word << 1 | u32::from(usize::from(n) <= count));
            }
            words.into()
        })
    }
}

impl fmt::Debug for Vocabulary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Vocabulary").field("len", &self.len()).finish_non_exhaustive()
    }
}
