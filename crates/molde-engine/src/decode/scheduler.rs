//! The decode loop: one thread that steps every running request in shared batches.
//!
//! Nothing is reserved in the KV cache, because `max_tokens` is usually far more than a reply
//! takes. When the cache fills, drafts and idle prefixes go first. Then the youngest request gives
//! up its slots and waits; it keeps its tokens, and reads them again when another request has ended.

use std::collections::{BTreeMap, VecDeque};
use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use flume::{Receiver, RecvTimeoutError};
use molde_grammar::Mask;

use super::batch::{Batch, Running, Share};
use super::generation::{Generation, LEAD};
use super::slots::{Slots, common_prefix};
use crate::backend::ContextError;
use crate::counters::SharedCounters;
use crate::health::Pulse;
use crate::{Error, Stop, StopReason};

/// A request waits for another to read their common prefix if that saves this many tokens.
const WORTH_WAITING_FOR: usize = 16;

const IDLE_PERIOD: Duration = Duration::from_secs(60);

pub(crate) struct DecodeLoop {
    slots: Slots,
    mask: Mask,
    counters: SharedCounters,
    pulse: Pulse,
    parallel: usize,
    batch_size: usize,
    waiting: VecDeque<Generation>,
    /// Oldest first.
    running: Vec<Running>,
    /// The cache has overflowed, and no request has ended since.
    is_crowded: bool,
}

impl DecodeLoop {
    pub fn new(
        slots: Slots,
        batch_size: usize,
        mask: Mask,
        parallel: usize,
        counters: SharedCounters,
    ) -> Self {
        Self {
            slots,
            mask,
            counters,
            pulse: Pulse::default(),
            parallel,
            batch_size,
            waiting: VecDeque::new(),
            running: Vec::new(),
            is_crowded: false,
        }
    }

    pub fn pulse(&self) -> Pulse {
        self.pulse.clone()
    }

    /// Runs until the sender of `arrivals` is dropped, calling `when_idle` now and then.
    pub fn run(mut self, arrivals: &Receiver<Generation>, when_idle: impl Fn()) {
        while !arrivals.is_disconnected() {
            if self.running.is_empty() && self.waiting.is_empty() {
                match arrivals.recv_timeout(IDLE_PERIOD) {
                    Ok(generation) => self.waiting.push_back(generation),
                    Err(RecvTimeoutError::Timeout) => when_idle(),
                    Err(RecvTimeoutError::Disconnected) => {}
                }
            }
            self.waiting.extend(arrivals.try_iter());
            // A panic fails the requests that it may have left half changed, and no others.
            let round = || self.pulse().during(|| self.round());
            let panicked = |_| Err(ContextError::Failed("a panic ended this request".to_owned()));
            if let Err(error) = catch_unwind(AssertUnwindSafe(round)).unwrap_or_else(panicked) {
                self.fail_running(&error);
            }
        }
    }

    fn round(&mut self) -> Result<(), ContextError> {
        self.drop_cancelled();
        self.admit();
        self.place_forks()?;
        self.step()
    }

    fn drop_cancelled(&mut self) {
        for generation in std::mem::take(&mut self.waiting) {
            if generation.is_cancelled() {
                self.finish_waiting(generation, Error::Cancelled);
            } else {
                self.waiting.push_back(generation);
            }
        }
        while let Some(index) = self.running.iter().position(|run| run.generation.is_cancelled()) {
            self.finish(index, Err(Error::Cancelled));
        }
    }

    fn admit(&mut self) {
        while self.running.len() < self.parallel && !self.is_crowded && self.slots.has_idle() {
            let next = self.waiting.iter().position(|next| !self.gains_by_waiting(next));
            let Some(mut generation) = next.and_then(|index| self.waiting.remove(index)) else {
                break;
            };
            let slot = match self.slots.claim(generation.tokens(), &generation.reuse) {
                Ok(slot) => slot,
                Err(error) => {
                    self.finish_waiting(generation, Error::Failed(error.to_string()));
                    continue;
                }
            };
            self.counters.update(|counters| counters.take_slot());
            let mut outcome = None;
            if !generation.has_started() {
                generation.announce(self.slots.length(slot));
                let sharers = self.running.len() + 1;
                outcome = contain(|| generation.start(sharers));
            }
            self.running.push(Running { generation, slots: vec![slot] });
            if let Some(outcome) = outcome {
                self.finish(self.running.len() - 1, outcome);
            }
        }
    }

    /// Gives idle slots to the forks that have none, once there is a prompt in the cache to share.
    fn place_forks(&mut self) -> Result<(), ContextError> {
        for Running { generation, slots } in &mut self.running {
            for fork in &generation.sequences[slots.len()..] {
                if generation.is_writing() && !self.is_crowded && self.slots.has_idle() {
                    slots.push(self.slots.claim_beside(slots[LEAD], &fork.tokens)?);
                }
            }
        }
        Ok(())
    }

