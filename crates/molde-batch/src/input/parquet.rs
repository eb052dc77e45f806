//! Parquet, read as the JSON Lines that its rows would be.

use std::fs::File;
use std::io;
use std::path::Path;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_json::WriterBuilder;
use arrow_json::writer::LineDelimited;
use arrow_schema::{ArrowError, DataType};

use super::columns::Wanted;
use super::json_lines;
use super::lines::{Line, MOST_BYTES, TOO_LARGE};
use super::raw::{Found, Raw, Refusal};
use crate::origin::Origin;
use crate::parquet_file;

pub fn read<'a>(
    path: &Path,
    wanted: Wanted<'a>,
    origin: &mut Origin,
) -> Result<Found<'a>, Refusal> {
    let mut open = || {
        let mut file = File::open(path)?;
        if wanted.whole {
            let copy = origin.parquet.insert(tempfile::tempfile()?);
            io::copy(&mut file, copy)?;
            file = copy.try_clone()?;
        }
        parquet_file::batches(file)
    };
    let batches = open().map_err(|error| format!("it cannot be read as Parquet: {error}"))?;
    let rows =
        batches.flat_map(|batch| match batch.and_then(|batch| json_of(&spellable(&batch)?)) {
            Ok(rows) => rows.lines().map(|row| Ok(row.to_owned())).collect(),
            Err(error) => vec![Err(error.to_string())],
        });
    let lines = rows.zip(1..).map(|(text, number)| {
        let text =
            text.and_then(|it| if it.len() > MOST_BYTES { Err(TOO_LARGE.into()) } else { Ok(it) });
        Ok(Line { number, text: text.map_err(|it| format!("row {number}: {it}"))?, ending: "\n" })
    });
    let in_rows = |raw: Raw| Raw { place: format!("row {}", raw.row), ..raw };
    Ok(Box::new(json_lines::read(lines, wanted).map(move |raw| raw.map(in_rows))))
}

/// Binary columns that hold UTF-8 become text. So do those that JSON has no spelling for.
fn spellable(batch: &RecordBatch) -> Result<RecordBatch, ArrowError> {
    let respell = |column: &ArrayRef| -> Result<ArrayRef, ArrowError> {
        if matches!(
            column.data_type(),
            DataType::Binary | DataType::LargeBinary | DataType::BinaryView
        ) {
            let strictly = CastOptions { safe: false, ..CastOptions::default() };
            return Ok(
                cast_with_options(column, &DataType::Utf8, &strictly).unwrap_or(column.clone())
            );
        }
        let is_plain = !column.data_type().is_nested();
        if is_plain || json_of(&RecordBatch::try_from_iter([("", column.slice(0, 1))])?).is_ok() {
            return Ok(column.clone());
        }
        let shown = ArrayFormatter::try_new(column, &FormatOptions::default())?;
        Ok(Arc::new(StringArray::from_iter_values(
            (0..column.len()).map(|it| shown.value(it).to_string()),
        )))
    };
    let fields = batch.schema_ref().fields().iter().zip(batch.columns());
    let columns = fields.map(|(field, column)| Ok((field.name(), respell(column)?)));
    RecordBatch::try_from_iter(columns.collect::<Result<Vec<_>, ArrowError>>()?)
}

fn json_of(batch: &RecordBatch) -> Result<String, ArrowError> {
    let builder = WriterBuilder::new().with_explicit_nulls(true);
    let mut writer = builder.build::<_, LineDelimited>(Vec::new());
    writer.write(batch)?;
    Ok(String::from_utf8_lossy(&writer.into_inner()).into_owned())
}
