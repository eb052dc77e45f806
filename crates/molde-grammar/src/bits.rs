//! Sets of small numbers, as slices of 32-bit *words*: `n` is bit `n % 32` of word `n / 32`.

/// A set of bytes.
pub(crate) type ByteSet = [u32; 8];

pub(crate) fn words_for(bits: usize) -> usize {
    bits.div_ceil(32)
}

#[inline]
pub(crate) fn has(words: &[u32], member: u32) -> bool {
    words[member as usize / 32] >> (member % 32) & 1 == 1
}

#[inline]
pub(crate) fn insert(words: &mut [u32], member: u32) {
    words[member as usize / 32] |= 1 << (member % 32);
}

#[inline]
pub(crate) fn insert_all(words: &mut [u32], members: &[u32]) {
    members.iter().for_each(|&member| insert(words, member));
}

#[inline]
pub(crate) fn remove(words: &mut [u32], member: u32) {
    words[member as usize / 32] &= !(1 << (member % 32));
}

#[inline]
pub(crate) fn union(words: &mut [u32], more: &[u32]) {
    words.iter_mut().zip(more).for_each(|(word, more)| *word |= more);
}

pub(crate) fn intersect(words: &mut [u32], kept: &[u32]) {
    words.iter_mut().zip(kept).for_each(|(word, kept)| *word &= kept);
}

/// Like [`members`], for hot loops.
#[inline]
pub(crate) fn for_each(words: &[u32], mut visit: impl FnMut(u32)) {
    for (index, mut word) in (0..).zip(words.iter().copied()) {
        while word != 0 {
            visit(32 * index + word.trailing_zeros());
            word &= word - 1;
        }
    }
}

pub(crate) fn count(words: &[u32]) -> usize {
    words.iter().map(|word| word.count_ones() as usize).sum()
}

/// The member that has `n` others below it. There must be that many.
pub(crate) fn nth_member(words: &[u32], mut n: usize) -> u32 {
    let mut skipped = 0;
    for block in words.chunks(16) {
        let Some(left) = n.checked_sub(count(block)) else { break };
        (n, skipped) = (left, skipped + block.len());
    }
    32 * skipped as u32 + members(words[skipped..].iter().copied()).nth(n).unwrap_or(0)
}

pub(crate) fn members(words: impl Iterator<Item = u32>) -> impl Iterator<Item = u32> {
    words.zip(0u32..).filter(|(word, _)| *word != 0).flat_map(|(word, index)| {
        let rest = |word: &u32| Some(word & (word - 1)).filter(|&rest| rest != 0);
        std::iter::successors(Some(word), rest).map(move |word| 32 * index + word.trailing_zeros())
    })
}
