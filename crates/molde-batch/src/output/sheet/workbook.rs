//! A sheet as an Excel workbook. Each cell has a type there, so text needs no guard.

use std::fs::File;
use std::io;

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, Worksheet, XlsxError};
use serde_json::Value;

use super::guard::KEPT_DIGITS;
use super::rows::{Sheet, Source};
use crate::Error;
use crate::error::{At, Result};
use crate::origin::Kind;
use crate::output::whole_file::folder_of;

pub const MOST_WORKBOOK_ROWS: u32 = 1 << 20;
pub const TOO_MANY_ROWS: &str = "a workbook holds 1,048,576 rows; use .csv or .parquet";

/// In UTF-16 units.
const LONGEST_CELL: usize = 32_767;
const WAS_CUT: &str = " [cut to fit a cell]";

/// A spreadsheet shows a number of more digits with an exponent, unless it has a format.
const PLAINLY_SHOWN: f64 = 1e11;

pub fn write(sheet: &Sheet, file: &File) -> Result {
    let failed = |error| Err(io::Error::other::<XlsxError>(error)).at(sheet.path);
    let (mut workbook, sources) = (Workbook::new(), sheet.sources());
    workbook.set_tempdir(folder_of(sheet.path)).map(drop).or_else(failed)?;
    let worksheet = workbook.add_worksheet_with_constant_memory().map_err(io::Error::other);
    let mut writer = Writer { worksheet: worksheet.at(sheet.path)?, row: 0 };
    writer.headings(sources.iter().map(|&it| sheet.heading(it))).or_else(failed)?;
    let kind = |source: &Source| match *source {
        Source::Input(index) => sheet.origin.kinds.get(index).copied().unwrap_or(Kind::Text),
        Source::Result(_) => Kind::Text,
    };
    sheet.for_each_row(|_, row| {
        writer.row += 1;
        if writer.row == MOST_WORKBOOK_ROWS {
            return Err(Error::output(sheet.path, TOO_MANY_ROWS));
        }
        let mut cells = (0..).zip(sources.iter().map(kind).zip(&row));
        cells
            .try_for_each(|(column, (kind, value))| writer.cell(column, kind, value))
            .or_else(failed)
    })?;
    workbook.save_to_writer(file).or_else(failed)
}

struct Writer<'a> {
    worksheet: &'a mut Worksheet,
    row: u32,
}

impl Writer<'_> {
    fn headings(&mut self, headings: impl Iterator<Item = String>) -> Result<(), XlsxError> {
        self.worksheet.set_freeze_panes(1, 0)?;
        for (column, heading) in (0..).zip(headings) {
            self.worksheet
                .set_column_width(column, heading.chars().count().clamp(12, 40) as f64)?;
            self.worksheet.write_string_with_format(
                0,
                column,
                fitted(&heading),
                &Format::new().set_bold(),
            )?;
        }
        Ok(())
    }

    fn cell(&mut self, column: u16, kind: Kind, value: &Value) -> Result<(), XlsxError> {
        let (Self { worksheet, row }, json) = (self, value.to_string());
        let text = value.as_str().unwrap_or(&json);
        let is_figure = value.is_number() || kind != Kind::Text && is_decimal(text);
        let number = exactly(text).filter(|_| is_figure);
        // So `1.50` is a number that is still shown as it was written.
        let places = text.split_once('.').filter(|_| value.is_string() && text.ends_with('0'));
        let formatted = |code: &str| Format::new().set_num_format(code);
        match (value, number) {
            (Value::Null, _) => return Ok(()),
            (Value::Bool(boolean), _) => worksheet.write_boolean(*row, column, *boolean),
            _ if kind != Kind::Text && ["TRUE", "FALSE"].contains(&text) => {
                worksheet.write_boolean(*row, column, text == "TRUE")
            }
            (_, Some(number)) if let Some((_, places)) = places => {
                let code = format!("0.{}", "0".repeat(places.len()));
                worksheet.write_number_with_format(*row, column, number, &formatted(&code))
            }
            (_, Some(number)) if number.abs() >= PLAINLY_SHOWN && number.fract() == 0.0 => {
                worksheet.write_number_with_format(*row, column, number, &formatted("0"))
            }
            (_, Some(number)) => worksheet.write_number(*row, column, number),
            _ => match date_format(text)
                .filter(|_| kind == Kind::Dates)
                .zip(ExcelDateTime::parse_from_str(text).ok())
            {
                Some((code, date)) => {
                    worksheet.write_datetime_with_format(*row, column, date, &formatted(code))
                }
                None => worksheet.write_string(*row, column, fitted(text)),
            },
        }
        .map(drop)
    }
}

/// Whether `text` is written as a spreadsheet would show a number: not `007`, `+1` or `1e5`.
fn is_decimal(text: &str) -> bool {
    text.parse::<serde_json::Number>().is_ok() && !text.contains(['e', 'E', ' ']) && text != "-0"
}

/// The number that `text` spells, unless a spreadsheet would round it.
fn exactly(text: &str) -> Option<f64> {
    let digits = text.split(['e', 'E']).next()?.trim_start_matches(['-', '0', '.']);
    let is_short = digits.bytes().filter(u8::is_ascii_digit).count() <= KEPT_DIGITS;
    text.parse().ok().filter(|it: &f64| is_short && (it.is_normal() || digits.is_empty()))
}

/// The format that shows a date or a time as `text` has it, if that looks like one.
fn date_format(text: &str) -> Option<&'static str> {
    let shape =
        |text: &str| text.replace(|it: char| it.is_alphanumeric(), "0").replace(['[', ']'], "");
    let codes = ["yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "yyyy-mm-dd hh:mm:ss.000", "[hh]:mm:ss"];
    codes.into_iter().find(|code| shape(code) == shape(text))
}

fn fitted(text: &str) -> String {
    if text.encode_utf16().nth(LONGEST_CELL).is_none() {
        return text.to_owned();
    }
    [&text[..text.floor_char_boundary(LONGEST_CELL - WAS_CUT.len())], WAS_CUT].concat()
}
