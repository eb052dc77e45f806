//! The one work budget that every stage of a compilation draws on.

use crate::Limits;
use crate::error::Fault;

/// Steps left. A step stands for a few tens of nanoseconds and at most a few bytes kept.
pub(crate) struct Budget {
    limit: u64,
    spent: u64,
}

impl Budget {
    pub(crate) fn new(limit: u64) -> Self {
        Self { limit, spent: 0 }
    }

    pub(crate) fn spent(&self) -> u64 {
        self.spent
    }

    pub(crate) fn spend(&mut self, steps: usize) -> Result<(), Fault> {
        self.spent = self.spent.saturating_add(steps as u64);
        if self.spent <= self.limit {
            return Ok(());
        }
        Err(Fault::TooComplex(format!(
            "more than {} steps of work; use fewer overlapping combinators or simpler patterns",
            self.limit
        )))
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
