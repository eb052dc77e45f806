//! A job's results, which are also its only record of progress.
//!
//! Each result names the key of its record, so it is found wherever that record has moved. New ones are
//! appended, and the file is put in order at the end of a run, by replacing it whole. A result whose record
//! has left the input is *retired* to a second file, so that a run on the wrong input loses nothing.

use std::collections::HashMap;
use std::fs;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use molde_engine::Request;
use tempfile::NamedTempFile;

use super::line::Line;
use super::log::Log;
use super::migration::Migration;
use super::paths::{Output, UNRELATED, has_content};
use super::state::{State, VERSION};
use crate::error::{At, Result};
use crate::file_digest::digest_of_file;
use crate::key::Key;
use crate::records::{Record, Replay};
use crate::{Error, Fingerprint};

#[derive(Debug)]
pub struct Journal {
    output: Output,
    state: State,
    results: Log,
    retired: Option<Log>,
}

impl Journal {
    /// Results of an earlier format are matched to `records`, and rewritten.
    pub fn open(
        output: &Output,
        fingerprint: Fingerprint,
        records: &Replay,
        request: &Request,
    ) -> Result<Self> {
        let (output, results) = (output.clone(), Log::open(output.results())?);
        if results.length == 0 {
            // Whoever deletes the results wants none of them back.
            if output.has_retired()? {
                fs::remove_file(&output.retired).at(&output.retired)?;
            }
            let state = State::new(fingerprint);
            state.write(&output.state)?;
            return Ok(Self { output, state, results, retired: None });
        }
        let mut state = output.read_state()?;
        let migration = (state.version < VERSION).then(|| Migration::from(&mut state, request));
        let parts = Fingerprint(state.fingerprint.clone()).differences(&fingerprint);
        if !parts.is_empty() {
            return Err(Error::Changed { path: results.path, parts });
        }
        let retired = output.has_retired()?.then(|| Log::open(&output.retired)).transpose()?;
        let mut journal = Self { output, state, results, retired };
        if let Some(migration) = migration {
            let draft = journal.output.draft()?;
            migration.rewrite(&journal.results, records, &draft)?;
            journal.replace_results(draft)?;
            journal.state.write(&journal.output.state)?;
        }
        journal.results.read()?;
        journal.retired.iter_mut().try_for_each(Log::read)?;
        Ok(journal)
    }

    /// The latest result for `record`, if it holds for the record as it is now.
    pub fn result_of(&self, record: &Record) -> Result<Option<Line>> {
        let line = self.bytes_of(record.key)?.map(|it| Line::parse(&it).at(&self.results.path));
        Ok(line.transpose()?.filter(|line| line.holds_for(record)))
    }

    /// The records that have a result, each with it.
    pub fn with_results(
        &self,
        records: impl Iterator<Item = Result<Record>>,
    ) -> impl Iterator<Item = Result<(Record, Line)>> {
        let paired = |record: Record| Ok(self.result_of(&record)?.map(|line| (record, line)));
        records.filter_map(move |record| record.and_then(paired).transpose())
    }

    pub fn append(&mut self, key: Key, line: &Line) -> Result {
        self.results.append(key, &line.to_bytes())
    }

    /// Leaves one result for each of `records` that has one, in their order and with their present ids.
    /// It gives the number that were retired.
    pub fn settle(&mut self, records: impl Iterator<Item = Result<Record>>) -> Result<u64> {
        self.results.sync()?;
        let (draft, path) = (self.output.draft()?, self.results.path.clone());
        let (mut writer, mut starts, mut length) =
            (BufWriter::new(draft.as_file()), HashMap::new(), 0);
        let mut is_same = true;
        for record in records {
            let record = record?;
            let Some(mut bytes) = self.bytes_of(record.key)? else { continue };
            // Most lines can be copied unread.
            if record.given.is_some() || !Line::is_plainly_of(&bytes, &record) {
                let Some(line) = self.result_of(&record)? else { continue };
                is_same &= *line.get("id") == record.id;
                bytes = line.with("id", record.id).to_bytes();
            }
            is_same &= self.results.starts.get(&record.key) == Some(&length);
            writer.write_all(&bytes).at(&path)?;
            starts.insert(record.key, length);
            length += bytes.len() as u64;
        }
        writer.into_inner().at(&path)?;
        if is_same && length == self.results.length {
            return Ok(0);
        }
        let retired = self.retire(|key| !starts.contains_key(key))?;
        self.replace_results(draft)?;
        self.results.starts = starts;
        Ok(retired)
    }

