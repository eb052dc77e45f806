//! A classifier with no model: the nearest centroid of TF-IDF vectors of words and their pieces.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use crate::task::Record;

type Vector = HashMap<String, f64>;

pub(super) struct Centroids {
    rarity: Vector,
    classes: Vec<(Value, Vector)>,
}

impl Centroids {
    pub fn new(examples: &[Record]) -> Self {
        let mut rarity = Vector::new();
        for term in examples.iter().flat_map(|example| counts(&example.text).into_keys()) {
            *rarity.entry(term).or_default() += 1.0;
        }
        let count = examples.len() as f64;
        rarity.values_mut().for_each(|it| *it = 1.0 + ((1.0 + count) / (1.0 + *it)).ln());
        let (mut all, mut sums) = (Self { rarity, classes: Vec::new() }, BTreeMap::new());
        for Record { text, expected, .. } in examples {
            let (_, sum) = sums.entry(expected.to_string()).or_insert((expected, Vector::new()));
            all.vector(text).into_iter().for_each(|(term, it)| *sum.entry(term).or_default() += it);
        }
        all.classes = sums.into_values().map(|(value, sum)| (value.clone(), unit(sum))).collect();
        all
    }

    pub fn classify(&self, text: &str) -> Value {
        let vector = self.vector(text);
        let cosine = |class: &Vector| {
            vector.iter().filter_map(|(term, own)| Some(own * class.get(term)?)).sum::<f64>()
        };
        let nearest = self.classes.iter().max_by(|a, b| cosine(&a.1).total_cmp(&cosine(&b.1)));
        nearest.map(|(value, _)| value.clone()).unwrap_or_default()
    }

    fn vector(&self, text: &str) -> Vector {
        let known = counts(text).into_iter().filter_map(|(term, count)| {
            let weight = (1.0 + count.ln()) * self.rarity.get(&term)?;
            Some((term, weight))
        });
        unit(known.collect())
    }
}

fn counts(text: &str) -> Vector {
    let mut counts = Vector::new();
    for word in text.to_lowercase().split(|it: char| !it.is_alphanumeric()) {
        let letters = Vec::from_iter(format!(" {word} ").chars());
        for piece in (3..=5).flat_map(|length| letters.windows(length)) {
            *counts.entry(String::from_iter(piece)).or_default() += 1.0;
        }
    }
    counts
}

fn unit(mut vector: Vector) -> Vector {
    let length = vector.values().map(|it| it * it).sum::<f64>().sqrt();
    vector.values_mut().for_each(|it| *it /= length);
    vector
}
