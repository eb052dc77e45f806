//! Finds models in the Hugging Face cache, whichever tool put them there.
//!
//! ```text
//! models--OWNER--NAME/refs/REVISION           the latest commit seen of a branch or a tag
//!                    /blobs/ETAG              a file's content
//!                    /snapshots/COMMIT/FILE   a link to its blob
//! ```

use std::fs;
use std::path::Path;

use super::name::Repository;
use super::partial::entries;
use super::select::{self, Files};

pub(super) fn folder_name(repository: &Repository) -> String {
    format!("models--{}--{}", repository.owner, repository.name)
}

pub(super) fn find(cache: &Path, repository: &Repository) -> Option<Files> {
    let root = cache.join(folder_name(repository));
    let (refs, snapshots) = (root.join("refs"), root.join("snapshots"));
    let commit = |name: &str| Some(fs::read_to_string(refs.join(name)).ok()?.trim().to_owned());
    let files = |folder: &Path| Files::in_snapshot(folder, repository.quant.as_deref());
    let revision = repository.revision();
    let latest = commit(revision).filter(|commit| !commit.is_empty());
    let found = files(&snapshots.join(latest.as_deref().unwrap_or(revision)));
    if found.is_some() || repository.revision.is_some() {
        return found;
    }
    // An older snapshot may still hold another quantisation, unless it is of another revision.
    let names = select::list(&refs, 4).unwrap_or_default();
    let taken: Vec<String> = names.iter().filter_map(|name| commit(name)).collect();
    let is_free = |path: &Path| !taken.iter().any(|commit| path == snapshots.join(commit));
    let mut older: Vec<_> = entries(&snapshots).filter(|path| is_free(path)).collect();
    older.sort();
    older.iter().find_map(|folder| files(folder))
}