    /// Whether a running request is about to read a prefix that this one could then share.
    fn gains_by_waiting(&self, next: &Generation) -> bool {
        if !self.slots.reuses_prefixes() {
            return false;
        }
        let (_, cached) = self.slots.longest_prefix(next.tokens(), &next.reuse);
        self.running.iter().any(|Running { generation, slots }| {
            let alike = common_prefix(generation.tokens(), next.tokens());
            let common = match next.reuse.share_of(&generation.reuse, alike) {
                common if self.slots.can_rewind() => common,
                common => Some(generation.reuse.preamble).filter(|&it| it <= common).unwrap_or(0),
            };
            common >= cached.max(self.slots.length(slots[LEAD])) + WORTH_WAITING_FOR
        })
    }

    /// One forward pass, and new tokens for each sequence that has then been read to its end.
    fn step(&mut self) -> Result<(), ContextError> {
        let Batch { spans, shares } = Batch::plan(&self.running, &self.slots, self.batch_size);
        if spans.is_empty() {
            return Ok(());
        }
        match self.slots.decode(&spans) {
            Err(ContextError::Full) => return self.relieve_cache(),
            result => result?,
        }
        let (sharers, mut ended) = (shares.len(), BTreeMap::new());
        for Share { index, which, rows } in shares {
            let Running { generation, slots } = &mut self.running[index];
            let slot = slots[which];
            if self.slots.length(slot) == self.slots.copy_point(&generation.reuse) {
                self.slots.keep_copy(slot)?;
            }
            if rows.is_empty() {
                continue;
            }
            let missing = || ContextError::Failed("no logits were returned".to_owned());
            let rows: Option<Vec<_>> = rows.map(|row| self.slots.logits(row)).collect();
            let (rows, mask) = (rows.ok_or_else(missing)?, &mut self.mask);
            let outcome = contain(|| generation.advance(which, &rows, mask, sharers));
            if rows.len() > 1 || outcome.is_none() {
                let wasted = self.slots.take_back(slot, &generation.sequences[which].tokens)?;
                generation.count_wasted(wasted);
            }
            ended.extend(outcome.map(|outcome| (index, outcome)));
        }
        ended.into_iter().rev().for_each(|(index, outcome)| self.finish(index, outcome));
        Ok(())
    }

    fn relieve_cache(&mut self) -> Result<(), ContextError> {
        let sequences = self.running.iter_mut().flat_map(|run| &mut run.generation.sequences);
        let dropped_runs = sequences.flat_map(|it| std::mem::take(&mut it.draft)).count();
        if dropped_runs > 0 || self.slots.evict()? {
            return Ok(());
        }
        if self.running.len() == 1 {
            self.finish(0, Ok(StopReason::ModelContextWindowExceeded.into()));
        } else if let Some(Running { generation, slots }) = self.running.pop() {
            self.is_crowded = true;
            self.waiting.push_front(generation);
            self.counters.update(|counters| counters.give_up_slot());
            slots.iter().for_each(|&slot| self.slots.release(slot));
            slots.iter().try_for_each(|&slot| self.slots.clear(slot))?;
        }
        Ok(())
    }

    fn fail_running(&mut self, error: &ContextError) {
        while let Some(last) = self.running.len().checked_sub(1) {
            for &slot in &self.running[last].slots {
                // The slot is forgotten even if the backend fails to clear it, as it well may now.
                let _ = self.slots.clear(slot);
            }
            self.finish(last, Err(Error::Failed(error.to_string())));
        }
    }

    /// The counters change first, so that they are up to date for whoever reads the last event.
    fn finish(&mut self, index: usize, outcome: Result<Stop, Error>) {
        let Running { generation, slots } = self.running.remove(index);
        slots.into_iter().for_each(|slot| self.slots.release(slot));
        self.is_crowded = false;
        self.counters.update(|counters| {
            counters.busy_slots -= 1;
            counters.record(generation.cost(), &outcome);
        });
        generation.finish(outcome);
    }

    fn finish_waiting(&self, generation: Generation, error: Error) {
        let outcome = Err(error);
        self.counters.update(|counters| {
            counters.queue_depth -= 1;
            counters.record(generation.cost(), &outcome);
        });
        generation.finish(outcome);
    }
}

/// Runs a step of one request, and returns its outcome if that ended it. A panic, as in the
/// application's guard, fails that request alone.
fn contain(step: impl FnOnce() -> ControlFlow<Stop>) -> Option<Result<Stop, Error>> {
    match catch_unwind(AssertUnwindSafe(step)) {
        Ok(flow) => flow.break_value().map(Ok),
        Err(_) => Some(Err(Error::Failed("a panic ended this request".to_owned()))),
    }
}

#[cfg(test)]
mod tests;
