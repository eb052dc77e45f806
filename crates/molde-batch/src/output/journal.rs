//! The file of results, which is also the only record of progress.
//!
//! Line n is the result of record n, and the file only grows. So whatever stops a job leaves whole
//! lines and at most one unfinished line, which the next run drops and writes again.

use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::{Line, Output, state};
use crate::error::{At, Result};
use crate::records::Replay;
use crate::{Error, Fingerprint};

/// About the most work that a power cut can undo. A killed process loses nothing that it wrote.
const SYNC_PERIOD: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub struct Journal {
    /// Locked until it is closed, which the system does even for a killed process.
    file: File,
    path: PathBuf,
    synced: Instant,
}

impl Journal {
    /// Passes each result that is already there to `found`, and takes its record from `records`.
    pub fn open(
        output: &Output,
        fingerprint: Fingerprint,
        records: &mut Replay,
        found: impl FnMut(&Line),
    ) -> Result<Self> {
        let path = output.results.clone();
        let file = File::options().read(true).append(true).create(true).open(&path).at(&path)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::output(&path, "another run is writing to it"));
        }
        let journal = Self { file, path, synced: Instant::now() };
        if journal.file.metadata().at(&journal.path)?.len() == 0 {
            state::write(output, fingerprint)?;
            return Ok(journal);
        }
        let parts = Fingerprint(state::read(output)?.fingerprint).differences(&fingerprint);
        if !parts.is_empty() {
            return Err(Error::Changed { path: journal.path, parts });
        }
        journal.recover(records, found)?;
        Ok(journal)
    }

    fn recover(&self, records: &mut Replay, mut found: impl FnMut(&Line)) -> Result {
        let mut reader = BufReader::new(&self.file);
        let (mut bytes, mut whole) = (Vec::new(), 0);
        for number in 1_u64.. {
            bytes.clear();
            if reader.read_until(b'\n', &mut bytes).at(&self.path)? == 0 {
                break;
            }
            let foreign = || {
                let reason = format!(
                    "line {number} is not the result of record {number}, so the file was edited \
                     or replaced; move it or choose another output"
                );
                Error::output(&self.path, reason)
            };
            let opening = Line::opening(&records.peek()?.ok_or_else(foreign)?.id).into_bytes();
            // After a power cut, some file systems show zeros for what never reached the disk.
            let zeros = bytes.iter().rev().take_while(|&&byte| byte == 0).count();
            let written = &bytes[..bytes.len() - zeros];
            if !written.starts_with(&opening) && !opening.starts_with(written) {
                return Err(foreign());
            }
            if !bytes.ends_with(b"\n") {
                return self.file.set_len(whole).at(&self.path);
            }
            found(&Line::parse(&bytes).map_err(|_| foreign())?);
            records.advance();
            whole += bytes.len() as u64;
        }
        Ok(())
    }

    pub fn append(&mut self, line: &Line) -> Result {
        let text = serde_json::to_string(line).at(&self.path)? + "\n";
        self.file.write_all(text.as_bytes()).at(&self.path)?;
        if self.synced.elapsed() >= SYNC_PERIOD { self.sync() } else { Ok(()) }
    }

    pub fn sync(&mut self) -> Result {
        self.synced = Instant::now();
        self.file.sync_data().at(&self.path)
    }
}
