//! Finds or downloads a model, on a thread of its own so that Ctrl-C need not wait for the network.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;

use molde::models::Progress;
use pyo3::prelude::*;

use crate::error::raise_as;
use crate::wait::PATIENCE;

/// `progress` gets the name of the present step, its bytes that are done, and its total.
#[pyfunction]
pub fn fetch(model: String, progress: &Bound<'_, PyAny>) -> PyResult<PathBuf> {
    let (py, (sender, mut reports)) = (progress.py(), mpsc::channel());
    let report = move |progress| drop(sender.send(progress));
    let fetching = thread::Builder::new().spawn(move || molde::store().fetch(&model, report))?;
    let (mut step, mut total) = (String::new(), 0);
    loop {
        let waiting = &mut reports;
        let done = match py.detach(move || waiting.recv_timeout(PATIENCE)) {
            Ok(Progress::Download { repository, bytes }) => {
                (step, total) = (format!("Downloading {repository}"), bytes);
                Some(0)
            }
            Ok(Progress::Import { bytes }) => {
                (step, total) = ("Importing safetensors".to_owned(), bytes);
                Some(0)
            }
            Ok(Progress::Done(bytes)) => Some(bytes),
            Ok(_) | Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => break,
        };
        done.map(|done| progress.call1((&step, done, total))).transpose()?;
        py.check_signals()?;
    }
    let fetched = fetching.join().map_err(|_| raise_as("LoadError", "fetching it has failed"))?;
    fetched.map_err(|error| raise_as("LoadError", error))
}
