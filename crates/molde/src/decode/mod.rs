//! The decode loop: one thread that steps every running request in shared batches.
//!
//! No room is reserved in the KV cache, because `max_tokens` is usually far more than a reply
//! takes. When the cache fills, idle prefixes go first. Then the youngest request gives up its
//! slot and waits; it keeps its tokens, and reads them again when another request has ended.

mod blocks;
mod generation;
mod slots;

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use flume::{Receiver, RecvTimeoutError};
use molde_grammar::Mask;

pub(crate) use self::generation::{Generation, Setting};
use self::slots::Slots;
pub(crate) use self::slots::common_prefix;
use crate::backend::{Backend, ContextError, Description, Span};
use crate::counters::Tally;
use crate::{Error, Stop, StopReason};

/// The tokens of prompts in a batch while some request is writing: its stream waits that long.
const CHUNK_BESIDE_STREAMS: usize = 64;

/// A request waits for another to read their common prefix if that saves this many tokens.
const WORTH_WAITING_FOR: usize = 16;

const IDLE_PERIOD: Duration = Duration::from_secs(60);

pub(crate) struct DecodeLoop {
    slots: Slots,
    mask: Mask,
    tally: Tally,
    parallel: usize,
    batch_size: usize,
    waiting: VecDeque<Generation>,
    /// Oldest first.
    running: Vec<Running>,
    /// The cache has overflowed, and no request has ended since.
    is_crowded: bool,
}

struct Running {
    generation: Generation,
    slot: usize,
}

impl DecodeLoop {
    pub fn new(
        backend: Box<dyn Backend>,
        description: &Description,
        mask: Mask,
        parallel: usize,
        tally: Tally,
    ) -> Self {
        Self {
            slots: Slots::new(backend, description),
            mask,
            tally,
            parallel,
            batch_size: description.batch,
            waiting: VecDeque::new(),
            running: Vec::new(),
            is_crowded: false,
        }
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
            self.drop_cancelled();
            self.admit();
            if let Err(error) = self.step() {
                self.fail_running(&error);
            }
        }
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
        while self.running.len() < self.parallel && !self.is_crowded {
            let next = self.waiting.iter().position(|next| !self.gains_by_waiting(next));
            let Some(mut generation) = next.and_then(|index| self.waiting.remove(index)) else {
                break;
            };
            let slot = match self.slots.claim(generation.tokens()) {
                Ok(slot) => slot,
                Err(error) => {
                    self.finish_waiting(generation, Error::Failed(error.to_string()));
                    continue;
                }
            };
            self.tally.update(|counters| counters.take_slot());
            let mut outcome = None;
            if !generation.has_started() {
                generation.announce(self.slots.length(slot));
                outcome = contain(|| generation.start());
            }
            self.running.push(Running { generation, slot });
            if let Some(outcome) = outcome {
                self.finish(self.running.len() - 1, outcome);
            }
        }
    }

    /// Whether a running request is about to read a prefix that this one could then share.
    fn gains_by_waiting(&self, next: &Generation) -> bool {
        let (_, cached) = self.slots.longest_prefix(next.tokens());
        self.running.iter().any(|Running { generation, slot }| {
            let common = match common_prefix(generation.tokens(), next.tokens()) {
                common if self.slots.can_rewind() => common,
                common => {
                    Some(generation.shared_prefix).filter(|&kept| kept <= common).unwrap_or(0)
                }
            };
            common >= cached.max(self.slots.length(*slot)) + WORTH_WAITING_FOR
        })
    }

    /// One forward pass, and a new token for each request that has then been read to its end.
    fn step(&mut self) -> Result<(), ContextError> {
        let (indices, spans) = plan_batch(&self.running, &self.slots, self.batch_size);
        if spans.is_empty() {
            return Ok(());
        }
        match self.slots.decode(&spans) {
            Err(ContextError::Full) => return self.make_room(),
            result => result?,
        }
        let samples: Vec<_> = spans.iter().map(|span| span.logits > 0).collect();
        let mut ended = Vec::new();
        let mut row = 0;
        for (index, samples) in indices.into_iter().zip(samples) {
            let Running { generation, slot } = &mut self.running[index];
            if self.slots.length(*slot) == generation.shared_prefix {
                self.slots.keep_copy(*slot)?;
            }
            if samples {
                let missing = || ContextError::Failed("no logits were returned".to_owned());
                let logits = self.slots.logits(row).ok_or_else(missing)?;
                row += 1;
                let outcome = contain(|| generation.advance(logits, &mut self.mask));
                ended.extend(outcome.map(|outcome| (index, outcome)));
            }
        }
        ended.sort_by_key(|(index, _)| *index);
        ended.into_iter().rev().for_each(|(index, outcome)| self.finish(index, outcome));
        Ok(())
    }

    fn make_room(&mut self) -> Result<(), ContextError> {
        if self.slots.evict()? {
            return Ok(());
        }
        if self.running.len() == 1 {
            self.finish(0, Ok(StopReason::ModelContextWindowExceeded.into()));
        } else if let Some(Running { generation, slot }) = self.running.pop() {
            self.is_crowded = true;
            self.waiting.push_front(generation);
            self.tally.update(|counters| counters.give_up_slot());
            self.slots.release(slot);
            self.slots.clear(slot)?;
        }
        Ok(())
    }

    fn fail_running(&mut self, error: &ContextError) {
        while let Some(last) = self.running.len().checked_sub(1) {
            // The slot is forgotten even if the backend fails to clear it, as it well may now.
            let _ = self.slots.clear(self.running[last].slot);
            self.finish(last, Err(Error::Failed(error.to_string())));
        }
    }

    /// The counters change first, so that they are up to date for whoever reads the last event.
    fn finish(&mut self, index: usize, outcome: Result<Stop, Error>) {
        let Running { generation, slot } = self.running.remove(index);
        self.slots.release(slot);
        self.is_crowded = false;
        self.tally.update(|counters| {
            counters.busy_slots -= 1;
            counters.record(&generation, &outcome);
        });
        generation.finish(outcome);
    }

    fn finish_waiting(&self, generation: Generation, error: Error) {
        let outcome = Err(error);
        self.tally.update(|counters| {
            counters.queue_depth -= 1;
            counters.record(&generation, &outcome);
        });
        generation.finish(outcome);
    }
}

