//! Compiles JSON Schema into rules that a decoder can follow from left to right without ever
//! reaching a dead end. `molde-grammar` turns the result into token masks.
//!
//! ```
//! use molde_schema::{Schema, SchemaError};
//! use serde_json::json;
//!
//! Schema::compile(&json!({ "type": "integer", "minimum": 1, "not": { "const": 7 } }))?;
//!
//! let gap = json!({ "type": "integer", "exclusiveMinimum": 4, "exclusiveMaximum": 5 });
//! assert!(matches!(Schema::compile(&gap), Err(SchemaError::Unsatisfiable { .. })));
//! # Ok::<(), SchemaError>(())
//! ```
//!
//! Every assertion is enforced, or the schema is refused with the keyword and its location. The
//! work goes one way: `read` turns the document into a boolean `formula`, and `solve` turns the
//! formula into `shape`s.

mod budget;
mod decimal;
mod dfa;
mod error;
mod format;
mod formula;
pub mod hosted;
pub mod json;
mod lenient;
mod lint;
mod options;
mod pattern;
mod read;
mod schema;
#[doc(hidden)]
pub mod shape;
mod solve;
mod structure;

pub use budget::Meter;
pub use error::{Pointer, SchemaError, Warning};
pub use lint::lint;
pub use options::{
    Draft, KeyOrder, Limits, Options, Spelling, Style, UndeclaredKeys, UnknownDraft, Whitespace,
};
pub use pattern::whole_match;
pub use read::standard_form;
pub use schema::Schema;
pub use structure::structure;
