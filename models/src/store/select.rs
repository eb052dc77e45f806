//! Picks one model's files out of a listing, by the same rules for a folder and for a repository.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Deserialize;

use super::StoreError;
use super::error::{at, not_found};
use crate::import::{Precision, REQUIRED_FILES};

/// Tried in this order where there are several GGUF files and no quantisation was asked for.
const PREFERRED_QUANTS: [&str; 2] = ["Q4_K_M", "Q8_0"];

/// How the names of draft heads start. Further on, these words also occur in those of whole models.
const DRAFT_HEADS: [&str; 4] = ["mtp-", "eagle3-", "dflash-", "dspark-"];

const UNSHARDED: &str = "model.safetensors";
/// Tells which file holds each tensor.
pub(super) const SHARD_INDEX: &str = "model.safetensors.index.json";

/// All the parts of a model's weights, in order, relative to its folder. Never empty.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Weights {
    Gguf(Vec<String>),
    Safetensors(Vec<String>),
}

/// A model that is wholly on this machine.
pub(super) struct Files {
    pub folder: PathBuf,
    pub weights: Weights,
}

impl Files {
    /// A user's folder. Its subfolders may hold older exports, so they are left alone.
    pub fn in_folder(folder: &Path, quant: Option<&str>) -> Result<Files, StoreError> {
        Files::select(folder, 0, quant)
    }

    /// A cached repository, where a large quantisation often has a subfolder of its own.
    pub fn in_snapshot(folder: &Path, quant: Option<&str>) -> Option<Files> {
        Files::select(folder, 4, quant).ok()
    }

    /// Where the parts of the weights are.
    pub fn paths(&self) -> Vec<PathBuf> {
        self.weights.parts().iter().map(|part| self.folder.join(part)).collect()
    }

    fn select(folder: &Path, depth: usize, quant: Option<&str>) -> Result<Files, StoreError> {
        let listing = list(folder, depth).map_err(at(folder))?;
        let weights = Weights::select(folder, &listing, quant);
        let weights = weights.map_err(|reason| not_found(folder.display(), reason))?;
        Ok(Files { folder: folder.to_owned(), weights })
    }
}

/// The files in a folder and `depth` levels below it.
pub(super) fn list(folder: &Path, depth: usize) -> io::Result<Vec<String>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let Ok(name) = entry.file_name().into_string() else { continue };
        if entry.path().is_file() {
            files.push(name);
        } else if depth > 0 {
            let inner = list(&entry.path(), depth - 1).unwrap_or_default();
            files.extend(inner.iter().map(|file| format!("{name}/{file}")));
        }
    }
    Ok(files)
}

impl Weights {
    /// Whether the choice depends on [`SHARD_INDEX`]. As in transformers, a whole file comes first.
    pub fn needs_index(listing: &[String]) -> bool {
        let has = |wanted| listing.iter().any(|name| name == wanted);
        has(SHARD_INDEX) && !has(UNSHARDED) && gguf_models(listing).is_empty()
    }

    /// Of the files in `listing`, only an index that is needed has to be in `folder` yet.
    pub fn select(
        folder: &Path,
        listing: &[String],
        quant: Option<&str>,
    ) -> Result<Weights, String> {
        let ggufs = gguf_models(listing);
        if !ggufs.is_empty() {
            return choose_gguf(&ggufs, quant).map(Weights::Gguf);
        }
        let by_name = whole_sets(listing, ".safetensors").remove("model");
        let parts = if Weights::needs_index(listing) {
            // Weights that were sharded anew often keep the index of the old shards.
            indexed_shards(folder, listing).or_else(|reason| by_name.ok_or(reason))?
        } else {
            by_name.ok_or("it has no complete GGUF or safetensors weights")?
        };
        if let Some(quant) = quant.filter(|quant| Precision::named(quant).is_none()) {
            let known = Precision::ALL.map(Precision::name).join(", ");
            return Err(format!("it has only safetensors, which import as {known}, not {quant}"));
        }
        match REQUIRED_FILES.iter().find(|file| !listing.iter().any(|name| name == *file)) {
            Some(missing) => Err(format!("it has safetensors but no {missing}")),
            None => Ok(Weights::Safetensors(parts)),
        }
    }

