//! Reads the files that people have into records.
//!
//! A fault that leaves it clear where records begin and end spoils one record. Any other fault
//! refuses the whole input, with its line: nothing is guessed.

mod columns;
mod encoding;
mod folder;
mod json_lines;
mod label_text;
mod labels;
mod lines;
mod open;
mod options;
#[cfg(feature = "parquet")]
mod parquet;
mod raw;
mod rows;
mod table;
mod version_1;
mod workbook;

use molde_engine::Format;
use serde_json::Value;

use self::columns::Wanted;
pub use self::encoding::{Encoding, UnknownEncoding};
use self::labels::{Label, LabelReader};
pub use self::options::{Input, Layout};
use self::raw::{NO_TEXT, Raw, plain};
pub use self::rows::Quoting;
use crate::error::Result;
use crate::origin::Origin;
use crate::records::Record;
use crate::{Error, Labelled, Output, Records};

/// So many rows with empty labels, at the end of a file, may be rows that nobody has got to.
const SUSPICIOUSLY_EMPTY: usize = 20;

impl Raw {
    fn into_record(self) -> Record {
        let (id, place) = (self.id(), self.place);
        let tidied = self.fields.as_deref().map_err(String::clone).and_then(tidy);
        let given = self.fields.ok().filter(|given| tidied.as_ref().is_ok_and(|it| it != given));
        let (fields, (row, position, key)) =
            (tidied.map_err(|it| format!("{place}: {it}")), Default::default());
        Record { id, fields, given, row, position, key }
    }
}

impl Input {
    /// The template, filled in with the first record that can be used.
    pub fn first_prompt(&self) -> Result<String> {
        let refuse = |reason| Error::Input { path: self.path.clone(), reason };
        for raw in self.open(self.wanted(), false, &mut Origin::default()).map_err(refuse)? {
            if let Ok(fields) = raw.map_err(refuse)?.into_record().fields {
                return Ok(self.template.fill(&fields));
            }
        }
        Err(refuse("no record can be used".to_owned()))
    }

    /// Reads all of the input. The records are kept on the disk of `output`, not in memory.
    pub fn read(&self, output: &Output) -> Result<Records> {
        let refuse = |reason| Error::Input { path: self.path.clone(), reason };
        output.check_is_outside(&self.path)?;
        let mut records = Records::new(self.template.clone(), output.folder())?;
        let wanted = Wanted { whole: output.sheet().is_some(), ..self.wanted() };
        let mut found =
            self.open(wanted, output.is_version_1(), &mut records.origin).map_err(refuse)?;
        if output.is_version_1() {
            found = version_1::renumber(found, self.id.is_some(), self.path.is_dir());
        }
        for raw in found {
            let mut raw = raw.map_err(refuse)?;
            records.numbered += u64::from(raw.is_numbered());
            let row = raw.whole.take().map(|row| records.origin.align(&row.names, row.values));
            let row = row.iter().flatten().map(Value::to_string).collect();
            records.push(Record { row, ..raw.into_record() })?;
        }
        if let Some(id) = &self.id
            && records.numbered() == records.count()
            && records.unusable() < records.count()
        {
            return Err(refuse(format!("no record has the id {id:?}")));
        }
        match records.first_fault() {
            None if records.count() == 0 => Err(refuse("it has no records".to_owned())),
            Some(fault) if records.unusable() == records.count() => {
                Err(refuse(format!("no record can be used; {fault}")))
            }
            _ => Ok(records),
        }
    }

    /// Reads all of the input, with each record's label for `format`. Any fault refuses it all.
    ///
    /// Each of `renamed` is the name of a field, such as `address.city`, and of the column that holds it.
    pub fn read_labelled(&self, format: &Format, renamed: &[(String, String)]) -> Result<Labelled> {
        let refuse = |reason| Error::Input { path: self.path.clone(), reason };
        let reader = LabelReader::new(format, renamed, self.template.names()).map_err(refuse)?;
        let (template, cells) = (self.template.clone(), reader.cells.clone());
        let mut labelled = Labelled { rows: Vec::new(), template, cells, unlabelled: 0 };
        let mut empty_places = Vec::new();
        let wanted = Wanted { whole: true, ..self.wanted() };
        for raw in self.open(wanted, false, &mut Origin::default()).map_err(refuse)? {
            let mut raw = raw.map_err(refuse)?;
            // The cells of a broken row may stand under the wrong names.
            let row = raw.whole.take().filter(|row| row.names.len() == row.values.len());
            let place = raw.place.clone();
            let record = raw.into_record();
            let label = row.as_ref().map(|row| reader.read(row)).transpose();
            match (label.map_err(|fault| refuse(format!("{place}: {fault}")))?, &record.fields) {
                (Some(Label::Absent), _) | (None, Ok(_)) => labelled.unlabelled += 1,
                (_, Err(fault)) => return Err(refuse(fault.clone())),
                (Some(Label::Given(value)), _) => {
                    empty_places.clear();
                    labelled.push(record, value);
                }
                (Some(Label::Empty(value)), _) => {
                    empty_places.push(place);
                    labelled.push(record, value);
                }
            }
        }
        match empty_places.first().filter(|_| empty_places.len() >= SUSPICIOUSLY_EMPTY) {
            Some(place) => Err(refuse(format!(
                "from {place} on, all labels are empty, which may mean null or no label; \
                 write null in the last row, or delete the rows that nobody has labelled"
            ))),
            None if labelled.rows.is_empty() => Err(refuse(reader.hint())),
            None => Ok(labelled),
        }
    }

    fn wanted(&self) -> Wanted<'_> {
        Wanted { fields: self.template.names(), id: self.id.as_deref(), whole: false }
    }
}

fn tidy(fields: &[String]) -> Result<Vec<String>, String> {
    if fields.iter().any(|field| field.contains('\0')) {
        return Err(lines::HAS_NUL.to_owned());
    }
    if fields.iter().all(|field| field.trim().is_empty()) {
        return Err(NO_TEXT.to_owned());
    }
    Ok(fields.iter().map(|field| plain(field)).collect())
}
