//! A folder: each file in it or below it is a record, in the order of their names.
//!
//! A symbolic link is followed only as far as it stays in the folder. So an archive from a stranger
//! cannot put other files into a prompt.

use std::ffi::OsStr;
use std::fs::File;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::Encoding;
use super::columns::Wanted;
use super::lines::{Lines, MOST_BYTES, TOO_LARGE};
use super::raw::{Found, Id, NO_TEXT, Raw, Refusal, TEXT};

/// The field that holds a file's path within the folder.
const FILE: &str = "file";

pub fn read<'a>(
    folder: &'a Path,
    wanted: Wanted<'a>,
    encoding: Option<Encoding>,
) -> Result<Found<'a>, Refusal> {
    let columns = wanted.locate(&[TEXT.to_owned(), FILE.to_owned()])?;
    let real_folder = folder.canonicalize().map_err(|error| error.to_string())?;
    let walk = WalkDir::new(folder).min_depth(1).follow_links(true).sort_by_file_name();
    let mut entries = walk.into_iter().filter_entry(|entry| !is_clutter(entry));
    let files = std::iter::from_fn(move || {
        loop {
            let entry = match entries.next()? {
                Ok(entry) => entry,
                Err(error) => {
                    return Some((
                        error.path().unwrap_or(folder).to_owned(),
                        Err(error.to_string()),
                    ));
                }
            };
            let is_inside =
                || entry.path().canonicalize().is_ok_and(|it| it.starts_with(&real_folder));
            if entry.path_is_symlink() && !is_inside() {
                if entry.file_type().is_dir() {
                    entries.skip_current_dir();
                }
                let fault = "it is a link that leads out of the folder; copy what it leads to";
                return Some((entry.into_path(), Err(fault.to_owned())));
            }
            if !entry.file_type().is_dir() {
                return Some((entry.path().to_owned(), read_text(&entry, encoding)));
            }
        }
    });
    Ok(Box::new(files.zip(1_u64..).map(move |((path, text), row)| {
        let name = name_within(folder, &path, |step| step.to_string_lossy().into_owned());
        let id = Id::Own(name_within(folder, &path, escaped).into());
        let fields = text.map(|text| columns.fields(&[text, name.clone()]));
        Ok(Raw::new(name, id, row, fields))
    })))
}

/// What file managers and editors leave beside people's files.
fn is_clutter(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy().to_lowercase();
    name.starts_with('.') || ["thumbs.db", "desktop.ini", "__macosx"].contains(&name.as_str())
}

/// With `/` on every system, since it is an id.
fn name_within(folder: &Path, path: &Path, spell: fn(&OsStr) -> String) -> String {
    let steps = path.strip_prefix(folder).unwrap_or(path).iter();
    steps.map(spell).collect::<Vec<_>>().join("/")
}

/// A name with `\xe9` for each byte that is not UTF-8, so that two such names stay two.
fn escaped(name: &OsStr) -> String {
    let chunks = name.as_encoded_bytes().utf8_chunks();
    chunks.map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
}

fn read_text(entry: &DirEntry, encoding: Option<Encoding>) -> Result<String, String> {
    if !entry.file_type().is_file() {
        return Err("it is not a regular file".to_owned());
    }
    let file = File::open(entry.path()).map_err(|error| error.to_string())?;
    let mut text = String::new();
    for line in Lines::new(file, encoding) {
        let line = line?;
        text += &line.text;
        if text.len() > MOST_BYTES {
            return Err(TOO_LARGE.to_owned());
        }
        text += line.ending;
    }
    if text.trim().is_empty() { Err(NO_TEXT.to_owned()) } else { Ok(text) }
}