    pub fn parts(&self) -> &[String] {
        match self {
            Weights::Gguf(parts) | Weights::Safetensors(parts) => parts,
        }
    }
}

type Sets<'a> = BTreeMap<&'a str, Vec<String>>;

fn gguf_models(listing: &[String]) -> Sets<'_> {
    let mut sets = whole_sets(listing, ".gguf");
    sets.retain(|stem, _| !is_accessory(&file_name(stem).to_lowercase()));
    sets
}

/// Whether a file holds a draft head, a vision encoder or calibration data, not a language model.
fn is_accessory(name: &str) -> bool {
    // A model that was made with calibration data may say so, but then names its quantisation too.
    let is_quantised = name.split(['-', '.', '_']).any(|word| {
        let bits = word.strip_prefix('i').unwrap_or(word).strip_prefix('q');
        bits.is_some_and(|bits| bits.parse::<u8>().is_ok())
    });
    DRAFT_HEADS.iter().any(|prefix| name.starts_with(prefix))
        || name.contains("mmproj")
        || name.starts_with("imatrix")
        || name.contains("imatrix") && !is_quantised
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Only names in `listing` are taken, so an index cannot lead out of its folder.
fn indexed_shards(folder: &Path, listing: &[String]) -> Result<Vec<String>, String> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    let unreadable = |error: &dyn ToString| format!("{SHARD_INDEX}: {}", error.to_string());
    let text = fs::read(folder.join(SHARD_INDEX)).map_err(|error| unreadable(&error))?;
    let index: Index = serde_json::from_slice(&text).map_err(|error| unreadable(&error))?;
    let shards: BTreeSet<String> = index.weight_map.into_values().collect();
    match shards.iter().find(|shard| !listing.contains(shard)) {
        Some(missing) => Err(format!("{SHARD_INDEX} names {missing:?}, which is missing")),
        None if shards.is_empty() => Err(format!("{SHARD_INDEX} names no file")),
        None => Ok(shards.into_iter().collect()),
    }
}

fn choose_gguf(sets: &Sets, quant: Option<&str>) -> Result<Vec<String>, String> {
    let only = |wanted: &str| {
        let (word, is_file) = wanted.strip_suffix(".gguf").map_or((wanted, false), |it| (it, true));
        let exact = sets.iter().find(|(stem, parts)| {
            stem.eq_ignore_ascii_case(word) || parts.iter().any(|part| part == wanted)
        });
        // A file that is named but not yet cached must not be mistaken for one with a longer name.
        let mut matches = sets.iter().filter(|(stem, _)| {
            if is_file { file_name(stem).eq_ignore_ascii_case(word) } else { has_word(stem, word) }
        });
        exact.or(matches.next().filter(|_| matches.next().is_none())).map(|(_, parts)| parts)
    };
    let chosen = match quant {
        Some(quant) => only(quant),
        None if sets.len() == 1 => sets.values().next(),
        None => PREFERRED_QUANTS.into_iter().find_map(only),
    };
    chosen.cloned().ok_or_else(|| {
        let names: Vec<String> = sets.keys().map(|stem| format!("{stem}.gguf")).collect();
        format!("name one of its files, or the quantisation of one: {}", names.join(", "))
    })
}

/// Whether `word` stands alone in a file's name: `F16` is not in `BF16`, nor `Q4_K` in `Q4_K_M`.
fn has_word(name: &str, word: &str) -> bool {
    let (name, word) = (name.to_lowercase(), word.to_lowercase());
    name.match_indices(&word).any(|(start, _)| {
        !name[..start].ends_with(char::is_alphanumeric)
            && !name[start + word.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '_')
    })
}

