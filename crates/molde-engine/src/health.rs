//! Whether the decode thread is still there, and still moving.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Why an engine will answer no request.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Unhealthy {
    /// The decode thread has ended.
    #[error("the decode thread has stopped")]
    Stopped,
    /// One step of the decode loop has lasted this long, and is not over.
    #[error("the decode thread has been in one step for {} seconds", .0.as_secs())]
    Stuck(Duration),
}

/// When the decode loop began the step that it is in, if it is in one.
#[derive(Clone, Default)]
pub(crate) struct Pulse(Arc<Mutex<Option<Instant>>>);

impl Pulse {
    pub fn during<T>(&self, step: impl FnOnce() -> T) -> T {
        *self.began() = Some(Instant::now());
        let result = step();
        *self.began() = None;
        result
    }

    pub fn check(&self, patience: Duration) -> Result<(), Unhealthy> {
        match self.began().map(|began| began.elapsed()) {
            Some(lasted) if lasted >= patience => Err(Unhealthy::Stuck(lasted)),
            _ => Ok(()),
        }
    }

    fn began(&self) -> MutexGuard<'_, Option<Instant>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
