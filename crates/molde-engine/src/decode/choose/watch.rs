//! Watches how much of the model's probability the mask removes inside one scalar.
//!
//! Only what would change the value counts. After `12`, a model that wants a line break and is given
//! a comma has lost nothing. One that wants `/` has.

use std::sync::Arc;

use molde_grammar::{Mask, Matcher, Outlook, Prospect, TokenId};

use super::absence::Absence;
use crate::decode::Setting;
use crate::decode::odds::{Odds, favourite};
use crate::decode::sequence::Sequence;

/// A step that keeps less than this is a fight.
const LEAST_KEPT: f32 = 0.05;

/// A value that has grown this long is sent, and can no longer be repaired.
const LONGEST_HELD: usize = 64;

/// Masked tokens that are less likely are not looked at, and count as removed.
const LEAST_LOOKED_AT: f32 = 0.005;

pub(super) struct Watch {
    /// The offset of the value in the output.
    pub start: usize,
    /// The sequence when the watch began, for as long as it may be gone back to.
    pub before: Option<Box<Sequence>>,
    pub is_fought: bool,
    lead_in: Vec<u8>,
    pub absence: Option<Absence>,
}

pub(super) enum Judgement {
    Sound,
    /// The mask is fighting the model, and there is nothing to go back to.
    Overruled,
    /// The same, where the value may be written again from this sequence.
    Fought(Box<Sequence>),
    /// The value has fallen behind null.
    Unsupported,
}

impl Watch {
    /// `text` is what all values are to come from, if the request says so.
    pub fn new(sequence: &Sequence, outlook: &Outlook, text: Option<Arc<str>>) -> Self {
        Self {
            start: outlook.start,
            before: (outlook.prospect != Prospect::FreeString).then(|| sequence.clone().into()),
            is_fought: false,
            lead_in: outlook.lead_in.clone(),
            absence: Absence::new(outlook, text),
        }
    }

    /// The tokens that make the value null, from where the watch began.
    pub fn null(&self, setting: &Setting) -> Vec<TokenId> {
        setting.spell(&[&self.lead_in[..], b"null"].concat())
    }

    /// Judges the step that is about to be drawn from `mask`, which it may narrow.
    pub fn judge(
        &mut self,
        setting: &Setting,
        sequence: &Sequence,
        logits: &[f32],
        mask: &mut Mask,
    ) -> Judgement {
        let written = sequence.output.text.as_bytes().get(self.start..).unwrap_or_default();
        let kept =
            |mask: &Mask| kept(setting, &sequence.matcher, written, &Odds::new(logits), mask);
        // A quote is either supported or null, so it is held to its end and needs no repair.
        let is_quote_or_null = self.absence.as_ref().is_some_and(Absence::is_quote);
        if written.len() > LONGEST_HELD && !is_quote_or_null {
            (self.before, self.absence) = (None, None);
        }
        if let Some(absence) = &mut self.absence
            && absence.step(setting, written, (&Odds::new(logits), kept(mask)), mask)
        {
            return Judgement::Unsupported;
        }
        if is_quote_or_null || mask.contains(favourite(logits)) || kept(mask) >= LEAST_KEPT {
            return Judgement::Sound;
        }
        match self.before.clone().filter(|_| !written.is_empty()) {
            Some(before) => {
                self.is_fought = true;
                Judgement::Fought(before)
            }
            None => Judgement::Overruled,
        }
    }
}

/// Whether the mask fights the model over a value in a notation. Such a value is named, and not repaired.
pub(super) fn is_fight_in_notation(
    setting: &Setting,
    matcher: &Matcher,
    logits: &[f32],
    mask: &Mask,
) -> bool {
    if !matcher.is_at_notated_scalar() || mask.contains(favourite(logits)) {
        return false;
    }
    let (odds, is_space) = (Odds::new(logits), |text: &[u8]| text.iter().all(|&it| it == b' '));
    let is_layout = |&token: &TokenId| setting.vocabulary.text(token).is_some_and(is_space);
    odds.of_any(mask.iter().chain(odds.above(LEAST_LOOKED_AT).filter(is_layout))) < LEAST_KEPT
}

/// The probability of the tokens that are allowed, or that would leave the value as an allowed one does.
fn kept(setting: &Setting, matcher: &Matcher, written: &[u8], odds: &Odds, mask: &Mask) -> f32 {
    let takes = |bytes: &[u8]| matcher.clone().accept_bytes(bytes).is_ok();
    let is_harmless = |text: &[u8]| match (written.first(), text.trim_ascii_start()) {
        // Another layout, or a number in quotation marks.
        (None, [] | [b'"']) => !text.is_empty(),
        (None, value) => takes(value) || takes(&[b" ", value].concat()),
        (Some(b'"'), _) => {
            text.iter().position(|&it| it == b'"').is_some_and(|at| takes(&text[..=at]))
        }
        (Some(_), _) => {
            let ends =
                text.first().is_none_or(|it| it.is_ascii_whitespace() || b",]}\"".contains(it));
            ends && [b",", b"]", b"}"].iter().any(|end| takes(*end))
        }
    };
    let harmless = odds
        .above(LEAST_LOOKED_AT)
        .filter(|&it| !mask.contains(it) && is_harmless(setting.text(it)));
    odds.of_any(mask.iter().chain(harmless)).min(1.0)
}
