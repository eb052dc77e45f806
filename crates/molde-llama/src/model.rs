//! Loads a GGUF file: its metadata is vetted first, and its weights are tried on one token.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::model::params::LlamaModelParams;
use molde_models::gguf::{self, Header};

use crate::{BuildInfo, LoadError, Tokenizer, cores, ffi};

/// A model's weights and tokenizer. Clones share them.
#[derive(Debug, Clone)]
pub struct Model {
    tokenizer: Tokenizer,
    name: String,
    identity: Arc<[u8]>,
    free_cores: usize,
}

impl Model {
    /// Maps the file into memory and tries it on one token. A build with a GPU feature puts
    /// every layer on the GPU.
    pub fn load(path: impl AsRef<Path>) -> Result<Model, LoadError> {
        let path = path.as_ref();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let (tokenizer, free_cores) = cores::free_during(|| load(path, Content::Everything));
        let unreadable = |cause| LoadError::Unreadable { path: path.to_owned(), cause };
        let (tokenizer, identity) = (tokenizer?, sample(path).map_err(unreadable)?.into());
        Ok(Model { tokenizer, name, identity, free_cores })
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
        self.llama().n_ctx_train() as usize
    }

    /// Whether decoded tokens can be taken back. Recurrent and hybrid models cannot do that.
    pub fn can_rewind(&self) -> bool {
        !self.llama().is_recurrent() && !self.llama().is_hybrid()
    }

    /// The physical cores that other work left free while the model loaded.
    pub fn free_cores(&self) -> usize {
        self.free_cores
    }

    pub(crate) fn identity(&self) -> &[u8] {
        &self.identity
    }

    pub(crate) fn llama(&self) -> &LlamaModel {
        self.tokenizer.llama()
    }
}

impl Tokenizer {
    /// Loads only the vocabulary of a GGUF file, which need not hold any weights.
    pub fn load(path: impl AsRef<Path>) -> Result<Tokenizer, LoadError> {
        load(path.as_ref(), Content::Vocabulary)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Vocabulary,
    Everything,
}

fn load(path: &Path, content: Content) -> Result<Tokenizer, LoadError> {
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

    let mut model = ffi::explained(|| open(path, content)).map_err(|reason| {
        let cut_short = reason.contains("not within the file bounds");
        invalid(if cut_short { CUT_SHORT.to_owned() } else { reason })
    })?;
    if content == Content::Everything {
        ffi::try_a_pass(&mut model).map_err(invalid)?;
    }
    Tokenizer::new(model, &header).map_err(invalid)
}

fn open(path: &Path, content: Content) -> Option<LlamaModel> {
    let (backend, vocabulary_only) = (ffi::started(), content == Content::Vocabulary);
    let params = LlamaModelParams::default().with_vocab_only(vocabulary_only);
    ffi::with_throwing_aborts(|| match path.to_str() {
        Some(path) => LlamaModel::load_from_file(backend, path, &params).ok(),
        None => ffi::load_from_any_path(path, vocabulary_only),
    })
}

/// The length of a file, and a little from all over it. That tells two sets of weights apart, in
/// a thousandth of the time that a digest of the whole takes. Saved fits depend on it.
fn sample(path: &Path) -> io::Result<Vec<u8>> {
    const PLACES: u64 = 256;
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    let mut sample = length.to_le_bytes().to_vec();
    for place in 0..PLACES {
        file.seek(SeekFrom::Start(length / PLACES * place))?;
        file.by_ref().take(32).read_to_end(&mut sample)?;
    }
    Ok(sample)
}

const CUT_SHORT: &str = "the file is truncated; fetch or copy it again";

fn read_header(path: &Path) -> io::Result<Header> {
    let file = File::open(path)?;
    if file.metadata()?.len() == 0 {
        return Err(io::Error::new(ErrorKind::InvalidData, "the file is empty"));
    }
    Header::read(BufReader::new(file))
}
