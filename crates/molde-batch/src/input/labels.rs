//! Finds a record's label: its `expected` value, or a column for each labelled field.

use molde_engine::Format;
use molde_engine::learn::LabelChecker;
use serde_json::Value;

use super::columns::{self, missing};
use super::label_text::{self, usual_spelling};
use super::raw::{Refusal, Row, plain};
use crate::cells::Cell;

/// The name of a whole label.
const EXPECTED: &str = "expected";

pub struct LabelReader<'a> {
    pub cells: Vec<Cell>,
    checker: LabelChecker,
    /// Each is a field's name and its column's.
    renamed: &'a [(String, String)],
    /// The columns that the prompt uses, which are no labels unless they are named so.
    taken: &'a [String],
}

/// What a record says of its answer.
pub enum Label {
    Given(Value),
    /// Its cells are all empty, which they may be to mean null.
    Empty(Value),
    Absent,
}

impl<'a> LabelReader<'a> {
    pub fn new(
        format: &Format,
        renamed: &'a [(String, String)],
        taken: &'a [String],
    ) -> Result<Self, Refusal> {
        let (cells, checker) = (Cell::all_of(format), LabelChecker::new(format));
        let names = Vec::from_iter(cells.iter().map(Cell::name));
        if let Some((field, _)) = renamed.iter().find(|(field, _)| !names.contains(field)) {
            return Err(format!("in the schema {}", missing("field", field, &names)));
        }
        Ok(Self { cells, checker: checker.map_err(|it| it.to_string())?, renamed, taken })
    }

    pub fn read(&self, row: &Row) -> Result<Label, Refusal> {
        let is_scalar = self.cells.iter().all(|cell| cell.keys.is_empty());
        let label = match columns::find(EXPECTED, &row.names)?.map(|it| &row.values[it]) {
            Some(expected) if !row.is_text => Label::Given(usual_spelling(expected.clone())),
            Some(Value::String(text)) if !is_scalar && text.trim_start().starts_with('{') => {
                let parsed = molde_engine::json::parse(text);
                Label::Given(usual_spelling(parsed.map_err(|it| format!("{EXPECTED}: {it}"))?))
            }
            _ => self.by_columns(row)?,
        };
        let (Label::Given(value) | Label::Empty(value)) = &label else { return Ok(label) };
        self.checker.check(value).map_err(|error| {
            let cell = self.cells.iter().find(|cell| cell.pointer() == error.pointer);
            let options = cell.iter().flat_map(|cell| &cell.options).take(20).map(Value::to_string);
            let options = Some(Vec::from_iter(options).join(", ")).filter(|it| !it.is_empty());
            format!("{error}{}", options.map(|it| format!("; it lists {it}")).unwrap_or_default())
        })?;
        Ok(label)
    }

    fn by_columns(&self, row: &Row) -> Result<Label, Refusal> {
        let (mut value, mut is_empty, mut has_gap) = (None, true, false);
        for cell in &self.cells {
            let Some(column) = self.column_of(cell, row)? else { continue };
            let allows = |content: &Value| {
                let mut alone = Value::Null;
                cell.put(content.clone(), &mut alone);
                self.checker.check(&alone).is_ok()
            };
            let content = match &row.values[column] {
                Value::String(text) if row.is_text || !allows(&row.values[column]) => {
                    label_text::read(&plain(text), cell, allows)
                }
                Value::Null if !allows(&Value::Null) => None,
                other => Some(usual_spelling(other.clone())),
            };
            is_empty &= row.values[column].as_str().is_some_and(|it| it.trim().is_empty());
            has_gap |= content.is_none();
            content.into_iter().for_each(|it| cell.put(it, value.get_or_insert(Value::Null)));
        }
        Ok(match value {
            Some(value) if !is_empty => Label::Given(value),
            Some(value) if !has_gap => Label::Empty(value),
            _ => Label::Absent,
        })
    }

    fn column_of(&self, cell: &Cell, row: &Row) -> Result<Option<usize>, Refusal> {
        let name = cell.name();
        if let Some((_, column)) = self.renamed.iter().find(|(field, _)| *field == name) {
            let found = columns::find(column, &row.names)?;
            return match found {
                None if row.is_text => Err(missing("column", column, &row.names)),
                _ => Ok(found),
            };
        }
        let lone = (self.cells.len() == 1).then(|| EXPECTED.to_owned());
        let names = [format!("{EXPECTED}.{name}"), name.clone(), format!("value.{name}")];
        for name in names.into_iter().chain(lone) {
            let is_taken = |column: &usize| {
                self.taken.iter().any(|it| columns::find(it, &row.names) == Ok(Some(*column)))
            };
            if let Some(column) = columns::find(&name, &row.names)?.filter(|it| !is_taken(it)) {
                return Ok(Some(column));
            }
        }
        Ok(None)
    }

    /// Why a file may have had no label.
    pub fn hint(&self) -> String {
        let names = Vec::from_iter(self.cells.iter().take(20).map(|it| format!("{:?}", it.name())));
        format!(
            "no record has a label; give each an {EXPECTED:?} value, or a column named after a field \
             ({}), or say which column holds a field (--label FIELD=COLUMN)",
            names.join(", ")
        )
    }
}
