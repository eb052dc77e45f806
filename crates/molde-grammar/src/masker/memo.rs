//! What one matcher remembers from its last mask.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::json::Frame;
use crate::json::cursor::Source;

/// A bitset over the tails of an index.
pub(super) type Tails = SmallVec<[u32; 8]>;

pub(super) type Sources = SmallVec<[Source; 2]>;

/// The tails that could follow a fresh string at the last step. They stay the same for as long as
/// the string lasts, and often for the next one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memo(Option<(Arc<Frame>, Sources, Tails)>);

impl Memo {
    /// The tails after a fresh string of `sources` inside `frame`, from `judge` if they are new.
    #[inline]
    pub(super) fn tails(
        &mut self,
        frame: &Arc<Frame>,
        sources: &Sources,
        judge: impl FnOnce() -> Tails,
    ) -> Tails {
        self.0.take_if(|(known, of, _)| !Arc::ptr_eq(known, frame) || of != sources);
        let (.., tails) =
            self.0.get_or_insert_with(|| (frame.clone(), Sources::from_slice(sources), judge()));
        Tails::from_slice(tails)
    }
}
