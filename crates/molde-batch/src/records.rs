//! A job's records, copied to a nameless file as the input is read.
//!
//! So every fault of the input is found before a model loads, a pipe can be an input, and a file
//! that is edited during the night does not change the job.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::Template;
use crate::error::{At, Result};
use crate::fingerprint::hex;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Record {
    pub id: Value,
    /// The text for each hole of the template, or the place and cause of what is wrong.
    pub fields: Result<Vec<String>, String>,
    /// The fields as the input has them, where they had to be tidied.
    pub given: Option<Vec<String>>,
}

/// The records of an [`Input`](crate::Input), ready for a [`Job`](crate::Job).
#[derive(Debug)]
pub struct Records {
    count: u64,
    unusable: u64,
    pub(crate) numbered: u64,
    first_fault: Option<String>,
    pub(crate) title_lines: u64,
    pub(crate) template: Template,
    copy: BufWriter<File>,
    folder: PathBuf,
    /// Of the records and not of the file, which may be saved again in another way.
    hash: Sha256,
}

impl Records {
    /// How many there are.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// How many cannot be used. Each will get a result with an `error`.
    pub fn unusable(&self) -> u64 {
        self.unusable
    }

    /// How many have no id of their own, and get the number of their row.
    pub fn numbered(&self) -> u64 {
        self.numbered
    }

    /// The place and the cause of what is wrong with the first that cannot be used.
    pub fn first_fault(&self) -> Option<&str> {
        self.first_fault.as_deref()
    }

    /// The lines above a table's header, which were taken for its title.
    pub fn title_lines(&self) -> u64 {
        self.title_lines
    }

    pub(crate) fn new(template: Template, folder: &Path) -> Result<Self> {
        Ok(Self {
            count: 0,
            unusable: 0,
            numbered: 0,
            first_fault: None,
            title_lines: 0,
            template,
            copy: BufWriter::new(tempfile::tempfile_in(folder).at(folder)?),
            folder: folder.to_owned(),
            hash: Sha256::new(),
        })
    }

    pub(crate) fn push(&mut self, record: &Record) -> Result {
        self.count += 1;
        if let Err(fault) = &record.fields {
            self.unusable += 1;
            self.first_fault.get_or_insert_with(|| fault.clone());
        }
        self.hash.update(json!([record.id, record.fields.as_ref().ok()]).to_string());
        serde_json::to_writer(&mut self.copy, record).at(&self.folder)?;
        self.copy.write_all(b"\n").at(&self.folder)
    }

    pub(crate) fn digest(&self) -> String {
        hex(self.hash.clone())
    }

    pub(crate) fn replay(mut self) -> Result<Replay> {
        self.copy.rewind().at(&self.folder)?;
        let copy = self.copy.into_inner().at(&self.folder)?;
        Ok(Replay { copy: BufReader::new(copy), folder: self.folder, ahead: None })
    }
}

/// The records again, from the first.
#[derive(Debug)]
pub(crate) struct Replay {
    copy: BufReader<File>,
    folder: PathBuf,
    ahead: Option<String>,
}

impl Replay {
    pub fn peek(&mut self) -> Result<Option<Record>> {
        if self.ahead.is_none() {
            self.ahead = (&mut self.copy).lines().next().transpose().at(&self.folder)?;
        }
        self.ahead.as_deref().map(serde_json::from_str).transpose().at(&self.folder)
    }

    pub fn rewind(&mut self) -> Result {
        self.ahead = None;
        self.copy.rewind().at(&self.folder)
    }

    /// Moves past the record that `peek` gave.
    pub fn advance(&mut self) {
        self.ahead = None;
    }
}
