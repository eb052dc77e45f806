//! A sheet as Parquet. The schema gives the types of the values, so they are the same every day.

use std::fs::File;
use std::io;
use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchReader, UInt64Array};
use arrow_json::ReaderBuilder;
use arrow_schema::{ArrowError, Field, Schema};
use arrow_select::take::take_arrays;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use serde_json::{Map, Value};

use super::columns::{self, Column};
use super::rows::{Sheet, Source};
use super::types::Type;
use crate::error::{At, Result};
use crate::parquet_file;

/// Rows are held in memory until they take so many bytes, first as JSON and then as a row group.
const BATCH_BYTES: usize = 1 << 20;
const GROUP_BYTES: usize = 32 << 20;

/// Every file has these, whatever its rows.
const USUAL: [&str; 3] = ["stop_reason", "raw", "error"];

pub fn write(mut sheet: Sheet, file: &File) -> Result {
    let declared = declared_columns(&sheet);
    let mut all = Vec::from_iter(declared.iter().map(|(column, _)| column.clone()));
    all.extend(Vec::from_iter(sheet.columns.iter().filter(|it| !all.contains(it)).cloned()));
    columns::sort(&mut all);
    sheet.columns = all;

    let input = sheet.origin.parquet.as_ref().map(|file| parquet_file::batches(file.try_clone()?));
    let input = input.transpose().at(sheet.path)?;
    let (sources, mut names) = (sheet.sources(), Vec::<String>::new());
    let is_copied = |source: &Source| input.is_some() && matches!(source, Source::Input(_));
    let copied_at = sources.iter().position(is_copied).unwrap_or(0);
    // For each column that is not copied, its place in a row and its type.
    let mut own = Vec::from_iter(types(&sheet, &declared)?.into_iter().enumerate());
    own.retain(|(index, _)| !is_copied(&sources[*index]));
    for mut name in own.iter().map(|(index, _)| sheet.heading(sources[*index])) {
        // A table may have two columns of one name, and no reader of Parquet takes that.
        while name.is_empty() || names.contains(&name) {
            name.push('_');
        }
        names.push(name);
    }
    let fields =
        names.iter().zip(&own).map(|(name, (_, it))| Field::new(name, it.in_arrow(), true));
    let schema = Schema::new(Vec::from_iter(fields));
    let mut writer =
        Writer::new(schema, input, copied_at, file).map_err(io::Error::other).at(sheet.path)?;
    sheet.for_each_row(|position, mut row| {
        let values = own.iter().map(|(index, it)| it.spell(row[*index].take()));
        let pushed = writer.push(position, names.iter().cloned().zip(values).collect());
        pushed.map_err(io::Error::other).at(sheet.path)
    })?;
    writer.finish().map_err(io::Error::other).at(sheet.path)
}

/// The columns that the schema has, and the usual others.
fn declared_columns(sheet: &Sheet) -> Vec<(Column, Type)> {
    let exploded = sheet.exploded.map(|cell| [&["value".to_owned()], &cell.keys[..]].concat());
    let mut open = vec![(vec!["value".to_owned()], Type::of(sheet.schema, sheet.schema, 0))];
    let mut columns = Vec::from_iter(USUAL.map(|it| (vec![it.to_owned()], Type::Text)));
    while let Some((column, own)) = open.pop() {
        let own = match own {
            Type::List(item) if Some(&column) == exploded.as_ref() => *item,
            own => own,
        };
        match own {
            Type::Record(members) if sheet.nests => {
                let member = |(key, own)| ([&column[..], &[key]].concat(), own);
                open.extend(members.into_iter().rev().map(member));
            }
            own => columns.push((column, own)),
        }
    }
    columns
}

