//! What an engine has done so far. It holds numbers only, never a prompt or a reply.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::{Error, Stats, Stop, StopReason, Usage};

/// Totals since the engine started, and its present load.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub struct Counters {
    /// Replies, by why they stopped.
    pub stop_reasons: BTreeMap<StopReason, u64>,
    /// Requests that were cancelled before their reply was complete.
    pub cancelled: u64,
    /// Requests that failed during generation.
    pub failed: u64,
    /// Requests turned away because the queue was full.
    pub overloaded: u64,
    /// Requests rejected for a schema.
    pub schema_refusals: u64,
    /// Schemas found already compiled.
    pub schema_cache_hits: u64,
    /// Schemas that had to be compiled.
    pub schema_cache_misses: u64,
    /// Tokens of prompts that were not in the KV cache.
    pub input_tokens: u64,
    /// Tokens of prompts that were.
    pub cache_read_input_tokens: u64,
    /// Output tokens that the grammar determined.
    pub forced_tokens: u64,
    /// Output tokens that the model chose.
    pub sampled_tokens: u64,
    /// Requests now waiting for a slot.
    pub queue_depth: usize,
    /// Requests now running.
    pub busy_slots: usize,
}

impl Counters {
    pub(crate) fn take_slot(&mut self) {
        self.queue_depth -= 1;
        self.busy_slots += 1;
    }

    pub(crate) fn give_up_slot(&mut self) {
        self.busy_slots -= 1;
        self.queue_depth += 1;
    }

    pub(crate) fn record(&mut self, cost: Option<(Usage, Stats)>, outcome: &Result<Stop, Error>) {
        let count = match outcome {
            Ok(stop) => self.stop_reasons.entry(stop.reason).or_default(),
            Err(Error::Cancelled) => &mut self.cancelled,
            Err(_) => &mut self.failed,
        };
        *count += 1;
        if let Some((usage, stats)) = cost {
            self.input_tokens += usage.input_tokens as u64;
            self.cache_read_input_tokens += usage.cache_read_input_tokens as u64;
            self.forced_tokens += stats.forced_tokens as u64;
            self.sampled_tokens += stats.sampled_tokens as u64;
        }
    }
}

/// The counters, shared between the callers' threads and the decode loop.
#[derive(Clone, Default)]
pub(crate) struct SharedCounters(Arc<Mutex<Counters>>);

impl SharedCounters {
    pub fn update<T>(&self, change: impl FnOnce(&mut Counters) -> T) -> T {
        change(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}
