//! Loads a GGUF file: its metadata is vetted first, and its weights are tried on one token.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::Arc;

use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::model::params::{LlamaModelParams, LlamaSplitMode};
use molde_backend::Recommendation;
use molde_models::gguf::{self, Header};

use crate::{BuildInfo, LoadError, Tokenizer, cores, ffi};

/// How to load a [`Model`]. Start from the default and change fields.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModelOptions {
    /// How many layers a GPU build puts on the GPU. The default is all. With 0 it leaves the GPU
    /// alone, where llama.cpp would still use it for prompts.
    pub gpu_layers: Option<u32>,
}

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
        Model::load_with(path, ModelOptions::default())
    }

    /// As [`Model::load`], with options.
    pub fn load_with(path: impl AsRef<Path>, options: ModelOptions) -> Result<Model, LoadError> {
        let path = path.as_ref();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let (tokenizer, free_cores) =
            cores::free_during(|| load(path, Content::Everything, options));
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
        can_rewind(self.llama())
    }

    /// The file's `general.sampling` settings.
    pub fn recommendation(&self) -> Recommendation {
        // llama.cpp gives a number of any type as text.
        let text = |name| self.llama().meta_val_str(&format!("general.sampling.{name}")).ok();
        let number = |name| text(name)?.parse::<f32>().ok();
        let mut recommendation = Recommendation::default();
        recommendation.temperature = number("temp");
        // The cast makes zero of -1, and both stand for no limit.
        recommendation.top_k = number("top_k").map(|count| count as u32);
        (recommendation.top_p, recommendation.min_p) = (number("top_p"), number("min_p"));
        recommendation
    }

    /// The physical cores that other work left free while the model loaded.
    pub fn free_cores(&self) -> usize {
        self.free_cores
    }

    /// Whether the file is mostly F32, F16 or BF16.
    pub(crate) fn has_float_weights(&self) -> bool {
        matches!(self.llama().meta_val_str("general.file_type").as_deref(), Ok("0" | "1" | "32"))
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
        load(path.as_ref(), Content::Vocabulary, ModelOptions::default())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Content {
    Vocabulary,
    Everything,
}

pub(crate) fn can_rewind(model: &LlamaModel) -> bool {
    !model.is_recurrent() && !model.is_hybrid()
}

/// The metadata of a file that llama.cpp may be given.
pub(crate) fn vet(path: &Path, content: Content) -> Result<Header, LoadError> {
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
    Ok(header)
}

/// The error for a file that llama.cpp refused with this reason.
pub(crate) fn refusal(path: &Path, reason: String) -> LoadError {
    let cut_short = reason.contains("not within the file bounds");
    let reason = if cut_short { CUT_SHORT.to_owned() } else { reason };
    LoadError::Invalid { path: path.to_owned(), reason }
}

fn load(path: &Path, content: Content, options: ModelOptions) -> Result<Tokenizer, LoadError> {
    let (header, invalid) = (vet(path, content)?, |reason| refusal(path, reason));
    let mut model = ffi::explained(|| open(path, content, options)).map_err(invalid)?;
    if content == Content::Everything {
        ffi::try_a_pass(&mut model).map_err(invalid)?;
    }
    Tokenizer::new(model, &header).map_err(invalid)
}

fn open(path: &Path, content: Content, options: ModelOptions) -> Option<LlamaModel> {
    let (backend, vocabulary_only) = (ffi::started(), content == Content::Vocabulary);
    let mut params = LlamaModelParams::default().with_vocab_only(vocabulary_only);
    if let Some(layers) = options.gpu_layers {
        params = params.with_n_gpu_layers(layers);
    }
    if options.gpu_layers == Some(0) {
        params = params.with_split_mode(LlamaSplitMode::None).with_main_gpu(ffi::NO_GPU);
    }
    ffi::with_throwing_aborts(|| match path.to_str() {
        Some(path) => LlamaModel::load_from_file(backend, path, &params).ok(),
        None => ffi::load_from_any_path(path, vocabulary_only, options),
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
