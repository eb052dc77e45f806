//! When an answer agrees with its label.

use serde_json::Value;

use crate::cells::Cell;

/// The things that an answer gave and a label has in one cell, and how many of them match.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub right: usize,
    pub given: usize,
    pub expected: usize,
}

impl Tally {
    /// Null is no thing, and an array is its items in any order.
    pub fn of(cell: &Cell, given: Option<&Value>, expected: &Value) -> Self {
        let things = |value: &Value| {
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let is_exact = !cell.options.is_empty();
            Vec::from_iter(items.iter().filter(|it| !it.is_null()).map(|it| essence(it, is_exact)))
        };
        let (mut given, expected) = (given.map(things).unwrap_or_default(), things(expected));
        let tally = Self { right: 0, given: given.len(), expected: expected.len() };
        let mut take =
            |thing| given.iter().position(|it| it == thing).map(|it| given.swap_remove(it));
        Self { right: expected.iter().filter_map(&mut take).count(), ..tally }
    }

    pub fn is_right(self) -> bool {
        self.right == self.given && self.right == self.expected
    }
}

/// Whether `value` has all that `label` says.
pub fn agrees(cells: &[Cell], value: Option<&Value>, label: &Value) -> bool {
    let agrees = |value, cell: &Cell| {
        cell.of(label).is_none_or(|expected| Tally::of(cell, cell.of(value), expected).is_right())
    };
    value.is_some_and(|value| cells.iter().all(|cell| agrees(value, cell)))
}

/// Free text is compared without its case, and without spaces and a sentence's marks at its ends.
/// Numbers are compared by value.
fn essence(value: &Value, is_exact: bool) -> Value {
    let is_idle = |it: char| it.is_whitespace() || ".,;:!?".contains(it);
    match value {
        Value::String(text) if !is_exact => text.trim_matches(is_idle).to_lowercase().into(),
        Value::Number(number) if number.as_str().contains(['.', 'e', 'E']) => number
            .as_f64()
            .and_then(|it| it.to_string().parse().ok())
            .unwrap_or_else(|| value.clone()),
        Value::Array(items) => items.iter().map(|it| essence(it, is_exact)).collect(),
        Value::Object(members) => {
            members.iter().map(|(key, it)| (key, essence(it, is_exact))).collect()
        }
        _ => value.clone(),
    }
}
