//! A table: finds its header and its separator, and reads the rows below.
//!
//! The job says which columns it needs, so nothing is left to statistics: the header is the row
//! that has them, and the separator is the one that shows them.

use std::cmp::Reverse;
use std::rc::Rc;

use super::columns::Wanted;
use super::lines::Line;
use super::raw::{self, Found, HEAD_BYTES, Id, Raw, Refusal, TEXT};
use super::rows::{self, Dialect, NO_SEPARATOR, Quoting, Row};
use crate::origin::Origin;

const SEPARATORS: [u8; 4] = *b",;\t|";

pub struct Header {
    row: Row,
    title_lines: u64,
}

/// Whether plain text is a table, as Excel saves one when it is asked for Unicode or for tabs.
pub fn is_one(head: &[Line], wanted: Wanted<'_>) -> bool {
    if let Ok(header) = Header::find(head, wanted, None) {
        // A line of prose may well have the word `text` after a comma.
        let is_plain = |name: &str| name.eq_ignore_ascii_case(TEXT);
        return header.row.separator == b'\t' || !wanted.names().all(is_plain);
    }
    let rows: Vec<_> = split(head, b'\t').map_while(Result::ok).collect();
    rows.len() > 1 && rows[0].filled() > 1 && rows.iter().all(|row| row.cells.len() > 1)
}

impl Header {
    /// Looks only at the given `line`, if there is one.
    pub fn find(head: &[Line], wanted: Wanted<'_>, line: Option<u64>) -> Result<Self, Refusal> {
        let mut readings = readings(head);
        readings.retain(|row| line.is_none_or(|line| row.line == line));
        let is_complete = |row: &&Row| wanted.count_among(&row.cells) == wanted.names().count();
        // Below a row as wide as itself, a row is data, even if it holds the right words.
        let is_under_title = |row: &&Row| {
            let mut above = readings.iter().take_while(|other| other.line < row.line);
            above.all(|other| is_remark(other) || other.filled() < row.filled().max(2))
        };
        let candidates = readings.iter().filter(is_complete).filter(is_under_title);
        // A lone word may be a title, so a row of several names comes first.
        let Some(found) = candidates.min_by_key(|row| row.filled() < 2) else {
            return Err(explain_absence(head, &readings, wanted));
        };
        let separator = if found.cells.len() == 1 { NO_SEPARATOR } else { found.separator };
        let title = head.iter().filter(|line| line.number < found.line);
        Ok(Self {
            row: Row {
                separator,
                cells: found.cells.clone(),
                untrimmed: None,
                fault: None,
                ..*found
            },
            title_lines: title.filter(|line| !line.text.starts_with("sep=")).count() as u64,
        })
    }

    pub fn describe(&self, origin: &mut Origin) {
        (origin.title_lines, origin.separator) = (self.title_lines, Some(self.row.separator));
        origin.kinds.resize(self.row.cells.len(), Default::default());
    }

    pub fn has_tabs(&self) -> bool {
        self.row.separator == b'\t'
    }

    /// In one column, a title looks like any row, and a row may hold just the column's name.
    pub fn check_is_no_row(&self, head: &[Line]) -> Result<(), Refusal> {
        let Row { line, cells, .. } = &self.row;
        let above =
            split(head, SEPARATORS[0]).map_while(Result::ok).take_while(|it| it.line < *line);
        let mut doubtful = above.filter(|row| !is_remark(row) && !row.cells[0].starts_with("sep="));
        match doubtful.next().filter(|_| self.row.filled() == 1) {
            None => Ok(()),
            Some(first) => Err(format!(
                "line {line}: {:?} may be the header, under a title, or a row under the header {:?}; \
                 add --header-line {line}, or name the right column in the prompt",
                cells.concat(),
                first.cells[0].chars().take(60).collect::<String>(),
            )),
        }
    }

    pub fn read<'a>(
        self,
        lines: impl Iterator<Item = Result<Line, Refusal>> + 'a,
        wanted: Wanted<'_>,
        quoting: Option<Quoting>,
    ) -> Result<Found<'a>, Refusal> {
        let Row { line: first, separator, width, cells: names, .. } = self.row;
        let columns = wanted.locate(&names).map_err(|reason| format!("line {first}: {reason}"))?;
        let lines = lines.skip_while(move |line| line.as_ref().is_ok_and(|it| it.number < first));
        let rows = rows::read(lines, Dialect { separator, quoting, width }).skip(1);
        let (wants_whole, names) = (wanted.whole, Rc::<[String]>::from(names));
        let records = rows.map(move |row| {
            let Row { line, index, width: found, cells, untrimmed, fault, .. } = row?;
            let fields = match fault {
                Some(fault) => Err(fault),
                None if found == width => Ok(columns.fields(untrimmed.as_ref().unwrap_or(&cells))),
                None => Err(format!(
                    "the header has {width} cells and this row has {found}; \
                     a cell with a separator or a line break in it needs quotes"
                )),
            };
            let id = columns.id(&cells).map_or(Id::Absent, Id::Own);
            Ok(Raw {
                equals_header: cells == *names,
                whole: wants_whole.then(|| raw::Row::of_cells(names.clone(), &cells)),
                ..Raw::new(format!("line {line}"), id, index, fields)
            })
        });
        // Exports that were joined end to end repeat their header. One word may well be a record.
        let is_header = move |raw: &Raw| raw.equals_header && width > 1;
        Ok(Box::new(records.filter(move |raw| !raw.as_ref().is_ok_and(is_header))))
    }
}

fn split(head: &[Line], separator: u8) -> impl Iterator<Item = Result<Row, Refusal>> {
    let start = |line @ Line { text, .. }: &Line| {
        Ok(Line { text: text[..text.floor_char_boundary(HEAD_BYTES)].to_owned(), ..*line })
    };
    rows::read(
        head.iter().map(start),
        Dialect { separator, quoting: Some(Quoting::Cells), width: 0 },
    )
}

/// The first rows as each separator would split them: by line, and the widest first.
fn readings(head: &[Line]) -> Vec<Row> {
    let mut readings: Vec<_> =
        SEPARATORS.into_iter().flat_map(|each| split(head, each).map_while(Result::ok)).collect();
    readings.sort_by_key(|row| (row.line, Reverse(row.cells.len())));
    readings
}

fn is_remark(row: &Row) -> bool {
    // A lone `#` is the name of a column of numbers.
    row.cells[0].strip_prefix('#').is_some_and(|rest| rest.starts_with(['#', ' ']))
}

/// Lists the columns of the row that looks most like a header.
fn explain_absence(head: &[Line], readings: &[Row], wanted: Wanted<'_>) -> Refusal {
    let heads_a_table = |row: &&Row| {
        let mut below = readings.iter().filter(|other| other.line > row.line);
        let next = below.find(|other| other.separator == row.separator);
        row.filled() > 1 && next.is_none_or(|next| next.cells.len() == row.cells.len())
    };
    let rows = || readings.iter().filter(|row| !is_remark(row));
    let Some(row) = rows().find(heads_a_table).or(rows().next()) else {
        let first = split(head, SEPARATORS[0]).find_map(Result::err);
        return first.unwrap_or_else(|| "it has no header".to_owned());
    };
    match wanted.locate(&row.cells) {
        Err(reason) => format!("line {}: {reason}", row.line),
        Ok(_) => format!(
            "line {} looks like the header, but a row above it is as wide; \
             delete the lines above the header",
            row.line
        ),
    }
}
