//! Where imported models are kept: `import-vN/SOURCE--REVISION/NAME-Q8_0.gguf`.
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
use super::select::Files;
use super::{Progress, Report, StoreError, partial};
use crate::import::{self, FORMAT_VERSION, ImportError, OPTIONAL_FILES, Plan, REQUIRED_FILES};

pub(super) fn find(root: &Path, source: &Source, files: &Files) -> Option<PathBuf> {
    let existing = |version| path(root, version, source, files).ok().filter(|path| path.is_file());
    let is_unchanged = |_: &PathBuf| import::is_as_in_version_1(&files.folder, &files.paths());
    existing(FORMAT_VERSION).or_else(|| existing(1).filter(is_unchanged))
}

fn path(root: &Path, version: u32, source: &Source, files: &Files) -> Result<PathBuf, StoreError> {
    let folder = files.folder.canonicalize().map_err(at(&files.folder))?;
    let last_step = folder.file_name().unwrap_or_default().to_string_lossy();
    let (name, key) = match source {
        Source::Repository(repository) => {
            (&*repository.name, format!("{}--{}--{last_step}", repository.owner, repository.name))
        }
        _ => {
            let place = short_hash(folder.as_os_str().as_encoded_bytes());
            (&*last_step, format!("local--{place}--{}", fingerprint(files)))
        }
    };
    Ok(root.join(format!("import-v{version}")).join(key).join(format!("{name}-Q8_0.gguf")))
}

pub(super) fn fetch(
    root: &Path,
    source: &Source,
    files: &Files,
    report: Report,
) -> Result<PathBuf, StoreError> {
    if let Some(ready) = find(root, source, files) {
        return Ok(ready);
    }
    let target = path(root, FORMAT_VERSION, source, files)?;
    let name = target.file_stem().unwrap_or_default().to_string_lossy();
    let plan = Plan::read(&files.folder, &name).map_err(|e| explain(e, source, &files.folder))?;
    partial::create_once(&target, &target.with_extension("lock"), report, |partial, report| {
        write(&plan, files, partial, report).map_err(|error| explain(error, source, partial))?;
        if path(root, FORMAT_VERSION, source, files)? != target {
            return Err(at(&files.folder)(io::Error::other("its files changed during the import")));
        }
        Ok(())
    })?;
    target.parent().into_iter().for_each(|current| delete_outdated(root, current, source, files));
    Ok(target)
}

/// This only frees room, so it may fail. A process that has an old import open can go on using it.
fn delete_outdated(root: &Path, current: &Path, source: &Source, files: &Files) {
    fn key(path: &Path) -> Option<(&str, &str)> {
        path.file_name()?.to_str()?.rsplit_once("--")
    }
    let Some((model, revision)) = key(current) else { return };
    // Several revisions of a repository may be in use, for as long as their snapshots are kept.
    let is_in_use = |other: &str| {
        let is_repository = matches!(source, Source::Repository(_));
        is_repository && other != revision && files.folder.with_file_name(other).is_dir()
    };
    let versions = (1..=FORMAT_VERSION).map(|version| root.join(format!("import-v{version}")));
    for other in versions.flat_map(|version| partial::entries(&version)) {
        if other != current && key(&other).is_some_and(|it| it.0 == model && !is_in_use(it.1)) {
            let _ = fs::remove_dir_all(other);
        }
    }
}

pub(super) fn explain(error: ImportError, model: impl ToString, output: &Path) -> StoreError {
    match error {
        ImportError::Refused(reason) => StoreError::Import { model: model.to_string(), reason },
        ImportError::Read(path, cause) => StoreError::Io { path, cause },
        ImportError::Write(cause) => at(output)(cause),
    }
}

fn write(plan: &Plan, files: &Files, path: &Path, report: Report) -> Result<(), ImportError> {
    let weights = files.paths();
    let bytes = weights.iter().flat_map(fs::metadata).map(|metadata| metadata.len()).sum();
    report(Progress::Import { bytes });
    let mut out = BufWriter::new(File::create(path)?);
    let mut done = 0;
    plan.convert(&weights, &mut out, |read| {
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
