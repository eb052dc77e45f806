//! Reads the files that people have into records.
//!
//! A fault that leaves it clear where records begin and end spoils one record. Any other fault
//! refuses the whole input, with its line: nothing is guessed.

mod columns;
mod encoding;
mod folder;
mod json_lines;
mod label_text;
mod labels;
mod lines;
mod raw;
mod rows;
mod table;
mod version_1;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use molde_engine::Format;

use self::columns::Wanted;
pub use self::encoding::{Encoding, UnknownEncoding};
use self::labels::{Label, LabelReader};
use self::lines::{Line, Lines};
use self::raw::{Found, HEAD_BYTES, HEAD_LINES, Id, NO_TEXT, Raw, Refusal, TEXT, plain};
pub use self::rows::Quoting;
use crate::error::Result;
use crate::records::Record;
use crate::{Error, Labelled, Output, Records, Template};

/// So many rows with empty labels, at the end of a file, may be rows that nobody has got to.
const SUSPICIOUSLY_EMPTY: usize = 20;

/// Where the records are, and which of their fields to use.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Input {
    /// A file, a folder of text files, or `-` for standard input.
    pub path: PathBuf,
    /// The prompt, which names the fields.
    pub template: Template,
    /// The field that identifies a record. By default it is `id`. A record without it gets the
    /// number of its row.
    pub id: Option<String>,
    /// How a file holds its records. By default its extension says.
    pub layout: Option<Layout>,
    /// The encoding of files with no byte-order mark. By default it is UTF-8.
    pub encoding: Option<Encoding>,
    /// What a quote means in a table. By default it encloses a cell, and a table with tabs that
    /// may have been written otherwise is refused.
    pub quoting: Option<Quoting>,
    /// The line of a table's header, from 1. By default it is found.
    pub header_line: Option<u64>,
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

impl Raw {
    fn into_record(self) -> Record {
        let (id, place) = (self.id(), self.place);
        let tidied = self.fields.as_deref().map_err(String::clone).and_then(tidy);
        let given = self.fields.ok().filter(|given| tidied.as_ref().is_ok_and(|it| it != given));
        Record { id, fields: tidied.map_err(|fault| format!("{place}: {fault}")), given }
    }
}

impl Input {
    /// An input with the default id, layout and encoding.
    pub fn new(path: impl Into<PathBuf>, template: Template) -> Self {
        let (id, layout, encoding, quoting, header_line) = Default::default();
        Self { path: path.into(), template, id, layout, encoding, quoting, header_line }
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

    /// Sets [`quoting`](Self::quoting).
    #[must_use]
    pub fn with_quoting(mut self, quoting: Quoting) -> Self {
        self.quoting = Some(quoting);
        self
    }

    /// Sets [`header_line`](Self::header_line).
    #[must_use]
    pub fn with_header_line(mut self, header_line: u64) -> Self {
        self.header_line = Some(header_line);
        self
    }

    /// The template, filled in with the first record that can be used.
    pub fn first_prompt(&self) -> Result<String> {
        let refuse = |reason| Error::Input { path: self.path.clone(), reason };
        for raw in self.open(self.wanted(), false, &mut 0).map_err(refuse)? {
            if let Ok(fields) = raw.map_err(refuse)?.into_record().fields {
                return Ok(self.template.fill(&fields));
            }
        }
        Err(refuse("no record can be used".to_owned()))
    }

    /// Reads all of the input. The records are kept on the disk of `output`, not in memory.
    pub fn read(&self, output: &Output) -> Result<Records> {
        let refuse = |reason| Error::Input { path: self.path.clone(), reason };
        output.check_is_outside(&self.path)?;
        let mut records = Records::new(self.template.clone(), output.folder())?;
        let mut found = self
            .open(self.wanted(), output.is_version_1(), &mut records.title_lines)
            .map_err(refuse)?;
        if output.is_version_1() {
            found = version_1::renumber(found, self.id.is_some(), self.path.is_dir());
        }
        for raw in found {
            let raw = raw.map_err(refuse)?;
            records.numbered += u64::from(raw.is_numbered());
            records.push(&raw.into_record())?;
        }
        if let Some(id) = &self.id
            && records.numbered() == records.count()
            && records.unusable() < records.count()
        {
            return Err(refuse(format!("no record has the id {id:?}")));
        }
        match records.first_fault() {
            None if records.count() == 0 => Err(refuse("it has no records".to_owned())),
            Some(fault) if records.unusable() == records.count() => {
                Err(refuse(format!("no record can be used; {fault}")))
            }
            _ => Ok(records),
        }
    }

    /// Reads all of the input, with each record's label for `format`. Any fault refuses it all.
    ///
    /// Each of `renamed` is the name of a field, such as `address.city`, and of the column that holds it.
    pub fn read_labelled(&self, format: &Format, renamed: &[(String, String)]) -> Result<Labelled> {
        let refuse = |reason| Error::Input { path: self.path.clone(), reason };
        let reader = LabelReader::new(format, renamed, self.template.names()).map_err(refuse)?;
        let (template, cells) = (self.template.clone(), reader.cells.clone());
        let mut labelled = Labelled { rows: Vec::new(), template, cells, unlabelled: 0 };
        let mut empty_places = Vec::new();
        for raw in
            self.open(Wanted { whole: true, ..self.wanted() }, false, &mut 0).map_err(refuse)?
        {
            let mut raw = raw.map_err(refuse)?;
            let (row, place) = (raw.whole.take(), raw.place.clone());
            let record = raw.into_record();
            let label = row.as_ref().map(|row| reader.read(row)).transpose();
            match (label.map_err(|fault| refuse(format!("{place}: {fault}")))?, &record.fields) {
                (Some(Label::Absent), _) | (None, Ok(_)) => labelled.unlabelled += 1,
                (_, Err(fault)) => return Err(refuse(fault.clone())),
                (Some(Label::Given(value)), _) => {
                    empty_places.clear();
                    labelled.push(record, value);
                }
                (Some(Label::Empty(value)), _) => {
                    empty_places.push(place);
                    labelled.push(record, value);
                }
            }
        }
        match empty_places.first().filter(|_| empty_places.len() >= SUSPICIOUSLY_EMPTY) {
            Some(place) => Err(refuse(format!(
                "from {place} on, all labels are empty, which may mean null or no label; \
                 write null in the last row, or delete the rows that nobody has labelled"
            ))),
            None if labelled.rows.is_empty() => Err(refuse(reader.hint())),
            None => Ok(labelled),
        }
    }

    fn wanted(&self) -> Wanted<'_> {
        Wanted { fields: self.template.names(), id: self.id.as_deref(), whole: false }
    }

