//! `Task`: a request, less the text that it is asked about.

use molde::learn::Example;
use molde::{Error, Message, Request, json, schema};
use pyo3::prelude::*;
use serde_json::Value;

use crate::error::{raise, raise_as};
use crate::fit::Fit;

/// Where a prompt takes the text. Other braces mean nothing.
const HOLE: &str = "{text}";

#[pyclass(module = "molde_llm._native", frozen)]
pub struct Task {
    pub request: Request,
    /// The prompt's texts around its holes.
    pub literals: Vec<String>,
    #[pyo3(get)]
    warnings: Vec<String>,
}

#[pymethods]
impl Task {
    #[new]
    fn new(body: &str, prompt: &str, fit: Option<&Fit>) -> PyResult<Self> {
        let literals = Vec::from_iter(prompt.split(HOLE).map(str::to_owned));
        if literals.len() == 1 {
            return Err(raise_as(
                "RequestError",
                format!("prompt: put {HOLE} where the text goes"),
            ));
        }
        let mut request = Request::from_slice(body.as_bytes()).map_err(raise)?;
        if let Some(Fit(fit)) = fit {
            if fit.template().concat() != literals.concat() {
                let made_for = fit.template().join(HOLE);
                let reason = format!("fit: it was made for another prompt: {made_for:?}");
                return Err(raise_as("RequestError", reason));
            }
            request = request.with_fit(fit.clone()).map_err(raise)?;
        }
        let doubts = request.format.as_ref().map(|format| schema::lint(format.schema()));
        let doubts = doubts.transpose().map_err(|error| raise_as("SchemaError", error))?;
        let warnings = doubts.iter().flatten().map(ToString::to_string).collect();
        Ok(Self { request, literals, warnings })
    }
}

impl Task {
    /// The request for one text. Only that text is quoted from, so sources count from its start.
    pub fn about(&self, text: &str, position: u64) -> Request {
        let mut request =
            self.request.clone().with_message(Message::user(self.literals.join(text)));
        request.quotable = Some(vec![text.to_owned()]);
        // Each text of many draws differently, as in `molde batch`.
        request.sampling.seed = request.sampling.seed.map(|seed| seed.wrapping_add(position));
        request
    }

    pub fn example(&self, text: &str, label: &str) -> PyResult<Example> {
        let label: Value = json::parse(label).map_err(|error| raise_as("RequestError", error))?;
        let mut example = Example::new(self.literals.join(text), label);
        example.quotable = Some(vec![text.to_owned()]);
        Ok(example)
    }

    /// Finds what would be wrong with every text, so that it is raised and not reported for each.
    pub fn check(&self, engine: &molde::Engine) -> Result<(), Error> {
        // Dropping the stream cancels it.
        match engine.stream(&self.about("?", 0)) {
            Err(Error::Schema { error, .. })
                if matches!(*error, schema::SchemaError::NothingToQuote { .. }) =>
            {
                Ok(())
            }
            begun => begun.map(drop),
        }
    }
}
