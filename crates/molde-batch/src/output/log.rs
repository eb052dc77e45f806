//! A file of results that only grows, and where in it the latest result for each key begins.
//!
//! Whatever stops a job leaves whole lines and at most one unfinished line, which the next run drops.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::{File, TryLockError};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::Error;
use crate::error::{At, Result};
use crate::key::Key;

/// About the most work that a power cut can undo. A killed process loses nothing that it wrote.
const SYNC_PERIOD: Duration = Duration::from_secs(5);

const OPENING: &[u8] = br#"{"id":"#;

#[derive(Debug)]
pub struct Log {
    /// Locked until it is closed, which the system does even for a killed process.
    file: File,
    pub path: PathBuf,
    /// With its position. Most reads are in order, and so stay within its buffer.
    reader: RefCell<(BufReader<File>, u64)>,
    pub length: u64,
    pub starts: HashMap<Key, u64>,
    synced: Instant,
}

/// What makes a line a result.
#[derive(Deserialize)]
struct Seal<'a> {
    #[serde(rename = "stop_reason")]
    _stop_reason: IgnoredAny,
    digest: &'a str,
}

impl Log {
    /// Creates the file if need be, and takes it for itself. It knows no keys until it is [read](Self::read).
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::options().append(true).create(true).open(path).at(path)?;
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::output(path, "another run is writing to it"));
        }
        Ok(Self {
            reader: RefCell::new((BufReader::new(File::open(path).at(path)?), 0)),
            length: file.metadata().at(path)?.len(),
            file,
            path: path.to_owned(),
            starts: HashMap::new(),
            synced: Instant::now(),
        })
    }

    pub fn read(&mut self) -> Result {
        let mut start = 0;
        for number in 1.. {
            let Some(line) = self.whole_line_at(start, number)? else { break };
            let seal = serde_json::from_slice::<Seal>(&line).ok();
            let key =
                seal.and_then(|it| Key::parse(it.digest)).ok_or_else(|| self.foreign(number))?;
            self.starts.insert(key, start);
            start += line.len() as u64;
        }
        self.length = start;
        self.file.set_len(start).at(&self.path)
    }

    /// The line of this `number`, unless the file has ended or the line was never finished.
    pub fn whole_line_at(&self, start: u64, number: u64) -> Result<Option<Vec<u8>>> {
        let line = self.line_at(start)?;
        if line.ends_with(b"\n") {
            return Ok(Some(line));
        }
        // After a power cut, some file systems show zeros for what never reached the disk.
        let written = &line[..line.len() - line.iter().rev().take_while(|&&it| it == 0).count()];
        let is_json = serde_json::from_slice::<IgnoredAny>(written).is_ok();
        let is_result = written.windows(14).any(|it| it == br#""stop_reason":"#);
        let is_own =
            OPENING.starts_with(written) || written.starts_with(OPENING) && (is_result || !is_json);
        if is_own { Ok(None) } else { Err(self.foreign(number)) }
    }

    pub fn foreign(&self, number: u64) -> Error {
        let remedy = "move it or choose another output";
        let reason = format!(
            "line {number} is no result of this job, so the file was edited or replaced; {remedy}"
        );
        Error::output(&self.path, reason)
    }

    pub fn line_at(&self, start: u64) -> Result<Vec<u8>> {
        let (mut line, (reader, position)) = (Vec::new(), &mut *self.reader.borrow_mut());
        reader.seek_relative(start as i64 - *position as i64).at(&self.path)?;
        *position = start + reader.read_until(b'\n', &mut line).at(&self.path)? as u64;
        Ok(line)
    }

    pub fn get(&self, key: Key) -> Result<Option<Vec<u8>>> {
        self.starts.get(&key).map(|&start| self.line_at(start)).transpose()
    }

    pub fn append(&mut self, key: Key, line: &[u8]) -> Result {
        self.file.write_all(line).at(&self.path)?;
        self.starts.insert(key, self.length);
        self.length += line.len() as u64;
        if self.synced.elapsed() >= SYNC_PERIOD { self.sync() } else { Ok(()) }
    }

    pub fn sync(&mut self) -> Result {
        self.synced = Instant::now();
        self.file.sync_data().at(&self.path)
    }
}
