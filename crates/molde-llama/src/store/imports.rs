//! Where imported models are kept: `import-vN/KEY/NAME-Q8_0.gguf`.
//!
//! The key is a repository's commit, or a folder's place and the sizes and dates of its files, so
//! a model that has changed is imported again and one that has not never is.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use sha2::{Digest, Sha256};

use super::error::at;
use super::name::Source;
use super::select::Files;
use super::{Progress, Report, StoreError, lock};
use crate::import::{FORMAT_VERSION, ImportError, OPTIONAL_FILES, Plan, REQUIRED_FILES};

pub(super) fn path(root: &Path, source: &Source, files: &Files) -> Result<PathBuf, StoreError> {
    let folder = files.folder.canonicalize().map_err(at(&files.folder))?;
    let last_step = folder.file_name().unwrap_or_default().to_string_lossy();
    let (name, key) = match source {
        Source::Repository(repository) => {
            (&*repository.name, format!("{}--{}--{last_step}", repository.owner, repository.name))
        }
        _ => (&*last_step, format!("local--{}", fingerprint(&folder, files))),
    };
    Ok(root.join(format!("import-v{FORMAT_VERSION}")).join(key).join(format!("{name}-Q8_0.gguf")))
}

pub(super) fn fetch(
    root: &Path,
    source: &Source,
    files: &Files,
    report: Report,
) -> Result<PathBuf, StoreError> {
    let target = path(root, source, files)?;
    if target.is_file() {
        return Ok(target);
    }
    let partial = target.with_extension("partial");
    let explain = |error| explain(error, source, &partial);
    let name = target.file_stem().unwrap_or_default().to_string_lossy();
    let plan = Plan::read(&files.folder, &name).map_err(explain)?;

    let _lock = lock(&target.with_extension("lock"), report)?;
    if !target.is_file() {
        if let Err(error) = write(&plan, files, &partial, report) {
            // Only to free the space: the next import would overwrite it.
            let _ = fs::remove_file(&partial);
            return Err(explain(error));
        }
        fs::rename(&partial, &target).map_err(at(&target))?;
    }
    Ok(target)
}

pub(super) fn explain(error: ImportError, model: impl ToString, path: &Path) -> StoreError {
    match error {
        ImportError::Refused(reason) => StoreError::Import { model: model.to_string(), reason },
        ImportError::Io(cause) => at(path)(cause),
    }
}

fn write(plan: &Plan, files: &Files, path: &Path, report: Report) -> Result<(), ImportError> {
    let weights: Vec<_> =
        files.weights.parts().iter().map(|part| files.folder.join(part)).collect();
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

fn fingerprint(folder: &Path, files: &Files) -> String {
    let mut hash = Sha256::new_with_prefix(folder.as_os_str().as_encoded_bytes());
    let weights = files.weights.parts().iter().map(String::as_str);
    for name in weights.chain(REQUIRED_FILES).chain(OPTIONAL_FILES) {
        let Ok(metadata) = fs::metadata(folder.join(name)) else { continue };
        let changed =
            metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        hash.update(format!(
            "\0{name} {} {}",
            metadata.len(),
            changed.unwrap_or_default().as_nanos()
        ));
    }
    hex(&hash.finalize()[..8])
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
