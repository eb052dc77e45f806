//! A folder: each file in it or below it is a record, in the order of their names.

use std::fs::File;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::columns::Wanted;
use super::lines::{Lines, MOST_BYTES, TOO_LARGE};
use super::{Encoding, Found, NO_TEXT, Raw, Refusal, TEXT};

/// The field that holds a file's path within the folder.
const FILE: &str = "file";

pub fn read<'a>(
    folder: &'a Path,
    wanted: Wanted<'a>,
    encoding: Option<Encoding>,
) -> Result<Found<'a>, Refusal> {
    let columns = wanted.locate(&[TEXT.to_owned(), FILE.to_owned()])?;
    let entries = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name();
    let files = entries
        .into_iter()
        .filter_entry(|entry| !is_clutter(entry))
        .filter(|entry| !entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir()));
    Ok(Box::new(files.map(move |entry| {
        let (name, text) = match &entry {
            Ok(entry) => (name_within(folder, entry.path()), read_text(entry, encoding)),
            Err(error) => {
                (name_within(folder, error.path().unwrap_or(folder)), Err(error.to_string()))
            }
        };
        let fields = text.map(|text| columns.fields(&[text, name.clone()]));
        Ok(Raw { id: name.clone().into(), place: name, fields })
    })))
}

/// What file managers and editors leave beside people's files.
fn is_clutter(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_lowercase();
    name.starts_with('.') || ["thumbs.db", "desktop.ini", "__macosx"].contains(&name.as_str())
}

/// With `/` on every system, since it is an id.
fn name_within(folder: &Path, path: &Path) -> String {
    let steps = path.strip_prefix(folder).unwrap_or(path).iter();
    steps.map(|step| step.to_string_lossy()).collect::<Vec<_>>().join("/")
}

fn read_text(entry: &DirEntry, encoding: Option<Encoding>) -> Result<String, String> {
    if !entry.file_type().is_file() {
        return Err("it is not a regular file".to_owned());
    }
    let file = File::open(entry.path()).map_err(|error| error.to_string())?;
    let mut text = String::new();
    for line in Lines::new(file, encoding) {
        text.extend([line?.text.as_str(), "\n"]);
        if text.len() > MOST_BYTES + 1 {
            return Err(TOO_LARGE.to_owned());
        }
    }
    if text.trim().is_empty() { Err(NO_TEXT.to_owned()) } else { Ok(text) }
}
