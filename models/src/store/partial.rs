//! Files that are still being written.
//!
//! Each is written under a lock and another name, and renamed once it is whole. The system releases
//! the lock of a process that is killed, and the next attempt takes its partial file over. One that
//! nobody comes back for is deleted after a week.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::error::at;
use super::progress::Report;
use super::{Progress, StoreError};

/// Our own, so that we never resume or delete what another tool is writing to the shared cache.
const EXTENSION: &str = "molde-partial";

const ABANDONED_AFTER: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Creates `target`, unless another process does so first. `write` fills the path that it is given.
pub(super) fn create_once(
    target: &Path,
    lock: &Path,
    report: Report,
    write: impl FnOnce(&Path, Report) -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    let _lock = wait_for(lock, report)?;
    if target.is_file() { Ok(()) } else { replace(target, |partial| write(partial, report)) }
}

/// Replaces `target` in one step. The caller holds a lock.
pub(super) fn replace(
    target: &Path,
    write: impl FnOnce(&Path) -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    let partial = target.with_added_extension(EXTENSION);
    create_parent(target)?;
    let result = write(&partial).and_then(|()| fs::rename(&partial, target).map_err(at(target)));
    // Only a transfer that broke off is worth resuming. Above all, a full disk gets its room back.
    if result.as_ref().is_err_and(|error| !matches!(error, StoreError::Download { .. })) {
        let _ = fs::remove_file(&partial);
    }
    result
}

/// Takes the lock at `path`, which is held until the file is dropped.
pub(super) fn wait_for(path: &Path, report: Report) -> Result<File, StoreError> {
    create_parent(path)?;
    let file = File::options().create(true).append(true).open(path).map_err(at(path))?;
    if file.try_lock().is_err() {
        report(Progress::Waiting);
        file.lock().map_err(at(path))?;
    }
    Ok(file)
}

/// This is housekeeping, so a cache that cannot be read or changed is no error.
pub(super) fn delete_abandoned(downloads: &Path, imports: &Path) {
    let blobs = entries(downloads).map(|repository| repository.join("blobs"));
    let imports = entries(imports).flat_map(|version| entries(&version));
    for file in blobs.chain(imports).flat_map(|folder| entries(&folder)) {
        // A link's own age counts, since it is the link that would be deleted.
        let age = || fs::symlink_metadata(&file).ok()?.modified().ok()?.elapsed().ok();
        if file.extension().is_some_and(|it| it == EXTENSION) && age() > Some(ABANDONED_AFTER) {
            let _ = fs::remove_file(file);
        }
    }
}

/// What a folder holds, or nothing if it cannot be read.
pub(super) fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub(super) fn create_parent(path: &Path) -> Result<(), StoreError> {
    path.parent().map_or(Ok(()), |parent| fs::create_dir_all(parent).map_err(at(parent)))
}
