//! Whether a label, which may leave members out, can be part of a valid value.
//!
//! A matcher has no dead ends. So if it takes `{"city":"Rome"` in any key order, some valid value has
//! that member, whatever else the schema requires.

use molde_grammar::{Grammar, Matcher, Vocabulary};
use molde_schema::{KeyOrder, Schema, SchemaError, Whitespace};
use serde_json::Value;

use crate::Format;
use crate::json::pointer_step;

/// Checks labels against one format. It needs no model.
#[derive(Clone, Debug)]
pub struct LabelChecker(Matcher);

/// The part of a label that the schema does not allow.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[error("the schema does not allow {value:.200} at #{pointer}")]
#[non_exhaustive]
pub struct LabelError {
    /// Where it is in the label.
    pub pointer: String,
    /// Its JSON.
    pub value: String,
}

impl LabelChecker {
    /// Compiles the format again, in any key order.
    pub fn new(format: &Format) -> Result<Self, SchemaError> {
        let style = format.options.style.with_key_order(KeyOrder::Any);
        let options =
            (*format.options).clone().with_style(style.with_whitespace(Whitespace::Compact));
        let schema = Schema::compile_with(&format.schema, &options.with_quote(false))?;
        Ok(Self(Matcher::new(&Grammar::json(&schema), &Vocabulary::bytes())))
    }

    /// As [`Self::check`], for a value that must lack nothing.
    pub fn check_whole(&self, value: &Value) -> Result<(), LabelError> {
        self.check(value)?;
        let whole = fed(&self.0, &value.to_string()).filter(Matcher::can_stop);
        whole
            .map(drop)
            .ok_or_else(|| LabelError { pointer: String::new(), value: value.to_string() })
    }

    /// Outside arrays, an object may lack members that the schema requires.
    pub fn check(&self, label: &Value) -> Result<(), LabelError> {
        past(&self.0, label, String::new()).map(drop)
    }
}

/// The matcher after `value`, or `None` if that is an object which cannot end yet.
fn past(before: &Matcher, value: &Value, pointer: String) -> Result<Option<Matcher>, LabelError> {
    let refuse = |pointer, value: &Value| LabelError { pointer, value: value.to_string() };
    let Value::Object(members) = value else {
        let is_over = |it: &Matcher| it.can_stop() || fed(it, ",").or(fed(it, "}")).is_some();
        let after = fed(before, &value.to_string()).filter(is_over);
        return after.map(Some).ok_or_else(|| refuse(pointer, value));
    };
    let mut so_far = fed(before, "{").ok_or_else(|| refuse(pointer.clone(), value))?;
    let mut separator = "";
    for (key, member) in members {
        let pointer = pointer.clone() + &pointer_step(key);
        let keyed = fed(&so_far, &format!("{separator}{}:", Value::from(&key[..])));
        let keyed = keyed.ok_or_else(|| refuse(pointer.clone(), member))?;
        if let Some(after) = past(&keyed, member, pointer)? {
            (so_far, separator) = (after, ",");
        }
    }
    Ok(fed(&so_far, "}"))
}

fn fed(matcher: &Matcher, text: &str) -> Option<Matcher> {
    let mut after = matcher.clone();
    after.accept_bytes(text.as_bytes()).is_ok().then_some(after)
}
