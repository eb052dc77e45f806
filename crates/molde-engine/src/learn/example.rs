//! A prompt with its right answer.

use serde_json::Value;

/// A prompt with its right answer.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Example {
    /// The user's message.
    pub prompt: String,
    /// The parts of it that may be [quoted](crate::Request::quotable). By default all of it may.
    pub quotable: Option<Vec<String>>,
    /// The format's value, of which any member may be left out. For a request that has tools and no
    /// format, it is the name of the right tool.
    pub expected: Value,
}

impl Example {
    /// The most that one study takes.
    pub const MOST: usize = 2000;

    /// An example whose whole prompt may be quoted.
    pub fn new(prompt: impl Into<String>, expected: Value) -> Self {
        Self { prompt: prompt.into(), quotable: None, expected }
    }

    pub(super) fn has_span(&self, span: &str) -> bool {
        let texts = self.quotable.as_deref().unwrap_or(std::slice::from_ref(&self.prompt));
        span == span.trim() && texts.iter().any(|text| text.contains(span))
    }
}
