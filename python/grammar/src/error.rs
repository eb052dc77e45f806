//! The exceptions of the package.

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::{PyErr, create_exception};

create_exception!(molde_grammar, SchemaError, PyValueError, "The schema cannot be enforced.");
create_exception!(molde_grammar, MatchError, PyRuntimeError, "The output cannot go on from here.");

pub fn bad_value(reason: impl ToString) -> PyErr {
    PyValueError::new_err(reason.to_string())
}

pub fn bad_schema(reason: impl ToString) -> PyErr {
    SchemaError::new_err(reason.to_string())
}

pub fn stuck(error: molde_grammar::MatchError) -> PyErr {
    match error {
        molde_grammar::MatchError::MaskTooShort { .. } => bad_value(error),
        _ => MatchError::new_err(error.to_string()),
    }
}
