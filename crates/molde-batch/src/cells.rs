//! A value as the cells of a row: one for each member of an object, and one for a whole array.
//!
//! Labels are read, scored and corrected by these cells.

use molde_engine::json::pointer_step;
use molde_engine::learn::Field;
use molde_engine::{Format, Request};
use serde_json::{Map, Value};

#[derive(Clone, Debug)]
pub(crate) struct Cell {
    pub keys: Vec<String>,
    pub is_array: bool,
    /// What the schema lists for it, or for its items.
    pub options: Vec<Value>,
    pub types: Vec<String>,
}

impl Cell {
    pub fn all_of(format: &Format) -> Vec<Self> {
        let fields = Field::all_of(&format.standard_schema());
        let cell = |alike: &[Field]| {
            let (field, keys) = (&alike[0], alike[0].cell_keys().to_vec());
            let options = if keys == field.keys { field.options.clone() } else { Vec::new() };
            Self {
                keys,
                is_array: field.array_depth.is_some(),
                options,
                types: field.types.clone(),
            }
        };
        fields.chunk_by(|a, b| a.cell_keys() == b.cell_keys()).map(cell).collect()
    }

    /// Those whose confidence counts: the ones with labels if `request` has a fit, and else all.
    pub fn vouched_for(cells: &[Self], request: &Request) -> Vec<Self> {
        let counts = |cell: &&Self| {
            request.fit().is_none_or(|fit| fit.labelled_fields().any(|it| cell.concerns(it)))
        };
        cells.iter().filter(counts).cloned().collect()
    }

    /// Such as `address.city`.
    pub fn name(&self) -> String {
        if self.keys.is_empty() { "value".to_owned() } else { self.keys.join(".") }
    }

    pub fn pointer(&self) -> String {
        self.keys.iter().map(|key| pointer_step(key)).collect()
    }

    /// Whether `pointer` leads to it, into it, or to a null in place of an object that it is in.
    pub fn concerns(&self, pointer: &str) -> bool {
        let (own, other) = (self.pointer() + "/", format!("{pointer}/"));
        own.starts_with(&other) || other.starts_with(&own)
    }

    /// `None` if `value` leaves it out.
    pub fn of<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        self.keys
            .iter()
            .try_fold(value, |at, key| if at.is_null() { Some(at) } else { at.get(key) })
    }

    pub fn put(&self, content: Value, value: &mut Value) {
        let place = self.keys.iter().fold(value, |at, key| {
            if !at.is_object() {
                *at = Map::new().into();
            }
            &mut at[key]
        });
        *place = content;
    }
}
