//! The backend's sequences, and which tokens each holds.
//!
//! A slot keeps its tokens after its request ends, for a later prompt that begins alike. Prefixes
//! are matched on tokens, since a template need not render an old turn as it did before.
//!
//! A model that cannot rewind can go on only from the whole of a slot. So idle slots also hold
//! *copies*, made on the way through a prompt at the points where later ones are likely to leave it.
//!
//! The last slots are *scouts*. They are lent to requests for their questions, and come back empty.

use std::panic::{AssertUnwindSafe, catch_unwind};

use molde_grammar::TokenId;

use super::Reuse;
use crate::backend::{Backend, ContextError, Description, Span};

/// Sequences beyond the running ones, in which prefixes stay cached even under full load.
const SPARE_SEQUENCES: usize = 2;

/// Enough for one round of a choice, and of its prior.
const SCOUTS_PER_REQUEST: usize = 8;

/// For all requests together, where each sequence has a recurrent state that takes memory.
const SCOUTS_WITHOUT_REWIND: usize = 2;

pub(crate) struct Slots {
    backend: Box<dyn Backend>,
    can_rewind: bool,
    reuses_prefixes: bool,
    slots: Vec<Slot>,
    first_scout: usize,
    clock: u64,
}

#[derive(Clone, Default)]
struct Slot {
    /// Exactly what the backend holds in this sequence.
    tokens: Vec<TokenId>,
    /// That of the request which left the tokens.
    reuse: Reuse,
    is_busy: bool,
    last_used: u64,
}

pub(crate) fn common_prefix(a: &[TokenId], b: &[TokenId]) -> usize {
    a.iter().zip(b).take_while(|(a, b)| a == b).count()
}

impl Slots {
    pub fn new(
        backend: Box<dyn Backend>,
        description: &Description,
        reuses_prefixes: bool,
        parallel: usize,
    ) -> Self {
        let Description { sequences, can_rewind, .. } = *description;
        let most_scouts = if can_rewind { sequences } else { SCOUTS_WITHOUT_REWIND };
        let scouts = sequences.saturating_sub(parallel + SPARE_SEQUENCES).min(most_scouts);
        let (slots, first_scout) = (vec![Slot::default(); sequences], sequences - scouts);
        Self { backend, can_rewind, reuses_prefixes, slots, first_scout, clock: 0 }
    }

    /// How many sequences serve so many requests well. Only in a model that cannot rewind does each
    /// take memory of its own.
    #[cfg(feature = "llama")]
    pub fn sequences_for(parallel: usize, can_rewind: bool) -> usize {
        let (scouts, copies) = if can_rewind {
            (SCOUTS_PER_REQUEST * parallel.min(4), 0)
        } else {
            (SCOUTS_WITHOUT_REWIND, parallel.min(16))
        };
        parallel + SPARE_SEQUENCES + copies + scouts
    }

    pub fn can_rewind(&self) -> bool {
        self.can_rewind
    }

    pub fn reuses_prefixes(&self) -> bool {
        self.reuses_prefixes
    }

    pub fn length(&self, slot: usize) -> usize {
        self.slots[slot].tokens.len()
    }

    /// The slot that holds the longest usable prefix of `wanted`, and that prefix's length. The
    /// last token is never part of it, because logits are not cached.
    pub fn longest_prefix(&self, wanted: &[TokenId], reuse: &Reuse) -> (usize, usize) {
        self.longest_within(wanted, wanted.len().saturating_sub(1), reuse)
    }

    fn longest_within(&self, wanted: &[TokenId], most: usize, reuse: &Reuse) -> (usize, usize) {
        let shared = |slot: &Slot| reuse.share_of(&slot.reuse, common_prefix(&slot.tokens, wanted));
        let usable = |slot: &Slot| match shared(slot).min(most) {
            _ if !self.reuses_prefixes => 0,
            length if self.can_rewind || length == slot.tokens.len() => length,
            _ => 0,
        };
        let prefixes = self.slots[..self.first_scout].iter().map(usable).enumerate();
        prefixes
            .max_by_key(|&(slot, length)| (length, !self.slots[slot].is_busy))
            .unwrap_or_default()
    }

