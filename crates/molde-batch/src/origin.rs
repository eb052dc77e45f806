//! What a job knows of its input besides the records, so that a sheet can look like it.

use serde_json::Value;

#[derive(Debug, Default)]
pub(crate) struct Origin {
    /// The lines above a table's header.
    pub title_lines: u64,
    pub separator: Option<u8>,
    pub names: Vec<String>,
    /// For each column of a table. JSON and Parquet have none, since their values have types.
    pub kinds: Vec<Kind>,
    /// A copy of the input, whose columns a sheet of the same kind takes as they are.
    #[cfg(feature = "parquet")]
    pub parquet: Option<std::fs::File>,
}

/// What the texts in a table's column stand for.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub(crate) enum Kind {
    /// Numbers, where they are written as numbers are.
    #[default]
    Plain,
    /// Themselves, even where they look like numbers.
    Text,
    /// Dates and times, where they are written as in ISO 8601.
    Dates,
}

/// Past this, a record's further keys are data and not columns.
const MOST_NAMES: usize = 16_384;

impl Origin {
    /// The values of a record, in the order of the columns. A new name adds a column.
    pub fn align(&mut self, names: &[String], values: Vec<Value>) -> Vec<Value> {
        if self.names.is_empty() {
            self.names = names.to_vec();
        }
        if self.names.starts_with(names) {
            return values;
        }
        let mut aligned = Vec::new();
        for (name, value) in names.iter().zip(values) {
            let column = self.names.iter().position(|it| it == name).unwrap_or(self.names.len());
            if column < MOST_NAMES {
                self.names.extend((column == self.names.len()).then(|| name.clone()));
                aligned.resize(aligned.len().max(column + 1), Value::Null);
                aligned[column] = value;
            }
        }
        aligned
    }
}
