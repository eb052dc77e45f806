//! Where models are kept, and how they get there.
//!
//! A model that is present is found without the network. Downloads go to the standard Hugging Face
//! cache, and safetensors are imported once. A file gets its final name only when it is whole, so
//! nothing half-written is ever loaded, and several processes may fetch the same model at once.

mod cache;
mod catalogue;
mod environment;
mod error;
#[cfg(feature = "download")]
mod hub;
mod imports;
mod name;
mod network;
mod partial;
mod proxies;
mod select;

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fmt};

pub use self::catalogue::{DEFAULT_MODEL, Entry, catalogue};
pub use self::error::StoreError;
use self::name::Source;
pub use self::network::Network;
use self::proxies::Proxies;
use self::select::{Files, Weights};

/// Where models are kept and where they come from.
#[derive(Clone)]
#[non_exhaustive]
pub struct Store {
    /// The Hugging Face cache, shared with other tools.
    pub downloads: PathBuf,
    /// Where imported models go.
    pub imports: PathBuf,
    /// The hub's address, or `None` to stay offline.
    pub endpoint: Option<String>,
    /// An access token, for gated and private repositories. Only `endpoint` is sent it.
    pub token: Option<String>,
    /// The retries and timeouts of downloads.
    pub network: Network,
}

/// What [`Store::fetch`] is doing. Nothing is reported for a model that is ready.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// A download is about to start.
    Download {
        /// The repository, as `owner/name`.
        repository: String,
        /// The size of all the files together.
        bytes: u64,
    },
    /// An import is about to start.
    Import {
        /// The size of the safetensors.
        bytes: u64,
    },
    /// So many bytes of the current download or import are done.
    Done(u64),
    /// Another process is fetching the same file.
    Waiting,
    /// A request has failed, and will be tried again.
    Retry {
        /// What went wrong.
        reason: String,
        /// The time until the next try.
        wait: Duration,
    },
    /// The hub refuses the token, perhaps because it has expired. The download goes on without it.
    TokenRefused,
}

type Report<'a> = &'a mut dyn FnMut(Progress);

impl Store {
    /// A store of its own under `folder`. It stays offline until it is given an `endpoint`,
    /// and reads no variable but those that name proxies.
    pub fn new(folder: impl AsRef<Path>) -> Store {
        let (downloads, imports) = (folder.as_ref().join("hub"), folder.as_ref().join("imports"));
        let network = Network::through(Proxies::read(|name| env::var_os(name)));
        Store { downloads, imports, endpoint: None, token: None, network }
    }

    /// The GGUF file for `model`, which is downloaded and imported first where that is needed.
    ///
    /// `model` is a GGUF file, a folder, a name from the [`catalogue`],
    /// `owner/name[@revision][:quant]`, or the URL of a repository or a file on the hub.
    pub fn fetch(
        &self,
        model: &str,
        mut progress: impl FnMut(Progress),
    ) -> Result<PathBuf, StoreError> {
        let source = Source::parse(model)?;
        partial::delete_abandoned(self);
        let files = match &source {
            Source::File(path) => return Ok(path.clone()),
            Source::Folder(folder) => Files::in_folder(folder)?,
            Source::Repository(repository) => match cache::find(&self.downloads, repository) {
                Some(files) => files,
                None => self.download(repository, &mut progress)?,
            },
        };
        match &files.weights {
            Weights::Gguf(parts) => Ok(files.folder.join(&parts[0])),
            Weights::Safetensors(_) => {
                imports::fetch(&self.imports, &source, &files, &mut progress)
            }
        }
    }

    /// The GGUF file for `model` if it is ready to load. This writes and downloads nothing.
    pub fn find(&self, model: &str) -> Option<PathBuf> {
        let source = Source::parse(model).ok()?;
        let files = match &source {
            Source::File(path) => return Some(path.clone()),
            Source::Folder(folder) => Files::in_folder(folder).ok()?,
            Source::Repository(repository) => cache::find(&self.downloads, repository)?,
        };
        match &files.weights {
            Weights::Gguf(parts) => Some(files.folder.join(&parts[0])),
            Weights::Safetensors(_) => imports::find(&self.imports, &source, &files),
        }
    }

    #[cfg(feature = "download")]
    fn download(&self, repository: &name::Repository, report: Report) -> Result<Files, StoreError> {
        match &self.endpoint {
            Some(endpoint) => hub::Hub::new(self, endpoint, repository).download(report),
            None => Err(StoreError::Offline { model: repository.to_string() }),
        }
    }

    #[cfg(not(feature = "download"))]
    fn download(&self, repository: &name::Repository, _: Report) -> Result<Files, StoreError> {
        Err(StoreError::Offline { model: repository.to_string() })
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store")
            .field("downloads", &self.downloads)
            .field("imports", &self.imports)
            .field("endpoint", &self.endpoint)
            .field("network", &self.network)
            .finish_non_exhaustive()
    }
}
