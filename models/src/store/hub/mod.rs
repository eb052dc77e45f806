//! Downloads a model from the Hugging Face hub into the standard cache.
//!
//! All files come from one commit. A transfer resumes where it broke off, and a file becomes a blob
//! only when its size and SHA-256 are those that the hub announced. The `hf-hub` crate does neither,
//! and its transfers send telemetry that a library cannot turn off; so this is plain HTTP.

mod address;
mod client;
mod retry;
mod transfer;

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Deserialize;

use self::client::{Ask, Client, header};
use self::retry::{Failure, Retries};
use self::transfer::Remote;
use super::error::{at, not_found};
use super::name::{Repository, is_safe_name, is_safe_path};
use super::progress::Report;
use super::select::{Files, SHARD_INDEX, Weights};
use super::{Progress, Store, StoreError, cache, imports, partial};
use crate::import::{OPTIONAL_FILES, Plan, REQUIRED_FILES};

#[derive(Deserialize)]
struct Revision {
    sha: String,
    siblings: Vec<Sibling>,
}

#[derive(Deserialize)]
struct Sibling {
    rfilename: String,
}

pub(super) struct Hub<'a> {
    client: Client<'a>,
    store: &'a Store,
    endpoint: &'a str,
    repository: &'a Repository,
    root: PathBuf,
}

