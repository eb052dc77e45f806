//! What a model's name stands for. A path that exists comes first, then the catalogue, then the hub.

use std::fmt;
use std::path::{Path, PathBuf};

use super::error::not_found;
use super::{StoreError, catalogue};

pub(super) enum Source {
    File(PathBuf),
    Folder(PathBuf),
    Repository(Repository),
}

/// `owner` and `name` hold only the hub's own characters, so they are safe in a path and in a URL.
pub(super) struct Repository {
    pub owner: String,
    pub name: String,
    pub quant: Option<String>,
}

impl Source {
    pub fn parse(model: &str) -> Result<Source, StoreError> {
        let path = Path::new(model);
        let has_extension =
            |wanted| path.extension().is_some_and(|e| e.eq_ignore_ascii_case(wanted));
        if path.is_dir() {
            return Ok(Source::Folder(path.to_owned()));
        }
        if path.exists() {
            return Ok(if has_extension("safetensors") {
                Source::Folder(Path::new(".").join(path.with_file_name("")))
            } else {
                Source::File(path.to_owned())
            });
        }
        let entry = catalogue().iter().find(|entry| entry.name.eq_ignore_ascii_case(model));
        let names_a_file =
            !model.contains(':') && (has_extension("gguf") || has_extension("safetensors"));
        match Repository::parse(entry.map_or(model, |entry| &entry.source)) {
            Some(repository) if !names_a_file => Ok(Source::Repository(repository)),
            _ if names_a_file || model.contains(['/', '\\']) => {
                Err(not_found(model, "there is no such file or folder"))
            }
            _ => {
                let names: Vec<&str> = catalogue().iter().map(|entry| &*entry.name).collect();
                let names = names.join(", ");
                Err(not_found(model, format!("give a path, owner/name[:quant], or one of {names}")))
            }
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Source::File(path) | Source::Folder(path) => path.display().fmt(f),
            Source::Repository(repository) => repository.fmt(f),
        }
    }
}

impl Repository {
    fn parse(text: &str) -> Option<Repository> {
        let text = text.trim_start_matches("https://huggingface.co/").trim_start_matches("hf.co/");
        let (id, quant) =
            text.split_once(':').map_or((text, None), |(id, quant)| (id, Some(quant)));
        let (owner, name) = id.split_once('/')?;
        (is_safe_name(owner) && is_safe_name(name) && quant != Some("")).then(|| Repository {
            owner: owner.to_owned(),
            name: name.to_owned(),
            quant: quant.map(str::to_owned),
        })
    }

    pub fn id(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.id())?;
        self.quant.iter().try_for_each(|quant| write!(f, ":{quant}"))
    }
}

/// Whether `part` can stand as one step of a path or a URL, with no escaping and no way out of it.
pub(super) fn is_safe_name(part: &str) -> bool {
    !part.is_empty()
        && !part.starts_with('.')
        && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+".contains(&byte))
}
