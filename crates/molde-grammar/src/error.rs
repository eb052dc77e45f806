//! Why a grammar is not built, and why a matcher refuses a call.

use crate::TokenId;

pub(crate) const MOST_NODES: usize = 1 << 20;
pub(crate) const DEEPEST_SECTION: usize = 64;

/// Why sections do not make a grammar.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GrammarError {
    /// Such as an empty choice, a repeat whose `max` is below its `min`, or text that excludes `""`.
    #[error("a section can never be written: {0}")]
    Impossible(&'static str),
    /// The sections are too many or nest too deeply.
    #[error(
        "a grammar has at most {MOST_NODES} sections, counting repeats, nested {DEEPEST_SECTION} deep"
    )]
    TooLarge,
}

/// Why a matcher could not do what was asked. It is unchanged by any of these.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum MatchError {
    /// The token is not in the mask.
    #[error("token {0} is not allowed here")]
    TokenRejected(TokenId),
    /// No output goes on with these bytes.
    #[error("the text is not allowed here")]
    TextRejected,
    /// The vocabulary has no token for any byte that could come next.
    #[error("no token of the vocabulary can continue the output")]
    EmptyMask,
    /// The schema takes too much work at this point. See [`within_budget`](crate::within_budget).
    #[error("the schema takes too much work to follow here")]
    OverBudget,
    /// The buffer for the mask is too short.
    #[non_exhaustive]
    #[error("the mask has {given} words, but the vocabulary needs {needed}")]
    MaskTooShort {
        /// The buffer's length.
        given: usize,
        /// One word for every 32 tokens.
        needed: usize,
    },
}
