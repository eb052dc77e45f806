//! The text written so far. The matcher admits only UTF-8, but a token may end inside a character.

#[derive(Clone, Default)]
pub(super) struct Output {
    /// Whole characters only.
    pub text: String,
    partial_character: Vec<u8>,
}

impl Output {
    pub fn push(&mut self, bytes: &[u8]) {
        self.partial_character.extend(bytes);
        let whole = self.partial_character.utf8_chunks().next().map_or("", |chunk| chunk.valid());
        self.text += whole;
        self.partial_character.drain(..whole.len());
    }

    /// How many bytes were pushed.
    pub fn bytes(&self) -> usize {
        self.text.len() + self.partial_character.len()
    }
}

pub(super) fn continues_number(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-')
}
