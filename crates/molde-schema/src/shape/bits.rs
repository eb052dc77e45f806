//! A set of small numbers that is cheap to copy.

use std::sync::Arc;

use super::Identify;

/// The first 64 members live inline. The rest are shared between copies until one changes.
#[derive(Clone, Debug, Default)]
pub(crate) struct Bits {
    low: u64,
    high: Option<Arc<Vec<u64>>>,
}

impl Identify for Bits {
    #[inline]
    fn identify(&self, out: &mut impl FnMut(u32)) {
        let Self { low, high } = self;
        (low, high.as_deref().map_or(&[][..], Vec::as_slice)).identify(out);
    }
}

impl Bits {
    #[inline]
    pub(crate) fn contains(&self, member: u32) -> bool {
        self.word(member as usize / 64) >> (member % 64) & 1 == 1
    }

    #[inline]
    pub(crate) fn insert(&mut self, member: u32) {
        *self.word_mut(member as usize / 64) |= 1 << (member % 64);
    }

    #[inline]
    pub(crate) fn remove(&mut self, member: u32) {
        if self.contains(member) {
            *self.word_mut(member as usize / 64) &= !(1 << (member % 64));
        }
    }

    #[inline]
    pub(crate) fn first(&self) -> Option<u32> {
        let index = self.indices().find(|&index| self.word(index) != 0)?;
        Some(64 * index as u32 + self.word(index).trailing_zeros())
    }

    pub(crate) fn len(&self) -> u32 {
        self.indices().map(|index| self.word(index).count_ones()).sum()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = u32> {
        self.indices().flat_map(|index| {
            let rest = |word: &u64| Some(word & (word - 1)).filter(|&rest| rest != 0);
            let words = std::iter::successors(Some(self.word(index)).filter(|&w| w != 0), rest);
            words.map(move |word| 64 * index as u32 + word.trailing_zeros())
        })
    }

    #[inline]
    fn indices(&self) -> std::ops::Range<usize> {
        0..1 + self.high.as_ref().map_or(0, |high| high.len())
    }

    #[inline]
    fn word(&self, index: usize) -> u64 {
        match (index.checked_sub(1), &self.high) {
            (None, _) => self.low,
            (Some(index), Some(high)) => high.get(index).copied().unwrap_or(0),
            (Some(_), None) => 0,
        }
    }

    #[inline]
    fn word_mut(&mut self, index: usize) -> &mut u64 {
        let Some(index) = index.checked_sub(1) else { return &mut self.low };
        let high = Arc::make_mut(self.high.get_or_insert_default());
        high.resize(high.len().max(index + 1), 0);
        &mut high[index]
    }
}