/// The spans of the next pass, and the index in `running` of each.
///
/// Those with the least to read go first, so a long prompt takes only the room that is left over.
fn plan_batch<'a>(
    running: &'a [Running],
    slots: &Slots,
    batch_size: usize,
) -> (Vec<usize>, Vec<Span<'a>>) {
    let unread = |run: &'a Running| &run.generation.tokens()[slots.length(run.slot)..];
    let writing = running.iter().filter(|run| run.generation.is_writing()).count();
    let mut room = match writing {
        0 => batch_size,
        _ if running.len() == 1 => batch_size,
        _ => batch_size.min(writing + CHUNK_BESIDE_STREAMS),
    };
    let mut order: Vec<_> = running.iter().enumerate().collect();
    order.sort_by_key(|(_, run)| unread(run).len());
    let spans = order.into_iter().map_while(|(index, run)| {
        let unread = unread(run);
        // A pass ends where a copy of the slot is to be kept.
        let until_copy = run.generation.shared_prefix.saturating_sub(slots.length(run.slot));
        let length = room.min(if until_copy > 0 { until_copy } else { unread.len() });
        room -= length;
        let logits = usize::from(length == unread.len());
        (length > 0)
            .then(|| (index, Span { sequence: run.slot, tokens: &unread[..length], logits }))
    });
    spans.unzip()
}

/// Runs a step of one request, and returns its outcome if that ended it. A panic, as in the
/// application's guard, fails that request alone.
fn contain(step: impl FnOnce() -> Result<(), Stop>) -> Option<Result<Stop, Error>> {
    match catch_unwind(AssertUnwindSafe(step)) {
        Ok(result) => result.err().map(Ok),
        Err(_) => Some(Err(Error::Failed("a panic ended this request".to_owned()))),
    }
}
