//! One stretch of a long field.

use std::ops::Range;

use molde_engine::Source;

pub(crate) struct Part {
    /// The index of the field.
    pub field: usize,
    pub bytes: Range<usize>,
    /// How many bytes at its start the part before it has too.
    pub overlap: usize,
    pub first_character: usize,
    pub is_last: bool,
}

impl Part {
    /// A record's fields, with this in place of the whole.
    pub fn fields(&self, whole: &[String]) -> Vec<String> {
        let cut = |(index, text): (usize, &String)| {
            if index == self.field { text[self.bytes.clone()].to_owned() } else { text.clone() }
        };
        whole.iter().enumerate().map(cut).collect()
    }

    pub fn place_in_whole(&self, sources: &mut [Source]) {
        for source in sources.iter_mut().filter(|source| source.text == self.field) {
            source.start += self.first_character;
            source.end += self.first_character;
        }
    }
}
