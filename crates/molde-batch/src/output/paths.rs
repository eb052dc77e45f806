//! Where a job's files are, and whether they may be there.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::sheet::{MOST_WORKBOOK_ROWS, SheetKind, TOO_MANY_ROWS};
use super::state::State;
use super::whole_file::{draft_in, folder_of};
use crate::Error;
use crate::error::Result;

pub(super) const UNRELATED: &str =
    "it already exists, and is not this job's; move it or choose another output";

/// Where a job writes.
///
/// A path that ends in `.csv`, `.tsv`, `.xlsx` or `.parquet` gets a sheet when the job is complete, and the
/// job's JSON Lines go beside it, with `.jsonl` added. Any other path gets the JSON Lines.
#[derive(Clone, Debug)]
pub struct Output {
    results: PathBuf,
    pub(super) state: PathBuf,
    pub(super) retired: PathBuf,
    sheet: Option<(PathBuf, SheetKind)>,
    /// The format version in which the results that are there already were begun.
    begun_in: Option<u32>,
}

impl Output {
    /// Checks that no unrelated file is in the way. It writes nothing.
    pub fn new(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        if path == Path::new("-") || fs::metadata(&path).is_ok_and(|found| !found.is_file()) {
            return Err(Error::output(&path, "the output must be a file, so that it can resume"));
        }
        let sheet = SheetKind::of(&path)?.map(|kind| (path.clone(), kind));
        let results =
            if sheet.is_some() { path.with_added_extension("jsonl") } else { path.clone() };
        let [state, retired] =
            ["molde-state", "molde-retired"].map(|it| results.with_added_extension(it));
        let mut output = Self { state, retired, results, sheet, begun_in: None };
        if !output.folder().is_dir() {
            return Err(Error::output(&path, "its folder does not exist"));
        }
        if has_content(&output.results) {
            output.begun_in = Some(output.read_state()?.begun_in());
        } else if has_content(&path) {
            return Err(Error::output(&path, UNRELATED));
        } else if has_content(&output.state) && output.read_state().is_err() {
            return Err(Error::output(&output.state, UNRELATED));
        }
        Ok(output)
    }

    /// The file of JSON Lines.
    pub fn results(&self) -> &Path {
        &self.results
    }

    /// The file that keeps the results of records which have left the input, in case they come back.
    pub fn retired(&self) -> &Path {
        &self.retired
    }

    pub(crate) fn sheet(&self) -> Option<(&Path, SheetKind)> {
        self.sheet.as_ref().map(|(path, kind)| (&**path, *kind))
    }

    pub(crate) fn is_version_1(&self) -> bool {
        self.begun_in == Some(1)
    }

    pub(crate) fn folder(&self) -> &Path {
        folder_of(&self.results)
    }

    /// Inside an input folder, the results would be records of the next run. And an input is never replaced.
    pub(crate) fn check_is_outside(&self, input: &Path) -> Result {
        let is_within = |path: &Path| {
            path.canonicalize()
                .is_ok_and(|it| input.canonicalize().is_ok_and(|input| it.starts_with(input)))
        };
        match self.sheet() {
            _ if is_within(self.folder()) => {
                Err(Error::output(&self.results, "the output must be outside the input folder"))
            }
            Some((path, _)) if is_within(path) => Err(Error::output(path, "it is the input too")),
            _ => Ok(()),
        }
    }

    pub(crate) fn check_holds(&self, records: u64) -> Result {
        match self.sheet() {
            Some((path, SheetKind::Workbook)) if records >= MOST_WORKBOOK_ROWS.into() => {
                Err(Error::output(path, TOO_MANY_ROWS))
            }
            _ => Ok(()),
        }
    }

    pub(super) fn read_state(&self) -> Result<State> {
        if !self.state.exists() {
            return Err(Error::output(&self.results, UNRELATED));
        }
        State::read(&self.state)
    }

    /// A file of that name is the job's only beside its state.
    pub(super) fn has_retired(&self) -> Result<bool> {
        match has_content(&self.retired) {
            true if !has_content(&self.state) => Err(Error::output(&self.retired, UNRELATED)),
            has_retired => Ok(has_retired),
        }
    }

    /// A new file beside the results, under a name that no other has.
    pub(super) fn draft(&self) -> Result<NamedTempFile> {
        draft_in(folder_of(&self.results.canonicalize().unwrap_or(self.results.clone())))
    }
}

/// An empty file holds nothing to lose. It is what `mktemp` makes, and what an early crash leaves.
pub(super) fn has_content(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|found| found.len() > 0)
}
