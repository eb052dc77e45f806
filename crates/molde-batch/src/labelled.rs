//! Records that come with their right answers.

use molde_engine::learn::Example;
use serde_json::Value;

use crate::Template;
use crate::cells::Cell;
use crate::records::Record;

/// The labelled records of an [`Input`](crate::Input). They are held in memory.
#[derive(Debug)]
pub struct Labelled {
    pub(crate) rows: Vec<(Record, Example)>,
    pub(crate) template: Template,
    pub(crate) cells: Vec<Cell>,
    pub(crate) unlabelled: u64,
}

impl Labelled {
    /// One for each record that has a label.
    pub fn examples(&self) -> impl ExactSizeIterator<Item = &Example> {
        self.rows.iter().map(|(_, example)| example)
    }

    /// How many records have none, and were passed over.
    pub fn unlabelled(&self) -> u64 {
        self.unlabelled
    }

    /// The names of the fields that no record has a label for.
    pub fn unlabelled_fields(&self) -> Vec<String> {
        self.cells.iter().filter(|cell| !self.has_label(cell)).map(Cell::name).collect()
    }

    pub(crate) fn labelled_cells(&self) -> Vec<Cell> {
        self.cells.iter().filter(|cell| self.has_label(cell)).cloned().collect()
    }

    fn has_label(&self, cell: &Cell) -> bool {
        self.examples().any(|example| cell.of(&example.expected).is_some())
    }

    pub(crate) fn push(&mut self, record: Record, expected: Value) {
        let fields = record.fields.clone().unwrap_or_default();
        let mut example = Example::new(self.template.fill(&fields), expected);
        example.quotable = Some(fields);
        self.rows.push((record, example));
    }
}
