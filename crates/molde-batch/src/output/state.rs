//! The state file, which says what job the results beside it belong to.
//!
//! It is on the disk before the first result, and says nothing of how far the job has come. So no crash
//! can leave the two at odds.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::whole_file::{draft_in, folder_of};
use crate::error::{At, Result};
use crate::{Error, Fingerprint};

/// Covers this file, the lines of results, and what goes into each digest. Before version 3, results had no
/// keys. Version 1 also differs in the ids of records that have none, and in being decoded plainly.
pub const VERSION: u32 = 3;

#[derive(Debug, Deserialize, Serialize)]
pub struct State {
    pub version: u32,
    /// The version that the job was begun in, if that was an earlier one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub begun_in: Option<u32>,
    pub fingerprint: BTreeMap<String, String>,
    /// The digests of the last sheets that the job wrote.
    #[serde(default)]
    pub sheets: Vec<String>,
}

/// The part that every version has.
#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

impl State {
    pub fn new(Fingerprint(fingerprint): Fingerprint) -> Self {
        Self { version: VERSION, begun_in: None, fingerprint, sheets: Vec::new() }
    }

    pub fn begun_in(&self) -> u32 {
        self.begun_in.unwrap_or(self.version)
    }

    pub fn write(&self, path: &Path) -> Result {
        let text = serde_json::to_string_pretty(self).at(path)?;
        // It appears whole or not at all, so a file that cannot be read as a state is never ours.
        let mut draft = draft_in(folder_of(path))?;
        writeln!(draft, "{text}").and_then(|()| draft.as_file().sync_all()).at(path)?;
        draft.persist(path).map(drop).at(path)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).at(path)?;
        let damaged =
            |error| Error::output(path, format!("it is damaged ({error}); choose another output"));
        match serde_json::from_slice::<Versioned>(&bytes).map_err(damaged)?.version {
            1..=VERSION => serde_json::from_slice(&bytes).map_err(damaged),
            other => Err(Error::output(
                path,
                format!("it has format version {other}, which needs a newer release of molde"),
            )),
        }
    }
}
