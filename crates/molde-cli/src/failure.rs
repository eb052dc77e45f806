//! How a command fails: one message, and the exit status that goes with its kind.

use std::io::{self, Write};
use std::process::ExitCode;

use molde::LoadError;
use molde::models::StoreError;

pub type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Debug)]
pub enum Failure {
    /// The user can put it right by changing an argument or a file.
    BadInput(String),
    /// Generation stopped before the value was complete.
    Incomplete(String),
    /// An evaluation scored less than it was asked to.
    BelowMinimum(String),
    Other(String),
    /// Whoever reads our output has all that they want, as `head` does. That is a success.
    ClosedPipe,
}

impl Failure {
    pub fn report(self) -> ExitCode {
        let (status, message) = match self {
            Failure::ClosedPipe => return ExitCode::SUCCESS,
            Failure::Other(message) => (1, message),
            Failure::BadInput(message) => (2, message),
            Failure::Incomplete(message) => (3, message),
            Failure::BelowMinimum(message) => (4, message),
        };
        note(&format!("error: {message}"));
        ExitCode::from(status)
    }

    fn new(is_bad_input: bool, error: impl ToString) -> Failure {
        if is_bad_input {
            Failure::BadInput(error.to_string())
        } else {
            Failure::Other(error.to_string())
        }
    }
}

/// Writes a line to stderr. Unlike `eprintln!`, it does not panic when nobody is listening.
pub fn note(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// Input is read through `input`, so a bare I/O error comes from writing the result.
impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Failure {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
            _ => Failure::Other(format!("cannot write the result: {error}")),
        }
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Failure {
        match error {
            StoreError::Offline { .. } => {
                Failure::Other(format!("{error}; `molde models` lists others for --model"))
            }
            _ => Failure::new(error.is_bad_input(), error),
        }
    }
}

impl From<LoadError> for Failure {
    fn from(error: LoadError) -> Failure {
        // The arguments' ranges are checked first, so these two are down to the machine.
        Failure::new(!matches!(error, LoadError::Context(_) | LoadError::Thread(_)), error)
    }
}

impl From<molde::Error> for Failure {
    fn from(error: molde::Error) -> Failure {
        match error {
            molde::Error::BudgetTooSmall { .. } => {
                Failure::BadInput(format!("{error} (--max-tokens, --context)"))
            }
            _ => Failure::new(error.status() == 400, error),
        }
    }
}

impl From<molde_batch::Error> for Failure {
    fn from(error: molde_batch::Error) -> Failure {
        match error {
            molde_batch::Error::Engine(error) => error.into(),
            _ => Failure::new(!matches!(error, molde_batch::Error::Io { .. }), error),
        }
    }
}
