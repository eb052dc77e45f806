//! What an inquiry can decide.

use molde_grammar::TokenId;

use super::ballot::Ballot;
use crate::Weight;

pub(super) enum Verdict {
    /// The sequence goes on token by token.
    Open,
    Write(Vec<TokenId>),
    Option(Ballot),
    /// The turn is to have no call.
    Decline,
    /// Call some tool that is not `spent`, and begin so.
    Call {
        spent: Vec<String>,
        opening: Vec<TokenId>,
    },
    /// The likeliest whole value, in place of the one that is being watched.
    Repair(Vec<TokenId>, Weights),
}

/// How sure the model was of a value that was not simply drawn.
pub(super) struct Weights {
    /// Among the values that are allowed.
    pub probability: f32,
    /// The model's probability for those that are not.
    pub removed: f32,
    pub options: Vec<Weight>,
}
