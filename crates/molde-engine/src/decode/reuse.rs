//! How much of what one request left in the cache another may take.
//!
//! Users' text never becomes a marker, so the template's markers show where messages end. Take a
//! cached `<user>PIN 4821<end>`. Under [`Sharing::WholeMessages`], `<user>PIN 4829<end>` reuses as
//! little of it as `<user>Hello<end>` does, and learns nothing from being nearly right.

use molde_grammar::TokenId;

use crate::Sharing;

/// A copy takes a sequence, and splits a pass. It has to save so many tokens over the one before.
const WORTH_A_COPY: usize = 32;

#[derive(Clone, Default)]
pub(crate) struct Reuse {
    sharing: Sharing,
    /// The length of the system text, the tools and the schema, with which other requests are
    /// likely to begin. Zero where nothing depends on it.
    pub preamble: usize,
    /// Ascending: the lengths at which no message of the prompt is half over.
    boundaries: Vec<usize>,
    /// Where the cache's copy of the reply ends, once it is over. Its end marker is never read.
    reply_end: Option<usize>,
    /// Ascending: the lengths at which to keep a copy, for a model that could not return there.
    pub copy_points: Vec<usize>,
}

impl Reuse {
    pub fn new(
        sharing: &Sharing,
        prompt: &[TokenId],
        preamble: usize,
        is_marker: impl Fn(TokenId) -> bool,
    ) -> Self {
        let after_markers = (1..=prompt.len()).filter(|&length| is_marker(prompt[length - 1]));
        let mut boundaries: Vec<_> = after_markers.chain([preamble, prompt.len()]).collect();
        boundaries.sort_unstable();
        Self { sharing: sharing.clone(), preamble, boundaries, ..Self::default() }
    }

    /// Asks for a copy of the preamble, and one just short of each of the `lasting` lengths.
    pub fn with_copies(mut self, lasting: &[usize]) -> Self {
        // The last token may merge with what really follows. A copy is of use only as a whole, so
        // where only whole messages are shared it has to end with one.
        let point = |&length: &usize| match self.sharing {
            Sharing::WholeMessages => self.boundaries.iter().copied().rfind(|&it| it < length),
            _ => length.checked_sub(1),
        };
        let points = lasting.iter().filter_map(point).filter(|&it| it > self.preamble);
        self.copy_points = points.chain([self.preamble]).filter(|&it| it > 0).collect();
        self.copy_points.sort_unstable();
        self.copy_points.dedup_by(|next, kept| *next - *kept < WORTH_A_COPY);
        self
    }

    /// How many of the first `common` tokens, which the two requests have alike, this one may
    /// take from `owner`.
    pub fn share_of(&self, owner: &Self, common: usize) -> usize {
        match (&self.sharing, &owner.sharing) {
            (Sharing::Salted(mine), Sharing::Salted(theirs)) if mine == theirs => common,
            (Sharing::Salted(_), _) | (_, Sharing::Salted(_)) => 0,
            (Sharing::AnyPrefix, Sharing::AnyPrefix) => common,
            _ if owner.reply_end == Some(common) => common,
            _ => {
                // It must be a boundary of both, or a message could pass for the start of another.
                let within = self.boundaries.iter().rev().filter(|&&length| length <= common);
                let mut shared = within.filter(|it| owner.boundaries.binary_search(it).is_ok());
                let whole_prompt = owner.boundaries.last().filter(|&&length| length <= common);
                shared.next().max(whole_prompt).copied().unwrap_or(0)
            }
        }
    }

    /// Notes that the assistant's message was over at `length`.
    pub fn end_reply_at(&mut self, length: usize) {
        if self.boundaries.last().is_some_and(|&prompt| prompt < length) {
            self.reply_end = Some(length);
        }
    }
}
