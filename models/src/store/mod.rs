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
mod progress;
mod proxies;
mod select;

use std::path::{Path, PathBuf};
use std::{env, fmt};

pub use self::catalogue::{DEFAULT_MODEL, Entry, catalogue};
pub use self::error::StoreError;
use self::imports::Imports;
use self::name::Source;
pub use self::network::Network;
pub use self::progress::Progress;
use self::proxies::Proxies;
use self::select::{Files, Weights};
use crate::Precision;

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
    /// What a small model is imported as, unless its name says. It starts as Q8_0, which suits any build.
    pub precision: Precision,
}

impl Store {
    /// A store of its own under `folder`. It stays offline until it is given an `endpoint`,
    /// and reads no variable but those that name proxies.
    pub fn new(folder: impl AsRef<Path>) -> Store {
        let (downloads, imports) = (folder.as_ref().join("hub"), folder.as_ref().join("imports"));
        let network = Network::through(Proxies::read(|name| env::var_os(name)));
        Store { downloads, imports, endpoint: None, token: None, network, precision: Precision::Q8 }
    }

    /// The GGUF file for `model`, which is downloaded and imported first where that is needed.
    ///
    /// `model` is a GGUF file, a folder, a name from the [`catalogue`], `owner/name[@revision]`, or
    /// the URL of a repository or a file on the hub. The middle three may end in `:quant`.
    pub fn fetch(
        &self,
        model: &str,
        mut progress: impl FnMut(Progress),
    ) -> Result<PathBuf, StoreError> {
        let source = Source::parse(model)?;
        partial::delete_abandoned(&self.downloads, &self.imports);
        let files = match &source {
            Source::File(path) => return Ok(path.clone()),
            Source::Folder { folder, quant } => Files::in_folder(folder, quant.as_deref())?,
            Source::Repository(repository) => match cache::find(&self.downloads, repository) {
                Some(files) => files,
                None => self.download(repository, &mut progress)?,
            },
        };
        match &files.weights {
            Weights::Gguf(parts) => Ok(files.folder.join(&parts[0])),
            Weights::Safetensors(_) => {
                Imports::new(&self.imports, self.precision, &source, &files).fetch(&mut progress)
            }
        }
    }

    /// The GGUF file for `model` if it is ready to load. This writes and downloads nothing.
    pub fn find(&self, model: &str) -> Option<PathBuf> {
        let source = Source::parse(model).ok()?;
        let files = match &source {
            Source::File(path) => return Some(path.clone()),
            Source::Folder { folder, quant } => Files::in_folder(folder, quant.as_deref()).ok()?,
            Source::Repository(repository) => cache::find(&self.downloads, repository)?,
        };
        match &files.weights {
            Weights::Gguf(parts) => Some(files.folder.join(&parts[0])),
            Weights::Safetensors(_) => {
                Imports::new(&self.imports, self.precision, &source, &files).find()
            }
        }
    }

    #[cfg(feature = "download")]
    fn download(
        &self,
        repository: &name::Repository,
        report: progress::Report,
    ) -> Result<Files, StoreError> {
        match &self.endpoint {
            Some(endpoint) => hub::Hub::new(self, endpoint, repository).download(report),
            None => Err(StoreError::Offline { model: repository.to_string() }),
        }
    }

    #[cfg(not(feature = "download"))]
    fn download(
        &self,
        repository: &name::Repository,
        _: progress::Report,
    ) -> Result<Files, StoreError> {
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
            .field("precision", &self.precision)
            .finish_non_exhaustive()
    }
}
