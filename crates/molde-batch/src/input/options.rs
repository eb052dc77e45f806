//! What a job is told about its input.

use std::path::PathBuf;

use super::encoding::Encoding;
use super::rows::Quoting;
use crate::Template;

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
    /// The sheet of a workbook. By default it is the one that has the prompt's columns.
    pub sheet: Option<String>,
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
    /// An Excel workbook, `.xlsx`.
    Workbook,
    /// A Parquet file. It needs the feature `parquet`.
    Parquet,
}

impl Input {
    /// An input with the default id, layout and encoding.
    pub fn new(path: impl Into<PathBuf>, template: Template) -> Self {
        let (id, layout, encoding, quoting, header_line, sheet) = Default::default();
        Self { path: path.into(), template, id, layout, encoding, quoting, header_line, sheet }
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

    /// Sets [`sheet`](Self::sheet).
    #[must_use]
    pub fn with_sheet(mut self, sheet: impl Into<String>) -> Self {
        self.sheet = Some(sheet.into());
        self
    }

    /// Sets [`header_line`](Self::header_line).
    #[must_use]
    pub fn with_header_line(mut self, header_line: u64) -> Self {
        self.header_line = Some(header_line);
        self
    }
}
