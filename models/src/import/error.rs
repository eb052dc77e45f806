//! Why a model is not imported.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ImportError {
    #[error("{0}")]
    Refused(String),
    #[error("{1}")]
    Read(PathBuf, io::Error),
    #[error(transparent)]
    Write(#[from] io::Error),
}

pub(super) type Result<T> = std::result::Result<T, ImportError>;

pub(super) fn refuse<T>(reason: impl Into<String>) -> Result<T> {
    Err(ImportError::Refused(reason.into()))
}
