//! A model's tokens, prepared once for all schemas.
//!
//! | Part | Holds | Changes |
//! |---|---|---|
//! | [`TokenTable`] | The bytes of each token | Never |
//! | [`JsonIndex`] | The tokens, sorted by what they do in JSON | Never, though parts are built on first use |
//! | [`MaskCache`] | Parts of masks that `masker` has computed | All the time |

pub(crate) mod awkward;
mod bounded_map;
mod cache;
mod index;
pub(crate) mod interior;
pub(crate) mod recordings;
pub(crate) mod skeletons;
mod slices;
pub(crate) mod string_tokens;
mod table;
pub(crate) mod trie;

use std::fmt;
use std::sync::Arc;

use self::awkward::{AwkwardTokens, Profile};
use self::cache::MaskCache;
use self::index::JsonIndex;
use self::table::TokenTable;
pub use self::table::{Token, TokenId, VocabularyError};

/// A model's tokens, with a cache of mask parts that all its matchers share. A clone shares both.
#[derive(Clone)]
pub struct Vocabulary(Arc<Parts>);

struct Parts {
    table: TokenTable,
    index: JsonIndex,
    cache: MaskCache,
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
        let (table, index) = TokenTable::new(tokens, JsonIndex::new)?;
        Ok(Self(Arc::new(Parts { table, index, cache: MaskCache::new(cache_bytes) })))
    }

    /// One token for each byte, with the byte as its id, and then an end token: for work without
    /// a model.
    pub fn bytes() -> Self {
        let bytes = (0..=u8::MAX).map(|byte| Token::Text(vec![byte]));
        Self::new(bytes.chain([Token::End])).expect("257 short tokens are within the limits")
    }

    /// The number of tokens, which is the width of the logits.
    #[expect(clippy::len_without_is_empty, reason = "a vocabulary is never empty")]
    pub fn len(&self) -> usize {
        self.table().len()
    }

    /// The bytes of a text token.
    #[inline]
    pub fn text(&self, token: TokenId) -> Option<&[u8]> {
        self.table().text(token)
    }

    /// Whether `token` ends the output.
    pub fn is_end(&self, token: TokenId) -> bool {
        self.table().ends.contains(&token)
    }

    /// The tokens that `tokenize` gives for `bytes`, if they spell them exactly, and otherwise the
    /// longest that fit. There are none if a byte has no token.
    pub fn spell(&self, bytes: &[u8], tokenize: impl FnOnce(&str) -> Vec<TokenId>) -> Vec<TokenId> {
        let spells = |tokens: &Vec<TokenId>| {
            let pieces: Option<Vec<_>> = tokens.iter().map(|&token| self.text(token)).collect();
            pieces.is_some_and(|pieces| pieces.concat() == bytes)
        };
        let tokens = str::from_utf8(bytes).ok().filter(|text| !text.is_empty()).map(tokenize);
        tokens.filter(spells).or_else(|| self.table().spell(bytes)).unwrap_or_default()
    }

    /// How much the cache holds now, in bytes.
    pub fn cached_bytes(&self) -> usize {
        self.cache().bytes()
    }

    /// Empties the cache.
    pub fn clear_cache(&self) {
        self.cache().clear();
    }

    #[inline]
    pub(crate) fn table(&self) -> &TokenTable {
        &self.0.table
    }

    #[inline]
    pub(crate) fn index(&self) -> &JsonIndex {
        &self.0.index
    }

    pub(crate) fn awkward(&self, profile: &Arc<Profile>) -> Arc<AwkwardTokens> {
        let sort = || AwkwardTokens::new(self.table(), profile);
        self.cache().awkward.get_or_insert(profile.clone(), sort)
    }

    #[inline]
    pub(crate) fn cache(&self) -> &MaskCache {
        &self.0.cache
    }
}

impl fmt::Debug for Vocabulary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Vocabulary").field("len", &self.len()).finish_non_exhaustive()
    }
}
