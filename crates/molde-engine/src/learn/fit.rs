//! What was learnt from examples, and its file.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::readout::Readout;
use super::trial::Trial;
use super::words::Words;

const FORMAT: &str = "molde fit";
const VERSION: u32 = 1;

/// What was learnt from examples, for one model and one task.
///
/// It holds some examples whole and the words of all, so it is as private as they are.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Fit {
    pub(crate) model: Learner,
    /// Digests of the parts of the request that shape an answer.
    pub(super) task: BTreeMap<String, String>,
    pub(super) template: Vec<String>,
    /// Each is a prompt and its answer.
    pub(crate) shots: Vec<[String; 2]>,
    /// The pointers of the subschemas whose strings are to be quotes.
    pub(super) quoted: Vec<String>,
    /// The fields that some example has a label for.
    pub(super) labelled: BTreeSet<String>,
    pub(super) words: Words,
    pub(super) readouts: BTreeMap<String, Readout>,
    /// Digests of each example's prompt, and of all examples whole.
    pub(super) prompts: BTreeSet<String>,
    pub(super) examples: String,
    pub(super) trials: Vec<Trial>,
}

/// The model that a fit was made with.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct Learner {
    pub name: String,
    /// Of its weights and its chat template.
    pub digest: String,
}

impl Learner {
    /// `weights` is whatever tells them from another model's.
    pub fn new(name: &str, weights: &[u8], chat_template: &str) -> Self {
        let digest = digest_of_bytes(&[weights, chat_template.as_bytes()].concat());
        Self { name: name.to_owned(), digest }
    }
}

/// Why some bytes are not a [`Fit`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FitFileError {
    /// They are something else.
    #[error("it is not a fit that molde has saved")]
    Foreign,
    /// They are of this format version.
    #[error("it is a fit of format version {0}, which needs a later molde")]
    Version(u32),
    /// They were cut or edited.
    #[error("the fit is damaged: {0}")]
    Damaged(serde_json::Error),
}

#[derive(Deserialize, Serialize)]
struct File<T> {
    format: String,
    version: u32,
    fit: T,
}

impl Fit {
    /// How its file begins.
    pub const OPENING: &str = r#"{"format":"molde fit""#;

    /// The content of its file, which is JSON.
    pub fn to_bytes(&self) -> Vec<u8> {
        let file = File { format: FORMAT.to_owned(), version: VERSION, fit: self };
        serde_json::to_vec(&file).expect("a fit has only strings for keys")
    }

    /// Reads what [`Self::to_bytes`] gave, in this release or an earlier one.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FitFileError> {
        match serde_json::from_slice::<File<serde::de::IgnoredAny>>(bytes) {
            Ok(File { format, .. }) if format != FORMAT => return Err(FitFileError::Foreign),
            Ok(File { version: VERSION, .. }) => {}
            Ok(File { version, .. }) => return Err(FitFileError::Version(version)),
            Err(_) if bytes.starts_with(Self::OPENING.as_bytes()) => {}
            Err(_) => return Err(FitFileError::Foreign),
        }
        serde_json::from_slice(bytes).map(|File { fit, .. }| fit).map_err(FitFileError::Damaged)
    }

    /// Ties it to prompts that have these texts around their holes, and to no others.
    #[must_use]
    pub fn with_template(self, literals: Vec<String>) -> Self {
        Self { template: literals, ..self }
    }

    /// What [`Self::with_template`] was given.
    pub fn template(&self) -> &[String] {
        &self.template
    }

    /// Keeps these with it, for a [`Threshold`](super::Threshold) to be found later.
    #[must_use]
    pub fn with_trials(self, trials: Vec<Trial>) -> Self {
        Self { trials, ..self }
    }

    /// Answers to rows that it had not learnt from. It has none unless they were
    /// [given](Self::with_trials).
    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    /// Whether an example had exactly this prompt. An answer to it then says nothing of the fit.
    pub fn has_learnt(&self, prompt: &str) -> bool {
        self.prompts.contains(&digest(&prompt.into()))
    }

    /// A digest of the examples. It is the same for each fit that is made from them.
    pub fn examples_digest(&self) -> &str {
        &self.examples
    }

    /// The fields that some example has a label for, each as the JSON pointer of its keys.
    pub fn labelled_fields(&self) -> impl Iterator<Item = &str> {
        self.labelled.iter().map(String::as_str)
    }

    /// Whether the engine's choices at `field` are revised. If cross-validation found no gain, they are not.
    pub fn revises(&self, field: &str) -> bool {
        self.readouts.contains_key(field)
    }

    /// For each example that the readouts know, how alike its prompt is to this one.
    pub(crate) fn likeness(&self, prompt: &str) -> Vec<f32> {
        self.words.likeness(prompt)
    }

    pub(crate) fn revise(
        &self,
        field: &str,
        options: &[(&str, f32)],
        (state, likeness): (&[f32], &[f32]),
    ) -> Option<Vec<f32>> {
        let revised = self.readouts.get(field)?.revise(options, state, likeness);
        revised.iter().all(|it| it.is_finite()).then_some(revised)
    }

    pub(crate) fn frames(&self, prompt: &str) -> bool {
        let rest = prompt.strip_prefix(self.template.first().map_or("", String::as_str));
        rest.is_some_and(|rest| self.template.last().is_none_or(|last| rest.ends_with(last)))
    }
}

impl fmt::Debug for Fit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fit = f.debug_struct("Fit");
        fit.field("model", &self.model.name).field("examples", &self.prompts.len());
        fit.field("shots", &self.shots.len()).field("quoted", &self.quoted);
        fit.field("revises", &self.readouts.keys()).finish_non_exhaustive()
    }
}

pub(super) fn digest(value: &Value) -> String {
    digest_of_bytes(value.to_string().as_bytes())
}

fn digest_of_bytes(bytes: &[u8]) -> String {
    Sha256::digest(bytes)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}