/// A column that the schema says nothing of takes the type of its values. One that would lose a value,
/// such as an integer of 30 digits, is JSON text.
fn types(sheet: &Sheet, declared: &[(Column, Type)]) -> Result<Vec<Type>> {
    let sources = sheet.sources();
    let declared = |source: &Source| match *source {
        Source::Result(column) => {
            declared.iter().find(|(own, _)| own == column).map(|it| it.1.clone())
        }
        Source::Input(_) => None,
    };
    let mut types = Vec::from_iter(sources.iter().map(declared));
    sheet.for_each_row(|_, row| {
        for (known, value) in types.iter_mut().zip(&row) {
            if !known.as_ref().is_some_and(|it| it.holds(value)) {
                let wider =
                    known.take().into_iter().chain(Type::of_scalar(value)).reduce(Type::join);
                *known = wider.map(|it| if it.holds(value) { it } else { Type::Json });
            }
        }
        Ok(())
    })?;
    Ok(types.into_iter().map(|it| it.unwrap_or(Type::Text)).collect())
}

/// Writes rows that are given as JSON, each beside the input's row if the input is Parquet.
struct Writer<'a> {
    own: Arc<Schema>,
    whole: Arc<Schema>,
    /// The rows that are not written yet, as JSON Lines.
    rows: Vec<u8>,
    input: Option<Copied>,
    file: ArrowWriter<&'a File>,
}

struct Copied {
    batches: ParquetRecordBatchReader,
    batch: RecordBatch,
    /// The position of its first row.
    start: u64,
    /// Its rows that go with those which are not written yet.
    taken: Vec<u64>,
    /// Where its columns stand among the others.
    at: usize,
}

impl<'a> Writer<'a> {
    fn new(
        own: Schema,
        input: Option<ParquetRecordBatchReader>,
        at: usize,
        file: &'a File,
    ) -> Result<Self, ArrowError> {
        let mut fields = own.fields().to_vec();
        fields.splice(at..at, input.iter().flat_map(|it| it.schema().fields().to_vec()));
        let whole = Arc::new(Schema::new(fields));
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY);
        let properties = properties.set_coerce_types(true).build();
        let file = ArrowWriter::try_new(file, whole.clone(), Some(properties))?;
        let input = input.map(|batches| {
            let batch = RecordBatch::new_empty(batches.schema());
            Copied { batches, batch, start: 0, taken: Vec::new(), at }
        });
        Ok(Self { own: own.into(), whole, rows: Vec::new(), input, file })
    }

    fn push(&mut self, position: u64, row: Map<String, Value>) -> Result<(), ArrowError> {
        let is_past = |input: &Copied| position >= input.start + input.batch.num_rows() as u64;
        if self.rows.len() >= BATCH_BYTES || self.input.as_ref().is_some_and(is_past) {
            self.flush()?;
        }
        if let Some(input) = &mut self.input {
            while is_past(input) {
                input.start += input.batch.num_rows() as u64;
                input.batch =
                    input.batches.next().ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))??;
            }
            input.taken.push(position - input.start);
        }
        self.rows.extend(format!("{}\n", Value::from(row)).bytes());
        Ok(())
    }

    fn flush(&mut self) -> Result<(), ArrowError> {
        let rows = std::mem::take(&mut self.rows);
        let count = rows.iter().filter(|&&byte| byte == b'\n').count();
        let reader = ReaderBuilder::new(self.own.clone()).with_batch_size(count.max(1));
        let Some(own) = reader.build(&rows[..])?.next() else { return Ok(()) };
        let mut columns = own?.columns().to_vec();
        if let Some(Copied { batch, taken, at, .. }) = &mut self.input {
            let taken = UInt64Array::from(std::mem::take(taken));
            columns.splice(*at..*at, take_arrays(batch.columns(), &taken, None)?);
        }
        self.file.write(&RecordBatch::try_new(self.whole.clone(), columns)?)?;
        if self.file.memory_size() >= GROUP_BYTES {
            self.file.flush()?;
        }
        Ok(())
    }

    fn finish(mut self) -> Result<(), ArrowError> {
        self.flush()?;
        Ok(self.file.close().map(drop)?)
    }
}
