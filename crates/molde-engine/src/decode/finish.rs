//! Ends a turn within its budget, and says what that cost.
//!
//! The invariant is a *plan*: tokens that complete the output, and that fit in what is left. A
//! token is taken only if there is such a plan after it. The plan's own first token always
//! qualifies, so finishing cannot fail, even though completions are found greedily.

use molde_grammar::{Matcher, TokenId, ValueKind, ValueSpan, within_budget};

use super::output::continues_number;
use crate::{Error, Finished};

/// How many of the model's other choices are tried before the plan's token is taken.
const SECOND_CHOICES: usize = 8;

/// The matcher's work for one plan, or for those of all the second choices. A token whose plan
/// takes more is not taken.
const WORK_PER_PLAN: u64 = 300_000;

#[derive(Clone)]
pub(super) struct Finisher {
    plan: Vec<TokenId>,
    /// In the order of the output.
    marks: Vec<Mark>,
}

/// A byte of the output that the budget decided, not the model or the grammar.
#[derive(Clone)]
struct Mark {
    offset: usize,
    /// The model wanted a byte there that can be part of a number, or may have.
    wanted_digit: bool,
    /// It ended a scalar in a notation, whose closing markup lies outside its span.
    ends_notated: bool,
}

impl Finisher {
    pub fn new(matcher: &Matcher, available: usize) -> Result<Self, Error> {
        let reason = "the smallest valid answer is too long to write, or too hard to find";
        let plan = plan_for(matcher).ok_or_else(|| Error::invalid("finish", reason))?;
        if plan.len() > available {
            return Err(Error::BudgetTooSmall { needed: plan.len(), available });
        }
        Ok(Self { plan, marks: Vec::new() })
    }

    /// Whether the output can take `tokens` and still end within `left`. If so, it must take them.
    pub fn admits(&mut self, matcher: &mut Matcher, tokens: &[TokenId], left: usize) -> bool {
        if self.plan.starts_with(tokens) {
            self.plan.drain(..tokens.len());
            return true;
        }
        let start = matcher.checkpoint();
        let accepted = tokens.iter().try_for_each(|&token| matcher.accept(token));
        let fresh = accepted.ok().and_then(|()| plan_for(matcher));
        matcher.rollback(&start);
        let fitting = fresh.filter(|plan| tokens.len() + plan.len() <= left);
        fitting.map(|plan| self.plan = plan).is_some()
    }

    /// The token to take for one that was not admitted, or `None` to stop. `draw_without` takes
    /// a token out of the mask and draws again, so the model chooses wherever the budget lets it.
    pub fn replace(
        &mut self,
        matcher: &mut Matcher,
        mut refused: TokenId,
        left: usize,
        mut draw_without: impl FnMut(TokenId) -> Option<TokenId>,
    ) -> Option<TokenId> {
        let mut admitted = None;
        let _ = within_budget(WORK_PER_PLAN, || {
            let choices = std::iter::from_fn(|| {
                refused = draw_without(refused)?;
                Some(refused)
            });
            admitted = choices.take(SECOND_CHOICES).find(|&it| self.admits(matcher, &[it], left));
        });
        admitted
            .or_else(|| self.plan.first().copied().filter(|&it| self.admits(matcher, &[it], left)))
    }

    /// Notes that at `offset`, where the matcher stands, `taken` is written in place of `wanted`.
    /// Two spellings of the same forced text are no intervention.
    pub fn note(&mut self, matcher: &mut Matcher, offset: usize, wanted: &[u8], taken: &[u8]) {
        let common = wanted.iter().zip(taken).take_while(|(a, b)| a == b).count();
        let parting = common.max(matcher.forced_bytes().len());
        if parting < wanted.len() || wanted.is_empty() {
            let wanted_digit = wanted.get(parting).is_some_and(|&byte| continues_number(byte));
            let ends_notated = matcher.is_at_notated_scalar();
            self.marks.push(Mark { offset: offset + parting, wanted_digit, ends_notated });
        }
        // One token can settle several things, as `"]}` does.
        let start = matcher.checkpoint();
        for (index, &byte) in taken.iter().enumerate() {
            if index >= parting && matcher.forced_bytes().is_empty() {
                let is_new = self.marks.last().is_none_or(|last| last.offset < offset + index);
                // Past the end of its own token, the model was not asked.
                let wanted_digit = index >= wanted.len();
                let mark = Mark { offset: offset + index, wanted_digit, ends_notated: false };
                self.marks.extend(is_new.then_some(mark));
            }
            if matcher.accept_bytes(&[byte]).is_err() {
                break;
            }
        }
        matcher.rollback(&start);
    }

    pub fn has_stepped_in(&self) -> bool {
        !self.marks.is_empty()
    }

    /// Charges each mark to the innermost value around it. `cut_at` is where the budget ended, if
    /// the output was complete there but could have grown.
    pub fn report(&self, values: &[ValueSpan], cut_at: Option<usize>) -> Finished {
        let last = cut_at.map(|offset| Mark { offset, wanted_digit: true, ends_notated: false });
        let mut finished = Finished::default();
        let mut is_reported = vec![false; values.len()];
        let mut filled_until = 0;
        for &Mark { offset, wanted_digit, ends_notated } in self.marks.iter().chain(&last) {
            let before = &values[..values.partition_point(|value| value.range.start <= offset)];
            let is_cut = |value: &ValueSpan| match value.kind {
                ValueKind::Number => wanted_digit,
                ValueKind::String => ends_notated,
                _ => false,
            };
            let owns = |value: &ValueSpan| {
                offset < value.range.end || (offset == value.range.end && is_cut(value))
            };
            let owner = before.iter().rposition(owns).filter(|_| offset >= filled_until);
            let Some(index) = owner.filter(|&index| !is_reported[index]) else { continue };
            is_reported[index] = true;
            let ValueSpan { pointer, range, kind, .. } = &values[index];
            // An opening quote is not yet anything that the model said.
            if offset <= range.start + usize::from(*kind == ValueKind::String) {
                finished.filled_in.push(pointer.clone());
                filled_until = range.end;
            } else {
                finished.cut_short.push(pointer.clone());
            }
        }
        finished
    }
}

fn plan_for(matcher: &Matcher) -> Option<Vec<TokenId>> {
    within_budget(WORK_PER_PLAN, || matcher.completion()).ok()?
}
