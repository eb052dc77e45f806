//! A compiled schema, and the pipeline that makes one.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::budget::Budget;
use crate::read::{self, Documents};
use crate::shape::{Shape, ShapeId, Sizes};
use crate::{Options, SchemaError, Spelling, Style, Warning, solve};

/// A compiled schema. It is immutable, and a clone shares it.
#[derive(Clone, Debug)]
pub struct Schema(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    serial: u64,
    shapes: Vec<Shape>,
    sizes: OnceLock<Sizes>,
    style: Style,
    warnings: Vec<Warning>,
}

impl Schema {
    /// Compiles a schema with the default [`Options`].
    pub fn compile(schema: &Value) -> Result<Self, SchemaError> {
        Self::compile_with(schema, &Options::default())
    }

    /// Compiles a schema, or says which part of it cannot be enforced or satisfied.
    pub fn compile_with(schema: &Value, options: &Options) -> Result<Self, SchemaError> {
        static SERIALS: AtomicU64 = AtomicU64::new(0);

        let mut budget = Budget::new(options.limits.work);
        let documents = Documents::new(schema, &options.documents);
        let reading = read::read(&documents, options.draft, &mut budget)?;
        let mut solve =
            |options: &Options| solve::solve(&reading.formula, reading.root, options, &mut budget);
        let shapes = solve(options).map_err(|failure| match failure.locate(&documents) {
            // Spelling is the only part of a style that can take away every value.
            SchemaError::Unsatisfiable { at }
                if options.style.spelling == Spelling::Plain
                    && solve(
                        &options.clone().with_style(options.style.with_spelling(Spelling::Any)),
                    )
                    .is_ok() =>
            {
                let reason =
                    "its numbers are all too large or too fine for a 64-bit float".to_owned();
                SchemaError::TooComplex { at, reason }
            }
            error => error,
        })?;
        Ok(Self(Arc::new(Compiled {
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
            shapes,
            sizes: OnceLock::new(),
            style: options.style,
            warnings: reading.warnings,
        })))
    }

    /// The parts of the schema that have no effect.
    pub fn warnings(&self) -> &[Warning] {
        &self.0.warnings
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
