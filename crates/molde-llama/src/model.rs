//! Loads a GGUF file: its metadata is vetted first, and its weights are tried on one token.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::ffi::RawModel;
use crate::gguf::{self, Header};
use crate::{BuildInfo, Tokenizer};

/// Why a model file could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The file is missing or cannot be read.
    #[error("cannot read the model {}: {cause}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file is damaged, or is not a model that molde can run.
    #[error("cannot load the model {}: {reason}", path.display())]
    Invalid {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// llama.cpp was compiled with instructions that this CPU does not have.
    #[error(
        "this CPU lacks {}, which this build of molde needs to run a model; \
         build it on this machine with RUSTFLAGS=\"-C target-cpu=native\"",
        missing.join(", ")
    )]
    UnsupportedCpu {
        /// The instruction sets, such as `avx2`.
        missing: Vec<&'static str>,
    },
}

/// A model's weights and tokenizer. Clones share them.
#[derive(Debug, Clone)]
pub struct Model {
    tokenizer: Tokenizer,
    name: String,
}

impl Model {
    /// Maps the file into memory and tries it on one token. A build with a GPU feature puts
    /// every layer on the GPU.
    pub fn load(path: impl AsRef<Path>) -> Result<Model, LoadError> {
        let path = path.as_ref();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Model { tokenizer: load(path, Content::Everything)?, name })
    }

    /// The vocabulary and the chat template.
    pub fn tokenizer(&self) -> &Tokenizer {
        &self.tokenizer
    }

    /// The file's name, without its extension.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The longest sequence that the model was trained on, in tokens.
    pub fn trained_context(&self) -> usize {
        self.raw().trained_context()
    }

    /// Whether decoded tokens can be taken back. Recurrent and hybrid models cannot do that.
    pub fn can_rewind(&self) -> bool {
        !self.raw().has_recurrent_layers()
    }

    pub(crate) fn raw(&self) -> &Arc<RawModel> {
        self.tokenizer.raw()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Content {
    Vocabulary,
    Everything,
}

pub(crate) fn load(path: &Path, content: Content) -> Result<Tokenizer, LoadError> {
    BuildInfo::current().check_cpu()?;
    let invalid = |reason: String| LoadError::Invalid { path: path.to_owned(), reason };
    let header = read_header(path).map_err(|cause| match cause.kind() {
        ErrorKind::InvalidData => invalid(cause.to_string()),
        ErrorKind::UnexpectedEof => invalid(CUT_SHORT.to_owned()),
        _ => LoadError::Unreadable { path: path.to_owned(), cause },
    })?;
    gguf::vet_tokenizer(&header).map_err(invalid)?;
    if content == Content::Everything {
        gguf::vet_weights(&header).map_err(invalid)?;
    }

    let mut raw = RawModel::load(path, content == Content::Vocabulary).map_err(|reason| {
        let cut_short = reason.contains("not within the file bounds");
        invalid(if cut_short { CUT_SHORT.to_owned() } else { reason })
    })?;
    if content == Content::Everything {
        raw.try_a_pass().map_err(invalid)?;
    }
    Tokenizer::new(raw, &header).map_err(invalid)
}

const CUT_SHORT: &str = "the file is truncated; fetch or copy it again";

fn read_header(path: &Path) -> io::Result<Header> {
    let file = File::open(path)?;
    if file.metadata()?.len() == 0 {
        return Err(io::Error::new(ErrorKind::InvalidData, "the file is empty"));
    }
    Header::read(BufReader::new(file))
}
