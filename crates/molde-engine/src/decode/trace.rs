//! Records what the model thought of each token, and sums that up for each leaf of the value.
//!
//! Tokens straddle values: `",` both ends a string and asks for another member. So each step keeps
//! its likely alternatives, and a leaf is credited with all that agree on its own bytes.

use molde_grammar::{Mask, TokenId, ValueKind, ValueSpan, Vocabulary};

use super::Setting;
use super::odds::{favourite, log_sum};
use super::output::continues_number;
use crate::{Confidence, Origin, Step};

/// Less likely alternatives are forgotten, which bounds their number.
const LEAST_ALTERNATIVE: f32 = 1e-3;

#[derive(Clone, Default)]
pub(super) struct Trace {
    entries: Vec<Entry>,
    bytes: usize,
}

#[derive(Clone)]
struct Entry {
    step: Step,
    offset: usize,
    /// The token itself and its alternatives, each with its probability among the allowed.
    options: Vec<(TokenId, f32)>,
}

/// The model's opinion at one step, measured against the grammar's mask.
pub(super) struct Opinion<'a> {
    logits: &'a [f32],
    /// The logarithm of the allowed tokens' total weight.
    allowed: f32,
    removed: f32,
    /// The likeliest token, if it is masked.
    masked_favourite: Option<TokenId>,
    alternatives: Vec<(TokenId, f32)>,
}

impl<'a> Opinion<'a> {
    pub fn new(logits: &'a [f32], mask: &Mask) -> Self {
        let scored = |token: TokenId| Some((token, *logits.get(token as usize)?));
        let in_mask: Vec<_> = mask.iter().filter_map(scored).collect();
        let allowed = log_sum(in_mask.iter().map(|(_, logit)| *logit));
        let (best, all) = (favourite(logits), log_sum(logits.iter().copied()));
        let is_matched = in_mask.iter().any(|(_, logit)| Some(logit) >= logits.get(best as usize));
        // Were `in_mask` consumed, each step would keep its buffer, which is as long as the vocabulary.
        let alternatives =
            in_mask.iter().filter(|(_, logit)| logit - allowed >= LEAST_ALTERNATIVE.ln());
        Self {
            logits,
            allowed,
            removed: 1.0 - share(allowed, all),
            masked_favourite: (!is_matched).then_some(best),
            alternatives: alternatives
                .map(|&(token, logit)| (token, share(logit, allowed)))
                .collect(),
        }
    }
}

/// A part over its whole, both given as logarithms. Equal infinities make one.
fn share(part: f32, whole: f32) -> f32 {
    (part - whole).min(0.0).exp()
}

impl Trace {
    /// Records a token that was not drawn from logits.
    pub fn unasked(&mut self, bytes: &[u8], origin: Origin) {
        let bytes = bytes.to_vec();
        let step = Step { bytes, origin, probability: 1.0, removed: 0.0, favourite: None };
        self.push(step, Vec::new());
    }

    /// Records that the model drew `wanted`, and that `taken` was written.
    pub fn sampled(
        &mut self,
        setting: &Setting,
        opinion: Opinion,
        wanted: TokenId,
        taken: TokenId,
    ) {
        let Setting { tokenizer, vocabulary, .. } = setting;
        let (origin, favourite) = match opinion.masked_favourite {
            _ if wanted != taken => (Origin::Finished, Some(wanted)),
            Some(favourite) => (Origin::Overruled, Some(favourite)),
            None => (Origin::Chosen, None),
        };
        let favourite = favourite.and_then(|token| tokenizer.tokens().get(token as usize));
        let logit = opinion.logits.get(taken as usize).filter(|logit| !logit.is_nan());
        let probability = logit.map_or(0.0, |&logit| share(logit, opinion.allowed));
        let mut options = opinion.alternatives;
        options.retain(|(token, _)| *token != taken);
        options.push((taken, probability));
        let step = Step {
            bytes: vocabulary.text(taken).unwrap_or_default().to_vec(),
            origin,
            probability,
            removed: opinion.removed,
            favourite: favourite.map(|token| String::from_utf8_lossy(&token.bytes).into_owned()),
        };
        self.push(step, options);
    }

    fn push(&mut self, step: Step, options: Vec<(TokenId, f32)>) {
        let offset = self.bytes;
        self.bytes += step.bytes.len();
        self.entries.push(Entry { step, offset, options });
    }

    pub fn into_steps(self) -> Vec<Step> {
        self.entries.into_iter().map(|entry| entry.step).collect()
    }

    pub fn confidence(
        &self,
        leaf: &ValueSpan,
        output: &str,
        vocabulary: &Vocabulary,
    ) -> Confidence {
        // The space before a value is part of choosing it: ` ` rules out the token ` null`.
        let before = &output[..leaf.range.start];
        let start = if leaf.pointer.is_empty() { before } else { before.trim_end() }.len();
        let end = leaf.range.end;
        let output = output.as_bytes();
        // A number is settled only by the byte after it.
        let is_number = leaf.kind == ValueKind::Number;
        let first = self.entries.partition_point(|entry| entry.end() <= start);
        let inside = |entry: &&Entry| entry.offset < end + usize::from(is_number);
        let (mut probability, mut kept) = (1.0, 1.0);
        for entry in self.entries[first..].iter().take_while(inside) {
            let (lead, rest) =
                (&output[entry.offset..start.max(entry.offset)], &output[entry.offset..end]);
            let spells_value = |text: &[u8]| match text.strip_prefix(rest) {
                Some([next, ..]) => !(is_number && continues_number(*next)),
                _ => rest.starts_with(text) && text.len() >= entry.step.bytes.len().min(rest.len()),
            };
            let reached = match lead {
                [] => 1.0,
                _ => entry.weight(vocabulary, |text| text.starts_with(lead)),
            };
            let spelled = entry.weight(vocabulary, spells_value);
            probability *= (spelled / reached.max(f32::MIN_POSITIVE)).min(1.0);
            kept *= 1.0 - entry.step.removed;
        }
        let (pointer, options) = (leaf.pointer.clone(), Vec::new());
        Confidence { pointer, probability, removed: 1.0 - kept, options }
    }
}

impl Entry {
    fn end(&self) -> usize {
        self.offset + self.step.bytes.len()
    }

    /// The probability that this step's token has such a text.
    fn weight(&self, vocabulary: &Vocabulary, qualifies: impl Fn(&[u8]) -> bool) -> f32 {
        if self.options.is_empty() {
            return 1.0;
        }
        let text = |token| vocabulary.text(token).unwrap_or_default();
        self.options.iter().filter(|(token, _)| qualifies(text(*token))).map(|(_, p)| p).sum()
    }
}
