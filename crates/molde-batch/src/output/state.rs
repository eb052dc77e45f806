//! The state file, which says what job the results beside it belong to.
//!
//! It is on the disk before the first result and never changes afterwards, so no crash can leave
//! the two at odds.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};

use serde::{Deserialize, Serialize};

use super::{Output, UNRELATED};
use crate::error::{At, Result};
use crate::{Error, Fingerprint};

/// Covers this file, the lines of results, and what goes into each digest.
const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
struct State {
    version: u32,
    fingerprint: BTreeMap<String, String>,
}

/// The part that every version has.
#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

pub fn write(output: &Output, Fingerprint(fingerprint): Fingerprint) -> Result {
    let path = &output.state;
    let text = serde_json::to_string_pretty(&State { version: VERSION, fingerprint }).at(path)?;
    let mut file = File::create(path).at(path)?;
    writeln!(file, "{text}").and_then(|()| file.sync_all()).at(path)
}

pub fn read(output: &Output) -> Result<Fingerprint> {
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
        VERSION => {
            Ok(Fingerprint(serde_json::from_slice::<State>(&bytes).map_err(damaged)?.fingerprint))
        }
        other => Err(Error::output(
            path,
            format!("it has format version {other}, which needs a newer release of molde"),
        )),
    }
}
