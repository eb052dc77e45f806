//! Why a matcher refuses a call.

use crate::TokenId;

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
