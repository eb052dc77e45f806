//! A quotation mark that belongs to the text which a string is copying.
//!
//! A model that copies `a 27" monitor` often forgets the backslash, and the mark ends the string. So
//! where the user's text has a mark after all that the string has so far, the model is asked what it
//! would write after an escaped one. If that is more of the text, it has not finished.

use super::verdict::Verdict;
use crate::decode::Setting;
use crate::decode::inquiry::{Inquiry, Question};
use crate::decode::odds::favourite;
use crate::decode::sequence::Sequence;
use crate::{Request, json};

/// How likely the model must be to go on with the text.
const LEAST_WISH: f32 = 0.5;

/// Enough of the text for its next token to be whole.
const BYTES_AHEAD: usize = 32;

pub(super) struct Escape {
    /// The user's texts that have a mark.
    texts: Vec<String>,
    /// The length of the output when it was last asked about.
    asked_at: Option<usize>,
}

impl Escape {
    pub fn new(request: &Request) -> Self {
        let texts = request.quotable_texts().filter(|text| text.contains('"'));
        Self { texts: texts.map(str::to_owned).collect(), asked_at: None }
    }

    /// The inquiry to make before drawing from `logits` in the value that begins at `start`, if any.
    pub fn inquiry(
        &mut self,
        setting: &Setting,
        sequence: &Sequence,
        start: usize,
        logits: &[f32],
    ) -> Option<Inquiry<Verdict>> {
        let open = sequence.output.text.get(start..).filter(|it| it.starts_with('"'))?;
        let here = start + open.len();
        if self.texts.is_empty() || self.asked_at.replace(here) == Some(here) {
            return None;
        }
        let wanted = str::from_utf8(setting.text(favourite(logits))).ok()?;
        let (content, _) = wanted.split_once('"').filter(|(content, _)| !content.contains('\\'))?;
        let value = json::parse(&format!("{open}{content}\"")).ok()?;
        let value = value.as_str().filter(|value| !value.is_empty())?;
        let rest = self.after_mark(value)?;

        let escaped = setting.spell(format!("{content}\\\"").as_bytes());
        if has_open_quotation(value) {
            return Some(Inquiry::new(|_| async { Verdict::Write(escaped) }));
        }
        let next = setting.spell(&rest.as_bytes()[..rest.floor_char_boundary(BYTES_AHEAD)]);
        let question =
            Question::new(&[&sequence.tokens[..], &escaped].concat(), &[], &[*next.first()?]);
        Some(Inquiry::new(move |model| async move {
            let wish = model.ask(vec![question]).await[0][0].exp();
            if wish >= LEAST_WISH { Verdict::Write(escaped) } else { Verdict::Open }
        }))
    }

    /// The text after `value` and a mark, unless that mark closes a quotation which began earlier.
    fn after_mark(&self, value: &str) -> Option<&str> {
        let needle = format!("{value}\"");
        let mut found = self.texts.iter().filter_map(|text| text.split_once(&needle));
        found.next().filter(|(before, _)| !has_open_quotation(before)).map(|(_, rest)| rest)
    }
}

/// Whether the last mark of `text` opens a quotation, which the next one must then close.
fn has_open_quotation(text: &str) -> bool {
    let opens =
        |before: &str| !before.ends_with(|it: char| !it.is_whitespace() && !"([{:=,".contains(it));
    text.ends_with('"') || text.rsplit_once('"').is_some_and(|(before, _)| opens(before))
}
