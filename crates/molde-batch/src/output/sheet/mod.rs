//! The results as a sheet: the input's columns, and then a column for each member of the values.
//!
//! Only the last result settles which columns there are, so a sheet is made at the end of a run, in two passes.

mod columns;
mod explode;
mod guard;
#[cfg(feature = "parquet")]
mod parquet;
mod rows;
mod text;
#[cfg(feature = "parquet")]
mod types;
mod workbook;

use std::path::Path;

use tempfile::NamedTempFile;

pub(crate) use self::rows::Sheet;
pub(super) use self::workbook::{MOST_WORKBOOK_ROWS, TOO_MANY_ROWS};
use super::whole_file::{draft_in, folder_of};
use crate::Error;
use crate::error::Result;

#[derive(Clone, Copy, Debug)]
pub(crate) enum SheetKind {
    Csv,
    Tsv,
    Workbook,
    #[cfg(feature = "parquet")]
    Parquet,
}

impl SheetKind {
    /// `None` for a path that gets JSON Lines.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        match path.extension().unwrap_or_default().to_string_lossy().to_lowercase().as_str() {
            "csv" => Ok(Some(Self::Csv)),
            "tsv" => Ok(Some(Self::Tsv)),
            "xlsx" => Ok(Some(Self::Workbook)),
            #[cfg(feature = "parquet")]
            "parquet" => Ok(Some(Self::Parquet)),
            #[cfg(not(feature = "parquet"))]
            "parquet" => Err(Error::output(path, crate::error::NO_PARQUET)),
            "xls" | "xlsm" | "ods" | "pq" => {
                Err(Error::output(path, "it cannot be written; use .xlsx, .csv or .parquet"))
            }
            _ => Ok(None),
        }
    }
}

impl Sheet<'_> {
    /// Writes it beside its path, under another name.
    pub fn draft(self, kind: SheetKind) -> Result<NamedTempFile> {
        let draft = draft_in(folder_of(self.path))?;
        let own_separator = self.origin.separator.filter(|it| b";|".contains(it));
        match kind {
            SheetKind::Csv => text::write(&self, own_separator.unwrap_or(b','), draft.as_file())?,
            SheetKind::Tsv => text::write(&self, b'\t', draft.as_file())?,
            SheetKind::Workbook => workbook::write(&self, draft.as_file())?,
            #[cfg(feature = "parquet")]
            SheetKind::Parquet => parquet::write(self, draft.as_file())?,
        }
        Ok(draft)
    }
}
