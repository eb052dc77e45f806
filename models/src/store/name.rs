//! What a model's name stands for. A path that exists comes first, then the catalogue, then the hub.

use std::fmt;
use std::path::{Path, PathBuf};

use super::error::not_found;
use super::{StoreError, catalogue};

const MAIN: &str = "main";

pub(super) enum Source {
    File(PathBuf),
    Folder { folder: PathBuf, quant: Option<String> },
    Repository(Repository),
}

/// All but `quant` hold only the hub's own characters, so they are safe in a path and in a URL.
pub(super) struct Repository {
    pub owner: String,
    pub name: String,
    /// A branch, a tag or a commit. `None` is `main`.
    pub revision: Option<String>,
    pub quant: Option<String>,
}

impl Source {
    pub fn parse(model: &str) -> Result<Source, StoreError> {
        let path = Path::new(model);
        let has_extension =
            |wanted| path.extension().is_some_and(|e| e.eq_ignore_ascii_case(wanted));
        if path.is_dir() {
            return Ok(Source::Folder { folder: path.to_owned(), quant: None });
        }
        if path.exists() {
            return Ok(if has_extension("safetensors") {
                Source::Folder { folder: Path::new(".").join(path.with_file_name("")), quant: None }
            } else {
                Source::File(path.to_owned())
            });
        }
        if let Some(page) = page_of_hub(model) {
            let repository = Repository::from_page(page).map(Source::Repository);
            return repository.ok_or_else(|| not_found(model, "that is not the URL of a model"));
        }
        let (stem, quant) = match model.rsplit_once(':') {
            Some((stem, quant)) if is_safe_name(quant) => (stem, Some(quant.to_owned())),
            _ => (model, None),
        };
        if Path::new(stem).is_dir() {
            return Ok(Source::Folder { folder: stem.into(), quant });
        }
        let entry = catalogue().iter().find(|entry| entry.name.eq_ignore_ascii_case(stem));
        let names_a_file =
            !model.contains(':') && (has_extension("gguf") || has_extension("safetensors"));
        match Repository::parse(entry.map_or(model, |entry| &entry.source)) {
            Some(mut repository) if !names_a_file => {
                repository.revision = entry.map_or(repository.revision, |it| it.revision.clone());
                repository.quant = entry.and(quant).or(repository.quant);
                Ok(Source::Repository(repository))
            }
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

    /// What follows the colon.
    pub fn quant(&self) -> Option<&str> {
        match self {
            Source::File(_) => None,
            Source::Folder { quant, .. } | Source::Repository(Repository { quant, .. }) => {
                quant.as_deref()
            }
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Source::File(path) | Source::Folder { folder: path, .. } => path.display().fmt(f),
            Source::Repository(repository) => repository.fmt(f),
        }
    }
}

impl Repository {
    fn new(id: &str, revision: &str, quant: Option<&str>) -> Option<Repository> {
        let (owner, name) = id.split_once('/')?;
        let is_safe = is_safe_name(owner) && is_safe_name(name) && is_safe_path(revision);
        (is_safe && quant != Some("")).then(|| Repository {
            owner: owner.to_owned(),
            name: name.to_owned(),
            revision: (revision != MAIN).then(|| revision.to_owned()),
            quant: quant.map(str::to_owned),
        })
    }

    /// `owner/name[@revision][:quant]`.
    fn parse(text: &str) -> Option<Repository> {
        let (rest, quant) =
            text.split_once(':').map_or((text, None), |(rest, quant)| (rest, Some(quant)));
        let (id, revision) = rest.split_once('@').unwrap_or((rest, MAIN));
        Repository::new(id, revision, quant)
    }

    /// A name as above, or `owner/name/VIEW/REVISION[/PATH]`.
    fn from_page(page: &str) -> Option<Repository> {
        let steps: Vec<&str> = page.split('/').collect();
        let [owner, name, view @ ("tree" | "blob" | "resolve"), rest @ ..] = &steps[..] else {
            return Repository::parse(page);
        };
        // The slashes of a revision are escaped, except in those of pull requests.
        let length = if rest.starts_with(&["refs", "pr"]) { 3 } else { 1 };
        let (revision, path) = rest.split_at_checked(length)?;
        let [revision, path] =
            [revision, path].map(|it| it.join("/").replace("%2F", "/").replace("%2B", "+"));
        // A subfolder is named for its quantisation.
        let chooses = path.ends_with(".gguf") || *view == "tree" && !path.is_empty();
        Repository::new(&format!("{owner}/{name}"), &revision, chooses.then_some(&path))
    }

    pub fn revision(&self) -> &str {
        self.revision.as_deref().unwrap_or(MAIN)
    }

    pub fn id(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }
}

impl fmt::Display for Repository {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.id())?;
        self.revision.iter().try_for_each(|revision| write!(f, "@{revision}"))?;
        self.quant.iter().try_for_each(|quant| write!(f, ":{quant}"))
    }
}

/// The path of a URL on the hub, which may lack its scheme.
fn page_of_hub(url: &str) -> Option<&str> {
    let url = url.trim_start_matches("https://").trim_start_matches("http://");
    let (host, page) = url.trim_start_matches("www.").split_once('/')?;
    let page = page.split(['?', '#']).next()?.trim_end_matches('/');
    ["huggingface.co", "hf.co"].contains(&host).then_some(page)
}

pub(super) fn is_safe_path(path: &str) -> bool {
    path.split('/').all(is_safe_name)
}

/// Whether `part` can stand as one step of a path or a URL, with no escaping and no way out of it.
pub(super) fn is_safe_name(part: &str) -> bool {
    !part.is_empty()
        && !part.starts_with('.')
        && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.+".contains(&byte))
}
