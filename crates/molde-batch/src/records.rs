//! A job's records, copied to a nameless file as the input is read.
//!
//! So every fault of the input is found before a model loads, a pipe can be an input, and a file
//! that is edited during the night does not change the job.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Template;
use crate::error::{At, Result};
use crate::key::Key;
use crate::origin::Origin;

#[derive(Clone, Debug, Deserialize, Serialize)]
pub(crate) struct Record {
    pub id: Value,
    /// The text for each hole of the template, or the place and cause of what is wrong.
    pub fields: Result<Vec<String>, String>,
    /// The fields as the input has them, where they had to be tidied.
    pub given: Option<Vec<String>>,
    /// The JSON of its value in each of the input's columns, if a sheet will show those.
    pub row: Vec<String>,
    /// Its place among the records, from 0.
    pub position: u64,
    /// Of the fields, and of how many records before it have the same.
    pub key: Key,
}

/// The records of an [`Input`](crate::Input), ready for a [`Job`](crate::Job).
#[derive(Debug)]
pub struct Records {
    count: u64,
    unusable: u64,
    pub(crate) numbered: u64,
    first_fault: Option<String>,
    pub(crate) origin: Origin,
    pub(crate) template: Template,
    copy: BufWriter<File>,
    folder: PathBuf,
    occurrences: HashMap<Key, u32>,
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
        self.origin.title_lines
    }

    pub(crate) fn new(template: Template, folder: &Path) -> Result<Self> {
        Ok(Self {
            count: 0,
            unusable: 0,
            numbered: 0,
            first_fault: None,
            origin: Origin::default(),
            template,
            copy: BufWriter::new(tempfile::tempfile_in(folder).at(folder)?),
            folder: folder.to_owned(),
            occurrences: HashMap::new(),
        })
    }

    pub(crate) fn push(&mut self, mut record: Record) -> Result {
        record.position = self.count;
        self.count += 1;
        if let Err(fault) = &record.fields {
            self.unusable += 1;
            self.first_fault.get_or_insert_with(|| fault.clone());
        }
        let content = Key::of(&record.fields);
        let earlier = self.occurrences.entry(content).and_modify(|it| *it += 1).or_default();
        record.key = if *earlier == 0 { content } else { Key::of(&(content, earlier)) };
        serde_json::to_writer(&mut self.copy, &record).at(&self.folder)?;
        self.copy.write_all(b"\n").at(&self.folder)
    }

    pub(crate) fn replay(self) -> Result<Replay> {
        let Self { copy, folder, origin, template, .. } = self;
        Ok(Replay { copy: copy.into_inner().at(&folder)?, folder, origin, template })
    }
}

/// The records, to be read any number of times.
#[derive(Debug)]
pub(crate) struct Replay {
    copy: File,
    folder: PathBuf,
    pub origin: Origin,
    pub template: Template,
}

impl Replay {
    /// All share one position in the file, so only the latest may be used.
    pub fn all(&self) -> Result<impl Iterator<Item = Result<Record>>> {
        (&self.copy).rewind().at(&self.folder)?;
        let parse = |line: String| serde_json::from_str(&line).at(&self.folder);
        Ok(BufReader::new(&self.copy).lines().map(move |line| parse(line.at(&self.folder)?)))
    }
}
