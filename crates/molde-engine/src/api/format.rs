//! The schema of a reply's final text.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use molde_schema::{Options, Schema, SchemaError, Warning};
use serde_json::{Value, json};

use super::Field;

/// The JSON Schema that the final text must follow. Clones share the schema.
#[derive(Clone)]
pub struct Format {
    pub(crate) schema: Arc<Value>,
    /// What `compiled` was made with. The model is shown its documents too.
    pub(crate) options: Arc<Options>,
    pub(crate) compiled: Option<Schema>,
    /// What is enforced in place of `schema`, where examples have narrowed that.
    pub(crate) narrowed: Option<Arc<Value>>,
    /// Whether the value is a string, of which the reply has only the text.
    pub(crate) is_bare: bool,
    /// Where a request on the wire had it, if not under `output_config`.
    pub(crate) field: Option<Arc<str>>,
}

impl Format {
    /// A format that the engine compiles, and caches, when a request uses it.
    pub fn new(schema: Value) -> Self {
        let (options, compiled, narrowed, is_bare, field) = Default::default();
        Self { schema: Arc::new(schema), options, compiled, narrowed, is_bare, field }
    }

    /// Any JSON object.
    pub fn any_object() -> Self {
        Self::new(json!({ "type": "object", "additionalProperties": true }))
    }

    /// Has errors name the field that the schema came in.
    #[doc(hidden)]
    #[must_use]
    pub fn read_from(self, field: &Field) -> Self {
        Self { field: Some(field.path.as_str().into()), ..self }
    }

    pub(crate) fn field(&self) -> &str {
        self.field.as_deref().unwrap_or("output_config.format.schema")
    }

    /// A format compiled now, with no model, and with a choice of style, draft and referenced
    /// documents.
    pub fn compile(schema: Value, options: &Options) -> Result<Self, SchemaError> {
        Ok(Self {
            compiled: Some(Schema::compile_with(&schema, options)?),
            options: Arc::new(options.clone()),
            ..Self::new(schema)
        })
    }

    /// The schema as written.
    pub fn schema(&self) -> &Value {
        &self.schema
    }

    /// The schema as it is meant, [in standard keywords](molde_schema::standard_form).
    pub fn standard_schema(&self) -> Cow<'_, Value> {
        molde_schema::standard_form(&self.schema, &self.options)
    }

    /// What [`Format::compile`] found doubtful in the schema.
    pub fn warnings(&self) -> &[Warning] {
        self.compiled.as_ref().map_or(&[], Schema::warnings)
    }

    /// The schema and its documents.
    pub(crate) fn values(&self) -> impl Iterator<Item = &Value> {
        [&*self.schema].into_iter().chain(self.options.documents.values())
    }

    /// Whether the schema asks for no more than JSON, or a JSON object. A model that is shown
    /// such a schema copies it.
    pub(crate) fn says_nothing(&self) -> bool {
        let is_idle = |(keyword, value): (&String, &Value)| match keyword.as_str() {
            "type" => value == "object",
            "additionalProperties" | "properties" | "required" | "$defs" | "definitions" => {
                *value == true || [json!({}), json!([])].contains(value)
            }
            other => ["$schema", "$id", "$comment", "title", "description"].contains(&other),
        };
        self.schema.as_object().is_none_or(|keywords| keywords.iter().all(is_idle))
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Format({})", self.schema)
    }
}
