//! A job's files: its results, the state that says whose they are, and perhaps a spreadsheet.
//!
//! Nothing here removes or replaces a file that this job did not write.

mod cell;
mod journal;
mod line;
mod sheet;
mod state;
mod whole_file;

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

pub(crate) use self::journal::Journal;
pub(crate) use self::line::Line;
pub(crate) use self::sheet::lines;
pub(crate) use self::whole_file::WholeFile;
use crate::Error;
use crate::error::Result;

const UNRELATED: &str =
    "it already exists, and is not this job's; move it or choose another output";

/// Where a job writes.
///
/// A path that ends in `.csv` or `.tsv` gets a spreadsheet when the job is complete, and the job's
/// JSON Lines go beside it, with `.jsonl` added. Any other path gets the JSON Lines.
#[derive(Clone, Debug)]
pub struct Output {
    results: PathBuf,
    state: PathBuf,
    /// The spreadsheet and its separator.
    sheet: Option<(PathBuf, u8)>,
    /// The format version of the results that are there already.
    begun_in: Option<u32>,
}

impl Output {
    /// Checks that no unrelated file is in the way. It writes nothing.
    pub fn new(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        if path == Path::new("-") || fs::metadata(&path).is_ok_and(|found| !found.is_file()) {
            return Err(Error::output(&path, "the output must be a file, so that it can resume"));
        }
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let sheet = match extension.as_str() {
            "csv" => Some((path.clone(), b',')),
            "tsv" => Some((path.clone(), b'\t')),
            "xlsx" | "xls" | "ods" => {
                return Err(Error::output(&path, "a workbook cannot be written; use .csv"));
            }
            _ => None,
        };
        let results =
            if sheet.is_some() { path.with_added_extension("jsonl") } else { path.clone() };
        let state = results.with_added_extension("molde-state");
        let mut output = Self { state, results, sheet, begun_in: None };
        if !output.folder().is_dir() {
            return Err(Error::output(&path, "its folder does not exist"));
        }
        if has_content(&output.results) {
            output.begun_in = Some(state::read(&output)?.version);
        } else if has_content(&path) {
            return Err(Error::output(&path, UNRELATED));
        } else if has_content(&output.state) && state::read(&output).is_err() {
            return Err(Error::output(&output.state, UNRELATED));
        }
        Ok(output)
    }

    /// The file of JSON Lines.
    pub fn results(&self) -> &Path {
        &self.results
    }

    pub(crate) fn is_version_1(&self) -> bool {
        self.begun_in == Some(1)
    }

    /// A new file beside the results, under a name that no other has.
    fn draft(&self) -> Result<NamedTempFile> {
        whole_file::draft_in(self.folder())
    }

    pub(crate) fn folder(&self) -> &Path {
        whole_file::folder_of(&self.results)
    }

    /// Inside an input folder, the results would be records of the next run.
    pub(crate) fn check_is_outside(&self, input: &Path) -> Result {
        match (self.folder().canonicalize(), input.canonicalize()) {
            (Ok(folder), Ok(input)) if folder.starts_with(&input) => {
                Err(Error::output(&self.results, "the output must be outside the input folder"))
            }
            _ => Ok(()),
        }
    }

    /// A spreadsheet is written last, so one that is there before then is somebody else's.
    pub(crate) fn check_has_no_sheet(&self) -> Result {
        match &self.sheet {
            Some((path, _)) if has_content(path) => Err(Error::output(path, UNRELATED)),
            _ => Ok(()),
        }
    }

    pub(crate) fn write_sheet(&self) -> Result {
        let Some((path, separator)) = &self.sheet else { return Ok(()) };
        // The sheet of that version cannot be told from an edited one, and neither is replaced.
        if self.is_version_1() && has_content(path) {
            return Ok(());
        }
        sheet::write(self, path, *separator)
    }
}

/// An empty file holds nothing to lose. It is what `mktemp` makes, and what an early crash leaves.
fn has_content(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| found.len() > 0)
}
