//! A value against null, decided on the whole value and not on its first token.
//!
//! A model that is asked for a city which the text lacks opens a string, and then has nothing to put
//! in it. So each step of the value is held against it, and null wins once it has fallen behind.

use std::sync::Arc;

use molde_grammar::{Mask, Outlook, Prospect, TokenId};

use crate::decode::Setting;
use crate::decode::odds::Odds;
use crate::decode::output::continues_number;

/// A quote that keeps less of the model's probability than this is not what the text says.
const LEAST_KEPT: f32 = 0.25;

/// How much the odds of a quote are raised. The text checks a quote, and nothing checks a null.
const FAVOUR_OF_QUOTE: f32 = 7.0;

/// The odds of null at which examples rule a quote out.
const ODDS_AGAINST_TRYING: f32 = 2.0;

/// A null that is less likely does not win just because the model is unsure of the value.
const LEAST_RIVAL: f32 = 0.05;

/// Where all is to come from the text, a number that the text lacks must be this likely. `6` for
/// `six people` is, and a guess of `2` is not.
const LEAST_FOR_UNSEEN_NUMBER: f32 = 0.55;

pub(super) struct Absence {
    is_quote: bool,
    /// Whether `null` and `opening` come from examples, and not from the model's first token.
    is_learnt: bool,
    /// The probability of null, once the model has been asked.
    null: Option<f32>,
    /// The weight of the value's opening, and the part of that which its steps have left.
    opening: f32,
    kept: f32,
    /// The text that all is to come from, if there is one, and the value's probability so far.
    text: Option<Arc<str>>,
    probability: f32,
}

impl Absence {
    /// `None` for a free string, which may be unlikely only by being long.
    pub fn new(outlook: &Outlook, text: Option<Arc<str>>) -> Option<Self> {
        let is_quote = outlook.prospect == Prospect::Quote;
        (outlook.may_be_null && outlook.prospect != Prospect::FreeString).then_some(Self {
            is_quote,
            is_learnt: false,
            null: None,
            opening: 1.0,
            kept: 1.0,
            text,
            probability: 1.0,
        })
    }

    /// For a value that examples say is null with this probability.
    pub fn learnt(outlook: &Outlook, null: f32) -> Self {
        let is_quote = outlook.prospect == Prospect::Quote;
        let (opening, null) = (1.0 - null, Some(null));
        Self { is_quote, is_learnt: true, null, opening, kept: 1.0, text: None, probability: 1.0 }
    }

    /// Whether examples leave no need to try the value. A quote is tried against some odds, since
    /// the text will check it.
    pub fn is_settled(&self) -> bool {
        let odds = if self.is_quote { ODDS_AGAINST_TRYING } else { 1.0 };
        self.null.is_some_and(|null| null > odds * self.opening)
    }

    pub fn is_quote(&self) -> bool {
        self.is_quote
    }

    /// The probability that there is a value, if that was weighed and its tokens do not show it.
    pub fn support(&self) -> Option<f32> {
        let null = self.null.filter(|_| self.is_quote || self.is_learnt || self.prevails())?;
        let all = if self.is_quote { self.opening } else { self.opening * self.kept };
        Some(self.opening * self.kept / (all + null).max(f32::MIN_POSITIVE))
    }

    /// Takes the step after the `written` part of the value, and says whether null has won. It may
    /// narrow `mask`. `kept` is how much of the model's probability the mask leaves.
    pub fn step(
        &mut self,
        setting: &Setting,
        written: &[u8],
        (odds, kept): (&Odds, f32),
        mask: &mut Mask,
    ) -> bool {
        let value_of = |token| match written {
            [] => opening_of(setting, token),
            _ => setting.text(token),
        };
        let is_nothing = |token| is_nothing(value_of(token));
        if self.is_learnt && written.is_empty() {
            mask.retain(|token| !is_nothing(token));
            return mask.iter().next().is_none();
        } else if self.is_learnt && !self.is_quote {
            return false;
        }
        if written.is_empty() {
            *self.null.get_or_insert(0.0) +=
                self.kept * odds.of_any(mask.iter().filter(|&it| is_nothing(it)));
        }
        if !self.is_quote {
            let is_end = |token| match (written.first(), value_of(token).first()) {
                (Some(b'"'), next) => next == Some(&b'"'),
                (Some(_), next) => !next.is_some_and(|&it| continues_number(it)),
                (None, _) => is_nothing(token),
            };
            let best = odds.best_of(mask.iter()).filter(|&token| !is_end(token));
            let Some(own) = best.map(|token| odds.log_probability(token).exp()) else {
                return self.prevails() || self.is_a_guess(written);
            };
            self.kept *= own;
            self.probability *= own / odds.of_any(mask.iter()).max(f32::MIN_POSITIVE);
        } else if written.is_empty() {
            // Some tokenizers write the space before a value by itself, which decides nothing.
            if odds.best_of(mask.iter()).is_some_and(|best| !value_of(best).is_empty()) {
                mask.retain(|token| !value_of(token).is_empty() && !is_nothing(token));
                self.opening = FAVOUR_OF_QUOTE * odds.of_any(mask.iter());
            }
        } else {
            self.kept *= kept;
            // An empty quote is no value.
            mask.retain(|token| written != b"\"" || !setting.text(token).starts_with(b"\""));
        }
        self.prevails() || mask.iter().next().is_none()
    }

    /// Whether the whole value is an integer that is neither in the text nor likely.
    fn is_a_guess(&self, value: &[u8]) -> bool {
        let is_integer = !value.is_empty() && value.iter().all(u8::is_ascii_digit);
        let lacks = |text: &Arc<str>| {
            !text.split(|it: char| !it.is_ascii_digit()).any(|number| number.as_bytes() == value)
        };
        is_integer
            && self.probability < LEAST_FOR_UNSEEN_NUMBER
            && self.text.as_ref().is_some_and(lacks)
    }

    fn prevails(&self) -> bool {
        let (null, value) = (self.null.unwrap_or(0.0), self.opening * self.kept);
        if self.is_learnt {
            value * FAVOUR_OF_QUOTE < null
        } else if self.is_quote {
            value < null || self.kept < LEAST_KEPT
        } else {
            value < null && null >= LEAST_RIVAL
        }
    }
}

/// The share of null among the tokens that may begin a value.
pub(super) fn null_share(setting: &Setting, odds: &Odds, mask: &Mask) -> f32 {
    let null = odds.of_any(mask.iter().filter(|&token| is_nothing(opening_of(setting, token))));
    null / odds.of_any(mask.iter()).max(f32::MIN_POSITIVE)
}

/// What a token has of the value that it leads to.
fn opening_of(setting: &Setting, token: TokenId) -> &[u8] {
    let text = setting.text(token);
    &text[text.iter().take_while(|byte| b": ".contains(byte)).count()..]
}

fn is_nothing(opening: &[u8]) -> bool {
    matches!(opening, [b'n', ..] | [b'"', b'"', ..])
}
