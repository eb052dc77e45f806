//! Whether a model that was taught its tools in the prompt calls one.
//!
//! Token by token it goes wrong both ways. Prose has many openings and a call has one, so a weak model
//! seldom calls. A model that has seen many calls makes one whatever is asked. Either is better at a
//! plain question, which is put to it and then taken back.

use std::sync::Arc;

use molde_grammar::{Mask, TokenId};

use super::verdict::Verdict;
use crate::decode::Setting;
use crate::decode::inquiry::{Model, Question};

const QUESTION: &str = "Is one of the tools made for this query?";
const ANSWERS: [&str; 2] = [" Yes", " No"];

/// A model that gives a call less than this is left to write as it likes.
const LEAST_INTEREST: f32 = 0.1;

/// The odds of a yes that are enough. The model wanted to call, so it takes a clear no to stop it.
const LEAST_ODDS: f32 = 0.4;

pub(super) async fn decide(
    model: Model,
    setting: Arc<Setting>,
    prompt: Vec<TokenId>,
    opening: Vec<TokenId>,
) -> Verdict {
    let first = Question::new(&prompt, &[], &opening[..opening.len().min(1)]).on_trunk(true);
    if model.ask(vec![first]).await[0].first().is_none_or(|it| it.exp() < LEAST_INTEREST) {
        return Verdict::Open;
    }

    // The answers are told apart by their first tokens that differ.
    let [yes, no] = ANSWERS.map(|it| setting.spell(format!("{QUESTION}{it}").as_bytes()));
    let Some((at, (&yes_token, &no_token))) =
        yes.iter().zip(&no).enumerate().find(|(_, (a, b))| a != b)
    else {
        return Verdict::Open;
    };
    let question = Question::new(&[&prompt, &yes[..at]].concat(), &[], &[yes_token, no_token]);
    let answers = model.ask(vec![question]).await.concat();
    if answers[0] - answers[1] >= LEAST_ODDS.ln() {
        Verdict::Write(opening)
    } else {
        Verdict::Decline
    }
}

/// A model that was about to call would begin its answer with what it can still write of the markup,
/// such as `tool_call[0] = {`. So the answer must begin as a sentence does, in any script.
pub(super) fn begin_sentence(setting: &Setting, mask: &mut Mask) {
    let begins = |byte: &u8| byte.is_ascii_uppercase() || byte.is_ascii_digit() || !byte.is_ascii();
    mask.retain(|token| setting.text(token).trim_ascii_start().first().is_some_and(begins));
}
