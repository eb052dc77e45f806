//! The decode loop: one thread that steps every running request in shared batches.
//!
//! Nothing is reserved in the KV cache, because `max_tokens` is usually far more than a reply
//! takes. When the cache fills, drafts and idle prefixes go first. Then the youngest request gives
//! up its slots and waits; it keeps its tokens, and reads them again when another request has ended.

use std::collections::{BTreeMap, VecDeque};
use std::ops::{ControlFlow, Range};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use flume::{Receiver, RecvTimeoutError};
use molde_grammar::Mask;

use super::batch::{Batch, Share};
use super::generation::Generation;
use super::running::Running;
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
        self.running.iter_mut().try_for_each(|run| run.prepare(&mut self.slots))?;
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
            let slot = match self.slots.claim(&generation.sequence.tokens, &generation.reuse) {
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
                outcome = contain(|| generation.start(sharers, self.slots.token_cost()));
            }
            self.running.push(Running::new(generation, slot));
            if let Some(outcome) = outcome {
                self.finish(self.running.len() - 1, outcome);
            }
        }
    }

    /// Whether a running request is about to read a prefix that this one could then share.
    fn gains_by_waiting(&self, next: &Generation) -> bool {
        if !self.slots.reuses_prefixes() {
            return false;
        }
        let (_, cached) = self.slots.longest_prefix(&next.sequence.tokens, &next.reuse);
        self.running.iter().any(|run @ Running { generation, .. }| {
            let alike = common_prefix(generation.cacheable_tokens(), next.cacheable_tokens());
            let common = match next.reuse.share_of(&generation.reuse, alike) {
                common if self.slots.can_rewind() => common,
                common => {
                    let points = generation.reuse.copy_points.iter();
                    points.copied().rfind(|&it| it <= common).unwrap_or(0)
                }
            };
            common >= cached.max(self.slots.length(run.own_slot())) + WORTH_WAITING_FOR
        })
    }

    /// One forward pass, whose logits each request then turns into tokens or answers.
    fn step(&mut self) -> Result<(), ContextError> {
        let Batch { spans, shares } = Batch::plan(&self.running, &self.slots, self.batch_size);
        if spans.is_empty() {
            return Ok(());
        }
        match self.slots.decode(&spans) {
            Err(ContextError::Full) => return self.relieve_cache(),
            result => result?,
        }
        // Those that found no room count too: where passes are full, a draft saves little.
        let sharers = shares.len().max(self.running.len());
        let mut heard = BTreeMap::<_, Vec<_>>::new();
        for Share { index, reader, rows } in shares {
            self.slots.keep_copy_if_due(reader.slot)?;
            if !rows.is_empty() {
                heard.entry(index).or_default().push((reader.question, rows));
            }
        }
        let mut ended = Vec::new();
        for (index, parts) in heard {
            let logits = |(question, rows): (_, Range<usize>)| {
                Some((question, rows.map(|row| self.slots.logits(row)).collect::<Option<_>>()?))
            };
            let missing = || ContextError::Failed("no logits were returned".to_owned());
            let parts: Vec<_> =
                parts.into_iter().map(logits).collect::<Option<_>>().ok_or_else(missing)?;
            let run = &mut self.running[index];
            let had_draft = !run.generation.sequence.draft.is_empty();
            let outcome = contain(|| run.generation.advance(&parts, &mut self.mask, sharers));
            if had_draft {
                run.take_back_draft(&mut self.slots)?;
            }
            ended.extend(outcome.map(|outcome| (index, outcome)));
        }
        ended.into_iter().rev().for_each(|(index, outcome)| self.finish(index, outcome));
        Ok(())
    }

    fn relieve_cache(&mut self) -> Result<(), ContextError> {
        let sequences = self.running.iter_mut().map(|run| &mut run.generation.sequence);
        let dropped_runs = sequences.flat_map(|it| std::mem::take(&mut it.draft)).count();
        if dropped_runs > 0 || self.slots.evict()? {
            return Ok(());
        }
        if let [only] = &mut *self.running {
            if !only.generation.drop_questions() {
                self.finish(0, Ok(StopReason::ModelContextWindowExceeded.into()));
            }
        } else if let Some(mut youngest) = self.running.pop() {
            let (slot, returned) = (youngest.own_slot(), youngest.return_scouts(&mut self.slots));
            self.is_crowded = true;
            self.waiting.push_front(youngest.generation);
            self.counters.update(|counters| counters.give_up_slot());
            self.slots.release(slot);
            self.slots.clear(slot).and(returned)?;
        }
        Ok(())
    }

    fn fail_running(&mut self, error: &ContextError) {
        while let Some(last) = self.running.len().checked_sub(1) {
            // The slot is forgotten even if the backend fails to clear it, as it well may now.
            let _ = self.slots.clear(self.running[last].own_slot());
            self.finish(last, Err(Error::Failed(error.to_string())));
        }
    }

    /// The counters change first, so that they are up to date for whoever reads the last event.
    fn finish(&mut self, index: usize, outcome: Result<Stop, Error>) {
        let mut run = self.running.remove(index);
        // A scout that fails to be cleared is forgotten, and is cleared again before it reads.
        let _ = run.return_scouts(&mut self.slots);
        self.slots.release(run.own_slot());
        let generation = run.generation;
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
