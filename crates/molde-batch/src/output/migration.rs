//! Gives keys to the results of format versions 1 and 2.
//!
//! Those stood in the order of their records, and the state had one digest of the whole input. So the old
//! input is sought in the present one: the records that have the results' ids, and perhaps some after them.
//! If they give that digest, each result is known to be its record's.

use std::io::{BufWriter, Write};

use molde_engine::Request;
use serde_json::json;
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::line::{Line, Room};
use super::log::Log;
use super::state::{State, VERSION};
use crate::error::{At, Result};
use crate::file_digest::hex;
use crate::records::Replay;
use crate::{Error, Fingerprint};

const INPUT: &str = "input";
const BUDGET: &str = "token budget";

pub struct Migration {
    input: Option<String>,
    /// What the results without a value are taken to have had.
    room: Room,
}

impl Migration {
    /// Brings `state` to the present version, in memory.
    pub fn from(state: &mut State, request: &Request) -> Self {
        (state.begun_in, state.version) = (Some(state.version), VERSION);
        let [input, budget] = [INPUT, BUDGET].map(|part| state.fingerprint.remove(part));
        let present =
            Fingerprint::default().with(BUDGET, &json!([request.max_tokens, request.finish]));
        // Neither the context nor a different budget is known, so those results get one more try.
        let mut room = Room::of(request, 0);
        if present.0.get(BUDGET) != budget.as_ref() {
            room.max_tokens = Some(0);
        }
        Self { input, room }
    }

    pub fn rewrite(&self, old: &Log, records: &Replay, draft: &NamedTempFile) -> Result {
        let (mut writer, mut hash) = (BufWriter::new(draft.as_file()), Sha256::new());
        let (mut start, mut number) = (0, 0);
        let mut next_line = || {
            number += 1;
            let Some(bytes) = old.whole_line_at(start, number)? else { return Ok(None) };
            start += bytes.len() as u64;
            Line::parse(&bytes).map(Some).map_err(|_| old.foreign(number))
        };
        let mut awaited = next_line()?;
        for record in records.all()? {
            let record = record?;
            if let Some(line) = awaited.take_if(|line| *line.get("id") == record.id) {
                writer.write_all(&line.sealed(&record, self.room).to_bytes()).at(&old.path)?;
                awaited = next_line()?;
            } else if awaited.is_some() {
                continue;
            }
            hash.update(json!([record.id, record.fields.ok()]).to_string());
            let digest =
                || Fingerprint::default().with(INPUT, &hex(hash.clone()).into()).0.remove(INPUT);
            if awaited.is_none() && digest() == self.input {
                return writer.flush().at(&old.path);
            }
        }
        let reason = "an earlier release began it, and cannot say which rows have changed since; \
            run it once with the input that it began with, or choose another output";
        Err(Error::output(&old.path, reason))
    }
}
