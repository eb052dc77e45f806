//! The one work budget that every stage of a compilation draws on, and a caller's watch over it.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::error::Fault;
use crate::{Limits, Pointer, SchemaError};

/// The steps between two looks at the meter: about a millisecond.
const STEPS_PER_READING: u64 = 1 << 15;

/// Counts the work of one or more compilations, and can break them off. A clone shares the count.
///
/// ```
/// use molde_schema::{Meter, Options, Schema, SchemaError};
///
/// let meter = Meter::new(|steps| steps < 100_000);
/// let hard = serde_json::json!({ "pattern": "^[ab]*a[ab]{30}$" });
/// let result = Schema::compile_metered(&hard, &Options::default(), &meter);
/// assert!(matches!(result, Err(SchemaError::Interrupted { .. })));
/// ```
#[derive(Clone)]
pub struct Meter {
    steps: Arc<AtomicU64>,
    goes_on: Arc<dyn Fn(u64) -> bool + Send + Sync>,
}

impl Meter {
    /// `goes_on` is given the steps so far, about once a millisecond. When it says no, the
    /// compilation ends with [`Interrupted`](crate::SchemaError::Interrupted).
    pub fn new(goes_on: impl Fn(u64) -> bool + Send + Sync + 'static) -> Self {
        Self { steps: Arc::default(), goes_on: Arc::new(goes_on) }
    }

    /// The steps so far, in the unit of [`Limits::work`].
    pub fn steps(&self) -> u64 {
        self.steps.load(Ordering::Relaxed)
    }

    fn add(&self, steps: u64) -> u64 {
        self.steps.fetch_add(steps, Ordering::Relaxed).saturating_add(steps)
    }
}

/// A meter that only counts.
impl Default for Meter {
    fn default() -> Self {
        Self::new(|_| true)
    }
}

impl fmt::Debug for Meter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Meter").field("steps", &self.steps()).finish_non_exhaustive()
    }
}

/// Steps left. A step stands for a few tens of nanoseconds and at most a few bytes kept.
pub(crate) struct Budget {
    limit: u64,
    spent: u64,
    meter: Option<Meter>,
    /// The part of `spent` that the meter has been told of.
    metered: u64,
}

impl Budget {
    pub(crate) fn new(limit: u64) -> Self {
        Self { limit, spent: 0, meter: None, metered: 0 }
    }

    /// The meter is asked at once, since many small compilations add up too.
    pub(crate) fn metered(limit: u64, meter: &Meter) -> Result<Self, SchemaError> {
        let mut budget = Self { limit, spent: 0, meter: Some(meter.clone()), metered: 0 };
        budget.read_meter().map_err(|fault| fault.at(Pointer::default()))?;
        Ok(budget)
    }

    pub(crate) fn spent(&self) -> u64 {
        self.spent
    }

    pub(crate) fn is_used_up(&self) -> bool {
        self.spent >= self.limit
    }

    /// Work that does not fit is not done, and uses the budget up.
    pub(crate) fn spend(&mut self, steps: usize) -> Result<(), Fault> {
        let wanted = self.spent.saturating_add(steps as u64);
        self.spent = wanted.min(self.limit);
        if self.spent - self.metered >= STEPS_PER_READING {
            self.read_meter()?;
        }
        if wanted <= self.limit {
            return Ok(());
        }
        Err(Fault::TooComplex(format!(
            "more than {} steps of work; use fewer overlapping combinators or simpler patterns",
            self.limit
        )))
    }

    /// Runs `work` on at most `steps` of what is left.
    pub(crate) fn within<T>(&mut self, steps: u64, work: impl FnOnce(&mut Self) -> T) -> T {
        let limit = self.limit;
        self.limit = limit.min(self.spent.saturating_add(steps));
        let result = work(self);
        self.limit = limit;
        result
    }

    fn read_meter(&mut self) -> Result<(), Fault> {
        let unread = self.spent - std::mem::replace(&mut self.metered, self.spent);
        match &self.meter {
            Some(meter) if !(meter.goes_on)(meter.add(unread)) => Err(Fault::Interrupted),
            _ => Ok(()),
        }
    }
}

impl Drop for Budget {
    fn drop(&mut self) {
        if let Some(meter) = &self.meter {
            meter.add(self.spent - self.metered);
        }
    }
}

/// Guards a recursion that follows the schema's nesting.
pub(crate) fn check_depth(depth: usize) -> Result<(), Fault> {
    if depth <= Limits::DEPTH {
        return Ok(());
    }
    Err(Fault::TooComplex(format!(
        "subschemas nest more than {} deep; move the inner ones to `$defs`",
        Limits::DEPTH
    )))
}
