//! Waits with the GIL released, and takes it back now and then so that Ctrl-C is heard.

use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use pyo3::prelude::*;

/// The longest that a signal goes unnoticed.
pub const PATIENCE: Duration = Duration::from_millis(50);

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Polls until there is a result. `meanwhile` runs after each nap, and may end the wait by raising.
pub fn until_ready<T: Send>(
    py: Python<'_>,
    mut poll: impl FnMut(&mut Context) -> Poll<T> + Send,
    mut meanwhile: impl FnMut() -> PyResult<()>,
) -> PyResult<T> {
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        let polled = py.detach(|| {
            let polled = poll(&mut Context::from_waker(&waker));
            if polled.is_pending() {
                thread::park_timeout(PATIENCE);
            }
            polled
        });
        py.check_signals()?;
        match polled {
            Poll::Ready(result) => return Ok(result),
            Poll::Pending => meanwhile()?,
        }
    }
}
