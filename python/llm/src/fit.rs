//! `Fit`: what was learnt from examples, in the format of `--save-fit`.

use std::sync::Arc;

use pyo3::prelude::*;

use crate::error::raise_as;

#[pyclass(module = "molde_llm._native", frozen)]
pub struct Fit(pub Arc<molde::learn::Fit>);

#[pymethods]
impl Fit {
    #[new]
    fn new(py: Python<'_>, data: &[u8]) -> PyResult<Self> {
        let fit = py.detach(|| molde::learn::Fit::from_bytes(data));
        Ok(Self(Arc::new(fit.map_err(|error| raise_as("LoadError", error))?)))
    }

    fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    #[getter]
    fn examples_digest(&self) -> &str {
        self.0.examples_digest()
    }
}
