//! Whether a list goes on, with another call or another option.
//!
//! A weak model that has been shown a list of tools or options goes down it, at odds of a few to one.
//! Where the text asks for more, the odds are far higher. So a list goes on only if the model is sure.

use molde_grammar::{Edge, Mask, Matcher, TokenId};

use super::verdict::Verdict;
use crate::decode::inquiry::{Inquiry, Question};
use crate::decode::odds::Odds;
use crate::decode::sequence::Sequence;
use crate::decode::{Setting, common_prefix};

/// The odds of going on against ending, which must be met.
const LEAST_ODDS: f32 = 10.0;

/// Takes the comma after an option of an array out of `mask`, unless the model is sure of it.
pub(super) fn doubt_option(setting: &Setting, matcher: &Matcher, logits: &[f32], mask: &mut Mask) {
    let may_end = [&b"]"[..], b"\"]"].iter().any(|end| matcher.clone().accept_bytes(end).is_ok());
    let goes_on = |token| matches!(setting.text(token), [b',', ..] | [b'"', b',', ..]);
    let odds = Odds::new(logits);
    let [on, end] =
        [true, false].map(|way| odds.of_any(mask.iter().filter(|&it| goes_on(it) == way)));
    if may_end && on < LEAST_ODDS * end {
        mask.retain(|token| !goes_on(token));
    }
}

/// The inquiry to make if `wanted` would lead to another call.
///
/// The two ways on differ long before the comma: one tokenizer spells them `"}` `},` and `"` `}}` `]`.
/// So each is scored from where the closing marks begin.
pub(super) fn doubt_call(
    setting: &Setting,
    sequence: &Sequence,
    wanted: TokenId,
) -> Option<Inquiry<Verdict>> {
    let text = setting.text(wanted);
    let closing = &text[..text.iter().rposition(|&byte| byte == b',')?];
    let mut after = sequence.matcher.clone();
    after.accept_bytes(closing).ok()?;
    after.settled().boundaries.last().filter(|last| last.edge == Edge::End)?;
    after.accept_bytes(b"]").ok()?;

    let closes = |token: &&TokenId| setting.text(**token).iter().any(|it| b"\"]}".contains(it));
    let count = sequence.output_tokens().iter().rev().take(3).take_while(closes).count();
    let (context, last) = sequence.tokens.split_at(sequence.tokens.len() - count);
    let tail = Vec::from_iter(last.iter().flat_map(|&it| setting.text(it)).chain(closing).copied());
    let [on, end] = [b",", b"]"].map(|mark| setting.spell(&[&tail[..], mark].concat()));
    let (shared, _) = on.split_at(common_prefix(&on, &end));
    let context = [context, shared].concat();
    let questions = [&on, &end].map(|it| Question::new(&context, &it[shared.len()..], &[]));
    let ending = setting.spell(&[closing, b"]"].concat());
    Some(Inquiry::new(move |model| async move {
        let answers = model.ask(questions.into()).await;
        let [on, end] = [0, 1].map(|way| answers[way].iter().sum::<f32>());
        Verdict::Write(if on - end >= LEAST_ODDS.ln() { vec![wanted] } else { ending })
    }))
}
