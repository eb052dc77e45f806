//! A compiled schema, and the pipeline that makes one.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::budget::Budget;
use crate::error::Fault;
use crate::read::{self, Documents, Read, Remarks, Standard, Waivers};
use crate::shape::{Language, Shape, ShapeId, Sizes};
use crate::{Meter, Options, Pointer, SchemaError, Spelling, Style, Warning, lint, solve};

/// A compiled schema. It is immutable, and a clone shares it.
#[derive(Clone, Debug)]
pub struct Schema(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    serial: u64,
    shapes: Vec<Shape>,
    sizes: OnceLock<Sizes>,
    style: Style,
    remarks: Remarks,
    /// Where the first few shapes with quotes come from. Each takes a search of the document.
    quotes: Vec<(ShapeId, Pointer)>,
}

impl Schema {
    /// Compiles a schema with the default [`Options`].
    pub fn compile(schema: &Value) -> Result<Self, SchemaError> {
        Self::compile_with(schema, &Options::default())
    }

    /// Compiles a schema, or says which part of it cannot be enforced or satisfied.
    pub fn compile_with(schema: &Value, options: &Options) -> Result<Self, SchemaError> {
        Self::compile_within(schema, options, Budget::new(options.limits.work))
    }

    /// As [`Self::compile_with`], while `meter` counts the work and may break it off.
    pub fn compile_metered(
        schema: &Value,
        options: &Options,
        meter: &Meter,
    ) -> Result<Self, SchemaError> {
        Self::compile_within(schema, options, Budget::metered(options.limits.work, meter)?)
    }

    fn compile_within(
        schema: &Value,
        options: &Options,
        mut budget: Budget,
    ) -> Result<Self, SchemaError> {
        lint::refuse_wrapper(schema)?;
        let standard = Standard::of(schema, options);
        let documents = standard.documents();
        Self::build(&documents, options, &mut Waivers::default(), &mut budget)
            .map_err(|(fault, at)| fault.at(documents.locate(at)))
    }

    /// Reads and solves. An error comes with the value that caused it.
    pub(crate) fn build<'a>(
        documents: &Documents<'a>,
        options: &Options,
        waivers: &mut Waivers<'a>,
        budget: &mut Budget,
    ) -> Read<'a, Self> {
        let reading = read::read(documents, options, waivers, budget)?;
        let mut solve = |style: Style| {
            let options = Options::default().with_limits(options.limits).with_quote(options.quote);
            solve::solve(&reading.formula, reading.root, &options.with_style(style), budget)
        };
        let (shapes, origins) = solve(options.style).map_err(|(fault, at)| {
            // Spelling is the only part of a style that can take away every value.
            let is_down_to_style = fault == Fault::Unsatisfiable
                && options.style.spelling == Spelling::Plain
                && solve(options.style.with_spelling(Spelling::Any)).is_ok();
            let reason = "its numbers are all too large or too fine for a 64-bit float";
            let fault = if is_down_to_style { Fault::TooComplex(reason.to_owned()) } else { fault };
            (fault, at.unwrap_or(documents.root))
        })?;
        let quoting = (0..).zip(origins).filter(|(id, _)| shapes[*id as usize].has_quote());
        let quotes = quoting.filter_map(|(id, at)| Some((ShapeId(id), documents.locate(at?))));
        let quotes = quotes.take(Warning::MOST).collect();
        Ok(Self::of(shapes, options.style, reading.remarks, quotes))
    }

    fn of(
        shapes: Vec<Shape>,
        style: Style,
        remarks: Remarks,
        quotes: Vec<(ShapeId, Pointer)>,
    ) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        let (serial, sizes) = (SERIALS.fetch_add(1, Ordering::Relaxed), OnceLock::new());
        Self(Arc::new(Compiled { serial, shapes, sizes, style, remarks, quotes }))
    }

    /// Whether some string is to be quoted from a text, by `x-quote` or [`Options::quote`].
    pub fn has_quotes(&self) -> bool {
        self.0.shapes.iter().any(Shape::has_quote)
    }

    /// The schema for a text that lacks a string of some quoted languages. Nothing is compiled.
    #[doc(hidden)]
    pub fn without_quotes(
        &self,
        mut is_absent: impl FnMut(ShapeId, usize, &Language) -> bool,
    ) -> Result<Self, SchemaError> {
        let Compiled { shapes, style, remarks, quotes, .. } = &*self.0;
        let languages = shapes.iter().zip(0..).flat_map(|(shape, id)| {
            shape.languages.iter().enumerate().map(move |(index, it)| (ShapeId(id), index, it))
        });
        let absent =
            languages.filter(|&(id, index, it)| it.is_quoted() && is_absent(id, index, it));
        let absent = Vec::from_iter(absent.map(|(id, index, _)| (id, index)));
        if absent.is_empty() {
            return Ok(self.clone());
        }
        let shapes = solve::without_quotes(shapes, &absent, *style).map_err(|lacking| {
            let at = quotes.iter().find(|(id, _)| *id == lacking).map(|(_, at)| at.clone());
            SchemaError::NothingToQuote { at: at.unwrap_or_default() }
        })?;
        Ok(Self::of(shapes, *style, remarks.clone(), quotes.clone()))
    }

    /// The parts of the schema that have no effect.
    pub fn warnings(&self) -> &[Warning] {
        &self.0.remarks.warnings
    }

    /// The first parts that are not standard, and how each was read.
    pub fn assumptions(&self) -> &[Warning] {
        &self.0.remarks.assumptions
    }

    /// The style that the schema was compiled in.
    #[inline]
    pub fn style(&self) -> Style {
        self.0.style
    }

    /// One of the schema's shapes. The whole value has [`ShapeId::ROOT`].
    #[inline]
    #[doc(hidden)]
    pub fn shape(&self, id: ShapeId) -> &Shape {
        &self.0.shapes[id.index()]
    }

    /// Tells this schema and its clones from all others in the process.
    #[inline]
    #[doc(hidden)]
    pub fn serial(&self) -> u64 {
        self.0.serial
    }

    /// How long each shape's shortest values are. It is worked out on first use.
    #[doc(hidden)]
    pub fn sizes(&self) -> &Sizes {
        self.0.sizes.get_or_init(|| Sizes::new(&self.0.shapes))
    }

    /// Roughly how much memory the schema keeps alive, for callers that cache schemas.
    pub fn heap_bytes(&self) -> usize {
        self.0.shapes.iter().map(Shape::heap_bytes).sum()
    }
}
