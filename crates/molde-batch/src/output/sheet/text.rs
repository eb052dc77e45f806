//! A sheet as CSV or TSV.

use std::fs::File;
use std::io::Write;

use serde_json::Value;

use super::guard;
use super::rows::{Sheet, Source};
use crate::error::{At, Result};

pub fn write(sheet: &Sheet, separator: u8, mut file: &File) -> Result {
    let (path, sources) = (sheet.path, sheet.sources());
    // Without a byte-order mark, Excel reads the file in the system's old encoding.
    file.write_all("\u{feff}".as_bytes()).at(path)?;
    let mut writer = csv::WriterBuilder::new()
        .delimiter(separator)
        .quote_style(csv::QuoteStyle::NonNumeric)
        .from_writer(file);
    let heading = |&source: &Source| guard::of_text(&sheet.heading(source), separator.into());
    writer.write_record(sources.iter().map(heading)).at(path)?;
    let is_from_table = !sheet.origin.kinds.is_empty();
    sheet.for_each_row(|_, row| {
        let cell = |(source, value): (&Source, &Value)| match (source, value) {
            (Source::Input(_), Value::String(text)) if is_from_table => {
                guard::of_copy(text, separator.into())
            }
            _ => guard::of(value, separator.into()),
        };
        writer.write_record(sources.iter().zip(&row).map(cell)).at(path)
    })?;
    writer.flush().at(path)
}
