//! Weighs whole options against each other, each less its prior.
//!
//! A small model says `play music` to most requests, and also to none. So an option's score is the
//! logarithm of its probability, less a part of what that is after a blank input:
//!
//! | Option | After `is it raining?` | After `N/A` | Score |
//! |---|---|---|---|
//! | `play music` | −4 | −3 | −4 + 0.8 × 3 = −1.6 |
//! | `get weather` | −5 | −9 | −5 + 0.8 × 9 = 2.2 |
//!
//! The options' tokens form a tree, and a *branch* is the options that begin alike. Only branches near
//! the best are followed, so the cost depends on how unsure the model is, and not on the list.

use std::ops::Range;
use std::sync::Arc;

use molde_grammar::TokenId;

use super::memory::{Blank, Spellings};
use crate::decode::inquiry::{Model, Question};
use crate::decode::odds::log_sum;
use crate::decode::{Setting, common_prefix};

/// Branches that score so much less than the best are left.
const MARGIN: f32 = 3.0;

/// The most branches in one pass, and the tokens after which only the best is followed.
const WIDTH: usize = 4;
const ENOUGH_TOKENS: usize = 32;

/// A token this likely is taken at its word: no prior lifts another over it. A model that is sure
/// gives the others odds so small that their differences mean nothing.
const SURE: f32 = 0.95;

/// How far the prior counts, which `molde-bench quality` has chosen.
#[derive(Clone, Copy)]
pub(super) struct Correction {
    weight: f32,
    /// The lowest that the prior of a first token counts as.
    first_floor: f32,
}

impl Correction {
    pub const STRINGS: Self = Self { weight: 0.8, first_floor: f32::NEG_INFINITY };
    /// A good model is sure that a blank is not `true`, which is no bias.
    pub const BOOLEANS: Self = Self { weight: 0.8, first_floor: -3.0 };
    /// Null is the right answer to a blank.
    pub const WITH_NULL: Self = Self { weight: 0.5, first_floor: 0.0 };
}

pub(super) struct Choice {
    pub setting: Arc<Setting>,
    /// What the options follow.
    pub context: Vec<TokenId>,
    /// The same for a blank input, unless the options are to have no prior.
    pub prior: Option<(Blank, Correction)>,
    /// At least two. None is empty.
    pub spellings: Spellings,
    /// The tokens that stand for the model's state, if that is wanted.
    pub probes: Arc<[TokenId]>,
}

pub(super) struct Weighed {
    /// For each option, its share of the scores. That of one which was left is an estimate.
    pub probabilities: Vec<f32>,
    pub best: usize,
    /// The model's probability for all that begins no option.
    pub removed: f32,
    /// The logarithms of the probes' probabilities, where the options part.
    pub state: Vec<f32>,
}

/// Options that are alike in their first `depth` tokens, which have this `score`.
struct Branch {
    /// In the sorted order.
    options: Range<usize>,
    depth: usize,
    score: f32,
}

/// The way on from a branch: the tokens that its options share, and the branches after those.
struct Step<'a> {
    scored: &'a [TokenId],
    shared: &'a [TokenId],
    firsts: Vec<TokenId>,
    branches: Vec<Range<usize>>,
}

impl Choice {
    pub async fn weigh(&self, model: &Model) -> Weighed {
        let mut order = Vec::from_iter(0..self.spellings.len());
        order.sort_by_key(|&option| &self.spellings[option]);
        let sorted = Vec::from_iter(order.iter().map(|&option| &self.spellings[option][..]));
        let depth = common_prefix(sorted[0], sorted[sorted.len() - 1]);
        let mut branches = vec![Branch { options: 0..sorted.len(), depth, score: 0.0 }];
        let (mut spent, mut removed, mut state) = (0, None, Vec::new());
        loop {
            let open = take_open(&mut branches, &sorted, spent);
            if open.is_empty() {
                break;
            }
            let steps = Vec::from_iter(open.iter().map(|branch| branch.step(&sorted)));
            let is_first = removed.is_none();
            let answers = self.ask(model, &steps, is_first).await;
            for ((branch, step), (mut real, prior)) in open.iter().zip(&steps).zip(answers) {
                state.extend(real.drain(step.shared.len() + step.firsts.len()..));
                removed.get_or_insert_with(|| 1.0 - log_sum(real.iter().copied()).min(0.0).exp());
                spent += step.shared.len() + 1;
                branches.extend(branch.split(step, &self.corrected(step, &real, prior, is_first)));
            }
        }

        let total = log_sum(branches.iter().map(|branch| branch.score));
        let mut probabilities = vec![0.0; sorted.len()];
        for Branch { options, score, .. } in &branches {
            let share = (score - total).exp() / options.len() as f32;
            order[options.clone()].iter().for_each(|&option| probabilities[option] = share);
        }
        let best = order[branches[0].options.start];
        Weighed { probabilities, best, removed: removed.unwrap_or(0.0), state }
    }