    /// Takes an idle slot, of which there must be one, and gives it all it can have of `wanted`.
    pub fn claim(&mut self, wanted: &[TokenId], reuse: &Reuse) -> Result<usize, ContextError> {
        let (source, length) = self.longest_prefix(wanted, reuse);
        if length > 0 {
            self.touch(source);
        }
        self.touch_copies(&wanted[..length], reuse);
        // A slot is overwritten only when little of it is lost, or when it is the stalest.
        let keeps_most = self.can_rewind && length > 0 && 2 * length >= self.length(source);
        let target = if keeps_most && !self.slots[source].is_busy {
            source
        } else {
            self.stalest(|_| true).ok_or(ContextError::Full)?
        };
        self.fork(source, target, length)?;
        (self.slots[target].is_busy, self.slots[target].reuse) = (true, reuse.clone());
        Ok(target)
    }

    /// How much of `wanted` a slot could be cut back to.
    pub fn usable(&self, slot: usize, wanted: &[TokenId]) -> usize {
        let common = common_prefix(&self.slots[slot].tokens, wanted);
        if self.can_rewind || common == self.length(slot) { common } else { 0 }
    }

    /// The slot with the most of `wanted`, and how much that is, for a request that holds the slots
    /// `own`. Of those it may take anything, whatever the rules on sharing.
    pub fn best_source(&self, wanted: &[TokenId], own: &[usize], reuse: &Reuse) -> (usize, usize) {
        let own = own.iter().map(|&slot| (slot, self.usable(slot, wanted)));
        let shared = self.longest_within(wanted, wanted.len(), reuse);
        own.fold(shared, |best, next| if next.1 >= best.1 { next } else { best })
    }

    /// Leaves in `slot`, which is one of `own`, all that the cache has of `wanted` and no more.
    pub fn bring(
        &mut self,
        slot: usize,
        wanted: &[TokenId],
        own: &[usize],
        reuse: &Reuse,
    ) -> Result<(), ContextError> {
        let kept = self.usable(slot, wanted);
        // A slot that is reading on was given the best there was when it began.
        let is_reading_on = kept == self.length(slot) && own.len() == 1;
        match (!is_reading_on).then(|| self.best_source(wanted, own, reuse)) {
            Some((source, length)) if length > kept => self.fork(source, slot, length),
            _ if kept < self.length(slot) => self.fork(slot, slot, kept),
            _ => Ok(()),
        }
    }

    pub fn has_scouts(&self) -> bool {
        self.first_scout < self.slots.len()
    }

    /// An empty scout for a request that has so many already.
    pub fn lend_scout(&mut self, held: usize) -> Option<usize> {
        let mut scouts = self.first_scout..self.slots.len();
        let scout = scouts.find(|&it| held < SCOUTS_PER_REQUEST && !self.slots[it].is_busy)?;
        self.slots[scout].is_busy = true;
        Some(scout)
    }

    pub fn return_scout(&mut self, scout: usize) -> Result<(), ContextError> {
        self.slots[scout].is_busy = false;
        self.clear(scout)
    }

    pub fn has_idle(&self) -> bool {
        self.stalest(|_| true).is_some()
    }

    pub fn release(&mut self, slot: usize) {
        let Slot { tokens, reuse, is_busy, .. } = &mut self.slots[slot];
        reuse.end_reply_at(tokens.len());
        *is_busy = false;
        self.touch(slot);
    }

    /// How many tokens a slot may read before a copy of it is due.
    pub fn until_copy(&self, slot: usize) -> Option<usize> {
        let Slot { tokens, reuse, .. } = &self.slots[slot];
        reuse.copy_points.iter().find_map(|it| it.checked_sub(tokens.len()).filter(|&it| it > 0))
    }

