//! Lines to rows of cells, with no quote left to chance.
//!
//! The `csv` crate finds a reading for any text: after one unclosed quote, it takes the rest of the
//! file for a single cell. So lines reach it through a check that follows the quotes.

use std::io::{self, Cursor, Read};

use super::Refusal;
use super::lines::{Line, MOST_BYTES, TOO_LARGE};

/// Stands for the separator of a table with one column, in which a comma is only text.
pub const NO_SEPARATOR: u8 = 0x1f;

const QUOTING: &str = "put quotes around the whole cell, and double those inside it";

pub struct Row {
    /// The line on which it starts.
    pub line: u64,
    pub separator: u8,
    /// Without the spaces around them.
    pub cells: Vec<String>,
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
    separator: u8,
) -> impl Iterator<Item = Result<Row, Refusal>> {
    let quotes = Quotes { separator: separator.into(), ..Quotes::default() };
    let mut reader = csv::ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .from_reader(Checked { lines, quotes, unread: Cursor::default() });
    let mut record = csv::StringRecord::new();
    let rows = std::iter::from_fn(move || match reader.read_record(&mut record) {
        Ok(false) => None,
        Ok(true) => {
            // It is given one line at a time, so it has read nothing beyond this row.
            let Quotes { row_line, has_stray, .. } = reader.get_ref().quotes;
            let cells = record.iter().map(|cell| cell.trim().to_owned()).collect();
            let fault = has_stray.then(|| format!("text follows a closing quote; {QUOTING}"));
            Some(Ok(Row { line: row_line, separator, cells, fault }))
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
                None if self.quotes.state == State::Quoted => Err(self.quotes.unclosed()),
                None => Ok(String::new()),
            };
            self.unread = Cursor::new(text.map_err(io::Error::other)?);
        }
        self.unread.read(buffer)
    }
}

#[derive(Clone, Copy, Default)]
struct Quotes {
    separator: char,
    state: State,
    row_line: u64,
    row_bytes: usize,
    /// Where the present cell's quote opened.
    quote_line: u64,
    /// Whether a cell of this row goes on after its closing quote.
    has_stray: bool,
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
        if self.state != State::Quoted {
            *self = Self { separator: self.separator, row_line: line.number, ..Self::default() };
        }
        self.row_bytes += line.text.len() + 1;
        if self.row_bytes > MOST_BYTES + 1 {
            return Err(format!("line {}: {TOO_LARGE}; is a quote left open?", self.row_line));
        }
        let mut kept = String::with_capacity(line.text.len() + 1);
        for character in line.text.chars() {
            self.state = match (self.state, character) {
                (State::Quoted, '"') => State::AtQuote,
                (State::Quoted, _) | (State::AtQuote, '"') => State::Quoted,
                _ if character == self.separator => State::BeforeCell,
                (State::BeforeCell, ' ') => continue,
                (State::BeforeCell, '"') => {
                    self.quote_line = line.number;
                    State::Quoted
                }
                (State::BeforeCell | State::Plain, _) => State::Plain,
                (State::AtQuote | State::AfterCell, ' ') => State::AfterCell,
                // This quote belongs to a later row, which the cell has swallowed.
                _ if self.quote_line < line.number => return Err(self.unclosed()),
                _ => {
                    self.has_stray = true;
                    State::Plain
                }
            };
            kept.push(character);
        }
        Ok(kept + "\n")
    }

    fn unclosed(&self) -> Refusal {
        format!("line {}: a quote opens a cell and nothing closes it; {QUOTING}", self.quote_line)
    }
}
