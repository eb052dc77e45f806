//! A request as the template renders it.

use molde_grammar::Notation;

use super::syntax::CallSyntax;

/// A rendered prompt, and the state in which it leaves the model.
pub(crate) struct Prompt {
    /// Still shielded.
    pub(super) text: String,
    pub(super) calls: &'static CallSyntax,
    /// That syntax's layout, compiled.
    pub(super) notation: Option<Notation>,
    /// Whether the model was taught that syntax in the prompt.
    pub(super) is_taught: bool,
    pub(super) start: Start,
    /// Whether the model has yet to write the header of its answer.
    pub(super) lacks_header: bool,
    /// The prompt without its [request for an answer](super::results), if it has one.
    pub(super) unasked: Option<Box<Prompt>>,
}

/// Where in its turn the model starts to write.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Start {
    /// At the very beginning, free to think first or not.
    Undecided,
    Thinking,
    Answer,
}

impl Prompt {
    pub(super) fn unshielded(&self) -> String {
        self.text.replace(super::shield::SEAM, "")
    }

    /// About its first `bytes`, unless that is all of it.
    pub fn beginning(&self, bytes: usize) -> Option<Self> {
        let end = self.text.floor_char_boundary(bytes);
        let text = || self.text[..end].to_owned();
        (end < self.text.len()).then(|| Self {
            text: text(),
            notation: None,
            unasked: None,
            ..*self
        })
    }
}
