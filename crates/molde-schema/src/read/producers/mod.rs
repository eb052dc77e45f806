//! Reads a schema that declares no draft as its producer meant it.
//!
//! OpenAPI, Kubernetes, Gemini and others write schemas that are nearly standard. One pass finds
//! their *habits*, and edits a copy into draft 2020-12:
//!
//! ```text
//! {"type": "STRING", "nullable": true}  ─►  {"type": ["string", "null"]}
//! ```
//!
//! A schema with no habit is not copied, and a second pass finds none.

mod discriminator;
mod edit;
mod habits;
mod nullable;
mod survey;
mod tags;

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Value;

pub(super) use self::habits::ignored_habit;
use self::survey::Survey;
use super::Documents;
use super::moves::Moves;
use crate::{Options, Warning, json};

/// `schema` as molde reads it, in standard keywords. It differs only where no draft is declared,
/// and then the compiled schema lists its [`assumptions`](crate::Schema::assumptions).
///
/// ```
/// use molde_schema::{Options, standard_form};
/// use serde_json::json;
///
/// let schema = json!({ "type": "STRING", "nullable": true });
/// assert_eq!(*standard_form(&schema, &Options::default()), json!({ "type": ["string", "null"] }));
/// ```
pub fn standard_form<'a>(schema: &'a Value, options: &'a Options) -> Cow<'a, Value> {
    Standard::of(schema, options).root
}

/// A schema and its documents, in standard keywords.
pub(crate) struct Standard<'a> {
    root: Cow<'a, Value>,
    others: Cow<'a, BTreeMap<String, Value>>,
    moves: Moves,
    assumptions: Vec<Warning>,
}

impl<'a> Standard<'a> {
    pub(crate) fn of(schema: &'a Value, options: &'a Options) -> Self {
        let (root, others) = (Cow::Borrowed(schema), Cow::Borrowed(&options.documents));
        let as_written = Self { root, others, moves: Moves::default(), assumptions: Vec::new() };
        let documents = Documents::new(schema, &options.documents);
        let Some(Survey { mut edits, links, assumptions, .. }) = Survey::of(&documents, options)
        else {
            return as_written;
        };
        // Editing recurses. What is too deep for that is too deep to compile.
        if edits.is_empty() || !options.documents.values().chain([schema]).all(json::is_shallow) {
            return as_written;
        }
        let moves = edits.follow_moves(&links, &documents);
        let others = options.documents.iter().map(|(uri, it)| (uri.clone(), edits.apply(it)));
        let (root, others) = (Cow::Owned(edits.apply(schema)), Cow::Owned(others.collect()));
        Self { root, others, moves, assumptions: documents.warnings(assumptions) }
    }

    /// Their pointers are those of the documents as they were written.
    pub(crate) fn documents(&self) -> Documents<'_> {
        let (moves, assumptions) = (Some(&self.moves), &self.assumptions[..]);
        Documents { root: &self.root, others: &self.others, moves, assumptions }
    }
}
