//! The rows of a Parquet file, in batches.

use std::fs::File;
use std::io;
use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Schema, TimeUnit};
use parquet::arrow::arrow_reader::{
    ArrowReaderOptions, ParquetRecordBatchReader, ParquetRecordBatchReaderBuilder as Builder,
};
use parquet::basic::Type;

/// Few, since a row may be a whole document.
const ROWS_AT_ONCE: usize = 64;

pub(crate) fn batches(file: File) -> io::Result<ParquetRecordBatchReader> {
    let mut builder = Builder::try_new(file.try_clone()?)?;
    // Spark's timestamps would be read as nanoseconds, in which the year 9999 wraps around.
    let is_of_spark = |field: &FieldRef| {
        let mut columns = builder.parquet_schema().columns().iter();
        columns
            .any(|it| it.physical_type() == Type::INT96 && it.path().parts() == [&**field.name()])
    };
    let widened = |field: &FieldRef| match field.data_type() {
        DataType::Timestamp(_, zone) if is_of_spark(field) => {
            let microseconds = DataType::Timestamp(TimeUnit::Microsecond, zone.clone());
            Arc::new((**field).clone().with_data_type(microseconds))
        }
        _ => field.clone(),
    };
    if builder.schema().fields().iter().any(is_of_spark) {
        let schema = Schema::new(Vec::from_iter(builder.schema().fields().iter().map(widened)));
        builder = Builder::try_new_with_options(
            file,
            ArrowReaderOptions::new().with_schema(schema.into()),
        )?;
    }
    Ok(builder.with_batch_size(ROWS_AT_ONCE).build()?)
}
