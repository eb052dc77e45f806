//! Finds out what an input holds, and gives it to the right reader.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use super::columns::Wanted;
use super::lines::{self, Line, Lines};
use super::options::{Input, Layout};
use super::raw::{Found, HEAD_BYTES, HEAD_LINES, Id, Raw, Refusal, Row, TEXT};
use super::rows::Quoting;
use super::{folder, json_lines, table, workbook};
use crate::origin::{Kind, Origin};

type AnyLines = Box<dyn Iterator<Item = Result<Line, Refusal>>>;

impl Input {
    /// A job of format version 1 `is_begun` on the likelier reading of an ambiguous table.
    pub(super) fn open<'a>(
        &'a self,
        wanted: Wanted<'a>,
        is_begun: bool,
        origin: &mut Origin,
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
        let mut lines: AnyLines = match named {
            Some(Layout::Workbook | Layout::Parquet) if !self.path.is_file() => {
                return Err("a workbook or Parquet must be a file, and not a pipe".to_owned());
            }
            Some(Layout::Workbook) => {
                let sheet = workbook::read(&self.path, self.sheet.as_deref(), wanted)?;
                origin.kinds.clone_from(&sheet.kinds);
                Box::new(sheet.lines()?)
            }
            _ if self.sheet.is_some() => return Err("only a workbook has sheets".to_owned()),
            #[cfg(feature = "parquet")]
            Some(Layout::Parquet) => return super::parquet::read(&self.path, wanted, origin),
            #[cfg(not(feature = "parquet"))]
            Some(Layout::Parquet) => return Err(crate::error::NO_PARQUET.to_owned()),
            _ => Box::new(Lines::new(source, self.encoding)),
        };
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
            Layout::Table | Layout::Workbook => {
                let or_lines = |reason| match named {
                    Some(_) => reason,
                    None => format!("{reason}; if each line is a text, add --input-format lines"),
                };
                let header =
                    table::Header::find(&head, wanted, self.header_line).map_err(or_lines)?;
                if self.header_line.is_none() && !is_begun {
                    header.check_is_no_row(&head).map_err(or_lines)?;
                }
                header.describe(origin);
                let has_tabs =
                    header.has_tabs() || TAB_EXTENSIONS.contains(&&*extension(&self.path));
                let assumed = (is_begun || !has_tabs).then_some(Quoting::Cells);
                let quoting = self.quoting.filter(|_| layout == Layout::Table);
                header.read(lines, wanted, quoting.or(assumed))
            }
            Layout::JsonLines | Layout::Parquet => Ok(json_lines::read(lines, wanted)),
            Layout::Lines => {
                origin.kinds = vec![Kind::Text];
                read_lines(lines, wanted)
            }
        }
    }

    /// The first lines, from the header's on if that is known.
    fn head(&self, lines: &mut AnyLines) -> Result<Vec<Line>, Refusal> {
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
        "xlsx" | "xlsm" => Ok(Some(Layout::Workbook)),
        "parquet" | "pq" => Ok(Some(Layout::Parquet)),
        "xls" | "ods" | "numbers" => {
            Err("this kind of workbook cannot be read; save it as .xlsx".to_owned())
        }
        _ => Err("its name does not end in .csv, .tsv, .xlsx, .parquet, .jsonl or .txt, \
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
        let raw = Raw::new(format!("line {number}"), id, number, Ok(columns.fields(&cells)));
        Ok(Raw {
            whole: wanted.whole.then(|| Row::of_cells([TEXT.to_owned()].into(), &cells)),
            ..raw
        })
    })))
}
