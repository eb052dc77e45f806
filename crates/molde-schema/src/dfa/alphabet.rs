//! A partition of the characters into the few classes that an automaton tells apart.

use std::hash::Hash;
use std::ops::RangeInclusive;

use rustc_hash::FxHashMap;

const SURROGATES: RangeInclusive<u32> = 0xD800..=0xDFFF;

/// Classes are numbered in the order of their first characters, and none is empty.
#[derive(Clone, Debug)]
pub(crate) struct Alphabet {
    /// The first character of each run of one class, ascending from U+0000.
    starts: Vec<char>,
    classes: Vec<u16>,
    ascii: [u16; 128],
    /// The first character of each class.
    examples: Vec<char>,
}

impl Alphabet {
    /// Groups characters by `signature`, which may change only at the given code points.
    pub(crate) fn new<S: Hash + Eq>(
        cuts: impl IntoIterator<Item = u32>,
        mut signature: impl FnMut(char) -> S,
    ) -> Self {
        let past_surrogates = |cut| if SURROGATES.contains(&cut) { 0xE000 } else { cut };
        let cuts = cuts.into_iter().chain([0]).map(past_surrogates);
        let mut cuts: Vec<char> = cuts.filter_map(char::from_u32).collect();
        cuts.sort_unstable();
        cuts.dedup();

        let (mut starts, mut classes, mut examples) = (Vec::new(), Vec::new(), Vec::new());
        let mut known = FxHashMap::default();
        for cut in cuts {
            let class = *known.entry(signature(cut)).or_insert_with(|| {
                examples.push(cut);
                (examples.len() - 1) as u16
            });
            if classes.last() != Some(&class) {
                starts.push(cut);
                classes.push(class);
            }
        }
        let mut alphabet = Self { starts, classes, ascii: [0; 128], examples };
        alphabet.ascii = std::array::from_fn(|byte| alphabet.classes[alphabet.run_of(byte as u32)]);
        alphabet
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.examples.len()
    }

    pub(crate) fn examples(&self) -> &[char] {
        &self.examples
    }

    pub(crate) fn cuts(&self) -> impl Iterator<Item = u32> {
        self.starts.iter().map(|&start| start.into())
    }

    #[inline]
    pub(crate) fn class(&self, character: char) -> usize {
        match self.ascii.get(character as usize) {
            Some(&class) => class.into(),
            None => self.classes[self.run_of(character.into())].into(),
        }
    }

    /// The runs that overlap `range`, cut to it, each with its class.
    #[inline]
    pub(crate) fn runs(
        &self,
        range: RangeInclusive<u32>,
    ) -> impl Iterator<Item = (RangeInclusive<u32>, usize)> {
        let (low, high) = range.into_inner();
        (self.run_of(low)..=self.run_of(high)).map(move |run| {
            let end = self.starts.get(run + 1).map_or(char::MAX.into(), |&next| next as u32 - 1);
            (low.max(self.starts[run].into())..=high.min(end), self.classes[run].into())
        })
    }

    /// How many characters each class has.
    pub(crate) fn sizes(&self) -> Vec<u32> {
        let mut sizes = vec![0; self.len()];
        for range in [0..=SURROGATES.start() - 1, SURROGATES.end() + 1..=char::MAX.into()] {
            for (run, class) in self.runs(range) {
                sizes[class] += run.end() - run.start() + 1;
            }
        }
        sizes
    }

    #[inline]
    fn run_of(&self, code_point: u32) -> usize {
        self.starts.partition_point(|&start| u32::from(start) <= code_point) - 1
    }
}
