//! `Grammar`: a schema, compiled with Python's spelling of the options.

use std::collections::BTreeMap;

use molde_grammar::schema::{
    KeyOrder, Options, Schema, Spelling, Style, UndeclaredKeys, Whitespace, lint,
};
use pyo3::prelude::*;
use serde_json::Value;

use crate::error::{bad_schema, bad_value};

/// A compiled JSON Schema. It is independent of any vocabulary, and threads may share it.
#[pyclass(module = "molde_grammar", frozen)]
pub struct Grammar {
    pub compiled: molde_grammar::Grammar,
    #[pyo3(get)]
    warnings: Vec<String>,
}

#[pymethods]
impl Grammar {
    #[new]
    #[pyo3(signature = (
        schema, *, whitespace="spaced", key_order="declared", undeclared_keys=false,
        any_spelling=false, ignore_formats=false, draft=None, documents=None,
    ))]
    #[expect(clippy::too_many_arguments, reason = "they are Python's keywords")]
    fn new(
        schema: &Bound<'_, PyAny>,
        whitespace: &str,
        key_order: &str,
        undeclared_keys: bool,
        any_spelling: bool,
        ignore_formats: bool,
        draft: Option<&str>,
        documents: Option<BTreeMap<String, Bound<'_, PyAny>>>,
    ) -> PyResult<Self> {
        let mut style = Style::default();
        style.whitespace = match whitespace {
            "spaced" => Whitespace::Spaced,
            "compact" => Whitespace::Compact,
            "any" => Whitespace::Any,
            _ => return Err(bad_value("`whitespace` is 'spaced', 'compact' or 'any'")),
        };
        style.key_order = match key_order {
            "declared" => KeyOrder::Declared,
            "required_first" => KeyOrder::RequiredFirst,
            "any" => KeyOrder::Any,
            _ => return Err(bad_value("`key_order` is 'declared', 'required_first' or 'any'")),
        };
        if undeclared_keys {
            style.undeclared_keys = UndeclaredKeys::Allowed;
        }
        if any_spelling {
            style.spelling = Spelling::Any;
        }
        let mut options = Options::default().with_style(style).with_ignores_formats(ignore_formats);
        options.draft = draft.map(str::parse).transpose().map_err(bad_value)?;
        for (uri, document) in documents.unwrap_or_default() {
            options.documents.insert(uri, read(&document)?);
        }
        let value = read(schema)?;
        schema.py().detach(|| {
            let doubts = lint(&value).map_err(bad_schema)?;
            let schema = Schema::compile_with(&value, &options).map_err(bad_schema)?;
            let warnings = doubts.iter().chain(schema.warnings()).map(ToString::to_string);
            let compiled = molde_grammar::Grammar::json(&schema);
            Ok(Self { compiled, warnings: warnings.collect() })
        })
    }
}

/// Takes JSON text, a Pydantic model, or what `json.dumps` takes.
fn read(schema: &Bound<'_, PyAny>) -> PyResult<Value> {
    if let Ok(text) = schema.extract::<&str>() {
        return molde_grammar::parse_json(text).map_err(bad_schema);
    }
    let plain = match schema.getattr_opt("model_json_schema")? {
        Some(method) => method.call0()?,
        None => schema.clone(),
    };
    let text = schema.py().import("json")?.call_method1("dumps", (plain,))?;
    molde_grammar::parse_json(text.extract()?).map_err(bad_schema)
}
