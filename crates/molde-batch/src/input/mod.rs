//! Reads the files that people have into records.
//!
//! A fault that leaves it clear where records begin and end spoils one record. Any other fault
//! refuses the whole input, with its line: nothing is guessed.

mod columns;
mod encoding;
mod folder;
mod json_lines;
mod lines;
mod rows;
mod table;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use self::columns::Wanted;
pub use self::encoding::{Encoding, UnknownEncoding};
use self::lines::{Line, Lines};
use crate::error::Result;
use crate::records::Record;
use crate::{Error, Output, Records, Template};

/// The one field of a line or of a file.
const TEXT: &str = "text";

/// Given nothing, a model makes something up, and that would look like any other value.
const NO_TEXT: &str = "there is no text to put in the prompt";

/// The lines in which a header is looked for.
const HEAD: usize = 50;

/// Where the records are, and which of their fields to use.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input {
    /// A file, a folder of text files, or `-` for standard input.
    pub path: PathBuf,
    /// The prompt, which names the fields.
    pub template: Template,
    /// The field that identifies a record. By default it is `id`, or else the record's number.
    pub id: Option<String>,
    /// How a file holds its records. By default its extension says.
    pub layout: Option<Layout>,
    /// The encoding of files with no byte-order mark. By default it is UTF-8.
    pub encoding: Option<Encoding>,
}

/// How a file holds its records.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Layout {
    /// Rows under a header, separated by commas, semicolons, tabs or bars.
    Table,
    /// One JSON object a line.
    JsonLines,
    /// One text a line.
    Lines,
}

/// Why the whole input is refused.
type Refusal = String;

/// Records as they are read, before their text is tidied.
type Found<'a> = Box<dyn Iterator<Item = Result<Raw, Refusal>> + 'a>;

struct Raw {
    /// Where to look for it, such as `line 7`.
    place: String,
    id: Value,
    fields: Result<Vec<String>, String>,
}

impl Input {
    /// An input with the default id, layout and encoding.
    pub fn new(path: impl Into<PathBuf>, template: Template) -> Self {
        Self { path: path.into(), template, id: None, layout: None, encoding: None }
    }

    /// Sets [`id`](Self::id).
    #[must_use]
    pub fn with_id(mut self, id: impl Into<String>) -> Self {
        self.id = Some(id.into());
        self
    }

    /// Sets [`layout`](Self::layout).
    #[must_use]
    pub fn with_layout(mut self, layout: Layout) -> Self {
        self.layout = Some(layout);
        self
    }

    /// Sets [`encoding`](Self::encoding).
    #[must_use]
    pub fn with_encoding(mut self, encoding: Encoding) -> Self {
        self.encoding = Some(encoding);
        self
    }

    /// Reads all of the input. The records are kept on the disk of `output`, not in memory.
    pub fn read(&self, output: &Output) -> Result<Records> {
        let refuse = |reason| Error::Input { path: self.path.clone(), reason };
        output.check_is_outside(&self.path)?;
        let mut records = Records::new(self.template.clone(), output.folder())?;
        for raw in self.open(&mut records.title_lines).map_err(refuse)? {
            let Raw { place, id, fields } = raw.map_err(refuse)?;
            let fields = fields.and_then(tidy).map_err(|fault| format!("{place}: {fault}"));
            records.push(&Record { id, fields })?;
        }
        match records.first_fault() {
            None if records.count() == 0 => Err(refuse("it has no records".to_owned())),
            Some(fault) if records.unusable() == records.count() => {
                Err(refuse(format!("no record can be used; {fault}")))
            }
            _ => Ok(records),
        }
    }

    fn open(&self, title_lines: &mut u64) -> Result<Found<'_>, Refusal> {
        let wanted = Wanted { fields: self.template.names(), id: self.id.as_deref() };
        if self.path.is_dir() {
            return folder::read(&self.path, wanted, self.encoding);
        }
        let source: Box<dyn Read> = match self.path == Path::new("-") {
            true => Box::new(io::stdin()),
            false => Box::new(File::open(&self.path).map_err(|error| error.to_string())?),
        };
        let named = self.layout.map_or_else(|| layout_of(&self.path), |layout| Ok(Some(layout)))?;
        let mut lines = Lines::new(source, self.encoding);
        let head: Vec<_> = lines.by_ref().take(HEAD).collect::<Result<_, _>>()?;
        let Some(first) = head.iter().find(|line| !line.is_blank()).or(head.get(HEAD - 1)) else {
            return Err("it is empty".to_owned());
        };
        if first.text.matches('\0').count() * 3 > first.text.len() {
            return Err(lines::HAS_NUL.to_owned());
        }
        let layout = named.unwrap_or_else(|| match table::is_one(&head, wanted) {
            true => Layout::Table,
            false => Layout::Lines,
        });
        let lines = head.clone().into_iter().map(Ok).chain(lines);
        match layout {
            Layout::Table => {
                let header = table::Header::find(&head, wanted).map_err(|reason| match named {
                    Some(_) => reason,
                    None => format!("{reason}; if each line is a text, add --input-format lines"),
                })?;
                *title_lines = header.title_lines;
                header.read(lines, wanted)
            }
            Layout::JsonLines => Ok(json_lines::read(lines, wanted)),
            Layout::Lines => read_lines(lines, wanted),
        }
    }
}

/// `None` for plain text, which may be a table or lines.
fn layout_of(path: &Path) -> Result<Option<Layout>, Refusal> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
    match extension.as_str() {
        "csv" | "tsv" | "tab" | "psv" => Ok(Some(Layout::Table)),
        "jsonl" | "ndjson" | "json" => Ok(Some(Layout::JsonLines)),
        "txt" | "text" | "log" => Ok(None),
        "xlsx" | "xls" | "ods" | "numbers" => {
            Err("a workbook cannot be read; save the sheet as CSV UTF-8".to_owned())
        }
        _ => Err("its name does not end in .csv, .tsv, .jsonl or .txt, \
                  so say what it holds (--input-format)"
            .to_owned()),
    }
}

/// Each line that is not blank is a record, and its number is the id.
fn read_lines<'a>(
    lines: impl Iterator<Item = Result<Line, Refusal>> + 'a,
    wanted: Wanted<'a>,
) -> Result<Found<'a>, Refusal> {
    let columns = wanted.locate(&[TEXT.to_owned()])?;
    let lines = lines.filter(|line| !line.as_ref().is_ok_and(Line::is_blank));
    Ok(Box::new(lines.map(move |line| {
        let Line { number, text } = line?;
        let cells = [text];
        let id = columns.id(&cells).unwrap_or(number.into());
        Ok(Raw { place: format!("line {number}"), id, fields: Ok(columns.fields(&cells)) })
    })))
}

/// The same words give the same prompt, whatever program saved them.
fn tidy(fields: Vec<String>) -> Result<Vec<String>, String> {
    if fields.iter().any(|field| field.contains('\0')) {
        return Err(lines::HAS_NUL.to_owned());
    }
    if fields.iter().all(|field| field.trim().is_empty()) {
        return Err(NO_TEXT.to_owned());
    }
    let plain = |field: &String| {
        let lines: Vec<_> = field.trim().lines().map(str::trim_end).collect();
        lines.join("\n").replace('\u{a0}', " ")
    };
    Ok(fields.iter().map(|field| plain(field).nfc().collect()).collect())
}
