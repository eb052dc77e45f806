//! `Engine`: a loaded model. Whatever may take long runs with the GIL released.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::{mem, process};

use molde::{EngineOptions, Error};
use pyo3::prelude::*;
use pyo3::types::PyString;

use crate::alarm::Alarms;
use crate::error::{is_rejection, raise, raise_as};
use crate::fit::Fit;
use crate::reply;
use crate::stream::Stream;
use crate::task::Task;

#[pyclass(module = "molde_llm._native", frozen)]
pub struct Engine {
    /// `None` once it is closed. Calls that are under way hold it meanwhile.
    engine: Mutex<Option<Arc<molde::Engine>>>,
    alarms: Alarms,
    /// A fork has none of the threads, and would wait for them for ever.
    process: u32,
}

#[pymethods]
impl Engine {
    #[new]
    #[pyo3(signature = (path, *, context, parallel, threads, chat_template, check_memory))]
    fn new(
        py: Python<'_>,
        path: PathBuf,
        context: Option<usize>,
        parallel: usize,
        threads: Option<usize>,
        chat_template: Option<String>,
        check_memory: bool,
    ) -> PyResult<Self> {
        let mut options = EngineOptions::default().with_parallel(parallel);
        (options.context, options.threads) = (context, threads);
        (options.chat_template, options.check_memory) = (chat_template, check_memory);
        // A server turns strangers away. A program that gathers a thousand calls means to wait.
        options.queue = usize::MAX;
        let engine = py.detach(|| molde::Engine::load(path, options));
        let engine = Arc::new(engine.map_err(|error| raise_as("LoadError", error))?);
        Ok(Self {
            engine: Mutex::new(Some(engine)),
            alarms: Alarms::start()?,
            process: process::id(),
        })
    }

    fn stream(&self, py: Python<'_>, task: &Task, text: Option<&str>) -> PyResult<Stream> {
        let engine = self.open()?;
        let request = text.map_or_else(|| task.request.clone(), |text| task.about(text, 0));
        let events = py.detach(move || engine.stream(&request)).map_err(raise)?;
        Ok(Stream::new(events, &self.alarms))
    }

    fn check(&self, py: Python<'_>, task: &Task) -> PyResult<()> {
        let engine = self.open()?;
        py.detach(move || task.check(&engine)).map_err(raise)
    }

    fn map(
        &self,
        task: &Task,
        texts: Vec<Option<Bound<'_, PyString>>>,
        progress: &Bound<'_, PyAny>,
    ) -> PyResult<Vec<String>> {
        let (py, engine) = (progress.py(), self.open()?);
        let texts = Vec::from_iter(texts.iter().map(|text| match text {
            Some(text) => text.to_str().map_err(|_| "it has a lone surrogate"),
            None => Err("it is missing"),
        }));
        let requests = texts.iter().zip(0..).filter_map(|(it, at)| Some(task.about(it.ok()?, at)));
        let mut streams = engine.stream_each(requests);
        let mut replies = Vec::with_capacity(texts.len());
        for text in &texts {
            let report = |done: usize| self.open().and_then(|_| progress.call1((done,)).map(drop));
            let begun = match text {
                Ok(_) => py.detach(|| streams.next()).unwrap_or(Err(Error::Cancelled)),
                Err(why) => {
                    Err(Error::InvalidRequest { field: "text".into(), reason: (*why).into() })
                }
            };
            replies.push(match begun {
                Ok(events) => {
                    Stream::new(events, &self.alarms).fold(py, || report(replies.len()))?
                }
                Err(error) if is_rejection(&error) => reply::of_rejection(&error),
                Err(error) => return Err(raise(error)),
            });
            report(replies.len())?;
        }
        Ok(replies)
    }

    fn fit(
        &self,
        task: &Task,
        examples: Vec<(String, String)>,
        progress: Py<PyAny>,
        py: Python<'_>,
    ) -> PyResult<Fit> {
        let examples = examples.iter().map(|(text, label)| task.example(text, label));
        let (examples, engine) = (examples.collect::<PyResult<_>>()?, self.open()?);
        let mut reported = Ok(());
        let fit = py.detach(|| {
            let study = engine.study_while(&task.request, examples, |done, total| {
                reported = Python::attach(|py| {
                    progress.call1(py, (done, total)).and_then(|_| py.check_signals())
                });
                reported.is_ok()
            });
            study.map(|study| study.fit().with_template(task.literals.clone()))
        });
        reported?;
        Ok(Fit(Arc::new(fit.map_err(raise)?)))
    }

    fn close(&self, py: Python<'_>) {
        let engine = self.engine.lock().unwrap_or_else(PoisonError::into_inner).take();
        if self.process == process::id() { py.detach(|| drop(engine)) } else { mem::forget(engine) }
    }
}

impl Engine {
    fn open(&self) -> PyResult<Arc<molde::Engine>> {
        if self.process != process::id() {
            let reason = "an engine does not survive a fork; start processes with `spawn`";
            return Err(raise_as("GenerationError", reason));
        }
        let engine = self.engine.lock().unwrap_or_else(PoisonError::into_inner).clone();
        engine.ok_or_else(|| raise_as("GenerationError", "the engine is closed"))
    }
}
