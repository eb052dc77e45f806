//! Loads a GGUF file, after checking it for everything that would make llama.cpp abort.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::model::params::LlamaModelParams;

use crate::gguf::{self, Header};
use crate::{Tokenizer, backend};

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
}

/// A model's weights and tokenizer. Clones share them.
#[derive(Debug, Clone)]
pub struct Model {
    tokenizer: Tokenizer,
    name: String,
}

impl Model {
    /// Maps the file into memory. A build with a GPU feature puts every layer on the GPU.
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
        self.raw().n_ctx_train() as usize
    }

    /// Whether decoded tokens can be taken back. Recurrent and hybrid models cannot do that.
    pub fn can_rewind(&self) -> bool {
        !(self.raw().is_recurrent() || self.raw().is_hybrid())
    }

    pub(crate) fn raw(&self) -> &LlamaModel {
        self.tokenizer.raw()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Content {
    Vocabulary,
    Everything,
}

pub(crate) fn load(path: &Path, content: Content) -> Result<Tokenizer, LoadError> {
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

    let params = LlamaModelParams::default().with_vocab_only(content == Content::Vocabulary);
    let backend = backend::get();
    let raw = backend::explained(|| LlamaModel::load_from_file(backend, path, &params));
    let raw = raw.map_err(|reason| {
        let cut_short = reason.contains("not within the file bounds");
        invalid(if cut_short { CUT_SHORT.to_owned() } else { reason })
    })?;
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
