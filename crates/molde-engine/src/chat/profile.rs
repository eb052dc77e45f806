//! What molde makes of a chat template, for people to read.

use super::markers::Markers;
use super::opening::Opening;
use super::probe::Probe;
use super::shield::Shield;
use super::template::Template;
use crate::LoadError;

/// What was learnt by rendering conversations through a chat template.
#[derive(Clone, Debug, Eq, PartialEq)]
#[non_exhaustive]
pub struct TemplateProfile {
    /// How the model's calls are written.
    pub calls: CallSupport,
    /// Whether the model thinks.
    pub thinking: ThinkingSupport,
    /// The markup that must come before an answer. Most templates have none.
    pub header: String,
}

/// How a template's model calls tools.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum CallSupport {
    /// In its own syntax, which has this name.
    Native(&'static str),
    /// It has a syntax that molde does not know, and is taught the generic one.
    Unknown,
    /// It has none, and is taught the generic one.
    None,
}

/// Whether a template's model thinks, with the markup that opens its thoughts.
#[derive(Clone, Debug, Eq, PartialEq)]
pub enum ThinkingSupport {
    /// It thinks when it is asked to.
    Sure(String),
    /// The template only knows of past thoughts. The model may think, and is never made to.
    Possible(String),
    /// It does not.
    None,
}

impl TemplateProfile {
    /// Probes a Jinja chat template. The error is the one that a model with it would fail to load with.
    pub fn of(source: &str) -> Result<Self, LoadError> {
        let template = &Template::new(source, "", "")?;
        let opening = Opening::learn(template);
        let (shield, markers) = (&Shield::new([]), &Markers::default());
        let probe = Probe { template, opening: &opening, shield, markers };
        let calls = match &probe.dialects().map_err(LoadError::Template)?[0].native {
            Some(native) => CallSupport::Native(native.syntax.name),
            None if probe.knows_tools() => CallSupport::Unknown,
            None => CallSupport::None,
        };
        let thinking = match opening.thinking {
            Some(syntax) if syntax.is_sure => ThinkingSupport::Sure(syntax.open),
            Some(syntax) => ThinkingSupport::Possible(syntax.open),
            None => ThinkingSupport::None,
        };
        Ok(Self { calls, thinking, header: opening.header })
    }
}
