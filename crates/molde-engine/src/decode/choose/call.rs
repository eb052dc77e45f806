//! Whether a model that was taught its tools in the prompt calls one.
//!
//! Token by token it goes wrong both ways. Prose has many openings and a call has one, so a weak model
//! seldom calls. A model that has seen many calls makes one whatever is asked. Either is better at a
//! plain question, which is put to it and then taken back.

use std::sync::Arc;

use molde_grammar::{Mask, TokenId};

use super::memory::Blank;
use super::verdict::Verdict;
use crate::decode::Setting;
use crate::decode::inquiry::{Model, Question};

const QUESTION: &str = "Can a tool do this?";
const ANSWERS: [&str; 2] = [" Yes", " No"];

/// A model that gives a call less than this is left to write as it likes.
const LEAST_INTEREST: f32 = 0.1;

/// The logarithm of the odds of a yes must beat those after a blank input by this much. Even odds
/// are always enough, and those of 1 in 20 never.
const MARGIN: f32 = 0.8;
const THRESHOLDS: (f32, f32) = (-3.0, 0.0);

pub(super) async fn decide(
    model: Model,
    setting: Arc<Setting>,
    prompt: Vec<TokenId>,
    blank: Blank,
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
    let question = |prompt: &[TokenId]| {
        Question::new(&[prompt, &yes[..at]].concat(), &[], &[yes_token, no_token])
    };
    let key = setting.memory.key((blank.key, QUESTION));
    let known = setting.memory.prior(key);
    let questions = [Some(question(&prompt)), known.is_none().then(|| question(&blank.tokens))];
    let answers = model.ask(questions.into_iter().flatten().collect()).await;
    let prior = known.as_ref().unwrap_or_else(|| &answers[1]);
    setting.memory.keep_prior(key, prior);

    let [real, prior] = [&answers[0], prior].map(|it| it[0] - it[1]);
    if real > (prior + MARGIN).clamp(THRESHOLDS.0, THRESHOLDS.1) {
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
