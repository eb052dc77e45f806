//! An *interior*: the tokens that stay inside the current lexeme, and what it depends on.
//!
//! After `{"name": "Jo`, the tokens `hn` and ` Smith` stay inside the string. That is so for every
//! free string of every schema, so one interior serves them all. `masker::interiors` builds them.

use std::sync::Arc;

use molde_schema::shape::{NumberRule, StateId};
use smallvec::SmallVec;

use super::awkward::Profile;
use super::table::TokenId;
use crate::json::escape::Pending;
use crate::json::number::Prefix;
use crate::text::TextState;
use crate::{bits, work};

/// Above this many tokens, copying a whole bitset is quicker than setting their bits.
const MOST_SPARSE: usize = 512;

/// All that an interior depends on. None of it names a schema.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum InteriorKey {
    String {
        /// The serial of the `StringTokens` whose ids it holds.
        index: u32,
        automaton: u128,
        state: StateId,
        pending: Pending,
        is_plain: bool,
        /// The characters still needed, and still allowed.
        remaining: (u32, u32),
    },
    /// A free string, with the closers of these tails.
    Closable {
        index: u32,
        is_plain: bool,
        tails: SmallVec<[u32; 8]>,
    },
    /// A subtree is told by the address of its summary, which lives as long as the cache does.
    Number(usize, Box<(NumberRule, Prefix)>),
    Text(Arc<[String]>, TextState),
    /// A string as a notation writes it.
    Notated(Arc<Profile>, Box<InteriorKey>),
}

#[derive(Debug)]
pub(crate) struct Interior {
    pub(crate) tokens: TokenSet,
    pub(crate) exits: Exits,
}

#[derive(Clone, Debug)]
pub(crate) enum TokenSet {
    /// A bitset as wide as a mask.
    Dense(Arc<[u32]>),
    /// A list of ids.
    Sparse(Arc<[u32]>),
}

/// The ways out of the lexeme, as far as they depend on no stack.
#[derive(Debug)]
pub(crate) enum Exits {
    None,
    /// A string can end after any content.
    AllContents,
    /// A string can end after these contents, as a bitset.
    Contents(Box<[u32]>),
    /// These tokens complete a terminator that ends free text.
    Terminators(Box<[TokenId]>),
}

impl TokenSet {
    pub(crate) fn from_words(words: Vec<u32>) -> Self {
        match bits::count(&words) {
            ..=MOST_SPARSE => Self::Sparse(bits::members(words.into_iter()).collect()),
            _ => Self::Dense(words.into()),
        }
    }
}

impl Interior {
    /// An interior, and the bytes that it takes in the cache.
    pub(crate) fn weighed(tokens: TokenSet, exits: Exits) -> (Arc<Self>, usize) {
        let (TokenSet::Dense(numbers) | TokenSet::Sparse(numbers)) = &tokens;
        work::charge(numbers.len() / 4);
        let listed_exits = match &exits {
            Exits::None | Exits::AllContents => 0,
            Exits::Contents(numbers) | Exits::Terminators(numbers) => numbers.len(),
        };
        let bytes = size_of::<Self>() + 4 * (numbers.len() + listed_exits);
        (Arc::new(Self { tokens, exits }), bytes)
    }

    /// Whether the string can end after the content with this index.
    #[inline]
    pub(crate) fn ends_after(&self, content: u32) -> bool {
        match &self.exits {
            Exits::AllContents => true,
            Exits::Contents(contents) => bits::has(contents, content),
            Exits::None | Exits::Terminators(_) => false,
        }
    }
}
