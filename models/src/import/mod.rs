//! Converts a folder of Llama, Qwen2 or Qwen3 safetensors to a GGUF file.
//!
//! Every setting and tensor is either carried over or is the reason for a refusal: a model that
//! loads and then writes nonsense is worse than none. Weights stream through one head at a time.

mod architecture;
mod error;
mod family;
mod precision;
mod safetensors;
mod settings;
mod vocabulary;

use std::io::Write;
use std::path::Path;

use self::architecture::{Architecture, EMBEDDING, OUTPUT, Wanted};
pub(crate) use self::error::ImportError;
use self::error::{Result, refuse};
pub use self::precision::Precision;
use self::safetensors::Stored;
use crate::gguf::{ALIGNMENT, Encoding, Tensor, Value, Writer};

/// Part of the path of every imported file. Raise it when the same input would give other output.
pub(crate) const FORMAT_VERSION: u32 = 2;

/// The files without which there is nothing to import, weights apart.
pub(crate) const REQUIRED_FILES: [&str; 3] =
    ["config.json", "tokenizer.json", "tokenizer_config.json"];
/// The files that are read if they are there.
pub(crate) const OPTIONAL_FILES: [&str; 2] = ["generation_config.json", "chat_template.jinja"];

/// All of a model but its weights, so that a refusal can come before those are downloaded.
pub(crate) struct Plan {
    architecture: Architecture,
    vocabulary: Vec<(&'static str, Value)>,
}

impl Plan {
    pub fn read(folder: &Path) -> Result<Plan> {
        let architecture = Architecture::read(folder)?;
        let vocabulary = vocabulary::metadata(folder, architecture.vocabulary_size())?;
        Ok(Plan { architecture, vocabulary })
    }

    /// Writes the GGUF file, telling `advance` how many bytes of weights it has just read.
    pub fn convert(
        &self,
        weights: &[impl AsRef<Path>],
        (name, precision): (&str, Precision),
        out: impl Write,
        mut advance: impl FnMut(u64),
    ) -> Result<()> {
        let sources = self.match_tensors(weights)?;
        let entry = |name: &str, shape: &[usize]| {
            let encoding = precision.encoding(name, shape);
            Tensor { name: name.to_owned(), shape: shape.to_vec(), encoding }
        };
        let mut tensors: Vec<Tensor> =
            sources.iter().map(|(wanted, _)| entry(&wanted.name, &wanted.shape)).collect();
        let rope_factors = self.architecture.rope_factors();
        tensors.extend(rope_factors.map(|factors| entry("rope_freqs.weight", &[factors.len()])));

        let mut general = vec![
            ("general.name", Value::String(name.to_owned())),
            ("general.file_type", Value::U32(precision.file_type())),
            ("general.quantization_version", Value::U32(2)),
            ("molde.import_version", Value::U32(FORMAT_VERSION)),
            ("general.architecture", Value::String(self.architecture.name().to_owned())),
        ];
        // Its kernel loads 64 bytes at a time, which must not straddle two lines of the CPU's cache.
        general.extend((precision == Precision::Bf16).then_some((ALIGNMENT, Value::U32(64))));
        let settings = self.architecture.metadata();
        let settings = settings.iter().map(|(key, value)| (key.as_str(), value.clone())).collect();
        let metadata = [general, settings, self.vocabulary.clone()].concat();
        let mut writer = Writer::start(out, &metadata, &tensors)?;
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
        // As in transformers, output weights that were trained apart outrank the setting that ties
        // them. A merged LoRA leaves them so.
        if let (true, Some(output), Some(embedding)) =
            (self.architecture.is_tied(), stored.get(OUTPUT), stored.get(EMBEDDING))
            && output.equals(embedding)?
        {
            stored.remove(OUTPUT);
        }
        let with_output = !self.architecture.is_tied() || stored.contains_key(OUTPUT);
        let mut pairs = Vec::new();
        for wanted in self.architecture.tensors(with_output) {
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
        // transformers too ignores stored frequencies, and computes them from the settings.
        match stored.keys().find(|name| !name.ends_with(".inv_freq")) {
            Some(name) => {
                let family = self.architecture.name();
                refuse(format!("the tensor `{name}` has no place in a plain {family} model"))
            }
            None => Ok(pairs),
        }
    }
}

/// Whether version 1 surely gave the same weights. It dropped those of a tied output unread.
pub(crate) fn is_as_in_version_1(folder: &Path, weights: &[impl AsRef<Path>]) -> bool {
    let is_tied = Architecture::read(folder).is_ok_and(|architecture| architecture.is_tied());
    !(is_tied && safetensors::index(weights).is_ok_and(|stored| stored.contains_key(OUTPUT)))
}