    /// For each step, the answers after the real input and after the blank one.
    async fn ask(
        &self,
        model: &Model,
        steps: &[Step<'_>],
        is_first: bool,
    ) -> Vec<(Vec<f32>, Option<Vec<f32>>)> {
        let endings = self.setting.memory.endings(&*self.setting.tokenizer);
        let question = |context: &[TokenId], step: &Step, probes: &[TokenId]| {
            let ends = [&step.firsts, probes].concat();
            Question::new(&[context, step.scored].concat(), step.shared, &ends)
                .with_alike(endings.clone())
        };
        let probes = if is_first { &self.probes[..] } else { &[] };
        let real =
            steps.iter().map(|step| question(&self.context, step, probes).on_trunk(is_first));
        let (mut questions, mut priors, memory) =
            (Vec::from_iter(real), Vec::new(), &self.setting.memory);
        for ((blank, _), step) in
            self.prior.iter().flat_map(|prior| std::iter::repeat(prior).zip(steps))
        {
            let key = memory.key((blank.key, step.scored, step.shared, &step.firsts));
            let known = memory.prior(key);
            questions.extend(known.is_none().then(|| question(&blank.tokens, step, &[])));
            priors.push((key, known));
        }
        let mut real = model.ask(questions).await;
        let mut fresh = real.split_off(steps.len()).into_iter();
        let mut priors = priors.into_iter().map(|(key, known)| {
            known.or_else(|| fresh.next().inspect(|answers| memory.keep_prior(key, answers)))
        });
        real.into_iter().map(|real| (real, priors.next().flatten())).collect()
    }

    /// The score of each token of a step.
    fn corrected(
        &self,
        step: &Step,
        real: &[f32],
        prior: Option<Vec<f32>>,
        is_first: bool,
    ) -> Vec<f32> {
        let (Some((_, correction)), Some(mut prior)) = (&self.prior, prior) else {
            return real.to_vec();
        };
        let floor = if is_first { correction.first_floor } else { f32::NEG_INFINITY };
        let forks = step.shared.len()..real.len();
        if let Some(sure) = forks.clone().find(|&fork| real[fork] >= SURE.ln()) {
            let of_sure = prior[sure];
            prior[forks].fill(of_sure);
        }
        real.iter()
            .zip(prior)
            .map(|(real, prior)| real - correction.weight * prior.max(floor))
            .collect()
    }
}

/// Sorts the branches, the best first, and takes out those that are to be followed next.
fn take_open(branches: &mut Vec<Branch>, sorted: &[&[TokenId]], spent: usize) -> Vec<Branch> {
    branches.sort_by(|a, b| b.score.total_cmp(&a.score));
    let floor = branches[0].score - MARGIN;
    let near =
        if spent < ENOUGH_TOKENS { branches.partition_point(|it| it.score >= floor) } else { 1 };
    if near == 1 && branches[0].options.len() == 1 {
        return Vec::new();
    }
    branches
        .extract_if(..near, |it| it.depth < sorted[it.options.start].len())
        .take(WIDTH)
        .collect()
}

impl Branch {
    fn step<'a>(&self, sorted: &[&'a [TokenId]]) -> Step<'a> {
        let (first, last) = (sorted[self.options.start], sorted[self.options.end - 1]);
        let end = common_prefix(first, last);
        let (scored, shared) = first[..end].split_at(self.depth);
        let mut step = Step { scored, shared, firsts: Vec::new(), branches: Vec::new() };
        if end < first.len() {
            let mut start = self.options.start;
            for alike in sorted[self.options.clone()].chunk_by(|a, b| a[end] == b[end]) {
                step.firsts.push(alike[0][end]);
                step.branches.push(start..start + alike.len());
                start += alike.len();
            }
        }
        step
    }

    /// The branches after `step`, whose tokens have these scores.
    fn split(&self, step: &Step, scores: &[f32]) -> Vec<Self> {
        let (shared, forks) = scores.split_at(step.shared.len());
        let (depth, score) = (self.depth + shared.len(), self.score + shared.iter().sum::<f32>());
        if forks.is_empty() {
            return vec![Self { options: self.options.clone(), depth, score }];
        }
        let after = |(options, own): (&Range<usize>, &f32)| Self {
            options: options.clone(),
            depth: depth + 1,
            score: score + own,
        };
        step.branches.iter().zip(forks).map(after).collect()
    }
}
