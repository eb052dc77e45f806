//! What the chooser has learnt of the values, for the reply.

use std::collections::{BTreeMap, BTreeSet};

use molde_grammar::{ValueKind, ValueSpan};

use super::absence::Absence;
use super::verdict::Weights;
use super::watch::Watch;
use crate::Confidence;

/// A repaired value that the model gives less than this is still the mask's, and not its own.
const LEAST_OWN: f32 = 0.02;

/// Each value goes by the offset of its first byte in the output.
#[derive(Default)]
pub(in crate::decode) struct Findings {
    overruled: BTreeSet<usize>,
    /// The offsets at which the mask fought the model in a notation, where no value is watched.
    pub(super) fights: BTreeSet<usize>,
    pub(super) weights: BTreeMap<usize, Weights>,
    /// For values that were weighed against null, the probability that there is one.
    support: BTreeMap<usize, f32>,
}

impl Findings {
    pub(super) fn overrule(&mut self, start: usize) {
        self.overruled.insert(start);
    }

    pub(super) fn note_repair(&mut self, start: usize, weights: Weights) {
        if weights.probability * (1.0 - weights.removed) < LEAST_OWN {
            self.overrule(start);
        }
        self.weights.insert(start, weights);
    }

    pub(super) fn note_support(&mut self, watch: &Watch) {
        let support = watch.absence.as_ref().and_then(Absence::support);
        self.support.extend(support.map(|support| (watch.start, support)));
    }

    pub fn is_overruled(&self, value: &ValueSpan) -> bool {
        let ValueSpan { range, children, .. } = value;
        self.overruled.contains(&range.start)
            || *children == 0 && self.fights.range(range.start..=range.end).next().is_some()
    }

    /// The confidence in `leaf`, given what its tokens alone say.
    pub fn amend(&self, leaf: &ValueSpan, by_tokens: Confidence) -> Confidence {
        let start = leaf.range.start;
        let probability = match (self.weights.get(&start), self.support.get(&start)) {
            (Some(&Weights { probability, removed, ref options }), _) => {
                return Confidence { probability, removed, options: options.clone(), ..by_tokens };
            }
            (None, Some(support)) if leaf.kind == ValueKind::Constant => 1.0 - support,
            (None, Some(support)) => support * by_tokens.probability,
            (None, None) => by_tokens.probability,
        };
        Confidence { probability, ..by_tokens }
    }
}
