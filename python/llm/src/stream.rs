//! `Stream`: the events of one reply, for a thread or for asyncio.

use std::pin::Pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, ready};

use molde::{Canceller, Error, Event, Events, Reply};
use pyo3::prelude::*;

use crate::alarm::Alarms;
use crate::error::raise;
use crate::{reply, wait};

/// Dropping it cancels the request.
#[pyclass(module = "molde_llm._native", frozen)]
pub struct Stream {
    reader: Mutex<Reader>,
    canceller: Canceller,
    alarms: Alarms,
}

struct Reader {
    events: Pin<Box<dyn futures_core::Stream<Item = Result<Event, Error>> + Send>>,
    /// They are kept to be folded into the reply.
    arrived: Vec<Event>,
    /// How many of them Python has had.
    given: usize,
    has_ended: bool,
    failure: Option<Error>,
}

impl Reader {
    /// Takes in all that has arrived. It is ready once the last event has.
    fn poll_end(&mut self, context: &mut Context) -> Poll<()> {
        while !self.has_ended {
            let event = ready!(self.events.as_mut().poll_next(context));
            self.has_ended = matches!(event, None | Some(Err(_) | Ok(Event::MessageStop)));
            match event {
                Some(Ok(event)) => self.arrived.push(event),
                other => self.failure = other.and_then(Result::err),
            }
        }
        Poll::Ready(())
    }

    fn poll_event(&mut self, context: &mut Context) -> Poll<()> {
        let ended = self.poll_end(context);
        if self.given < self.arrived.len() { Poll::Ready(()) } else { ended }
    }
}

impl Stream {
    pub fn new(events: Events, alarms: &Alarms) -> Self {
        let (canceller, events) = (events.canceller(), Box::pin(events.into_async()));
        let reader =
            Reader { events, arrived: Vec::new(), given: 0, has_ended: false, failure: None };
        Self { reader: Mutex::new(reader), canceller, alarms: alarms.clone() }
    }

    /// Waits for the whole reply, and gives its JSON.
    pub fn fold(
        &self,
        py: Python<'_>,
        meanwhile: impl FnMut() -> PyResult<()>,
    ) -> PyResult<String> {
        let ended = wait::until_ready(py, |context| self.reader().poll_end(context), meanwhile);
        ended.inspect_err(|_| self.cancel())?;
        self.check()?;
        let reply = Reply::from_events(self.reader().arrived.iter().cloned().map(Ok));
        Ok(reply::to_json(&reply.map_err(raise)?))
    }

    fn check(&self) -> PyResult<()> {
        let failure = self.reader().failure.take();
        failure.map_or(Ok(()), |failure| Err(raise(failure)))
    }

    /// It is never held while waiting, for events or for the GIL.
    fn reader(&self) -> MutexGuard<'_, Reader> {
        self.reader.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[pymethods]
impl Stream {
    fn next_event(&self, py: Python<'_>) -> PyResult<Option<String>> {
        let arrived = wait::until_ready(py, |context| self.reader().poll_event(context), || Ok(()));
        arrived.inspect_err(|_| self.cancel())?;
        let mut reader = self.reader();
        let Some(event) = reader.arrived.get(reader.given).map(|it| serde_json::json!(it)) else {
            drop(reader);
            return self.check().map(|()| None);
        };
        reader.given += 1;
        Ok(Some(event.to_string()))
    }

    fn reply(&self, py: Python<'_>) -> PyResult<String> {
        self.fold(py, || Ok(()))
    }

    fn is_ready(&self, whole: bool, wake: Py<PyAny>) -> bool {
        let waker = self.alarms.waker(wake);
        let poll = if whole { Reader::poll_end } else { Reader::poll_event };
        poll(&mut self.reader(), &mut Context::from_waker(&waker)).is_ready()
    }

    fn cancel(&self) {
        self.canceller.cancel();
    }
}
