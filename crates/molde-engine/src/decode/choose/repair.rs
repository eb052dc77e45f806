//! Finds the likeliest whole value, where the likeliest first token led into a wall.
//!
//! To `25/02/2026` as a date, a model writes `25` and then wants `/`. The mask allows only digits, and
//! the result is `2502-02-20`. It would have been content all the way with `2026-02-25`, which lost
//! at its second digit. A beam search finds that, since it counts what the mask removes.

use std::sync::Arc;

use molde_grammar::{Mask, Matcher, TokenId, within_budget};

use super::verdict::{Verdict, Weights};
use crate::decode::Setting;
use crate::decode::inquiry::{Model, Question};
use crate::decode::odds::log_sum;
use crate::decode::sequence::{Sequence, WORK_PER_MASK};

/// The lines that are followed side by side, and the most passes for them.
const WIDTH: usize = 4;
const MOST_PASSES: usize = 32;

/// Lines that are less likely than the best by so many nats are left.
const MARGIN: f32 = 10.0;

#[derive(Clone, Default)]
struct Line {
    tokens: Vec<TokenId>,
    log_probability: f32,
    /// The same for all that the masks allowed on the way.
    log_kept: f32,
}

/// Searches on from `before` for the value that begins at `start`.
pub(super) async fn search(
    model: Model,
    setting: Arc<Setting>,
    before: Sequence,
    start: usize,
) -> Verdict {
    let mut mask = Mask::new(&setting.vocabulary);
    let mut lines = vec![(Line::default(), before.matcher.clone())];
    let mut best: Option<Line> = None;
    for _ in 0..MOST_PASSES.min(before.tokens_left()) {
        let allowed =
            Vec::from_iter(lines.iter_mut().map(|(_, matcher)| allowed(matcher, &mut mask)));
        let questions = lines.iter().zip(&allowed).map(|((line, _), allowed)| {
            Question::new(&[&before.tokens[..], &line.tokens].concat(), &[], allowed)
        });
        let answers = model.ask(questions.collect()).await;

        let mut steps = Vec::new();
        for (index, (allowed, answers)) in allowed.iter().zip(answers).enumerate() {
            lines[index].0.log_kept += log_sum(answers.iter().copied()).min(0.0);
            let so_far = lines[index].0.log_probability;
            steps.extend(
                allowed.iter().zip(answers).map(|(&token, own)| (so_far + own, index, token)),
            );
        }
        steps.sort_by(|a, b| b.0.total_cmp(&a.0));
        let (floor, mut longer) = (steps.first().map_or(0.0, |it| it.0 - MARGIN), Vec::new());
        for (log_probability, index, token) in steps.into_iter().take(WIDTH) {
            // A line only grows less likely, so it cannot overtake a value that is whole.
            if log_probability < best.as_ref().map_or(floor, |it| it.log_probability.max(floor)) {
                break;
            }
            let (line, mut matcher) = (&lines[index].0, lines[index].1.clone());
            let tokens = [&line.tokens[..], &[token]].concat();
            let line = Line { tokens, log_probability, ..*line };
            match within_budget(WORK_PER_MASK, || matcher.accept(token).map(|()| matcher.outlook()))
            {
                Ok(Ok(Some(outlook))) if outlook.start == start => longer.push((line, matcher)),
                Ok(Ok(_)) => best = Some(line),
                _ => {}
            }
        }
        lines = longer;
        if lines.is_empty() {
            break;
        }
    }
    best.map_or(Verdict::Open, |Line { tokens, log_probability, log_kept }| {
        let (probability, removed) = ((log_probability - log_kept).exp(), 1.0 - log_kept.exp());
        Verdict::Repair(tokens, Weights { probability, removed, options: Vec::new() })
    })
}

/// The four masks of a pass share the work that one may take.
fn allowed(matcher: &mut Matcher, mask: &mut Mask) -> Vec<TokenId> {
    match within_budget(WORK_PER_MASK / WIDTH as u64, || matcher.fill_mask(mask)) {
        Ok(Ok(())) => mask.iter().collect(),
        _ => Vec::new(),
    }
}
