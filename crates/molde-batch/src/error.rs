//! Why a job cannot start or go on. What is wrong with a single record goes in its result instead.

use std::io;
use std::path::{Path, PathBuf};

use molde_engine::Request;
use molde_engine::schema::SchemaError;

pub(crate) type Result<T = (), E = Error> = std::result::Result<T, E>;

#[cfg(not(feature = "parquet"))]
pub(crate) const NO_PARQUET: &str = "this build of molde lacks the feature `parquet`";

/// Why a job cannot start or go on.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The input is missing, undecodable or ambiguous, or lacks a column.
    #[error("{}: {reason}", path.display())]
    Input {
        /// The input.
        path: PathBuf,
        /// The cause, with its line.
        reason: String,
    },
    /// The output cannot go to this path. Whatever is there has been left as it was.
    #[error("{}: {reason}", path.display())]
    Output {
        /// The file that is in the way.
        path: PathBuf,
        /// Why it cannot be used.
        reason: String,
    },
    /// The results so far belong to another job.
    #[error(
        "{} was started with a different {}; restore that to carry on, \
         or start again by deleting it, with its sheet if it has one, or choosing another output",
        path.display(), parts.join(" and ")
    )]
    Changed {
        /// The file of results.
        path: PathBuf,
        /// The parts of the [`Fingerprint`](crate::Fingerprint) that differ.
        parts: Vec<String>,
    },
    /// The disk failed or is full. The job can carry on once that is put right.
    #[error("{}: {error}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The system's reason.
        error: io::Error,
    },
    /// The engine failed, or rejected the request for a reason that every record shares.
    #[error(transparent)]
    Engine(#[from] molde_engine::Error),
}

impl Error {
    pub(crate) fn request(field: &str, reason: impl Into<String>) -> Self {
        molde_engine::Error::InvalidRequest { field: field.to_owned(), reason: reason.into() }
            .into()
    }

    pub(crate) fn output(path: &Path, reason: impl Into<String>) -> Self {
        Self::Output { path: path.to_owned(), reason: reason.into() }
    }
}

/// The text of an `error` that is down to one record. Any other is every record's, and stops the job.
pub(crate) fn of_record(error: molde_engine::Error, request: &Request) -> Result<String> {
    use molde_engine::Error::{BudgetTooSmall, PromptTooLong, Schema};
    let is_unquotable = has_nothing_to_quote(&error);
    match error {
        Schema { error, .. } if is_unquotable => Ok(error.to_string()),
        // No record could meet this budget, whereas a crowded context is down to this one.
        BudgetTooSmall { needed, .. }
            if request.max_tokens.is_some_and(|most| needed > most as usize) =>
        {
            Err(error.into())
        }
        PromptTooLong { .. } | BudgetTooSmall { .. } => Ok(error.to_string()),
        _ => Err(error.into()),
    }
}

pub(crate) fn has_nothing_to_quote(error: &molde_engine::Error) -> bool {
    let molde_engine::Error::Schema { error, .. } = error else { return false };
    matches!(**error, SchemaError::NothingToQuote { .. })
}

/// Adds the path that an I/O error leaves out.
pub(crate) trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|error| Error::Io { path: path.to_owned(), error: error.into() })
    }
}
