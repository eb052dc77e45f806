//! Keeps users' text from becoming a control token on its way through a template.
//!
//! Before rendering, a seam is put after every character of users' text that could begin a
//! marker. After rendering, markers are looked for only between seams. So no marker can start in
//! users' text, even where a template cuts that text or joins it to more. Nor can one run through
//! it, as in `'<' ~ key ~ '>'`: text that goes on as a marker does gets a seam too.
//!
//! A marker that begins with a letter or a digit, such as `PI:URL`, gets a seam only where it stands
//! whole. Seams in ordinary words would spoil a template's own tests, such as `type == 'string'`.

use std::collections::{BTreeSet, HashSet};

use molde_backend::Part;
use serde_json::Value;

/// A noncharacter, which Unicode sets aside for such use. One in users' text is doubled.
pub(super) const SEAM: char = '\u{FDD0}';

pub(super) struct Shield {
    seamed: BTreeSet<char>,
    /// The last character of each marker.
    finals: BTreeSet<char>,
    /// Each marker without its first and last characters.
    insides: HashSet<String>,
    /// The markers that begin with a letter or a digit.
    words: BTreeSet<String>,
}

impl Shield {
    pub fn new<'a>(markers: impl IntoIterator<Item = &'a str>) -> Self {
        // Templates look for tags such as `</think>` in messages, whether or not they are tokens.
        let (seamed, (finals, insides, words)) = (['<', SEAM].into(), Default::default());
        let mut shield = Self { seamed, finals, insides, words };
        for spelling in markers {
            if spelling.starts_with(char::is_alphanumeric) {
                shield.words.insert(spelling.to_owned());
                continue;
            }
            let mut characters = spelling.chars();
            shield.seamed.extend(characters.next());
            shield.finals.extend(characters.next_back());
            shield.insides.insert(characters.as_str().to_owned());
        }
        shield
    }

    pub fn text(&self, text: &str) -> String {
        let head = text.split(|character| self.finals.contains(&character)).next().unwrap_or(text);
        let inside_at =
            self.insides.contains(head.trim()).then(|| text.len() - text.trim_start().len());
        let mut shielded = String::with_capacity(text.len());
        for (at, character) in text.char_indices() {
            shielded.push(character);
            let begins_word = || self.words.iter().any(|word| text[at..].starts_with(word));
            if self.seamed.contains(&character) || inside_at == Some(at) || begins_word() {
                shielded.push(SEAM);
            }
        }
        shielded
    }

    /// Shields every string and every key.
    pub fn json(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.text(text).into(),
            Value::Array(items) => items.iter().map(|item| self.json(item)).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, value)| (self.text(key), self.json(value))).collect()
            }
            _ => value.clone(),
        }
    }
}

/// A rendered prompt in parts for the tokenizer, with the seams taken out.
pub(super) fn parts(mut rendered: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    while let Some(at) = rendered.find(SEAM) {
        let (before, rest) = rendered.split_at(at);
        rendered = rest.trim_start_matches(SEAM);
        let seams = (rest.len() - rendered.len()) / SEAM.len_utf8();
        // An odd seam follows a character of the user's, which may be a whole marker by itself.
        let markup_end = before.floor_char_boundary(at.saturating_sub(seams % 2));
        let (markup, initial) = before.split_at(markup_end);
        let own_seams = &rest[..seams / 2 * SEAM.len_utf8()];
        parts.extend([Part::Markup(markup), Part::Text(initial), Part::Text(own_seams)]);
    }
    parts.push(Part::Markup(rendered));
    parts
}
