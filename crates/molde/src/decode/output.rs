//! The text written so far. The matcher admits only UTF-8, but a token may end inside a character.

#[derive(Default)]
pub(super) struct Output {
    /// Whole characters only.
    pub text: String,
    partial_character: Vec<u8>,
    pub has_grown: bool,
}

impl Output {
    pub fn push(&mut self, bytes: &[u8]) {
        self.partial_character.extend(bytes);
        let whole = self.partial_character.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        self.text += whole;
        self.has_grown |= !whole.is_empty();
        self.partial_character.drain(..whole.len());
    }

    /// How many bytes were pushed.
    pub fn bytes(&self) -> usize {
        self.text.len() + self.partial_character.len()
    }
}
