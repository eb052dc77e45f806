//! A sheet as Parquet. The schema gives the types of the values, so they are the same every day.

use std::fs::File;
use std::io;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_json::ReaderBuilder;
use arrow_schema::{DataType, Field, Schema};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use serde_json::{Map, Value};

use super::columns::{self, Column};
use super::rows::{Sheet, Source};
use super::types::Type;
use crate::error::{At, Result};

/// Rows are held in memory until they take so many bytes, first as JSON and then as a row group.
const BATCH_BYTES: usize = 1 << 20;
const GROUP_BYTES: usize = 32 << 20;

/// Every file has these, whatever its rows.
const USUAL: [&str; 3] = ["stop_reason", "raw", "error"];

enum Typing {
    /// As in the input.
    Kept(DataType),
    Own(Type),
}

pub fn write(mut sheet: Sheet, file: &File) -> Result {
    let declared = declared_columns(&sheet);
    let is_covered =
        |column: &Column| declared.iter().any(|(own, _)| own.starts_with(column) && own != column);
    let mut all = Vec::from_iter(declared.iter().map(|(column, _)| column.clone()));
    let others = sheet.columns.iter().filter(|it| !all.contains(it) && !is_covered(it));
    all.extend(Vec::from_iter(others.cloned()));
    columns::sort(&mut all);
    sheet.columns = all;

    let (sources, typings) = (sheet.sources(), typings(&sheet, &declared)?);
    let data_types = typings.iter().map(|typing| match typing {
        Typing::Kept(data_type) => data_type.clone(),
        Typing::Own(own) => own.in_arrow(),
    });
    let mut names = Vec::<String>::new();
    for mut name in sources.iter().map(|&it| sheet.heading(it)) {
        // A table may have two columns of one name, and no reader of Parquet takes that.
        while name.is_empty() || names.contains(&name) {
            name.push('_');
        }
        names.push(name);
    }
    let fields = names.iter().zip(data_types).map(|(name, it)| Field::new(name, it, true));
    let mut writer = Writer::new(Schema::new(Vec::from_iter(fields)), file).at(sheet.path)?;
    sheet.for_each_row(|row| {
        let spell = |(typing, value): (&Typing, Value)| match typing {
            Typing::Kept(_) => value,
            Typing::Own(own) => own.spell(value),
        };
        writer
            .push(names.iter().cloned().zip(typings.iter().zip(row).map(spell)).collect())
            .at(sheet.path)
    })?;
    writer.finish().at(sheet.path)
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
fn typings(sheet: &Sheet, declared: &[(Column, Type)]) -> Result<Vec<Typing>> {
    let sources = sheet.sources();
    let declared = |source: &Source| match *source {
        Source::Result(column) => {
            declared.iter().find(|(own, _)| own == column).map(|it| it.1.clone())
        }
        Source::Input(_) => None,
    };
    let mut types = Vec::from_iter(sources.iter().map(declared));
    sheet.for_each_row(|row| {
        for (known, value) in types.iter_mut().zip(&row) {
            if !known.as_ref().is_some_and(|it| it.holds(value)) {
                let wider =
                    known.take().into_iter().chain(Type::of_scalar(value)).reduce(Type::join);
                *known = wider.map(|it| if it.holds(value) { it } else { Type::Json });
            }
        }
        Ok(())
    })?;
    let typing = |(source, own): (&Source, Option<Type>)| {
        let given = sheet.origin.parquet.as_ref().and_then(|schema| match *source {
            Source::Input(index) => schema.field_with_name(&sheet.origin.names[index]).ok(),
            Source::Result(_) => None,
        });
        let is_writable = |field: &&Field| {
            ReaderBuilder::new(Schema::new(vec![(*field).clone()]).into()).build_decoder().is_ok()
        };
        let kept = given.filter(is_writable).map(|field| Typing::Kept(field.data_type().clone()));
        kept.unwrap_or(Typing::Own(own.unwrap_or(Type::Text)))
    };
    Ok(sources.iter().zip(types).map(typing).collect())
}

struct Writer<'a> {
    schema: Arc<Schema>,
    /// Rows as JSON Lines.
    batch: Vec<u8>,
    file: ArrowWriter<&'a File>,
}

impl<'a> Writer<'a> {
    fn new(schema: Schema, file: &'a File) -> io::Result<Self> {
        let schema = Arc::new(schema);
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let file = ArrowWriter::try_new(file, schema.clone(), Some(properties))?;
        Ok(Self { schema, batch: Vec::new(), file })
    }

    fn push(&mut self, row: Map<String, Value>) -> io::Result<()> {
        serde_json::to_writer(&mut self.batch, &row)?;
        self.batch.push(b'\n');
        if self.batch.len() >= BATCH_BYTES { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> io::Result<()> {
        let (rows, reader) =
            (std::mem::take(&mut self.batch), ReaderBuilder::new(self.schema.clone()));
        let batches =
            reader.build(&rows[..]).and_then(Iterator::collect::<Result<Vec<RecordBatch>, _>>);
        batches.map_err(io::Error::other)?.iter().try_for_each(|batch| self.file.write(batch))?;
        if self.file.memory_size() >= GROUP_BYTES {
            self.file.flush()?;
        }
        Ok(())
    }

    fn finish(mut self) -> io::Result<()> {
        self.flush()?;
        Ok(self.file.close().map(drop)?)
    }
}