impl<'a> Hub<'a> {
    pub fn new(store: &'a Store, endpoint: &'a str, repository: &'a Repository) -> Hub<'a> {
        let root = store.downloads.join(cache::folder_name(repository));
        Hub {
            client: Client::new(store, endpoint),
            store,
            endpoint: endpoint.trim_end_matches('/'),
            repository,
            root,
        }
    }

    pub fn download(&self, report: Report) -> Result<Files, StoreError> {
        let (commit, listing) = self.list(report)?;
        let folder = self.root.join("snapshots").join(&commit);
        if let Some(revision) = &self.repository.revision {
            // These come first, so that the snapshot is never taken for an old one of `main`. The
            // commit's own keeps it so when the branch moves on.
            self.write_ref(&commit, &commit, report)?;
            self.write_ref(revision, &commit, report)?;
        }
        if Weights::needs_index(&listing) {
            let index = self.describe(&commit, SHARD_INDEX, report)?;
            // It tells what there is to announce, so its own bytes are not counted.
            self.fetch_file(&index, &folder, &mut |progress| match progress {
                Progress::Done(_) => {}
                other => report(other),
            })?;
        }
        let weights = Weights::select(&folder, &listing, self.repository.quant.as_deref())
            .map_err(|reason| not_found(self.repository, reason))?;
        let imported = matches!(weights, Weights::Safetensors(_));
        let settings = REQUIRED_FILES.into_iter().chain(OPTIONAL_FILES);
        let settings = settings.filter(|file| imported && listing.iter().any(|name| name == file));
        // The weights come last: once they are there, so is everything else.
        let names = settings.chain(weights.parts().iter().map(String::as_str));
        let remotes = names
            .map(|name| self.describe(&commit, name, report))
            .collect::<Result<Vec<_>, _>>()?;

        let bytes = remotes.iter().fold(0_u64, |sum, remote| sum.saturating_add(remote.size));
        report(Progress::Download { repository: self.repository.id(), bytes });
        let mut done = 0;
        for remote in &remotes {
            if imported && remote.name == weights.parts()[0] {
                // A model that cannot be imported is refused before its weights are fetched.
                let refusal = |error| imports::explain(error, self.repository, &folder);
                Plan::read(&folder).map_err(refusal)?;
            }
            self.fetch_file(remote, &folder, &mut |progress| match progress {
                Progress::Done(bytes) => report(Progress::Done(done + bytes)),
                other => report(other),
            })?;
            done += remote.size;
            report(Progress::Done(done));
        }
        if self.repository.revision.is_none() {
            self.write_ref(self.repository.revision(), &commit, report)?;
        }
        Ok(Files { folder, weights })
    }

    fn write_ref(&self, name: &str, commit: &str, report: Report) -> Result<(), StoreError> {
        let _lock = partial::wait_for(&self.lock("refs"), report)?;
        let write = |path: &Path| fs::write(path, commit).map_err(at(path));
        partial::replace(&self.root.join("refs").join(name), write)
    }

    /// The revision's commit and its files, less any whose name could lead out of the cache.
    fn list(&self, report: Report) -> Result<(String, Vec<String>), StoreError> {
        let (id, revision) = (self.repository.id(), self.repository.revision().replace('/', "%2F"));
        let url = format!("{}/api/models/{id}/revision/{revision}", self.endpoint);
        let body = self.retrying(report, |report| {
            Ok(self.client.ask(&url, Ask::Listing, report)?.body_mut().read_to_vec()?)
        })?;
        let found = serde_json::from_slice::<Revision>(&body).ok().filter(|r| is_safe_name(&r.sha));
        let found = found.ok_or_else(|| self.failed("the hub's file list is malformed"))?;
        let is_commit = revision.len() == 40 && revision.bytes().all(|it| it.is_ascii_hexdigit());
        if is_commit && !found.sha.eq_ignore_ascii_case(&revision) {
            return Err(self.failed(format!("the hub offers the commit {} instead", found.sha)));
        }
        let names = found.siblings.into_iter().map(|sibling| sibling.rfilename);
        Ok((found.sha, names.filter(|name| is_safe_path(name)).collect()))
    }

    fn describe(&self, commit: &str, name: &str, report: Report) -> Result<Remote, StoreError> {
        let url = format!("{}/{}/resolve/{commit}/{name}", self.endpoint, self.repository.id());
        let response =
            self.retrying(report, |report| self.client.ask(&url, Ask::Description, report))?;
        // The `linked` headers describe the file where the response only points to it.
        let either = |linked, own| header(&response, linked).or_else(|| header(&response, own));
        let etag = either("x-linked-etag", "etag");
        let etag = etag.map(|etag| etag.trim_start_matches("W/").trim_matches('"'));
        let size = either("x-linked-size", "content-length").and_then(|size| size.parse().ok());
        match etag.filter(|etag| is_safe_name(etag)).zip(size) {
            Some((etag, size)) => Ok(Remote { name: name.into(), url, etag: etag.into(), size }),
            None => Err(self.failed(format!("the hub gave no size or checksum for {name}"))),
        }
    }

    fn retrying<T>(
        &self,
        report: Report,
        attempt: impl FnMut(Report) -> Result<T, Failure>,
    ) -> Result<T, StoreError> {
        Retries::new(&self.store.network).run(report, attempt).map_err(|it| self.explain(it))
    }

    fn fetch_file(&self, remote: &Remote, folder: &Path, report: Report) -> Result<(), StoreError> {
        let blob = self.root.join("blobs").join(&remote.etag);
        partial::create_once(&blob, &self.lock(&remote.etag), report, |partial, report| {
            let outcome = remote.transfer(&self.client, &self.store.network, partial, report);
            outcome.map_err(at(partial))?.map_err(|failure| self.explain(failure))?;
            if remote.is_intact(partial).map_err(at(partial))? {
                return Ok(());
            }
            fs::remove_file(partial).map_err(at(partial))?;
            Err(self.failed(format!("{} arrived damaged; try again", remote.name)))
        })?;
        let link = folder.join(&remote.name);
        partial::create_parent(&link)?;
        link_blob(remote, &blob, &link).map_err(at(&link))
    }

    /// For a blob, this is the lock that Hugging Face's Python library takes.
    fn lock(&self, name: &str) -> PathBuf {
        let locks = self.store.downloads.join(".locks").join(cache::folder_name(self.repository));
        locks.join(format!("{name}.lock"))
    }

    fn explain(&self, failure: Failure) -> StoreError {
        match failure {
            Failure::Denied(reason) => not_found(self.repository, reason),
            Failure::Lasting(reason) => self.failed(reason),
            Failure::Passing { reason, .. } => {
                self.failed(format!("{reason}; the same command resumes"))
            }
        }
    }

    fn failed(&self, reason: impl ToString) -> StoreError {
        StoreError::Download { model: self.repository.to_string(), reason: reason.to_string() }
    }
}

/// The link is relative, so that the cache can be moved.
#[cfg(unix)]
fn link_blob(remote: &Remote, _: &Path, link: &Path) -> io::Result<()> {
    let up = "../".repeat(remote.name.split('/').count() + 1);
    already_there_is_fine(std::os::unix::fs::symlink(format!("{up}blobs/{}", remote.etag), link))
}

/// Elsewhere a symbolic link needs privileges.
#[cfg(not(unix))]
fn link_blob(_: &Remote, blob: &Path, link: &Path) -> io::Result<()> {
    already_there_is_fine(fs::hard_link(blob, link))
}

fn already_there_is_fine(linked: io::Result<()>) -> io::Result<()> {
    match linked {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        other => other,
    }
}
