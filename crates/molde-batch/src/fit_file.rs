//! A fit on disk.

use std::fs;
use std::path::{Path, PathBuf};

use molde_engine::learn::Fit;

use crate::Error;
use crate::error::{At, Result};
use crate::output::WholeFile;

/// A place to save a [`Fit`]. It replaces nothing but another fit.
#[derive(Clone, Debug)]
pub struct FitFile(WholeFile);

impl FitFile {
    /// Checks that a fit can go to `path`. It writes nothing.
    pub fn new(path: impl Into<PathBuf>) -> Result<Self> {
        WholeFile::new(path.into(), Fit::OPENING).map(Self)
    }

    /// The file appears whole or not at all.
    pub fn save(&self, fit: &Fit) -> Result {
        self.0.write(|file| file.write_all(&fit.to_bytes()).at(&self.0.path))
    }

    /// Reads a fit that was saved.
    pub fn load(path: &Path) -> Result<Fit> {
        let refuse = |reason| Error::Input { path: path.to_owned(), reason };
        let bytes = fs::read(path).map_err(|error| refuse(error.to_string()))?;
        Fit::from_bytes(&bytes).map_err(|error| refuse(error.to_string()))
    }
}
