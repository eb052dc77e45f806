//! Wakes asyncio's tasks. The decode thread must never wait for the GIL, so another thread does.

use std::sync::{Arc, mpsc};
use std::task::{Wake, Waker};
use std::{io, thread};

use pyo3::prelude::*;

/// A thread that calls Python's callbacks. It ends with the last clone and the last waker.
#[derive(Clone)]
pub struct Alarms(mpsc::Sender<Arc<Py<PyAny>>>);

struct Alarm {
    alarms: Alarms,
    callback: Arc<Py<PyAny>>,
}

impl Alarms {
    pub fn start() -> io::Result<Self> {
        let (sender, due) = mpsc::channel::<Arc<Py<PyAny>>>();
        thread::Builder::new().name("molde-alarms".to_owned()).spawn(move || {
            for callback in due {
                // It fails only if its event loop has closed, and then nobody is waiting.
                Python::try_attach(move |py| drop(callback.call0(py)));
            }
        })?;
        Ok(Self(sender))
    }

    pub fn waker(&self, callback: Py<PyAny>) -> Waker {
        Arc::new(Alarm { alarms: self.clone(), callback: Arc::new(callback) }).into()
    }
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        // The thread outlives its senders.
        let _ = self.alarms.0.send(self.callback.clone());
    }
}
