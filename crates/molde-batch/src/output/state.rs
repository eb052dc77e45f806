//! The state file, which says what job the results beside it belong to.
//!
//! It is on the disk before the first result and never changes afterwards, so no crash can leave
//! the two at odds.

use std::collections::BTreeMap;
use std::fs;
use std::io::{ErrorKind, Write};

use serde::{Deserialize, Serialize};

use super::{Output, UNRELATED};
use crate::error::{At, Result};
use crate::{Error, Fingerprint};

/// Covers this file, the lines of results, and what goes into each digest. Version 1 differs in the
/// ids of records that have none, in the cells that a sheet guards, and in being decoded plainly.
const VERSION: u32 = 2;

#[derive(Deserialize, Serialize)]
pub struct State {
    pub version: u32,
    pub fingerprint: BTreeMap<String, String>,
}

/// The part that every version has.
#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

pub fn write(output: &Output, Fingerprint(fingerprint): Fingerprint) -> Result {
    let path = &output.state;
    let text = serde_json::to_string_pretty(&State { version: VERSION, fingerprint }).at(path)?;
    // It appears whole or not at all, so a file that cannot be read as a state is never ours.
    let mut draft = output.draft()?;
    writeln!(draft, "{text}").and_then(|()| draft.as_file().sync_all()).at(path)?;
    draft.persist(path).map(drop).at(path)
}

pub fn read(output: &Output) -> Result<State> {
    let path = &output.state;
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Err(Error::output(&output.results, UNRELATED));
        }
        bytes => bytes.at(path)?,
    };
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
