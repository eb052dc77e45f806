//! How a turn ended, which decides whether its content is data.

use std::fmt;

use serde::{Serialize, Serializer};

use super::{Confidence, Finished, Source, Step, Unenforced};

/// Why generation stopped, and all else that is known only then.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Stop {
    /// The API's `stop_reason`.
    #[serde(rename = "stop_reason")]
    pub reason: StopReason,
    /// The stop sequence that matched, which is the API's `stop_sequence`.
    #[serde(rename = "stop_sequence")]
    pub sequence: Option<String>,
    /// The guard's reason for a refusal, which is the API's `stop_details`.
    #[serde(rename = "stop_details")]
    pub refusal: Option<Refusal>,
    /// What lay behind a cut or a failure, where more is known than `reason` says.
    #[serde(rename = "stop_cause", skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// What the calls of tools that are not strict may break.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unenforced: Vec<Unenforced>,
    /// Where [finishing](crate::Request::finish) stepped in, if it did. The values are then valid
    /// but may have lost content, and `reason` names the budget.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub finished: Option<Finished>,
    /// The values where the mask removed nearly all that the model wanted, and no better one was
    /// found. They are valid, and may well be wrong. [Plain decoding](crate::Request::plain) names none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub overruled: Vec<String>,
    /// Where each [quoted](crate::Request::quote) string that is not empty stands in the user's text.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Source>,
    /// If it was asked for, one entry for each leaf of the complete values, in order.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<Vec<Confidence>>,
    /// If confidence was asked for, every token of the output. Not part of the JSON.
    #[serde(skip)]
    pub trace: Vec<Step>,
}

impl From<StopReason> for Stop {
    fn from(reason: StopReason) -> Self {
        let (sequence, refusal, cause, unenforced, finished) = Default::default();
        let (overruled, sources, confidence, trace) = Default::default();
        Self {
            reason,
            sequence,
            refusal,
            cause,
            unenforced,
            finished,
            overruled,
            sources,
            confidence,
            trace,
        }
    }
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self { refusal: Some(refusal), ..StopReason::Refusal.into() }
    }
}

/// What lay behind a [`StopReason`].
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Cause {
    /// The output was repeating itself when it was cut, so more tokens would not help.
    Repetition,
    /// One step of following the schema took more work than a step may.
    SchemaTooCostly,
}

/// Why generation stopped.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
#[non_exhaustive]
pub enum StopReason {
    /// The answer is complete.
    EndTurn,
    /// The turn ends with one or more complete calls.
    ToolUse,
    /// `max_tokens` was spent. The content is the raw prefix, never repaired, unless the reply was
    /// [`finished`](Stop::finished).
    MaxTokens,
    /// A stop sequence appeared in free text.
    StopSequence,
    /// The context filled up.
    ModelContextWindowExceeded,
    /// The application's guard refused the request or the output.
    Refusal,
    /// No token of this model could continue the value, or the schema took too much work to
    /// follow. The content must be discarded.
    SchemaEnforcementFailed,
}

impl StopReason {
    /// Its name in the API, such as `end_turn`.
    pub fn name(self) -> &'static str {
        match self {
            Self::EndTurn => "end_turn",
            Self::ToolUse => "tool_use",
            Self::MaxTokens => "max_tokens",
            Self::StopSequence => "stop_sequence",
            Self::ModelContextWindowExceeded => "model_context_window_exceeded",
            Self::Refusal => "refusal",
            Self::SchemaEnforcementFailed => "schema_enforcement_failed",
        }
    }
}

impl fmt::Display for StopReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl Serialize for StopReason {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A guard's reason for refusing.
#[derive(Clone, Debug, Default, Eq, PartialEq, Serialize)]
#[serde(tag = "type", rename = "refusal")]
#[non_exhaustive]
pub struct Refusal {
    /// A short name for the kind of content, such as `cyber`.
    pub category: Option<String>,
    /// A sentence for the client.
    pub explanation: Option<String>,
}

impl Refusal {
    /// A refusal with both of its parts. The default one has neither.
    pub fn new(category: impl Into<String>, explanation: impl Into<String>) -> Self {
        Self { category: Some(category.into()), explanation: Some(explanation.into()) }
    }
}