/// Groups `x.ext`, and `x-00001-of-0000N.ext` with its fellows, under `x`. Sets with a gap are left out.
fn whole_sets<'a>(listing: &'a [String], extension: &str) -> Sets<'a> {
    let mut sets = Sets::new();
    for file in listing {
        let Some(stem) = file.strip_suffix(extension) else { continue };
        let Some((rest, count)) =
            stem.rsplit_once("-of-").filter(|(_, n)| n.parse::<u16>().is_ok())
        else {
            sets.insert(stem, vec![file.clone()]);
            continue;
        };
        let Some(stem) = rest.strip_suffix("-00001") else { continue };
        let parts: Vec<String> = (1..=count.parse().unwrap_or(1_u16).max(1))
            .map(|part| format!("{stem}-{part:05}-of-{count}{extension}"))
            .collect();
        if parts.iter().all(|part| listing.contains(part)) {
            sets.entry(stem).or_insert(parts);
        }
    }
    sets
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select(listing: &str, quant: Option<&str>) -> Result<String, String> {
        let listing: Vec<String> = listing.split(' ').map(str::to_owned).collect();
        Weights::select(Path::new(""), &listing, quant).map(|weights| weights.parts().join(" "))
    }

    const SETTINGS: &str = "config.json tokenizer.json tokenizer_config.json";

    #[test]
    fn picks_the_files_of_one_model() {
        let split = "a-Q8_0-00001-of-00002.gguf a-Q8_0-00002-of-00002.gguf";
        let shards = "model-00001-of-00002.safetensors model-00002-of-00002.safetensors";
        for (why, listing, quant, expected) in [
            ("the only one", "README.md a-Q2_K.gguf", None, "a-Q2_K.gguf"),
            ("the usual one", "a-Q8_0.gguf a-Q4_K_M.gguf a-F16.gguf", None, "a-Q4_K_M.gguf"),
            ("any case", "a-q8_0.gguf a-q4_k_m.gguf", Some("Q8_0"), "a-q8_0.gguf"),
            ("not the end of a word", "a-BF16.gguf a-F16.gguf", Some("F16"), "a-F16.gguf"),
            ("nor the start", "a.Q4_K_M.gguf a.Q4_K.gguf", Some("Q4_K"), "a.Q4_K.gguf"),
            ("no vision encoder", "mmproj-F16.gguf a-F16.gguf", Some("F16"), "a-F16.gguf"),
            ("no draft head", "a-MXFP4.gguf eagle3-a-Q8_0.gguf", None, "a-MXFP4.gguf"),
            ("nor below", "a-Q8_0.gguf x/MTP-a-Q8_0.gguf", Some("Q8_0"), "a-Q8_0.gguf"),
            ("a model with one", "a-mtp-Q8_0.gguf dflash-a.gguf", None, "a-mtp-Q8_0.gguf"),
            ("no calibration", "a-imatrix.gguf a-IQ2_M-imatrix.gguf", None, "a-IQ2_M-imatrix.gguf"),
            ("by a part's name", split, Some("a-Q8_0-00002-of-00002.gguf"), split),
            ("by file name", "a-Q8_0.gguf b-a-Q8_0.gguf", Some("a-Q8_0.gguf"), "a-Q8_0.gguf"),
            ("split", split, Some("Q8_0"), split),
            ("whole before split", &format!("{split} a-Q8_0.gguf"), None, "a-Q8_0.gguf"),
            ("GGUF first", &format!("{SETTINGS} model.safetensors a.gguf"), None, "a.gguf"),
            ("shards", &format!("{SETTINGS} {shards} consolidated.safetensors"), None, shards),
        ] {
            assert_eq!(select(listing, quant).as_deref(), Ok(expected), "{why}");
        }
    }

    #[test]
    fn says_why_there_is_no_choice() {
        let safetensors = format!("{SETTINGS} model.safetensors");
        for (listing, quant, expected) in [
            ("a-Q2_K.gguf a-Q3_K.gguf", None, "a-Q2_K.gguf, a-Q3_K.gguf"),
            ("a-Q8_0.gguf b-Q8_0.gguf", Some("Q8_0"), "name one of its files"),
            ("a-Q8_0.gguf", Some("Q4_K_M"), "a-Q8_0.gguf"),
            ("b-a-Q8_0.gguf", Some("a-Q8_0.gguf"), "name one of its files"),
            ("dspark-a-Q8_0.gguf", None, "no complete"),
            ("a-00001-of-00002.gguf", None, "no complete"),
            ("model.safetensors config.json", None, "no tokenizer.json"),
            (&safetensors, Some("Q4_K_M"), "import as BF16, Q8_0, Q4_0, not"),
        ] {
            let reason = select(listing, quant).expect_err(listing);
            assert!(reason.contains(expected), "{listing}: {reason}");
        }
    }
}
