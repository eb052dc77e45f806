//! Ties a fit to the requests that it was made for.
//!
//! A readout knows the model's state after one prompt. After any other it would be wrong in silence.

use std::collections::BTreeMap;
use std::sync::Arc;

use molde_schema::Schema;
use serde_json::json;

use super::fit::{Fit, Learner, digest};
use crate::{Error, Format, Request, Thinking};

impl Request {
    /// Answers with what `fit` has learnt. It is an error if that was made for another schema,
    /// system text or set of tools. The request must come to have one message, from the user.
    pub fn with_fit(mut self, fit: impl Into<Arc<Fit>>) -> Result<Self, Error> {
        let fit = fit.into();
        self.check_task(&fit)?;
        // A quote cannot be cut short.
        if let Some(format) = self.format.as_mut().filter(|_| !self.finish) {
            *format = quoting(format, &fit.quoted).unwrap_or_else(|| format.clone());
        }
        self.fit = Some(fit);
        Ok(self)
    }

    /// Whether [`Self::with_fit`] would take `fit`, and the message is one that it can answer.
    pub fn suits(&self, fit: &Fit) -> bool {
        self.check_prompt(fit).and_then(|()| self.check_task(fit)).is_ok()
    }

    /// The request's fields may have been changed since it took its fit.
    pub(crate) fn check_fit(&self, model: &Learner) -> Result<(), Error> {
        let Some(fit) = &self.fit else { return Ok(()) };
        fit.check_model(model)?;
        self.check_prompt(fit).and_then(|()| self.check_task(fit))
    }

    fn check_prompt(&self, fit: &Fit) -> Result<(), Error> {
        let reason = match self.sole_prompt() {
            None => "examples need exactly one message, which is a text from the user",
            Some(prompt) if !fit.frames(prompt) => "the fit was made for another prompt template",
            Some(_) => return Ok(()),
        };
        Err(Error::invalid("messages", reason))
    }

    fn check_task(&self, fit: &Fit) -> Result<(), Error> {
        if !self.chooses() || self.thinking != Thinking::Disabled {
            let reason = "examples need temperature 0, with no thinking and no plain decoding";
            return Err(Error::invalid("fit", reason));
        }
        match self.task().into_iter().find(|(part, own)| fit.task.get(part) != Some(own)) {
            Some((part, _)) => {
                Err(Error::invalid("fit", format!("it was made for another {part}")))
            }
            None => Ok(()),
        }
    }

    /// Digests are kept in files. What goes into one must not change between releases.
    pub(super) fn task(&self) -> BTreeMap<String, String> {
        let schemas = self.format.iter().flat_map(Format::values);
        let tool = |it: &crate::Tool| json!([it.name, it.description, it.input_schema]);
        let style = self.format.as_ref().map(|it| it.options.style).unwrap_or_default();
        let order = self.key_order.unwrap_or(style.key_order);
        let parts = [
            ("schema", json!([Vec::from_iter(schemas), self.hide_schema])),
            ("system text", json!(self.system)),
            ("set of tools", self.tools.iter().map(tool).collect()),
            ("style", json!(format!("{:?} {order:?}", style.whitespace))),
        ];
        parts.into_iter().map(|(part, value)| (part.to_owned(), digest(&value))).collect()
    }
}

impl Fit {
    pub(crate) fn check_model(&self, model: &Learner) -> Result<(), Error> {
        if self.model.digest == model.digest {
            return Ok(());
        }
        let reason =
            format!("it was made with another model or chat template ({})", self.model.name);
        Err(Error::invalid("fit", reason))
    }
}

/// `format` with `x-quote` in these subschemas, unless it cannot be enforced there. That only
/// narrows the schema, and the model is still shown the schema as written.
pub(super) fn quoting(format: &Format, pointers: &[String]) -> Option<Format> {
    pointers.first()?;
    let mut schema = format.standard_schema().into_owned();
    for pointer in pointers {
        schema.pointer_mut(pointer)?.as_object_mut()?.insert("x-quote".to_owned(), true.into());
    }
    let compiled = Schema::compile_with(&schema, &format.options).ok()?;
    Some(Format { narrowed: Some(schema.into()), compiled: Some(compiled), ..format.clone() })
}
