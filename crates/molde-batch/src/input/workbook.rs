//! An Excel workbook. Each sheet becomes the lines of a CSV file, so that it is read by the same rules.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use calamine::{DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xlsx};
use zip::ZipArchive;

use super::columns::{self, Wanted};
use super::lines::{Line, MOST_BYTES, TOO_LARGE};
use super::raw::{HEAD_LINES, Refusal};
use super::table::Header;
use crate::origin::Kind;

/// Bounds both the workbook's files once they are unpacked, and the text of its cells.
const MOST_UNPACKED: u64 = 1 << 30;
const TOO_BIG: &str = "it unpacks to more than 1 GiB; save its sheet as CSV";

/// Excel's last row and column.
const LAST_CELL: (u32, u32) = ((1 << 20) - 1, (1 << 14) - 1);

/// A sheet's rows, in a nameless file. Each is a JSON array of the number and the text of each cell.
pub struct Sheet {
    file: File,
    /// One for each column.
    pub kinds: Vec<Kind>,
    has_empty_cell: bool,
}

/// The sheet of this `name`, or else the one visible sheet that has the `wanted` columns.
pub fn read(path: &Path, name: Option<&str>, wanted: Wanted) -> Result<Sheet, Refusal> {
    let mut file = BufReader::new(File::open(path).map_err(|error| error.to_string())?);
    check_size(&mut file)?;
    let mut workbook = Xlsx::new(file).map_err(unreadable)?;
    let sheets = workbook.sheets_metadata().iter().filter(|it| it.typ == SheetType::WorkSheet);
    let is_offered = |it: &&calamine::Sheet| name.is_some() || it.visible == SheetVisible::Visible;
    let mut names = Vec::from_iter(sheets.filter(is_offered).map(|it| it.name.clone()));
    if let Some(name) = name {
        let found =
            columns::find(name, &names)?.ok_or_else(|| columns::missing("sheet", name, &names))?;
        names = vec![names.swap_remove(found)];
    }
    let all = workbook.sheet_names();
    let is_settled = name.is_some() || all.len() == 1;
    let (mut fitting, mut room) = (Vec::new(), MOST_UNPACKED);
    for name in &names {
        let sheet = Sheet::copy(&mut workbook, name, &mut room)?;
        let head: Vec<_> = sheet.lines()?.take(HEAD_LINES).collect::<Result<_, _>>()?;
        if is_settled || Header::find(&head, wanted, None).is_ok() {
            fitting.push((name, sheet));
        }
    }
    let listed =
        |names: Vec<&String>| Vec::from_iter(names.iter().map(|it| format!("{it:?}"))).join(", ");
    match fitting.len() {
        1 if fitting[0].1.has_empty_cell => {
            check_formulas(&mut workbook, fitting[0].0).map(|()| fitting.swap_remove(0).1)
        }
        1 => Ok(fitting.swap_remove(0).1),
        0 => Err(format!(
            "no visible sheet has the prompt's columns; choose one of {} with --sheet",
            listed(all.iter().collect())
        )),
        _ => Err(format!(
            "the sheets {} all have the prompt's columns; choose one with --sheet",
            listed(fitting.iter().map(|it| it.0).collect())
        )),
    }
}

fn unreadable(error: impl std::fmt::Display) -> Refusal {
    format!("it cannot be read as a workbook ({error}); save it as .xlsx, with no password")
}

/// A file's stated size is quick to check, but may be a lie.
fn check_size(file: &mut BufReader<File>) -> Result<(), Refusal> {
    let (mut archive, mut room) = (ZipArchive::new(file).map_err(unreadable)?, MOST_UNPACKED);
    if archive.decompressed_size().is_some_and(|size| size > room.into()) {
        return Err(TOO_BIG.to_owned());
    }
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index).map_err(unreadable)?.take(room + 1);
        let size = io::copy(&mut entry, &mut io::sink()).map_err(unreadable)?;
        room = room.checked_sub(size).ok_or(TOO_BIG)?;
    }
    Ok(())
}

impl Sheet {
    /// Empty rows are lines too, so that a line's number is its row's.
    pub fn lines(&self) -> Result<impl Iterator<Item = Result<Line, Refusal>> + use<>, Refusal> {
        let mut file = self.file.try_clone().map_err(|error| error.to_string())?;
        file.rewind().map_err(|error| error.to_string())?;
        let width = self.kinds.len();
        Ok(BufReader::new(file).lines().zip(1..).map(move |(row, number)| {
            let cells = row.and_then(|row| Ok(serde_json::from_str::<Vec<(usize, String)>>(&row)?));
            let cells = cells.map_err(|error| error.to_string())?;
            let mut quoted = vec![String::new(); if cells.is_empty() { 0 } else { width }];
            for (column, text) in cells {
                quoted[column] = format!("\"{}\"", text.replace('"', "\"\""));
            }
            Ok(Line { number, text: quoted.join(","), ending: "\n" })
        }))
    }

