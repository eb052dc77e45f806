//! Finds models in the Hugging Face cache, whichever tool put them there.
//!
//! ```text
//! models--OWNER--NAME/refs/main               the latest commit seen
//!                    /blobs/ETAG              a file's content
//!                    /snapshots/COMMIT/FILE   a link to its blob
//! ```

use std::fs;
use std::path::Path;

use super::name::Repository;
use super::select::Files;

pub(super) fn folder_name(repository: &Repository) -> String {
    format!("models--{}--{}", repository.owner, repository.name)
}

/// Looks in the latest snapshot first. An older one may still hold another quantisation.
pub(super) fn find(cache: &Path, repository: &Repository) -> Option<Files> {
    let root = cache.join(folder_name(repository));
    let latest = fs::read_to_string(root.join("refs/main")).unwrap_or_default();
    let snapshots = fs::read_dir(root.join("snapshots")).ok()?;
    let mut snapshots: Vec<_> = snapshots.flatten().map(|entry| entry.path()).collect();
    snapshots.sort_by_key(|path| (!path.ends_with(latest.trim()), path.clone()));
    snapshots.iter().find_map(|folder| Files::in_snapshot(folder, repository.quant.as_deref()))
}
