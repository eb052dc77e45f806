//! Which exception of `molde_llm.errors` each error becomes.

use molde::Error;
use pyo3::prelude::*;

/// The name of the error's class.
pub fn class_of(error: &Error) -> &'static str {
    match error {
        Error::Schema { .. } => "SchemaError",
        Error::PromptTooLong { .. } => "PromptTooLong",
        Error::Incomplete(_) => "Incomplete",
        Error::Overruled(_) => "Overruled",
        _ if is_rejection(error) => "RequestError",
        _ => "GenerationError",
    }
}

/// Whether the request is at fault, and not the engine.
pub fn is_rejection(error: &Error) -> bool {
    error.status() == 400
}

/// Leaves out the schema's place in the JSON of the request, which Python's users never see.
pub fn message_of(error: &Error) -> String {
    match error {
        Error::Schema { field, error } if field.starts_with("output_config") => error.to_string(),
        _ => error.to_string(),
    }
}

pub fn raise(error: Error) -> PyErr {
    raise_as(class_of(&error), message_of(&error))
}

pub fn raise_as(class: &str, message: impl ToString) -> PyErr {
    Python::attach(|py| {
        let errors = py.import("molde_llm.errors");
        let exception = errors.and_then(|it| it.call_method1(class, (message.to_string(),)));
        exception.map_or_else(|failure| failure, PyErr::from_value)
    })
}
