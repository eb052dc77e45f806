//! Parquet, read as the JSON Lines that its rows would be.

use std::fs::File;
use std::path::Path;

use arrow_array::RecordBatch;
use arrow_json::WriterBuilder;
use arrow_json::writer::LineDelimited;
use arrow_schema::ArrowError;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::columns::Wanted;
use super::json_lines;
use super::lines::{Line, MOST_BYTES, TOO_LARGE};
use super::raw::{Found, Raw, Refusal};
use crate::origin::Origin;

/// Few, since a row may be a whole document.
const ROWS_AT_ONCE: usize = 64;

pub fn read<'a>(
    path: &Path,
    wanted: Wanted<'a>,
    origin: &mut Origin,
) -> Result<Found<'a>, Refusal> {
    let unreadable = |error| format!("it cannot be read as Parquet: {error}");
    let file = File::open(path).map_err(|error| error.to_string())?;
    let builder = ParquetRecordBatchReaderBuilder::try_new(file).map_err(unreadable)?;
    origin.parquet = Some(builder.schema().clone());
    let batches = builder.with_batch_size(ROWS_AT_ONCE).build().map_err(unreadable)?;
    let rows = batches.flat_map(|batch| match batch.and_then(|batch| json_of(&batch)) {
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

fn json_of(batch: &RecordBatch) -> Result<String, ArrowError> {
    let builder = WriterBuilder::new().with_explicit_nulls(true);
    let mut writer = builder.build::<_, LineDelimited>(Vec::new());
    writer.write(batch)?;
    Ok(String::from_utf8_lossy(&writer.into_inner()).into_owned())
}
