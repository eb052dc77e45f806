//! Compiles the schemas of a request: its format, and the input of each tool.

use std::sync::Arc;
use std::time::Instant;

use molde_schema::hosted::{self, Counts, Role};
use molde_schema::{KeyOrder, Options, Schema, SchemaError, Style};
use serde_json::{Value, json};

use crate::cache::{Key, SchemaCache};
use crate::counters::Tally;
use crate::{Error, Format, Request, Tool};

const FORMAT_FIELD: &str = "output_config.format.schema";

pub(crate) struct Schemas {
    pub format: Option<Schema>,
    /// One for each tool of the request, in its order.
    pub inputs: Vec<Schema>,
}

pub(crate) struct Compiler {
    pub cache: Arc<SchemaCache>,
    pub hosted: bool,
    pub tally: Tally,
}

impl Compiler {
    pub fn compile(&self, request: &Request) -> Result<Schemas, Error> {
        let compile = || {
            if self.hosted {
                check_hosted(request)?;
            }
            let inputs =
                request.tools.iter().enumerate().map(|(index, tool)| self.input(index, tool));
            Ok(Schemas {
                format: request.format.as_ref().map(|format| self.format(format)).transpose()?,
                inputs: inputs.collect::<Result<_, _>>()?,
            })
        };
        compile().inspect_err(|_| self.tally.update(|counters| counters.schema_refusals += 1))
    }

    /// Keys keep their declared order, so that a reasoning field can come before the answer.
    fn format(&self, format: &Format) -> Result<Schema, Error> {
        match &format.compiled {
            Some(schema) if !self.hosted => Ok(schema.clone()),
            _ => self
                .cached(&format.schema, KeyOrder::Declared)
                .map_err(|error| Error::Schema { field: FORMAT_FIELD.into(), error: error.into() }),
        }
    }

    /// Keys come in any order, so that a model which skipped an argument can still give it.
    fn input(&self, index: usize, tool: &Tool) -> Result<Schema, Error> {
        let compiled = match self.cached(&tool.input_schema, KeyOrder::Any) {
            Err(_) if !tool.strict => self.cached(&json!({ "type": "object" }), KeyOrder::Any),
            compiled => compiled,
        };
        compiled.map_err(|error| Error::Schema {
            field: format!("tools.{index}.custom.input_schema (tool `{}`)", tool.name),
            error: error.into(),
        })
    }

    fn cached(&self, schema: &Value, key_order: KeyOrder) -> Result<Schema, SchemaError> {
        let key_order = if self.hosted { KeyOrder::RequiredFirst } else { key_order };
        let style = Style::default().with_key_order(key_order);
        let key = Key::new(schema, style);
        if let Some(compiled) = self.cache.get(&key, Instant::now()) {
            self.tally.update(|counters| counters.schema_cache_hits += 1);
            return Ok(compiled);
        }
        self.tally.update(|counters| counters.schema_cache_misses += 1);
        let compiled = Schema::compile_with(schema, &Options::default().with_style(style))?;
        self.cache.insert(key, compiled.clone(), Instant::now());
        Ok(compiled)
    }
}

/// The hosted subset and its limits, which bind the format and the strict tools only.
fn check_hosted(request: &Request) -> Result<(), Error> {
    let check = |field: &str, schema, role| {
        hosted::check(schema, role)
            .map_err(|violation| Error::Hosted(format!("{field}: {violation}")))
    };
    let strict: Vec<_> = request.tools.iter().enumerate().filter(|(_, tool)| tool.strict).collect();
    let tools = strict.iter().map(|(index, tool)| {
        check(&format!("tools.{index}.custom"), &tool.input_schema, Role::Tool)
    });
    let format =
        request.format.iter().map(|format| check(FORMAT_FIELD, format.schema(), Role::Format));
    let total = tools.chain(format).sum::<Result<Counts, _>>()?;
    hosted::check_limits(strict.len(), total).map_err(|error| Error::Hosted(error.to_string()))
}
