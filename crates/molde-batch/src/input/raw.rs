//! A record as a reader finds it, and what all the readers share.

use std::rc::Rc;

use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

/// The one field of a line or of a file.
pub(super) const TEXT: &str = "text";

/// Given nothing, a model makes something up, and that would look like any other value.
pub(super) const NO_TEXT: &str = "there is no text to put in the prompt";

/// A header is looked for in so many lines, or in as many as it takes to have so many bytes.
pub(super) const HEAD_LINES: usize = 50;
pub(super) const HEAD_BYTES: usize = 1 << 20;

/// What a record says of its id.
pub enum Id {
    /// Null if the cell or the field is empty.
    Own(Value),
    Absent,
    /// The record could not be read far enough to tell.
    Unread,
    /// It stands in results that are written already.
    Settled(Value),
}

/// Why the whole input is refused.
pub(super) type Refusal = String;

/// Records as they are read, before their text is tidied.
pub(super) type Found<'a> = Box<dyn Iterator<Item = Result<Raw, Refusal>> + 'a>;

pub(super) struct Raw {
    /// Where to look for it, such as `line 7`.
    pub place: String,
    pub id: Id,
    /// From 1, and from below the header. Rows that hold no record count too.
    pub row: u64,
    pub fields: Result<Vec<String>, String>,
    pub equals_header: bool,
    /// All that it has, if that is wanted.
    pub whole: Option<Row>,
}

/// A row of a table, or the members of an object.
pub(super) struct Row {
    pub names: Rc<[String]>,
    pub values: Vec<Value>,
    /// Whether the values are a table's cells, and so strings whatever they mean.
    pub is_text: bool,
}

impl Row {
    pub fn of_cells(names: Rc<[String]>, cells: &[String]) -> Self {
        Self { names, values: cells.iter().map(|cell| cell[..].into()).collect(), is_text: true }
    }
}

/// The same words give the same text, whatever program saved them.
pub(super) fn plain(text: &str) -> String {
    let lines: Vec<_> = text.trim().lines().map(str::trim_end).collect();
    lines.join("\n").replace('\u{a0}', " ").nfc().collect()
}

impl Raw {
    pub fn new(place: String, id: Id, row: u64, fields: Result<Vec<String>, String>) -> Self {
        Self { place, id, row, fields, equals_header: false, whole: None }
    }

    pub fn is_numbered(&self) -> bool {
        matches!(self.id, Id::Own(Value::Null) | Id::Absent | Id::Unread)
    }

    /// The record's own id, or else the number of its row.
    pub fn id(&self) -> Value {
        match &self.id {
            Id::Own(id) | Id::Settled(id) if !self.is_numbered() => id.clone(),
            _ => self.row.into(),
        }
    }
}
