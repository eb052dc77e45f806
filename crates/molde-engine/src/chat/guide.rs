//! What the chooser needs to know of a prompt and its turn.

use molde_grammar::{Grammar, TokenId};

use super::results::PastCall;

/// Stands for no input. Any other blank measures about the same.
pub(super) const BLANK_INPUT: &str = "N/A";

pub(crate) struct Guide {
    /// The prompt with a blank input in place of the messages, ready for the answer.
    pub blank: Vec<TokenId>,
    /// Its text, which shows what the model has been told.
    pub preamble: String,
    /// The tools whose names are to be weighed.
    pub names: Vec<String>,
    /// A turn's first call, up to the colon before the name.
    pub name_stem: Vec<TokenId>,
    /// Whether the prompt has taught the model how to call.
    pub is_taught: bool,
    /// Whether a call is written as its input alone.
    pub is_one_value: bool,
    /// Present where it is the engine's to decide whether the model calls.
    pub offer: Option<Offer>,
    /// The calls that the model is to be kept from repeating.
    pub past_calls: Vec<PastCall>,
}

pub(crate) struct Offer {
    /// The markup that commits the model to a call.
    pub opening: Vec<TokenId>,
    pub without_calls: Grammar,
    /// If the prompt asks for an answer from results, the one that does not.
    pub unasked: Option<Vec<TokenId>>,
}
