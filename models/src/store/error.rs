//! Why a model could not be fetched.

use std::io;
use std::path::{Path, PathBuf};

/// Why a model could not be found, downloaded or imported.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// The name leads to no model, or to several.
    #[error("cannot find the model {model}: {reason}")]
    NotFound {
        /// The path or name.
        model: String,
        /// What is there instead.
        reason: String,
    },
    /// The model is not on this machine, and the network may not be used.
    #[error("the model {model} is not on this machine, and downloads are off (see HF_HUB_OFFLINE)")]
    Offline {
        /// The repository.
        model: String,
    },
    /// The hub could not be reached, or sent something wrong. Fetching again resumes.
    #[error("cannot download {model}: {reason}")]
    Download {
        /// The repository.
        model: String,
        /// What went wrong.
        reason: String,
    },
    /// The safetensors cannot be converted faithfully.
    #[error("cannot import {model}: {reason}; use a GGUF version of this model")]
    Import {
        /// The folder or repository.
        model: String,
        /// What stands in the way.
        reason: String,
    },
    /// A file could not be read or written, for example because the disk is full.
    #[error("cannot fetch the model: {cause}: {}", path.display())]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

impl StoreError {
    /// Whether the fault lies with the model that was named, so that trying again cannot help.
    pub fn is_bad_input(&self) -> bool {
        matches!(self, StoreError::NotFound { .. } | StoreError::Import { .. })
    }
}

pub(super) fn at(path: &Path) -> impl Fn(io::Error) -> StoreError {
    move |cause| StoreError::Io { path: path.to_owned(), cause }
}

pub(super) fn not_found(model: impl ToString, reason: impl Into<String>) -> StoreError {
    StoreError::NotFound { model: model.to_string(), reason: reason.into() }
}
