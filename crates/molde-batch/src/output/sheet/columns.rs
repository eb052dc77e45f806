//! The columns of results: one for each member of an object, and one with the JSON of a whole array.

use std::collections::HashMap;

use serde_json::Value;

use crate::error::Result;
use crate::output::line::Line;

/// Past this, the model is inventing keys, and each value goes into one cell as JSON.
const MOST_COLUMNS: usize = 1000;

/// The groups of columns, from left to right.
const GROUPS: [&str; 16] = [
    "id",
    "item",
    "review",
    "stop_reason",
    "stop_cause",
    "value",
    "probability",
    "removed",
    "finished",
    "overruled",
    "conflicts",
    "parts",
    "missed",
    "sources",
    "raw",
    "error",
];

/// The keys that lead to a cell, the first of which is its group.
pub type Column = Vec<String>;

/// The columns that any line has, unless they are too many.
pub fn of(lines: impl Iterator<Item = Result<Line>>, nests: bool) -> Result<Option<Vec<Column>>> {
    let mut columns: Vec<Column> = Vec::new();
    let mut has_data = HashMap::new();
    for line in lines {
        let mut previous = None;
        for (column, value) in cells(line?, nests) {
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
    sort(&mut columns);
    Ok(Some(columns))
}

pub fn sort(columns: &mut [Column]) {
    columns.sort_by_key(|column| GROUPS.iter().position(|group| *group == column[0]));
}

pub fn cells(Line(line): Line, nests: bool) -> Vec<(Column, Value)> {
    let mut cells = Vec::new();
    for (key, value) in line.iter().filter(|(key, _)| GROUPS.contains(&key.as_str())) {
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
    cells.extend(doubts);
    cells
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

pub fn heading(column: &Column) -> String {
    let keys = column.iter().map(|key| key.replace('\\', r"\\").replace('.', r"\."));
    keys.collect::<Vec<_>>().join(".")
}
