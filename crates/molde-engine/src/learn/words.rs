//! How alike texts are in their wording: the cosine of their TF-IDF vectors.
//!
//! The terms are words and their pieces, so `transfer` is like `transferred` and like a typo of it, in
//! any script. A small model's state misses much of that.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};

const PIECE_LENGTHS: [usize; 3] = [3, 4, 5];

/// The rest of a text is not compared.
const MOST_BYTES: usize = 4096;

/// The examples' texts, by the terms that they have.
#[derive(Clone, Default, Deserialize, Serialize)]
pub(super) struct Words {
    texts: usize,
    /// For each term, its texts and its weight in each.
    terms: BTreeMap<String, Vec<(usize, f32)>>,
}

impl Words {
    pub fn new(texts: &[&str]) -> Self {
        let counts = Vec::from_iter(texts.iter().map(|text| counts(text)));
        let mut spread = HashMap::<&str, usize>::new();
        for term in counts.iter().flat_map(BTreeMap::keys) {
            *spread.entry(term).or_default() += 1;
        }
        let mut words = Self { texts: texts.len(), terms: BTreeMap::new() };
        for (text, counts) in counts.iter().enumerate() {
            for (term, weight) in weights(counts, texts.len(), |term| spread[term]) {
                words.terms.entry(term.to_owned()).or_default().push((text, weight));
            }
        }
        words
    }

    /// For each of the texts, from 0 to 1.
    pub fn likeness(&self, text: &str) -> Vec<f32> {
        let holders = |term: &str| self.terms.get(term).map_or(&[][..], Vec::as_slice);
        let mut likeness = vec![0.0; self.texts.min(super::example::Example::MOST)];
        for (term, weight) in weights(&counts(text), self.texts, |term| holders(term).len()) {
            for &(other, theirs) in holders(term) {
                likeness.get_mut(other).into_iter().for_each(|sum| *sum += weight * theirs);
            }
        }
        likeness
    }
}

fn counts(text: &str) -> BTreeMap<String, u32> {
    let text = text[..text.floor_char_boundary(MOST_BYTES)].to_lowercase();
    let mut counts = BTreeMap::new();
    for word in text.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty()) {
        let padded = Vec::from_iter(format!(" {word} ").chars());
        let pieces = PIECE_LENGTHS.into_iter().flat_map(|length| padded.windows(length));
        for term in pieces.chain([&padded[..]]) {
            *counts.entry(String::from_iter(term)).or_default() += 1;
        }
    }
    counts
}

/// A vector of length 1. `spread` says how many of so many `texts` have a term.
fn weights(
    counts: &BTreeMap<String, u32>,
    texts: usize,
    spread: impl Fn(&str) -> usize,
) -> Vec<(&str, f32)> {
    let rarity = |term| 1.0 + ((1.0 + texts as f32) / (1.0 + spread(term) as f32)).ln();
    let weigh = |(term, &count): (_, &u32)| (term, (1.0 + (count as f32).ln()) * rarity(term));
    let weights = Vec::from_iter(counts.iter().map(|(term, count)| weigh((&term[..], count))));
    let length = weights.iter().map(|(_, weight)| weight * weight).sum::<f32>().sqrt();
    weights.into_iter().map(|(term, weight)| (term, weight / length)).collect()
}
