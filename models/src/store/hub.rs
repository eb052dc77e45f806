//! Downloads a model from the Hugging Face hub into the standard cache.
//!
//! All files come from one commit. A transfer resumes where it broke off, and a file becomes a blob
//! only when its size and SHA-256 are those that the hub announced. The `hf-hub` crate does neither,
//! and its transfers send telemetry that a library cannot turn off; so this is plain HTTP.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use sha2::{Digest, Sha256};
use ureq::config::RedirectAuthHeaders;
use ureq::http::{Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, RequestBuilder};

use super::error::{at, not_found};
use super::name::{Repository, is_safe_name};
use super::select::{Files, Weights};
use super::{Progress, Report, Store, StoreError, cache, imports, partial};
use crate::import::{OPTIONAL_FILES, Plan, REQUIRED_FILES};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Bounds each request, and so any stall. A long transfer simply goes on in another request.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(300);
const MOST_REDIRECTS: usize = 5;
const BUFFER: usize = 1 << 18;

#[derive(Deserialize)]
struct Revision {
    sha: String,
    siblings: Vec<Sibling>,
}

#[derive(Deserialize)]
struct Sibling {
    rfilename: String,
}

/// A file on the hub. A large file's `etag` is its SHA-256.
struct Remote {
    name: String,
    url: String,
    etag: String,
    size: u64,
}

pub(super) struct Hub<'a> {
    agent: Agent,
    store: &'a Store,
    endpoint: &'a str,
    repository: &'a Repository,
    root: PathBuf,
}

impl<'a> Hub<'a> {
    pub fn new(store: &'a Store, endpoint: &'a str, repository: &'a Repository) -> Hub<'a> {
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .user_agent(concat!("molde/", env!("CARGO_PKG_VERSION")))
            .redirect_auth_headers(RedirectAuthHeaders::Never)
            .http_status_as_error(false)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(REQUEST_TIMEOUT))
            .build();
        let root = store.downloads.join(cache::folder_name(repository));
        Hub {
            agent: config.into(),
            store,
            endpoint: endpoint.trim_end_matches('/'),
            repository,
            root,
        }
    }

    pub fn download(&self, report: Report) -> Result<Files, StoreError> {
        let (commit, listing) = self.list()?;
        let weights = Weights::select(&listing, self.repository.quant.as_deref())
            .map_err(|reason| not_found(self.repository, reason))?;
        let imported = matches!(weights, Weights::Safetensors(_));
        let settings = REQUIRED_FILES.into_iter().chain(OPTIONAL_FILES);
        let settings = settings.filter(|file| imported && listing.iter().any(|name| name == file));
        // The weights come last: once they are there, so is everything else.
        let names = settings.chain(weights.parts().iter().map(String::as_str));
        let remotes =
            names.map(|name| self.describe(&commit, name)).collect::<Result<Vec<_>, _>>()?;

        let bytes = remotes.iter().fold(0_u64, |sum, remote| sum.saturating_add(remote.size));
        report(Progress::Download { repository: self.repository.id(), bytes });
        let folder = self.root.join("snapshots").join(&commit);
        let mut done = 0;
        for remote in &remotes {
            if imported && remote.name == weights.parts()[0] {
                // A model that cannot be imported is refused before its weights are fetched.
                let refusal = |error| imports::explain(error, self.repository, &folder);
                Plan::read(&folder, &self.repository.name).map_err(refusal)?;
            }
            self.fetch_file(remote, &folder, &mut |progress| match progress {
                Progress::Done(bytes) => report(Progress::Done(done + bytes)),
                other => report(other),
            })?;
            done += remote.size;
            report(Progress::Done(done));
        }
        let _lock = partial::wait_for(&self.lock("refs"), report)?;
        let write = |path: &Path| fs::write(path, commit).map_err(at(path));
        partial::replace(&self.root.join("refs/main"), write)?;
        Ok(Files { folder, weights })
    }

    /// The latest commit and its files, less any whose name could lead out of the cache.
    fn list(&self) -> Result<(String, Vec<String>), StoreError> {
        let url = format!("{}/api/models/{}/revision/main", self.endpoint, self.repository.id());
        let mut response = self.ask(&url, |url| self.agent.get(url))?.1;
        let body = response.body_mut().read_to_vec().map_err(|error| self.failed(error))?;
        let revision =
            serde_json::from_slice::<Revision>(&body).ok().filter(|r| is_safe_name(&r.sha));
        let revision = revision.ok_or_else(|| self.failed("the hub's file list is malformed"))?;
        let names = revision.siblings.into_iter().map(|sibling| sibling.rfilename);
        Ok((revision.sha, names.filter(|name| name.split('/').all(is_safe_name)).collect()))
    }

