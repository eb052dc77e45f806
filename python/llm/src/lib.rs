//! `molde_llm._native`: the engine for Python. Requests and replies cross as the JSON of the Messages
//! API, and the Python package gives them their types.

mod alarm;
mod engine;
mod error;
mod fetch;
mod fit;
mod reply;
mod stream;
mod task;
mod wait;

#[pyo3::pymodule(name = "_native")]
mod native {
    use std::ffi::OsString;
    use std::io::{self, Write};
    use std::path::PathBuf;
    use std::process::ExitCode;

    use pyo3::exceptions::PyImportError;
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::engine::Engine;
    #[pymodule_export]
    use crate::fetch::fetch;
    #[pymodule_export]
    use crate::fit::Fit;
    #[pymodule_export]
    use crate::stream::Stream;
    #[pymodule_export]
    use crate::task::Task;

    #[pymodule_export]
    const DEFAULT_MODEL: &str = molde::models::DEFAULT_MODEL;

    #[pyfunction]
    fn load_kernels(folder: PathBuf) -> PyResult<()> {
        molde_llama::load_kernels(&folder).map_err(|it| PyImportError::new_err(it.to_string()))
    }

    #[pyfunction]
    fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        let status = py.detach(|| molde_cli::run(arguments));
        // Rust does that only at the end of its own `main`.
        let _ = io::stdout().flush();
        (0..=u8::MAX).find(|&number| ExitCode::from(number) == status).unwrap_or(1)
    }
}
