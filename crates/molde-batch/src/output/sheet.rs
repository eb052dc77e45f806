//! The results as a spreadsheet: a column for each member of an object, and JSON for an array.
//!
//! Only the last result settles which columns there are, so the sheet is made at the end, in two
//! passes.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use serde_json::Value;

use super::{Line, Output, cell, has_content};
use crate::Error;
use crate::error::{At, Result};
use crate::fingerprint::digest_of_file;

/// Past this, the model is inventing keys, and each value goes into one cell as JSON.
const MOST_COLUMNS: usize = 1000;

/// The groups of columns, from left to right.
const GROUPS: [&str; 11] = [
    "id",
    "review",
    "stop_reason",
    "stop_cause",
    "value",
    "probability",
    "removed",
    "finished",
    "overruled",
    "sources",
    "error",
];

/// The keys that lead to a cell, the first of which is its group.
type Column = Vec<String>;

pub fn write(output: &Output, path: &Path, separator: u8) -> Result {
    let (columns, nests) = match columns(&output.results, true)? {
        Some(columns) => (columns, true),
        None => (columns(&output.results, false)?.unwrap_or_default(), false),
    };
    let mut draft = output.draft()?;
    // Without a byte-order mark, Excel reads the file in the system's old encoding.
    draft.write_all("\u{feff}".as_bytes()).at(path)?;
    let mut writer = csv::WriterBuilder::new()
        .delimiter(separator)
        .quote_style(csv::QuoteStyle::NonNumeric)
        .from_writer(draft.as_file());
    let headings = columns.iter().map(|column| cell::of_text(&heading(column), separator.into()));
    writer.write_record(headings).at(path)?;
    for line in lines(&output.results)? {
        let cells: HashMap<_, _> = cells(&line?, nests).into_iter().collect();
        let show = |column| cells.get(column).map(|value| cell::of(value, separator.into()));
        writer.write_record(columns.iter().map(|it| show(it).unwrap_or_default())).at(path)?;
    }
    writer.flush().and_then(|()| draft.as_file().sync_all()).at(path)?;
    drop(writer);

    let digest = |file: &Path| digest_of_file(file).at(path);
    if has_content(path) && digest(path)? != digest(draft.path())? {
        let reason = "it was edited or replaced, and is left as it is; move it to get it again";
        return Err(Error::output(path, reason));
    }
    draft.persist(path).map(drop).at(path)
}

pub fn lines(path: &Path) -> Result<impl Iterator<Item = Result<Line>>> {
    let lines = BufReader::new(File::open(path).at(path)?).lines();
    Ok(lines.map(|text| Line::parse(text.at(path)?.as_bytes()).at(path)))
}

/// The columns that any line has, unless they are too many.
fn columns(results: &Path, nests: bool) -> Result<Option<Vec<Column>>> {
    let mut columns: Vec<Column> = Vec::new();
    let mut has_data = HashMap::new();
    for line in lines(results)? {
        let mut previous = None;
        for (column, value) in cells(&line?, nests) {
            if !has_data.contains_key(&column) {
                // A key that earlier values left out takes its place in the schema's order.
                let before = columns.iter().position(|other| Some(other) == previous.as_ref());
                columns.insert(before.map_or(0, |position| position + 1), column.clone());
            }
            if columns.len() > MOST_COLUMNS {
                return Ok(None);
            }
            *has_data.entry(column.clone()).or_insert(false) |= !value.is_null();
            previous = Some(column);
        }
    }
    // An object that is sometimes null needs no column besides those of its members.
    let is_parent = |column: &Column| {
        has_data.keys().any(|other| other.len() > column.len() && other.starts_with(column))
    };
    columns.retain(|column| has_data[column] || !is_parent(column));
    columns.sort_by_key(|column| GROUPS.iter().position(|group| *group == column[0]));
    Ok(Some(columns))
}

fn cells(Line(line): &Line, nests: bool) -> Vec<(Column, Value)> {
    let mut cells = Vec::new();
    for (key, value) in line.iter().filter(|(key, _)| *key != "confidence") {
        flatten(vec![key.clone()], value, nests && key != "id", &mut cells);
    }
    let Some(leaves) = line.get("confidence").and_then(Value::as_array) else { return cells };
    // A cell that holds an array is as doubtful as its most doubtful leaf.
    let mut doubts = Vec::new();
    for (group, sign) in [("probability", 1.0), ("removed", -1.0)] {
        for (column, _) in cells.iter().filter(|(column, _)| column[0] == "value") {
            let within = leaves.iter().filter(|leaf| is_within(&leaf["pointer"], &column[1..]));
            let rank = |figure: &Value| sign * figure.as_f64().unwrap_or_default();
            let worst = within.map(|leaf| &leaf[group]).min_by(|a, b| rank(a).total_cmp(&rank(b)));
            let column = [&[group.to_owned()], &column[1..]].concat();
            doubts.extend(worst.map(|figure| (column, figure.clone())));
        }
    }
    [cells, doubts].concat()
}

fn flatten(column: Column, value: &Value, nests: bool, cells: &mut Vec<(Column, Value)>) {
    match value {
        Value::Object(members) if nests && !members.is_empty() => {
            for (key, member) in members {
                flatten([&column, std::slice::from_ref(key)].concat(), member, nests, cells);
            }
        }
        _ => cells.push((column, value.clone())),
    }
}

fn is_within(pointer: &Value, keys: &[String]) -> bool {
    let outer = String::from_iter(keys.iter().map(|key| molde_engine::json::pointer_step(key)));
    let rest = pointer.as_str().unwrap_or_default().strip_prefix(&outer);
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

fn heading(column: &Column) -> String {
    let keys = column.iter().map(|key| key.replace('\\', r"\\").replace('.', r"\."));
    keys.collect::<Vec<_>>().join(".")
}
