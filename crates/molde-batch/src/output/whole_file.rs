//! A file that appears whole or not at all, and replaces only one of its own kind.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::Error;
use crate::error::{At, Result};

#[derive(Clone, Debug)]
pub struct WholeFile {
    pub path: PathBuf,
    /// How every file of its kind begins.
    opening: &'static str,
}

impl WholeFile {
    /// Checks that it can go to `path`. It writes nothing.
    pub fn new(path: PathBuf, opening: &'static str) -> Result<Self> {
        let file = Self { path, opening };
        file.check().map(|()| file)
    }

    pub fn write(&self, content: impl FnOnce(&mut dyn Write) -> Result) -> Result {
        let draft = draft_in(folder_of(&self.path))?;
        let mut writer = BufWriter::new(draft.as_file());
        content(&mut writer)?;
        writer.flush().and_then(|()| draft.as_file().sync_all()).at(&self.path)?;
        drop(writer);
        self.check()?;
        draft.persist(&self.path).map(drop).at(&self.path)
    }

    fn check(&self) -> Result {
        let reason = match self.path.metadata() {
            Err(_) if !folder_of(&self.path).is_dir() => "its folder does not exist",
            Err(_) => return Ok(()),
            Ok(found) if found.is_file() && self.is_of_its_kind().at(&self.path)? => return Ok(()),
            Ok(_) => "it already exists, and is of another kind; move it or choose another name",
        };
        Err(Error::output(&self.path, reason))
    }

    fn is_of_its_kind(&self) -> io::Result<bool> {
        let mut start = Vec::new();
        File::open(&self.path)?.take(self.opening.len() as u64).read_to_end(&mut start)?;
        Ok(start.is_empty() || start == self.opening.as_bytes())
    }
}

/// A new file, under a name that no other has.
pub fn draft_in(folder: &Path) -> Result<NamedTempFile> {
    let create = |path: &Path| File::create_new(path);
    tempfile::Builder::new().prefix(".molde-draft").make_in(folder, create).at(folder)
}

pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."))
}
