//! Compiles the schemas of a request: its format, and the input of each tool.
//!
//! They share one budget. Once it is spent, each further schema gets only what an ordinary one
//! needs. A cached schema is charged what it first cost, so a request's fate does not depend on
//! those before it, and the same request compiles nothing the second time.

use std::sync::Arc;
use std::time::Instant;

use molde_grammar::Passage;
use molde_schema::hosted::{self, Counts, Role};
use molde_schema::{Draft, KeyOrder, Limits, Meter, Schema, SchemaError, Style, Warning};
use serde_json::{Value, json};

use crate::cache::{Order, Outcome, SchemaCache, Terms};
use crate::counters::SharedCounters;
use crate::{Error, Format, Request, Tool, Unenforced};

/// The steps of work that a request's schemas share.
const REQUEST_WORK: u64 = 30_000_000;

/// The steps for each schema after those are spent.
const ORDINARY_WORK: u64 = 50_000;

#[derive(Default)]
pub(crate) struct Schemas {
    pub format: Option<Schema>,
    /// One for each tool of the request, in its order. `None` if it needs a quote that the text lacks.
    pub inputs: Vec<Option<Schema>>,
    /// What the schemas quote from, if any does.
    pub passage: Option<Passage>,
    pub unenforced: Vec<Unenforced>,
}

pub(crate) struct Compiler {
    pub cache: Arc<SchemaCache>,
    pub hosted: bool,
    pub counters: SharedCounters,
}

impl Compiler {
    /// If `meter` breaks the work off, the error is [`Error::Cancelled`].
    pub fn compile(&self, request: &Request, meter: &Meter) -> Result<Schemas, Error> {
        let mut job = Job { compiler: self, request, meter, work: 0, schemas: Schemas::default() };
        let result = job.run();
        if result.as_ref().is_err_and(|error| !matches!(error, Error::Cancelled)) {
            self.counters.update(|counters| counters.schema_refusals += 1);
        }
        result.map(|()| job.schemas)
    }
}

/// The compilation of one request.
struct Job<'a> {
    compiler: &'a Compiler,
    request: &'a Request,
    meter: &'a Meter,
    work: u64,
    schemas: Schemas,
}

type Compiled = Result<(Schema, Vec<Warning>), SchemaError>;

