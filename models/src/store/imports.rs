//! Where imported models are kept: `import-vN/SOURCE--REVISION/NAME-PRECISION.gguf`.
//!
//! The revision is a repository's commit, or the sizes and dates of a folder's files. So a model
//! that has changed is imported again, in place of the old import, and one that has not never is.
//! An import of version 1 stays in use, unless it may lack the model's own output weights.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use sha2::{Digest, Sha256};

use super::error::at;
use super::name::Source;
use super::progress::Report;
use super::select::Files;
use super::{Progress, StoreError, partial};
use crate::Precision;
use crate::import::{self, FORMAT_VERSION, ImportError, OPTIONAL_FILES, Plan, REQUIRED_FILES};

/// The most bytes of safetensors that are imported in the store's precision. A larger model gets
/// Q8_0, since memory is what limits it.
const SMALL_MODEL: u64 = 4_000_000_000;

/// The imports of one set of safetensors.
pub(super) struct Imports<'a> {
    root: &'a Path,
    source: &'a Source,
    files: &'a Files,
    /// The precision of a new import.
    wanted: Precision,
}

impl<'a> Imports<'a> {
    pub fn new(root: &'a Path, fastest: Precision, source: &'a Source, files: &'a Files) -> Self {
        let usual = if size(files) <= SMALL_MODEL { fastest } else { Precision::Q8 };
        let wanted = source.quant().and_then(Precision::named).unwrap_or(usual);
        Self { root, source, files, wanted }
    }

    pub fn find(&self) -> Option<PathBuf> {
        self.existing(self.wanted).or_else(|| self.earlier())
    }

    pub fn fetch(&self, report: Report) -> Result<PathBuf, StoreError> {
        if let Some(ready) = self.existing(self.wanted) {
            return Ok(ready);
        }
        if let Some(earlier) = self.earlier() {
            report(Progress::FasterAs(self.wanted));
            return Ok(earlier);
        }
        let Self { source, files, wanted, .. } = *self;
        let target = self.path(FORMAT_VERSION, wanted)?;
        let name = target.file_stem().unwrap_or_default().to_string_lossy();
        let plan = Plan::read(&files.folder).map_err(|it| explain(it, source, &files.folder))?;
        partial::create_once(
            &target,
            &target.with_extension("lock"),
            report,
            |partial, report| {
                let written = write(&plan, files, (&name, wanted), partial, report);
                written.map_err(|error| explain(error, source, partial))?;
                if self.path(FORMAT_VERSION, wanted)? != target {
                    let cause = io::Error::other("its files changed during the import");
                    return Err(at(&files.folder)(cause));
                }
                Ok(())
            },
        )?;
        target.parent().into_iter().for_each(|current| self.delete_outdated(current));
        Ok(target)
    }

    /// A name with no precision keeps a Q8_0 import that is there. Jobs and fits are bound to that file.
    fn earlier(&self) -> Option<PathBuf> {
        self.source.quant().is_none().then(|| self.existing(Precision::Q8))?
    }

    fn existing(&self, precision: Precision) -> Option<PathBuf> {
        let file = |version| self.path(version, precision).ok().filter(|path| path.is_file());
        let is_unchanged =
            |_: &PathBuf| import::is_as_in_version_1(&self.files.folder, &self.files.paths());
        file(FORMAT_VERSION).or_else(|| file(1).filter(is_unchanged))
    }

    fn path(&self, version: u32, precision: Precision) -> Result<PathBuf, StoreError> {
        let folder = self.files.folder.canonicalize().map_err(at(&self.files.folder))?;
        let last_step = folder.file_name().unwrap_or_default().to_string_lossy();
        let (name, key) = match self.source {
            Source::Repository(it) => {
                (&*it.name, format!("{}--{}--{last_step}", it.owner, it.name))
            }
            _ => {
                let place = short_hash(folder.as_os_str().as_encoded_bytes());
                (&*last_step, format!("local--{place}--{}", fingerprint(self.files)))
            }
        };
        let folder = self.root.join(format!("import-v{version}")).join(key);
        Ok(folder.join(format!("{name}-{precision}.gguf")))
    }

    /// This only frees room, so it may fail. A process that has an old import open can go on using it.
    fn delete_outdated(&self, current: &Path) {
        fn key(path: &Path) -> Option<(&str, &str)> {
            path.file_name()?.to_str()?.rsplit_once("--")
        }
        let Some((model, revision)) = key(current) else { return };
        // Several revisions of a repository may be in use, for as long as their snapshots are kept.
        let is_in_use = |other: &str| {
            let is_repository = matches!(self.source, Source::Repository(_));
            is_repository && other != revision && self.files.folder.with_file_name(other).is_dir()
        };
        let still_used = self.existing(Precision::Q8);
        let kept = [Some(current), still_used.as_deref().and_then(Path::parent)];
        let versions = (1..=FORMAT_VERSION).map(|it| self.root.join(format!("import-v{it}")));
        for other in versions.flat_map(|version| partial::entries(&version)) {
            let is_outdated = key(&other).is_some_and(|it| it.0 == model && !is_in_use(it.1));
            if is_outdated && !kept.contains(&Some(&other)) {
                let _ = fs::remove_dir_all(other);
            }
        }
    }
}

fn size(files: &Files) -> u64 {
    files.paths().iter().flat_map(fs::metadata).map(|metadata| metadata.len()).sum()
}

pub(super) fn explain(error: ImportError, model: impl ToString, output: &Path) -> StoreError {
    match error {
        ImportError::Refused(reason) => StoreError::Import { model: model.to_string(), reason },
        ImportError::Read(path, cause) => StoreError::Io { path, cause },
        ImportError::Write(cause) => at(output)(cause),
    }
}

fn write(
    plan: &Plan,
    files: &Files,
    model: (&str, Precision),
    path: &Path,
    report: Report,
) -> Result<(), ImportError> {
    let (weights, bytes) = (files.paths(), size(files));
    report(Progress::Import { bytes });
    let mut out = BufWriter::new(File::create(path)?);
    let mut done = 0;
    plan.convert(&weights, model, &mut out, |read| {
        done += read;
        report(Progress::Done(done));
    })?;
    out.flush()?;
    out.get_ref().sync_all()?;
    report(Progress::Done(bytes));
    Ok(())
}

fn fingerprint(files: &Files) -> String {
    let weights = files.weights.parts().iter().map(String::as_str);
    let lines = weights.chain(REQUIRED_FILES).chain(OPTIONAL_FILES).filter_map(|name| {
        let metadata = fs::metadata(files.folder.join(name)).ok()?;
        let changed = metadata.modified().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok());
        Some(format!("{name} {} {}\n", metadata.len(), changed.unwrap_or_default().as_nanos()))
    });
    short_hash(lines.collect::<String>().as_bytes())
}

fn short_hash(bytes: &[u8]) -> String {
    hex(&Sha256::digest(bytes)[..8])
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
