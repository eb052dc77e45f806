//! Finds the file that a schema's reference stands for.
//!
//! A reference reaches only files in the schema's own folder or below it, with links resolved. So
//! a schema from a stranger cannot put other files into a prompt or an error message.

use std::fs;
use std::path::{Component, Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::input::{STDIN, Text};

const OUTSIDE: &str = "a schema may refer only to files in its own folder or below it";
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

/// The file that `uri` stands for in `schema`, which lies in `folder`; or why there is none.
pub fn locate(folder: &Path, schema: &Value, uri: &str) -> Result<PathBuf, String> {
    // Where the schema has an `$id`, its neighbours' URIs start as that does.
    let base = id_of(schema).trim_end_matches(|c| c != '/');
    let relative = uri.strip_prefix(base).unwrap_or(uri);
    by_name(folder, relative).or_else(|reason| by_id(folder, base, relative).ok_or(reason))
}

fn by_name(folder: &Path, relative: &str) -> Result<PathBuf, String> {
    if relative.contains(':') {
        return Err(format!(
            "nothing is fetched, no file beside the schema has that `$id`, and {OUTSIDE}"
        ));
    }
    let relative = PathBuf::from(&*percent_decode_str(relative).decode_utf8_lossy());
    if !relative.components().all(|step| matches!(step, Component::Normal(_) | Component::CurDir)) {
        return Err(OUTSIDE.to_owned());
    }
    inside(folder, folder.join(relative))
}

/// The first file in the folder itself whose `$id` is the one sought. Only those that hold the last
/// part of it are parsed.
fn by_id(folder: &Path, base: &str, relative: &str) -> Option<PathBuf> {
    let entries = fs::read_dir(Path::new(".").join(folder)).ok()?;
    let paths = entries.flatten().map(|entry| folder.join(entry.file_name()));
    let is_document = |path: &PathBuf| {
        path.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it == *known))
    };
    let mut paths = Vec::from_iter(paths.filter(is_document));
    paths.sort();
    let last = relative.rsplit('/').next()?;
    paths.into_iter().filter_map(|path| inside(folder, path).ok()).find(|path| {
        let text = Text::read(path).ok().filter(|text| text.content.contains(last));
        let document = text.and_then(|text| text.document().ok()).unwrap_or_default();
        let id = id_of(&document);
        id.strip_prefix(base).unwrap_or(id) == relative
    })
}

fn id_of(schema: &Value) -> &str {
    schema["$id"].as_str().or(schema["id"].as_str()).unwrap_or_default().trim_end_matches('#')
}

fn inside(folder: &Path, path: PathBuf) -> Result<PathBuf, String> {
    let real =
        |path: &Path| Path::new(".").join(path).canonicalize().map_err(|error| error.to_string());
    if !real(&path)?.starts_with(real(folder)?) {
        Err(format!("it is a link that leads elsewhere, and {OUTSIDE}"))
    } else if !path.is_file() || path == Path::new(STDIN) {
        Err("it is not a file".to_owned())
    } else {
        Ok(path)
    }
}