impl Job<'_> {
    fn run(&mut self) -> Result<(), Error> {
        if self.compiler.hosted {
            check_hosted(self.request)?;
        }
        self.schemas.format = self.request.format.as_ref().map(|it| self.format(it)).transpose()?;
        for (index, tool) in self.request.tools.iter().enumerate() {
            let input = self.input(index, tool)?;
            self.schemas.inputs.push(Some(input));
        }
        let Schemas { format, inputs, .. } = &self.schemas;
        if inputs.iter().chain([format]).flatten().any(Schema::has_quotes) {
            self.fit_to_text()?;
        }
        Ok(())
    }

    fn fit_to_text(&mut self) -> Result<(), Error> {
        let (request, Schemas { format, inputs, passage, .. }) = (self.request, &mut self.schemas);
        if request.finish {
            return Err(Error::invalid(
                "finish",
                "a quote cannot be cut short; drop one of the two",
            ));
        }
        let passage = passage.insert(Passage::new(request.quotable_texts()));
        let fitted = format.as_ref().map(|schema| passage.fit(schema)).transpose();
        let field = request.format.as_ref().map_or("", Format::field);
        *format = fitted.map_err(|error| refusal(field.to_owned(), error))?;
        let mut obstacle = None;
        for (index, (input, tool)) in inputs.iter_mut().zip(&request.tools).enumerate() {
            let fitted = input.take().filter(|_| request.tool_choice.offers(tool));
            match fitted.map(|schema| passage.fit(&schema)).transpose() {
                Ok(fitted) => *input = fitted,
                Err(error) => obstacle = Some(refusal(input_field(index, tool), error)),
            }
        }
        let is_stuck = request.tool_choice.is_forced() && inputs.iter().all(Option::is_none);
        obstacle.filter(|_| is_stuck).map_or(Ok(()), Err)
    }

    /// Keys keep their declared order, so that a reasoning field can come before the answer.
    fn format(&mut self, format: &Format) -> Result<Schema, Error> {
        let (order, quote) = (self.key_order(), self.request.quote || format.options.quote);
        let compiled = match &format.compiled {
            None => self.cached(&format.schema, KeyOrder::Declared, false)?.map(|(it, _)| it),
            Some(schema)
                if order.is_none_or(|it| it == schema.style().key_order)
                    && quote == format.options.quote =>
            {
                Ok(schema.clone())
            }
            Some(schema) => {
                let style = order.map_or(schema.style(), |it| schema.style().with_key_order(it));
                let options = (*format.options).clone().with_style(style).with_quote(quote);
                let enforced = format.narrowed.as_ref().unwrap_or(&format.schema);
                Schema::compile_metered(enforced, &options, self.meter)
            }
        };
        compiled.map_err(|error| refusal(format.field().to_owned(), error))
    }

    /// Keys come in any order, as models have learnt to write them.
    fn input(&mut self, index: usize, tool: &Tool) -> Result<Schema, Error> {
        let field = || input_field(index, tool);
        let is_over_budget = self.work >= REQUEST_WORK;
        let closed = tool.takes_nothing().then(Tool::no_input);
        let meant = closed.as_ref().unwrap_or(&tool.input_schema);
        let (schema, waived) = match self.cached(meant, KeyOrder::Any, !tool.strict)? {
            Ok(compiled) => compiled,
            Err(SchemaError::TooComplex { .. }) if tool.strict && is_over_budget => {
                let reason = format!(
                    "the request's schemas together take more than {REQUEST_WORK} steps to \
                     compile; send fewer or simpler ones"
                );
                return Err(Error::invalid(field(), reason));
            }
            // A lenient compilation finds a document invalid only if it is no schema at all.
            Err(error) if tool.strict || matches!(error, SchemaError::Invalid { .. }) => {
                return Err(refusal(field(), error));
            }
            Err(error) => {
                self.schemas.unenforced.push(Unenforced::new(tool, "", error.to_string()));
                let any_object = self.cached(&json!({ "type": "object" }), KeyOrder::Any, false)?;
                any_object.map_err(|error| refusal(field(), error))?
            }
        };
        let lost = waived.into_iter().map(|it| Unenforced::new(tool, it.at.path(), it.message));
        self.schemas.unenforced.extend(lost);
        Ok(schema)
    }

    /// The order that overrides each schema's own.
    fn key_order(&self) -> Option<KeyOrder> {
        self.request.key_order.or(self.compiler.hosted.then_some(KeyOrder::RequiredFirst))
    }

    fn cached(
        &mut self,
        schema: &Value,
        key_order: KeyOrder,
        is_lenient: bool,
    ) -> Result<Compiled, Error> {
        let Compiler { cache, counters, .. } = self.compiler;
        let style = Style::default().with_key_order(self.key_order().unwrap_or(key_order));
        let mut limits = Limits::default();
        if self.work >= REQUEST_WORK {
            limits.work = ORDINARY_WORK;
        }
        let draft = self.compiler.hosted.then(Draft::default);
        let terms = Terms { style, limits, draft, is_lenient, quote: self.request.quote };
        let order = Order::new(schema, terms);
        let Outcome { result, work } = match cache.get(&order, Instant::now()) {
            Some(outcome) => {
                counters.update(|counters| counters.schema_cache_hits += 1);
                outcome
            }
            None => {
                let outcome = order.compile(self.meter).ok_or(Error::Cancelled)?;
                counters.update(|counters| counters.schema_cache_misses += 1);
                cache.insert(order, outcome.clone(), Instant::now());
                outcome
            }
        };
        self.work += work;
        Ok(result)
    }
}

fn input_field(index: usize, tool: &Tool) -> String {
    format!("tools.{index}.custom.input_schema (tool `{}`)", tool.name)
}

fn refusal(field: String, error: SchemaError) -> Error {
    match error {
        SchemaError::Interrupted { .. } => Error::Cancelled,
        _ => Error::Schema { field, error: error.into() },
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
        request.format.iter().map(|format| check(format.field(), format.schema(), Role::Format));
    let total = tools.chain(format).sum::<Result<Counts, _>>()?;
    hosted::check_limits(strict.len(), total).map_err(|error| Error::Hosted(error.to_string()))
}
