//! The schema of a reply's final text.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use molde_schema::{Options, Schema, SchemaError, Warning};
use serde_json::Value;

/// The JSON Schema that the final text must follow. Clones share the schema.
#[derive(Clone)]
pub struct Format {
    pub(crate) schema: Arc<Value>,
    /// Other documents that the schema refers to, which the model is shown too.
    pub(crate) documents: Arc<BTreeMap<String, Value>>,
    pub(crate) compiled: Option<Schema>,
}

impl Format {
    /// A format that the engine compiles, and caches, when a request uses it.
    pub fn new(schema: Value) -> Self {
        Self { schema: Arc::new(schema), documents: Arc::default(), compiled: None }
    }

    /// A format compiled now, with no model, and with a choice of style, draft and referenced
    /// documents.
    pub fn compile(schema: Value, options: &Options) -> Result<Self, SchemaError> {
        Ok(Self {
            compiled: Some(Schema::compile_with(&schema, options)?),
            schema: Arc::new(schema),
            documents: Arc::new(options.documents.clone()),
        })
    }

    /// The schema as written.
    pub fn schema(&self) -> &Value {
        &self.schema
    }

    /// What [`Format::compile`] found doubtful in the schema.
    pub fn warnings(&self) -> &[Warning] {
        self.compiled.as_ref().map_or(&[], Schema::warnings)
    }

    /// The schema and its documents.
    pub(crate) fn values(&self) -> impl Iterator<Item = &Value> {
        [&*self.schema].into_iter().chain(self.documents.values())
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Format({})", self.schema)
    }
}
