//! A ridge regression from the model's state and the text's words to the options of one field.
//!
//! With a kernel `K` between the examples and their one-hot labels `Y`, the coefficients are
//! `A = (K + λI)⁻¹ Y`. What the regression would have said of example `i`, had it never seen it, is
//! then `Yᵢ − Aᵢ / (K + λI)⁻¹ᵢᵢ`. So leaving each example out in turn costs nothing more, and that
//! chooses the blend.

use std::collections::HashMap;

use nalgebra::{DMatrix, DVector};
use serde::{Deserialize, Serialize};

use super::blend::{Blend, Evidence, LEAST_PROBABILITY};
use super::sight::Sight;

const RIDGE: f32 = 0.1;

/// The shares of the kernel that the words may have. The state has the rest.
const SHARES_OF_WORDS: [f32; 2] = [0.15, 0.45];

/// The loss that a unit of boldness must save, over all examples. It keeps a few that happen to be
/// told apart from making the readout sure.
const COST_OF_BOLDNESS: f32 = 0.15;

#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Readout {
    blend: Blend,
    /// The examples that it has learnt from, as the fit's words number them.
    texts: Vec<usize>,
    classes: Vec<Class>,
}

/// An option that some example has.
#[derive(Clone, Deserialize, Serialize)]
struct Class {
    option: String,
    bias: f32,
    /// For each probe, and for each text's likeness.
    of_state: Vec<f32>,
    of_words: Vec<f32>,
}

impl Readout {
    /// `None` unless it does better than the model alone, on examples that it has left out.
    ///
    /// Each sight comes with its text's number, and `likeness` is between all texts.
    pub fn fit(sights: &[(usize, &Sight)], likeness: &[Vec<f32>]) -> Option<Self> {
        let problem = Problem::new(sights, likeness)?;
        let solutions = Vec::from_iter(SHARES_OF_WORDS.iter().filter_map(|&it| problem.solve(it)));
        let alone = solutions.first()?.judge(Blend::NEUTRAL);
        let all = solutions.iter().flat_map(|it| Blend::candidates().map(move |blend| (it, blend)));
        let judged = all.map(|(solution, blend)| (solution.judge(blend), solution, blend));
        let better = judged.filter(|(it, ..)| it.loss < alone.loss && it.errors <= alone.errors);
        let (_, solution, blend) = better.min_by(|a, b| a.0.loss.total_cmp(&b.0.loss))?;
        let texts = sights.iter().map(|(text, _)| *text).collect();
        Some(Self { blend, texts, classes: problem.classes(solution) })
    }

    /// New probabilities for `options`, in their order.
    pub fn revise(&self, options: &[(&str, f32)], state: &[f32], likeness: &[f32]) -> Vec<f32> {
        let (state, likeness) = (centred(state), self.texts.iter().map(|&it| likeness.get(it)));
        let output = |class: &Class| {
            let by_state = state.iter().zip(&class.of_state).map(|(a, b)| a * b);
            let by_words = likeness.clone().zip(&class.of_words).filter_map(|(a, b)| Some(a? * b));
            class.bias + by_state.chain(by_words).sum::<f32>()
        };
        let outputs: HashMap<_, _> =
            self.classes.iter().map(|it| (&*it.option, output(it))).collect();
        let evidence =
            |&(option, probability)| Evidence { probability, output: outputs.get(option).copied() };
        self.blend.probabilities(&Vec::from_iter(options.iter().map(evidence)))
    }

    /// Those that some example has.
    pub fn options(&self) -> impl Iterator<Item = &str> {
        self.classes.iter().map(|class| &*class.option)
    }
}

/// Adding one number to all logits changes nothing that they mean.
fn centred(state: &[f32]) -> Vec<f32> {
    let mean = state.iter().sum::<f32>() / state.len() as f32;
    state.iter().map(|it| it - mean).collect()
}

struct Problem<'a> {
    sights: Vec<&'a Sight>,
    options: Vec<&'a str>,
    /// A row for each sight.
    labels: DMatrix<f32>,
    /// A column for each sight: its state less `mean`, times `scale`.
    states: DMatrix<f32>,
    mean: DVector<f32>,
    scale: f32,
    by_state: DMatrix<f32>,
    by_words: DMatrix<f32>,
}

