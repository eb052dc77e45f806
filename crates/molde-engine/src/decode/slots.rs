//! The backend's sequences, and which tokens each holds.
//!
//! A slot keeps its tokens after its request ends, for a later prompt that begins alike. Prefixes
//! are matched on tokens, since a template need not render an old turn as it did before.

use std::panic::{AssertUnwindSafe, catch_unwind};

use molde_grammar::TokenId;

use super::Reuse;
use crate::backend::{Backend, ContextError, Description, Span};

pub(crate) struct Slots {
    backend: Box<dyn Backend>,
    can_rewind: bool,
    reuses_prefixes: bool,
    slots: Vec<Slot>,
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
    ) -> Self {
        let slots = vec![Slot::default(); description.sequences];
        Self { backend, can_rewind: description.can_rewind, reuses_prefixes, slots, clock: 0 }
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
        let shared = |slot: &Slot| reuse.share_of(&slot.reuse, common_prefix(&slot.tokens, wanted));
        let usable = |slot: &Slot| match shared(slot).min(wanted.len().saturating_sub(1)) {
            _ if !self.reuses_prefixes => 0,
            length if self.can_rewind || length == slot.tokens.len() => length,
            _ => 0,
        };
        let prefixes = self.slots.iter().map(usable).enumerate();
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

    /// Takes an idle slot for a fork of the request that holds `lead`. Whatever the rules on sharing
    /// between requests, it gets all that the two have in common.
    pub fn claim_beside(&mut self, lead: usize, wanted: &[TokenId]) -> Result<usize, ContextError> {
        let common = common_prefix(&self.slots[lead].tokens, &wanted[..wanted.len() - 1]);
        let length = if self.can_rewind || common == self.length(lead) { common } else { 0 };
        let target = self.stalest(|_| true).ok_or(ContextError::Full)?;
        self.fork(lead, target, length)?;
        let reuse = self.slots[lead].reuse.clone();
        (self.slots[target].is_busy, self.slots[target].reuse) = (true, reuse);
        Ok(target)
    }

    pub fn has_idle(&self) -> bool {
        self.slots.iter().any(|slot| !slot.is_busy)
    }

    pub fn release(&mut self, slot: usize) {
        let Slot { tokens, reuse, is_busy, .. } = &mut self.slots[slot];
        reuse.end_reply_at(tokens.len());
        *is_busy = false;
        self.touch(slot);
    }

    /// The length at which to [keep a copy](Self::keep_copy) of a request's slot, or zero.
    pub fn copy_point(&self, reuse: &Reuse) -> usize {
        if self.can_rewind { 0 } else { reuse.preamble }
    }

    /// Keeps a copy of a slot as it is now, for a model that could not return to this point.
    pub fn keep_copy(&mut self, slot: usize) -> Result<(), ContextError> {
        let Some(spare) = self.stalest(|_| true) else { return Ok(()) };
        self.touch(spare);
        self.slots[spare].reuse = self.slots[slot].reuse.clone();
        self.fork(slot, spare, self.length(slot))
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

    /// Takes back what the slot holds beyond `wanted`, such as a wrong draft, and counts the
    /// tokens. The last of `wanted` is left unread, because its logits are needed. A model that
    /// cannot rewind has to read all of it again.
    pub fn take_back(&mut self, slot: usize, wanted: &[TokenId]) -> Result<usize, ContextError> {
        let held = &self.slots[slot].tokens;
        let kept = common_prefix(held, &wanted[..wanted.len() - 1]);
        match held.len() - kept {
            0 => Ok(0),
            surplus if self.can_rewind => self.fork(slot, slot, kept).map(|()| surplus),
            surplus => self.fork(slot, slot, 0).map(|()| kept + surplus),
        }
    }

    pub fn decode(&mut self, spans: &[Span<'_>]) -> Result<(), ContextError> {
        contain(|| self.backend.decode(spans))?;
        for span in spans {
            self.slots[span.sequence].tokens.extend(span.tokens);
        }
        Ok(())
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
        let idle =
            self.slots.iter().enumerate().filter(|(_, slot)| !slot.is_busy && qualifies(slot));
        idle.min_by_key(|(_, slot)| slot.last_used).map(|(index, _)| index)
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
