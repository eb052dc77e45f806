//! Free text: any UTF-8 that avoids some terminators.

use std::sync::Arc;

use aho_corasick::Anchored;
use aho_corasick::automaton::{Automaton, StateID};
use aho_corasick::nfa::contiguous::NFA;

use crate::utf8::{self, Decoded, Partial};

#[derive(Debug)]
pub(crate) struct FreeText {
    pub(crate) terminators: Arc<[String]>,
    automaton: NFA,
    start: StateID,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct TextState {
    seen: StateID,
    partial: Option<Partial>,
}

pub(crate) enum TextStep {
    Inside(TextState),
    /// The byte completes a terminator.
    Terminator,
    NotUtf8,
}

impl FreeText {
    /// `None` if a terminator is empty, or the terminators are too many to search for.
    pub(crate) fn new(terminators: &[String]) -> Option<Self> {
        let automaton = NFA::builder().prefilter(false).build(terminators).ok()?;
        let start = automaton.start_state(Anchored::No).ok()?;
        (!automaton.is_match(start)).then(|| Self {
            terminators: terminators.into(),
            automaton,
            start,
        })
    }

    pub(crate) fn start(&self) -> TextState {
        TextState { seen: self.start, partial: None }
    }

    #[inline]
    pub(crate) fn step(&self, state: TextState, byte: u8) -> TextStep {
        let partial = match utf8::decode(state.partial, byte) {
            Some(Decoded::Whole(_)) => None,
            Some(Decoded::Partial(partial)) => Some(partial),
            None => return TextStep::NotUtf8,
        };
        match self.automaton.next_state(Anchored::No, state.seen, byte) {
            seen if self.automaton.is_match(seen) => TextStep::Terminator,
            seen => TextStep::Inside(TextState { seen, partial }),
        }
    }
}

impl TextState {
    pub(crate) fn can_end(self) -> bool {
        self.partial.is_none()
    }
}
