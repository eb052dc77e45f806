//! How far a reply can be trusted: where the budget shaped it, how sure the model was, and where
//! its quotes stand.
//!
//! A pointer is a JSON pointer into the format's value. In a turn of calls it begins with the
//! call's index, as in `/0/city`.

use serde::Serialize;
use serde_json::Value;

/// Where [finishing](crate::Request::finish) overruled the model to end within the budget.
///
/// Both lists are empty if it did so only outside the values, as by ending the thinking.
#[derive(Clone, Debug, Default, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finished {
    /// Values that the model began, and would have carried on with: `48` may be the start of `4821`.
    pub cut_short: Vec<String>,
    /// Values that the schema needs, and that the model had no room to write. They are not data.
    pub filled_in: Vec<String>,
}

/// How sure the model was of one leaf: a scalar, `[]` or `{}`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Confidence {
    /// Where the leaf is.
    pub pointer: String,
    /// The probability of this value among those allowed, at temperature 1, given all before it.
    /// Where there are `options`, it is that of the first.
    pub probability: f32,
    /// The share of the model's probability that the mask removed on the way through the value.
    pub removed: f32,
    /// Where whole options were weighed: the one that was chosen, and then the runners-up. Past the
    /// sixteenth, those below 0.001 are left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<Weight>,
}

/// One option of a choice.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Weight {
    /// A listed string, a boolean or null.
    pub value: Value,
    /// Its share among all the options, after the correction for its prior.
    pub probability: f32,
}

/// Where a quoted string was copied from.
#[derive(Clone, Debug, Eq, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Source {
    /// Where the string is.
    pub pointer: String,
    /// Its first character in the text, counted in Unicode code points from 0.
    pub start: usize,
    /// The character after its last.
    pub end: usize,
    /// The index of the text among the request's [quotable ones](crate::Request::quotable_texts).
    /// The JSON leaves out 0.
    #[serde(skip_serializing_if = "is_zero")]
    pub text: usize,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

/// One token of the output, and how it came to be written.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// Its text, which may end inside a character. A marker has none.
    pub bytes: Vec<u8>,
    /// Who decided on it.
    pub origin: Origin,
    /// Its probability among the allowed tokens, at temperature 1.
    pub probability: f32,
    /// The share of the model's probability that the mask removed. Zero where it was not asked.
    pub removed: f32,
    /// The token that the model wanted, where it was overruled by the mask or by the budget.
    pub favourite: Option<String>,
}

/// Who decided on a token.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Origin {
    /// The grammar left no choice, and the model was not asked.
    Forced,
    /// The model, whose likeliest token was allowed.
    Chosen,
    /// The model, after the mask had removed its likeliest token.
    Overruled,
    /// The engine, as part of the whole value that the model was asked about and liked best.
    Weighed,
    /// The budget, which had no room for the model's choice.
    Finished,
}
