//! One result as several, each with a single item in place of an array.

use serde_json::Value;

use crate::cells::Cell;
use crate::output::line::Line;

/// The lists of a result whose entries are pointers, or have one.
const POINTING: [&str; 3] = ["confidence", "sources", "overruled"];

/// A result whose array is empty or missing still has a row.
pub fn exploded(mut line: Line, array: Option<&Cell>) -> Vec<Line> {
    let Some(pointer) = array.map(Cell::pointer) else { return vec![line] };
    let place = line.0.get_mut("value").and_then(|value| value.pointer_mut(&pointer));
    let Some(Value::Array(items)) = place.filter(|it| it.is_array()).map(Value::take) else {
        return vec![line];
    };
    // Each entry with the index of its item, which is taken out of its pointer.
    let mut own = vec![POINTING.map(|_| Vec::new()); items.len()];
    for (list, key) in POINTING.into_iter().enumerate() {
        let Some(Value::Array(entries)) = line.0.get_mut(key) else { continue };
        entries.retain_mut(|entry| {
            let index = take_index(entry, &pointer).filter(|&index| index < own.len());
            index.map(|index| own[index][list].push(entry.take())).is_none()
        });
    }
    let row = |(number, (item, own)): (u64, (Value, [Vec<Value>; 3]))| {
        let mut row = Line(line.0.clone()).with("item", number.into());
        row.0["value"].pointer_mut(&pointer).into_iter().zip([item]).for_each(|(at, it)| *at = it);
        for (key, entries) in POINTING.into_iter().zip(own) {
            row.0
                .get_mut(key)
                .and_then(Value::as_array_mut)
                .map(|it| it.extend(entries))
                .unwrap_or_default();
        }
        row
    };
    let rows = Vec::from_iter((1..).zip(items.into_iter().zip(own)).map(row));
    if rows.is_empty() { vec![line] } else { rows }
}

/// Turns `/lines/2/sku` into `/lines/sku`, and gives 2.
fn take_index(entry: &mut Value, array: &str) -> Option<usize> {
    let pointer = if entry.is_string() { entry } else { entry.get_mut("pointer")? };
    let rest = pointer.as_str()?.strip_prefix(array)?.strip_prefix('/')?;
    let (index, inside) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let index = index.parse().ok()?;
    *pointer = format!("{array}{inside}").into();
    Some(index)
}