    /// A job of format version 1 `is_begun` on the likelier reading of an ambiguous table.
    fn open<'a>(
        &'a self,
        wanted: Wanted<'a>,
        is_begun: bool,
        title_lines: &mut u64,
    ) -> Result<Found<'a>, Refusal> {
        if self.path.is_dir() {
            return folder::read(&self.path, wanted, self.encoding);
        }
        let source: Box<dyn Read> = if self.path == Path::new("-") {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(&self.path).map_err(|error| error.to_string())?)
        };
        let named = self.layout.map_or_else(|| layout_of(&self.path), |layout| Ok(Some(layout)))?;
        let mut lines = Lines::new(source, self.encoding);
        let head = self.head(&mut lines)?;
        let Some(first) = head.iter().find(|line| !line.is_blank()).or(head.get(HEAD_LINES - 1))
        else {
            return Err("it is empty".to_owned());
        };
        if first.text.matches('\0').count() * 3 > first.text.len() {
            return Err(lines::HAS_NUL.to_owned());
        }
        let layout = named.unwrap_or_else(|| {
            if table::is_one(&head, wanted) { Layout::Table } else { Layout::Lines }
        });
        let lines = head.clone().into_iter().map(Ok).chain(lines);
        match layout {
            Layout::Table => {
                let or_lines = |reason| match named {
                    Some(_) => reason,
                    None => format!("{reason}; if each line is a text, add --input-format lines"),
                };
                let header =
                    table::Header::find(&head, wanted, self.header_line).map_err(or_lines)?;
                if self.header_line.is_none() && !is_begun {
                    header.check_is_no_row(&head).map_err(or_lines)?;
                }
                *title_lines = header.title_lines;
                let has_tabs =
                    header.has_tabs() || TAB_EXTENSIONS.contains(&&*extension(&self.path));
                let assumed = (is_begun || !has_tabs).then_some(Quoting::Cells);
                header.read(lines, wanted, self.quoting.or(assumed))
            }
            Layout::JsonLines => Ok(json_lines::read(lines, wanted)),
            Layout::Lines => read_lines(lines, wanted),
        }
    }

    /// The first lines, from the header's on if that is known.
    fn head(&self, lines: &mut Lines<impl Read>) -> Result<Vec<Line>, Refusal> {
        let (mut head, mut bytes) = (Vec::new(), 0);
        while head.len() < HEAD_LINES
            && bytes < HEAD_BYTES
            && let Some(line) = lines.next().transpose()?
        {
            if self.header_line.is_none_or(|header| line.number >= header) {
                bytes += line.text.len();
                head.push(line);
            }
        }
        Ok(head)
    }
}

const TAB_EXTENSIONS: [&str; 2] = ["tsv", "tab"];

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// `None` for plain text, which may be a table or lines.
fn layout_of(path: &Path) -> Result<Option<Layout>, Refusal> {
    match extension(path).as_str() {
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
        let Line { number, text, .. } = line?;
        let cells = [text];
        let id = Id::Own(columns.id(&cells).unwrap_or(number.into()));
        Ok(Raw::new(format!("line {number}"), id, number, Ok(columns.fields(&cells))))
    })))
}

fn tidy(fields: &[String]) -> Result<Vec<String>, String> {
    if fields.iter().any(|field| field.contains('\0')) {
        return Err(lines::HAS_NUL.to_owned());
    }
    if fields.iter().all(|field| field.trim().is_empty()) {
        return Err(NO_TEXT.to_owned());
    }
    Ok(fields.iter().map(|field| plain(field)).collect())
}
