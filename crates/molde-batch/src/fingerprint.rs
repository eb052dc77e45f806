//! Digests of everything that shapes a job's results, so that two jobs never share an output.
//!
//! Digests are kept on disk. What goes into one must not change between releases.

use std::collections::BTreeMap;
use std::path::Path;

use molde_engine::{Block, Format, Request, Sampling, Thinking};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::Template;
use crate::error::{At, Result};
use crate::file_digest::{cached_digest_of_file, digest_of_file, hex};

/// What a job's results depend on, in parts that are named as a message would name them.
///
/// A [`Job`](crate::Job) adds its prompt and its request. Add what it cannot see: the model, and
/// the options that the engine and the schema were made with.
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Fingerprint(pub(crate) BTreeMap<String, String>);

impl Fingerprint {
    /// Makes `part` depend on this value as well.
    #[must_use]
    pub fn with(mut self, part: &str, value: &Value) -> Self {
        let digest = self.0.entry(part.to_owned()).or_default();
        *digest = hex(Sha256::new_with_prefix(&digest).chain_update(value.to_string()));
        self
    }

    /// Makes `part` depend on a file's content as well, wherever the file is kept.
    pub fn with_file(self, part: &str, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Ok(self.with(part, &digest_of_file(path).at(path)?.into()))
    }

    /// As [`with_file`](Self::with_file), but the file is read only if it has changed since an
    /// earlier call. Its digest is kept in the folder `cache`, which may be deleted at any time.
    pub fn with_large_file(self, part: &str, path: &Path, cache: &Path) -> Result<Self> {
        Ok(self.with(part, &cached_digest_of_file(path, cache).at(path)?.into()))
    }

    /// The budget of tokens is left out: a whole value is the same under any.
    pub(crate) fn with_request(self, template: &Template, request: &Request) -> Self {
        let Request { hide_schema, confidence, plain, quote, sampling, .. } = request;
        let Sampling { temperature, top_k, top_p, min_p, seed, .. } = sampling;
        let Sampling { presence_penalty, frequency_penalty, repetition_penalty, .. } = sampling;
        let thinking = match request.thinking {
            Thinking::Disabled => None,
            Thinking::Enabled { budget_tokens } => Some(json!(budget_tokens)),
            _ => Some(json!("adaptive")),
        };
        let blocks = request.messages.iter().flat_map(|message| &message.content);
        let said = blocks.filter_map(|block| match block {
            Block::Text { text } | Block::Thinking { thinking: text, .. } => Some(text),
            Block::ToolResult(result) => Some(&result.content),
            _ => None,
        });
        let said = Vec::from_iter(request.system.iter().chain(said));
        let penalties = json!([presence_penalty, frequency_penalty, repetition_penalty]);
        let parts = [
            ("thinking", thinking),
            ("decoding", (!plain).then(|| json!("whole values"))),
            ("choice of quotes", quote.then(|| json!(true))),
            ("set of examples", request.fit().map(|fit| json!(fit.examples_digest()))),
            ("schema", request.key_order.map(|order| json!(format!("{order:?}")))),
            ("penalty", sampling.has_penalties().then_some(penalties)),
            ("prompt", Some(json!([template.source(), said, hide_schema]))),
            ("schema", Some(json!(request.format.as_ref().map(Format::schema)))),
            ("choice of confidence", Some(json!(confidence))),
            ("sampling", Some(json!([temperature, top_k, top_p, min_p, seed]))),
        ];
        let present = parts.into_iter().filter_map(|(part, value)| Some((part, value?)));
        present.fold(self, |all, (part, value)| all.with(part, &value))
    }

    /// The parts that are not the same in both.
    pub(crate) fn differences(&self, other: &Self) -> Vec<String> {
        let all = self.0.keys().chain(other.0.keys().filter(|part| !self.0.contains_key(*part)));
        all.filter(|part| self.0.get(*part) != other.0.get(*part)).cloned().collect()
    }
}