struct Solution {
    share_of_words: f32,
    coefficients: DMatrix<f32>,
    /// For each sight, the evidence without it, and the place of the right option there.
    left_out: Vec<(Vec<Evidence>, usize)>,
}

struct Marks {
    loss: f32,
    errors: usize,
}

impl<'a> Problem<'a> {
    fn new(sights: &[(usize, &'a Sight)], likeness: &[Vec<f32>]) -> Option<Self> {
        let (texts, sights): (Vec<_>, Vec<_>) = sights.iter().copied().unzip();
        let mut options = Vec::from_iter(sights.iter().map(|sight| &*sight.right));
        options.sort_unstable();
        options.dedup();
        let (count, width) = (sights.len(), sights.first()?.state.len());
        let is_right = |row: usize, class: usize| f32::from(sights[row].right == options[class]);
        let labels = DMatrix::from_fn(count, options.len(), is_right);

        let mut states =
            DMatrix::from_iterator(width, count, sights.iter().flat_map(|it| centred(&it.state)));
        let mean = states.column_mean();
        states.column_iter_mut().for_each(|mut state| state -= &mean);
        let scale = (count as f32 / states.norm_squared().max(f32::EPSILON)).sqrt();
        states *= scale;
        let by_state = states.transpose() * &states;
        let by_words = DMatrix::from_fn(count, count, |a, b| likeness[texts[a]][texts[b]]);
        Some(Self { sights, options, labels, states, mean, scale, by_state, by_words })
    }

    fn solve(&self, share_of_words: f32) -> Option<Solution> {
        let count = self.sights.len();
        let kernel = &self.by_state * (1.0 - share_of_words) + &self.by_words * share_of_words;
        // The 1 stands for a bias.
        let kernel = kernel.add_scalar(1.0) + DMatrix::identity(count, count) * RIDGE;
        let inverse = kernel.cast::<f64>().cholesky()?.inverse().cast::<f32>();
        let (coefficients, counts) = (&inverse * &self.labels, self.labels.row_sum());
        let left_out = |(row, sight): (usize, &&Sight)| {
            let mut own: HashMap<_, _> = sight.options.iter().map(|(it, p)| (&**it, *p)).collect();
            let known = self.options.iter().enumerate().map(|(class, option)| {
                let label = self.labels[(row, class)];
                let output = label - coefficients[(row, class)] / inverse[(row, row)];
                let output = Some(output).filter(|_| counts[class] > label);
                Evidence { probability: own.remove(option).unwrap_or(0.0), output }
            });
            let mut evidence = Vec::from_iter(known);
            let others = sight.options.iter().filter(|(option, _)| own.contains_key(&**option));
            evidence.extend(others.map(|&(_, probability)| Evidence { probability, output: None }));
            (evidence, self.options.partition_point(|it| *it < &*sight.right))
        };
        let left_out = self.sights.iter().enumerate().map(left_out).collect();
        Some(Solution { share_of_words, coefficients, left_out })
    }

    fn classes(&self, &Solution { share_of_words, ref coefficients, .. }: &Solution) -> Vec<Class> {
        let of_state = &self.states * coefficients * (self.scale * (1.0 - share_of_words));
        let class = |(index, option): (usize, &&str)| Class {
            option: (*option).to_owned(),
            bias: coefficients.column(index).sum() - of_state.column(index).dot(&self.mean),
            of_state: of_state.column(index).iter().copied().collect(),
            of_words: coefficients.column(index).iter().map(|it| it * share_of_words).collect(),
        };
        self.options.iter().enumerate().map(class).collect()
    }
}

impl Solution {
    fn judge(&self, blend: Blend) -> Marks {
        let mut marks = Marks { loss: COST_OF_BOLDNESS * blend.boldness(), errors: 0 };
        for (evidence, right) in &self.left_out {
            let probabilities = blend.probabilities(evidence);
            let of_right = probabilities[*right];
            marks.loss -= of_right.max(LEAST_PROBABILITY).ln();
            marks.errors += usize::from(probabilities.iter().any(|&it| it > of_right));
        }
        marks
    }
}
