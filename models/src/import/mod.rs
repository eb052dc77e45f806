//! Converts a Llama-architecture folder of safetensors to a Q8_0 GGUF file.
//!
//! Every setting and tensor is either carried over or is the reason for a refusal: a model that
//! loads and then writes nonsense is worse than none. Weights stream through one head at a time.

mod architecture;
mod error;
mod safetensors;
mod settings;
mod vocabulary;

use std::io::Write;
use std::path::Path;

use self::architecture::{Architecture, Wanted};
pub(crate) use self::error::ImportError;
use self::error::{Result, refuse};
use self::safetensors::Stored;
use crate::gguf::{Encoding, Tensor, Value, Writer};

/// Part of the path of every imported file. Raise it when the same input would give other output.
pub(crate) const FORMAT_VERSION: u32 = 1;

/// The files without which there is nothing to import, weights apart.
pub(crate) const REQUIRED_FILES: [&str; 3] =
    ["config.json", "tokenizer.json", "tokenizer_config.json"];
/// The files that are read if they are there.
pub(crate) const OPTIONAL_FILES: [&str; 2] = ["generation_config.json", "chat_template.jinja"];

/// llama.cpp's code for a file that is mostly Q8_0.
const FILE_TYPE_Q8: u32 = 7;

/// All of a model but its weights, so that a refusal can come before those are downloaded.
pub(crate) struct Plan {
    architecture: Architecture,
    metadata: Vec<(&'static str, Value)>,
}

impl Plan {
    pub fn read(folder: &Path, name: &str) -> Result<Plan> {
        let architecture = Architecture::read(folder)?;
        let mut metadata = vec![
            ("general.name", Value::String(name.to_owned())),
            ("general.file_type", Value::U32(FILE_TYPE_Q8)),
            ("general.quantization_version", Value::U32(2)),
            ("molde.import_version", Value::U32(FORMAT_VERSION)),
        ];
        metadata.extend(architecture.metadata());
        metadata.extend(vocabulary::metadata(folder, architecture.vocabulary_size())?);
        Ok(Plan { architecture, metadata })
    }

    /// Writes the GGUF file, telling `advance` how many bytes of weights it has just read.
    pub fn convert(
        &self,
        weights: &[impl AsRef<Path>],
        out: impl Write,
        mut advance: impl FnMut(u64),
    ) -> Result<()> {
        let sources = self.match_tensors(weights)?;
        let mut tensors: Vec<Tensor> =
            sources.iter().map(|(wanted, _)| entry(&wanted.name, &wanted.shape)).collect();
        let rope_factors = self.architecture.rope_factors();
        tensors.extend(rope_factors.map(|factors| entry("rope_freqs.weight", &[factors.len()])));

        let mut writer = Writer::start(out, &self.metadata, &tensors)?;
        let head = self.architecture.head_size();
        for ((wanted, stored), Tensor { encoding, .. }) in sources.iter().zip(&tensors) {
            let columns = wanted.shape[wanted.shape.len() - 1];
            stored.for_each_chunk(head * columns, |values, bytes| {
                if !values.iter().all(|&value| encoding.holds(value)) {
                    return refuse(format!("`{}` has infinite, NaN or huge values", wanted.source));
                }
                if wanted.rotary {
                    // transformers rotates row i with row i + head/2, and llama.cpp with row i + 1.
                    for row in (0..head).map(|row| row / 2 + row % 2 * (head / 2)) {
                        writer.rows(*encoding, &values[row * columns..][..columns])?;
                    }
                } else {
                    writer.rows(*encoding, values)?;
                }
                advance(bytes);
                Ok(())
            })?;
            writer.end_tensor()?;
        }
        if let Some(factors) = rope_factors {
            writer.rows(Encoding::F32, factors)?;
            writer.end_tensor()?;
        }
        Ok(())
    }

    /// Pairs each tensor that the architecture needs with a stored one, and leaves none over.
    fn match_tensors(&self, weights: &[impl AsRef<Path>]) -> Result<Vec<(Wanted, Stored)>> {
        let mut stored = safetensors::index(weights)?;
        let mut pairs = Vec::new();
        for wanted in self.architecture.tensors() {
            let Some(found) = stored.remove(&wanted.source) else {
                return refuse(format!("the tensor `{}` is missing", wanted.source));
            };
            if found.shape != wanted.shape {
                let Wanted { source, shape, .. } = wanted;
                let found = found.shape;
                return refuse(format!("`{source}` is {found:?}, but config.json says {shape:?}"));
            }
            pairs.push((wanted, found));
        }
        // A tied output is a copy of the embedding, and the frequencies follow from the settings.
        let redundant = |name: &str| name == "lm_head.weight" || name.ends_with(".inv_freq");
        match stored.keys().find(|name| !redundant(name)) {
            Some(name) => {
                refuse(format!("the tensor `{name}` has no place in a plain Llama model"))
            }
            None => Ok(pairs),
        }
    }
}

fn entry(name: &str, shape: &[usize]) -> Tensor {
    Tensor { name: name.to_owned(), shape: shape.to_vec(), encoding: Encoding::for_shape(shape) }
}
