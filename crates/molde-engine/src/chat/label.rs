//! The sections of a turn that become content blocks. They are labelled, so the matcher says where each lies.

use molde_grammar::Section;

/// What a labelled section holds.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Label {
    Thinking,
    Text,
    /// The value that the format asked for.
    Json,
    /// Whatever the model would write after its calls. The turn ends where this is sure to begin.
    Afterword,
    /// The input of a call of the request's tool with this index.
    Input(usize),
    /// The same in a notation. Its JSON is a line of the matcher's transcript.
    NotatedInput(usize),
}

impl Label {
    pub fn from_number(number: u32) -> Self {
        match number as usize {
            0 => Self::Thinking,
            1 => Self::Text,
            2 => Self::Json,
            3 => Self::Afterword,
            even if even % 2 == 0 => Self::Input(even / 2 - 2),
            odd => Self::NotatedInput(odd / 2 - 2),
        }
    }

    /// The index of the tool, if this is an input.
    pub fn tool(self) -> Option<usize> {
        match self {
            Self::Input(tool) | Self::NotatedInput(tool) => Some(tool),
            _ => None,
        }
    }

    pub(super) fn on(self, section: Section) -> Section {
        let label = match self {
            Self::Thinking => 0,
            Self::Text => 1,
            Self::Json => 2,
            Self::Afterword => 3,
            Self::Input(tool) => 2 * tool as u32 + 4,
            Self::NotatedInput(tool) => 2 * tool as u32 + 5,
        };
        Section::Labelled { label, section: Box::new(section) }
    }
}
