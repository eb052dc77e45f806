//! Lines to rows of cells, with no quote left to chance.
//!
//! The `csv` crate finds a reading for any text: after one unclosed quote, it takes the rest of the
//! file for a single cell. So lines reach it through a check that follows the quotes.

use std::io::{self, Cursor, Read};

use super::lines::{Line, MOST_BYTES, TOO_LARGE};
use super::raw::Refusal;

/// Stands for the separator of a table with one column, in which a comma is only text.
pub const NO_SEPARATOR: u8 = 0x1f;

/// More than any spreadsheet has. A row's further cells are only counted.
const MOST_CELLS: usize = 1 << 16;

const QUOTING: &str = "put quotes around the whole cell, and double those inside it";

/// What a double quote means in a table.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub enum Quoting {
    /// It encloses a cell that has a separator, a line break or a quote, as spreadsheets write.
    Cells,
    /// It is text like any other, as databases and `awk` write. Each line is a row.
    None,
}

/// How a table is written.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub separator: u8,
    /// `None` if it may be either. Quotes then enclose cells, unless that leaves a doubt.
    pub quoting: Option<Quoting>,
    /// The cells in a row, by which a doubt shows.
    pub width: usize,
}

pub struct Row {
    /// The line on which it starts.
    pub line: u64,
    /// Its place among the rows, from 0. Empty ones count.
    pub index: u64,
    pub separator: u8,
    /// How many cells it has.
    pub width: usize,
    /// Without the spaces around them.
    pub cells: Vec<String>,
    /// The same with the whitespace around them, if any has some.
    pub untrimmed: Option<Vec<String>>,
    pub fault: Option<String>,
}

impl Row {
    pub fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }
}

/// The rows that have anything in them.
pub fn read(
    lines: impl Iterator<Item = Result<Line, Refusal>>,
    dialect: Dialect,
) -> impl Iterator<Item = Result<Row, Refusal>> {
    let (separator, quotes) =
        (dialect.separator, Quotes { dialect, rows: 0, row: Open::default() });
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .quoting(dialect.quoting != Some(Quoting::None))
        .has_headers(false)
        .flexible(true)
        .from_reader(Checked { lines, quotes, unread: Cursor::default() });
    let mut record = csv::StringRecord::new();
    let rows = std::iter::from_fn(move || match reader.read_record(&mut record) {
        Ok(false) => None,
        Ok(true) => {
            // It is given one line at a time, so it has read nothing beyond this row.
            let Quotes { rows, row: Open { line, has_stray, .. }, .. } = reader.get_ref().quotes;
            let given = || record.iter().take(MOST_CELLS);
            let cells: Vec<_> = given().map(|cell| cell.trim().to_owned()).collect();
            let untrimmed = given().ne(&cells).then(|| given().map(str::to_owned).collect());
            let fault = has_stray.then(|| format!("text follows a closing quote; {QUOTING}"));
            Some(Ok(Row {
                line,
                index: rows - 1,
                separator,
                width: record.len(),
                cells,
                untrimmed,
                fault,
            }))
        }
        Err(error) => Some(Err(error.to_string())),
    });
    rows.filter(|row| !row.as_ref().is_ok_and(|row| row.filled() == 0))
}

struct Checked<I> {
    lines: I,
    quotes: Quotes,
    unread: Cursor<String>,
}

impl<I: Iterator<Item = Result<Line, Refusal>>> Read for Checked<I> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unread.position() == self.unread.get_ref().len() as u64 {
            let text = match self.lines.next() {
                Some(line) => line.and_then(|line| self.quotes.follow(&line)),
                None if self.quotes.row.state == State::Quoted => Err(self.quotes.unclosed()),
                None => Ok(String::new()),
            };
            self.unread = Cursor::new(text.map_err(io::Error::other)?);
        }
        self.unread.read(buffer)
    }
}

#[derive(Clone, Copy)]
struct Quotes {
    dialect: Dialect,
    /// How many have begun.
    rows: u64,
    row: Open,
}

/// The row that is being read.
#[derive(Clone, Copy, Default)]
struct Open {
    state: State,
    line: u64,
    bytes: usize,
    /// Where the present cell's quote opened.
    quote_line: u64,
    /// Whether a cell goes on after its closing quote.
    has_stray: bool,
    /// Whether some line of it would be no whole row, were quotes only text.
    needs_quotes: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    BeforeCell,
    Plain,
    Quoted,
    /// After a quote that either closes the cell or is doubled.
    AtQuote,
    AfterCell,
}

impl Quotes {
    /// The line without the spaces before each cell, which would hide an opening quote from `csv`.
    fn follow(&mut self, line: &Line) -> Result<String, Refusal> {
        if self.row.state != State::Quoted {
            (self.rows, self.row) = (self.rows + 1, Open { line: line.number, ..Open::default() });
        }
        self.row.bytes += line.text.len() + 1;
        if self.row.bytes > MOST_BYTES + 1 {
            return Err(format!("line {}: {TOO_LARGE}; is a quote left open?", self.row.line));
        }
        let Dialect { separator, quoting, width } = self.dialect;
        if quoting == Some(Quoting::None) {
            return Ok(line.text.clone() + "\n");
        }
        let mut kept = String::with_capacity(line.text.len() + 1);
        for character in line.text.chars() {
            self.row.state = match (self.row.state, character) {
                (State::Quoted, '"') => State::AtQuote,
                (State::Quoted, _) | (State::AtQuote, '"') => State::Quoted,
                _ if character == char::from(separator) => State::BeforeCell,
                (State::BeforeCell, ' ') => continue,
                (State::BeforeCell, '"') => {
                    self.row.quote_line = line.number;
                    State::Quoted
                }
                (State::BeforeCell | State::Plain, _) => State::Plain,
                (State::AtQuote | State::AfterCell, ' ') => State::AfterCell,
                // This quote belongs to a later row, which the cell has swallowed.
                _ if self.row.quote_line < line.number => return Err(self.unclosed()),
                _ if quoting.is_none() => return Err(self.doubt("text follows a closing quote")),
                _ => {
                    self.row.has_stray = true;
                    State::Plain
                }
            };
            kept.push(character);
        }
        let cells = line.text.bytes().filter(|&byte| byte == separator).count() + 1;
        self.row.needs_quotes |= cells != width && !line.is_blank();
        let has_joined_lines = self.row.state != State::Quoted && self.row.line < line.number;
        if quoting.is_none() && has_joined_lines && !self.row.needs_quotes {
            let finding = format!("a quote joins the rows down to line {} into one", line.number);
            return Err(self.doubt(&finding));
        }
        Ok(kept + if self.row.state == State::Quoted { line.ending } else { "\n" })
    }

    fn unclosed(&self) -> Refusal {
        const FINDING: &str = "a quote opens a cell and nothing closes it";
        match self.dialect.quoting {
            Some(_) => format!("line {}: {FINDING}; {QUOTING}", self.row.quote_line),
            None => self.doubt(FINDING),
        }
    }

    fn doubt(&self, finding: &str) -> Refusal {
        format!(
            "line {}: {finding}. If quotes are only text in this file, add --quoting none; \
             if they enclose cells, as a spreadsheet writes them, add --quoting cells",
            self.row.quote_line
        )
    }
}