    /// Takes the size of its text from `room`.
    fn copy(
        workbook: &mut Xlsx<BufReader<File>>,
        name: &str,
        room: &mut u64,
    ) -> Result<Self, Refusal> {
        let failed = |error: io::Error| format!("cannot copy the sheet: {error}");
        let mut file = BufWriter::new(tempfile::tempfile().map_err(failed)?);
        let mut reader = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
        let (mut kinds, mut has_empty_cell) = (Vec::new(), false);
        let (mut row, mut cells, mut bytes, mut filled_rows) = (0, Vec::new(), 0, 1);
        while let Some((cell, style)) = reader.next_cell_with_style_id().map_err(unreadable)? {
            let (at_row, column) = cell.get_position();
            let format = reader.styles().get(style).and_then(|it| it.number_format.as_ref());
            let Some((text, kind)) = text_of(cell.get_value(), format.map(|it| &*it.format_code))
            else {
                has_empty_cell = true;
                continue;
            };
            if at_row < row || at_row > LAST_CELL.0 || column > LAST_CELL.1 {
                return Err(unreadable("a cell is out of its place"));
            }
            filled_rows += u64::from(row < at_row);
            for _ in std::mem::replace(&mut row, at_row)..at_row {
                writeln!(file, "{}", serde_json::json!(std::mem::take(&mut cells)))
                    .map_err(failed)?;
                bytes = 0;
            }
            kinds.resize(kinds.len().max(column as usize + 1), Kind::Plain);
            if kind != Kind::Plain && kinds[column as usize] != Kind::Text {
                kinds[column as usize] = kind;
            }
            bytes += text.len();
            if bytes > MOST_BYTES {
                return Err(format!("row {}: {TOO_LARGE}", row + 1));
            }
            // One long text may stand in many cells, and one far cell widens every row.
            *room = room.checked_sub(text.len() as u64).ok_or(TOO_BIG)?;
            room.checked_sub(4 * filled_rows * kinds.len() as u64).ok_or(TOO_BIG)?;
            cells.push((column, text));
        }
        writeln!(file, "{}", serde_json::json!(cells)).map_err(failed)?;
        Ok(Self { file: file.into_inner().map_err(|it| failed(it.into()))?, kinds, has_empty_cell })
    }
}

/// A program that writes formulas does not compute them, and their cells would pass for empty.
fn check_formulas(workbook: &mut Xlsx<BufReader<File>>, name: &str) -> Result<(), Refusal> {
    let mut reader = workbook.worksheet_cells_reader(name).map_err(unreadable)?;
    while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(unreadable)? {
        if cell.formula.is_some() && cell.value == DataRef::Empty {
            let remedy = "open the workbook in a spreadsheet, and save it again";
            return Err(format!(
                "row {} of {name:?} has a formula with no result; {remedy}",
                cell.pos.0 + 1
            ));
        }
    }
    Ok(())
}

/// A cell as CSV would have it, and what that text stands for.
fn text_of(value: &DataRef, format: Option<&str>) -> Option<(String, Kind)> {
    let of_text = |text: &str| {
        (text.to_owned(), if text.parse::<f64>().is_ok() { Kind::Text } else { Kind::Plain })
    };
    Some(match value {
        DataRef::Empty => return None,
        DataRef::String(text) | DataRef::DurationIso(text) => of_text(text),
        DataRef::SharedString(text) => of_text(text),
        DataRef::Bool(boolean) => (boolean.to_string().to_uppercase(), Kind::Plain),
        DataRef::Error(error) => (error.to_string(), Kind::Plain),
        DataRef::Int(number) => (of_number(*number as f64, format), Kind::Plain),
        DataRef::Float(number) => (of_number(*number, format), Kind::Plain),
        DataRef::DateTimeIso(text) => (text.replacen('T', " ", 1), Kind::Dates),
        DataRef::DateTime(date) => (of_date(date), Kind::Dates),
    })
}

/// A day with its time, unless that is midnight; or a time or a duration alone.
fn of_date(date: &ExcelDateTime) -> String {
    let is_day = date.is_datetime() && !(0.0..1.0).contains(&date.as_f64());
    if let Some(day) = date.as_datetime().filter(|_| is_day) {
        return day.to_string().trim_end_matches(" 00:00:00").to_owned();
    }
    let sign = if date.as_f64() < 0.0 { "-" } else { "" };
    let milliseconds = (date.as_f64().abs() * 86_400_000.0).round() as u64;
    let (minutes, seconds) = (milliseconds / 60_000, milliseconds / 1000 % 60);
    let clock = format!(
        "{sign}{:02}:{:02}:{seconds:02}.{:03}",
        minutes / 60,
        minutes % 60,
        milliseconds % 1000
    );
    clock.trim_end_matches(".000").to_owned()
}

/// With the 15 digits that a spreadsheet shows, and the zeros of a format such as `00000`.
fn of_number(number: f64, format: Option<&str>) -> String {
    let is_whole = number.fract() == 0.0;
    let shown = if is_whole { number } else { format!("{number:.14e}").parse().unwrap_or(number) };
    let zeros = format.filter(|it| is_whole && it.bytes().all(|it| it == b'0')).map_or(0, str::len);
    format!("{shown:00$}", zeros.min(64))
}