    fn describe(&self, commit: &str, name: &str) -> Result<Remote, StoreError> {
        let url = format!("{}/{}/resolve/{commit}/{name}", self.endpoint, self.repository.id());
        let (url, response) = self.ask(&url, |url| self.agent.head(url))?;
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

    /// Follows redirects within the hub, and stops at one that leaves it. Gives the final URL too.
    fn ask(
        &self,
        url: &str,
        request: impl Fn(&str) -> RequestBuilder<WithoutBody>,
    ) -> Result<(String, Response<Body>), StoreError> {
        let mut url = url.to_owned();
        for _ in 0..=MOST_REDIRECTS {
            let response = self.send(request(&url).config().max_redirects(0).build())?;
            let location =
                header(&response, "location").filter(|_| response.status().is_redirection());
            match location.filter(|to| to.starts_with('/') && !to.starts_with("//")) {
                Some(path) => url = format!("{}{path}", origin(self.endpoint)),
                None => return Ok((url, response)),
            }
        }
        Err(self.failed("too many redirects"))
    }

    fn send(&self, mut request: RequestBuilder<WithoutBody>) -> Result<Response<Body>, StoreError> {
        if let Some(token) = &self.store.token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        let response = request.call().map_err(|error| self.failed(error))?;
        match response.status().as_u16() {
            200..=399 => Ok(response),
            // The hub answers 401 for a repository that does not exist, as for a private one.
            status @ (401 | 403 | 404) => Err(not_found(
                self.repository,
                format!(
                    "the hub answers {status}; check the name, or set HF_TOKEN if it is gated or private"
                ),
            )),
            _ => Err(self.failed(format!("the hub answers {}", response.status()))),
        }
    }

    fn fetch_file(&self, remote: &Remote, folder: &Path, report: Report) -> Result<(), StoreError> {
        let blob = self.root.join("blobs").join(&remote.etag);
        partial::create_once(&blob, &self.lock(&remote.etag), report, |partial, report| {
            self.transfer(remote, partial, report)?;
            if is_intact(remote, partial).map_err(at(partial))? {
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

    /// Fills `partial` up to the file's size, asking again for as long as each request gets further.
    fn transfer(&self, remote: &Remote, partial: &Path, report: Report) -> Result<(), StoreError> {
        let disk = at(partial);
        let mut file = File::options().create(true).append(true).open(partial).map_err(&disk)?;
        let mut length = file.metadata().map_err(&disk)?.len();
        let mut buffer = vec![0; BUFFER];
        while length < remote.size {
            let before = length;
            let mut request = self.agent.get(&remote.url);
            if length > 0 {
                request = request.header("range", format!("bytes={length}-"));
            }
            let response = self.send(request)?;
            if length > 0 && response.status() != StatusCode::PARTIAL_CONTENT {
                file.set_len(0).map_err(&disk)?;
                length = 0;
            }
            let mut body = response.into_body().into_reader().take(remote.size - length);
            while let Ok(read @ 1..) = body.read(&mut buffer) {
                file.write_all(&buffer[..read]).map_err(&disk)?;
                length += read as u64;
                report(Progress::Done(length));
            }
            if length <= before {
                return Err(self.failed("the connection broke; the same command resumes"));
            }
        }
        file.sync_all().map_err(disk)
    }

    fn failed(&self, reason: impl ToString) -> StoreError {
        StoreError::Download { model: self.repository.to_string(), reason: reason.to_string() }
    }
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

/// `https://host/mirror` without the path.
fn origin(url: &str) -> &str {
    url.match_indices('/').nth(2).map_or(url, |(end, _)| &url[..end])
}

fn is_intact(remote: &Remote, path: &Path) -> io::Result<bool> {
    let mut file = BufReader::with_capacity(BUFFER, File::open(path)?);
    let (mut hash, mut size) = (Sha256::new(), 0);
    while let chunk @ [_, ..] = file.fill_buf()? {
        hash.update(chunk);
        let read = chunk.len();
        size += read as u64;
        file.consume(read);
    }
    let actual = imports::hex(&hash.finalize());
    Ok(size == remote.size && (remote.etag.len() != actual.len() || remote.etag == actual))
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