    /// Keeps a copy of a slot that has just read up to one of its request's points.
    pub fn keep_copy_if_due(&mut self, slot: usize) -> Result<(), ContextError> {
        let Slot { tokens, reuse, .. } = &self.slots[slot];
        if !reuse.copy_points.contains(&tokens.len()) {
            return Ok(());
        }
        // What this conversation has outgrown goes before anything of another's.
        let is_outgrown = |&other: &usize| {
            let Slot { tokens: held, reuse: owner, .. } = &self.slots[other];
            let is_wanted = reuse.copy_points.contains(&held.len()) || owner.preamble == held.len();
            !is_wanted && reuse.share_of(owner, common_prefix(held, tokens)) == held.len()
        };
        for other in Vec::from_iter((0..self.first_scout).filter(is_outgrown)) {
            self.slots[other].last_used = 0;
        }
        let Slot { tokens, reuse, .. } = self.slots[slot].clone();
        self.touch_copies(&tokens, &reuse);
        let Some(spare) = self.stalest(|_| true) else { return Ok(()) };
        self.touch(spare);
        self.slots[spare].reuse = reuse;
        self.fork(slot, spare, self.length(slot))
    }

    /// Keeps fresh the copies that a request has come past, such as that of its preamble. It has no
    /// use for them itself, but the next query or the next conversation will.
    fn touch_copies(&mut self, tokens: &[TokenId], reuse: &Reuse) {
        for &point in reuse.copy_points.iter().rev().filter(|&&point| point < tokens.len()) {
            let (copy, held) = self.longest_within(tokens, point, reuse);
            if held == point {
                self.touch(copy);
            }
        }
    }

    /// Empties the stalest idle slot that holds anything, and says whether there was one.
    pub fn evict(&mut self) -> Result<bool, ContextError> {
        let stalest = self.stalest(|slot| !slot.tokens.is_empty());
        stalest.map_or(Ok(false), |slot| self.clear(slot).map(|()| true))
    }

    pub fn clear(&mut self, slot: usize) -> Result<(), ContextError> {
        self.slots[slot].last_used = 0;
        self.fork(slot, slot, 0)
    }

    pub fn decode(&mut self, spans: &[Span<'_>]) -> Result<(), ContextError> {
        contain(|| self.backend.decode(spans))?;
        for span in spans {
            self.slots[span.sequence].tokens.extend(span.tokens);
        }
        Ok(())
    }

    pub fn token_cost(&self) -> Option<f32> {
        self.backend.token_cost()
    }

    pub fn logits(&self, row: usize) -> Option<&[f32]> {
        self.backend.logits(row)
    }

    fn fork(&mut self, from: usize, to: usize, length: usize) -> Result<(), ContextError> {
        let tokens = self.slots[from].tokens[..length].to_vec();
        // After a failure the slot's content is unknown, so none of it may be reused.
        self.slots[to].tokens.clear();
        contain(|| self.backend.fork(from, to, length))?;
        self.slots[to].tokens = tokens;
        Ok(())
    }

    fn stalest(&self, qualifies: impl Fn(&Slot) -> bool) -> Option<usize> {
        let slots = self.slots[..self.first_scout].iter().enumerate();
        let idle = slots.filter(|(_, slot)| !slot.is_busy && qualifies(slot));
        idle.min_by_key(|(_, slot)| (slot.last_used, slot.tokens.len())).map(|(index, _)| index)
    }

    fn touch(&mut self, slot: usize) {
        self.clock += 1;
        self.slots[slot].last_used = self.clock;
    }
}

/// A backend that panics has failed. The loop must outlive it, or waiting requests would hang.
fn contain(call: impl FnOnce() -> Result<(), ContextError>) -> Result<(), ContextError> {
    let panicked = |_| Err(ContextError::Failed("the backend panicked".to_owned()));
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(panicked)
}