    /// A sheet that is there must be one that this job wrote, as it wrote it.
    pub fn check_sheet(&self) -> Result {
        let Some((path, _)) = self.output.sheet().filter(|(path, _)| has_content(path)) else {
            return Ok(());
        };
        if self.has_old_sheet() || self.state.sheets.contains(&digest_of_file(path).at(path)?) {
            return Ok(());
        }
        let edited = "it was edited or replaced, and is left as it is; move it to get it again";
        Err(Error::output(path, if self.state.sheets.is_empty() { UNRELATED } else { edited }))
    }

    /// Puts `draft` in the sheet's place. It gives the new name of a sheet that it had to move.
    pub fn put_sheet(&mut self, draft: NamedTempFile) -> Result<Option<PathBuf>> {
        let Some((path, _)) = self.output.sheet() else { return Ok(None) };
        self.check_sheet()?;
        let set_aside = (self.has_old_sheet() && has_content(path)).then(|| set_aside(path));
        let set_aside = set_aside.transpose()?;
        // Until the draft is in place, a crash may leave either.
        let present = has_content(path).then_some(path);
        let digests =
            present.into_iter().chain([draft.path()]).map(|it| digest_of_file(it).at(path));
        self.state.sheets = digests.collect::<Result<_>>()?;
        self.state.write(&self.output.state)?;
        draft.as_file().sync_all().at(path)?;
        draft.persist(path).at(path)?;
        Ok(set_aside)
    }

    /// Earlier formats kept no digest of their sheet, so it cannot be told from an edited one.
    fn has_old_sheet(&self) -> bool {
        self.state.begun_in() < VERSION && self.state.sheets.is_empty()
    }

    fn bytes_of(&self, key: Key) -> Result<Option<Vec<u8>>> {
        let mut logs = [&self.results].into_iter().chain(&self.retired);
        logs.find_map(|log| log.get(key).transpose()).transpose()
    }

    fn retire(&mut self, has_left: impl Fn(&Key) -> bool) -> Result<u64> {
        let left = self.results.starts.iter().filter(|(key, _)| has_left(key));
        let mut left = Vec::from_iter(left.map(|(key, start)| (*start, *key)));
        left.sort_unstable_by_key(|(start, _)| *start);
        for &(start, key) in &left {
            let retired = match &mut self.retired {
                Some(retired) => retired,
                none => none.insert(Log::open(&self.output.retired)?),
            };
            let line = self.results.line_at(start)?;
            if retired.get(key)?.is_none_or(|known| known != line) {
                retired.append(key, &line)?;
            }
        }
        self.retired.iter_mut().try_for_each(Log::sync)?;
        Ok(left.len() as u64)
    }

    /// The draft is locked before it gets the name, so no other run can come between.
    fn replace_results(&mut self, draft: NamedTempFile) -> Result {
        let (mut log, path) = (Log::open(draft.path())?, self.results.path.clone());
        let permissions = fs::metadata(&path).at(&path)?.permissions();
        draft.as_file().set_permissions(permissions).at(&path)?;
        log.sync()?;
        // A link is followed, as it is when the file grows.
        draft.persist(fs::canonicalize(&path).at(&path)?).at(&path)?;
        log.path = path;
        self.results = log;
        Ok(())
    }
}

/// `accounts.csv` becomes `accounts.before.csv`.
fn set_aside(path: &Path) -> Result<PathBuf> {
    let aside =
        path.with_extension("before").with_added_extension(path.extension().unwrap_or_default());
    if aside.exists() {
        return Err(Error::output(path, "an earlier release wrote it; move it to get a new one"));
    }
    fs::rename(path, &aside).at(path).map(|()| aside)
}
