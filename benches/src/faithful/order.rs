//! Writes a value through a matcher, with its keys in their own order as far as that is allowed.

use molde_grammar::Matcher;
use serde_json::Value;

use super::Miss;

/// A union can take a key early under one branch and fail later, so a few orders are tried.
const MOST_RETRIES: usize = 200;

/// The kind of part at which the matcher stopped, and its text.
type Stop = (Miss, String);

/// Fails with the furthest that any order came.
pub(super) fn write(start: &Matcher, value: &Value) -> Result<(), Stop> {
    let mut writer = Writer { retries: 0, furthest: (0, (Miss::Key, String::new())) };
    let end = writer.value(&Position { matcher: start.clone(), bytes: 0 }, value);
    end.filter(|end| end.matcher.can_stop()).map(drop).ok_or(writer.furthest.1)
}

struct Position {
    matcher: Matcher,
    bytes: usize,
}

struct Writer {
    retries: usize,
    furthest: (usize, Stop),
}

impl Writer {
    fn value(&mut self, at: &Position, value: &Value) -> Option<Position> {
        match value {
            Value::Array(items) => {
                let mut at = self.text(at, "[", Miss::Key)?;
                for (index, item) in items.iter().enumerate() {
                    at = self.text(&at, if index == 0 { "" } else { ", " }, Miss::Key)?;
                    at = self.value(&at, item)?;
                }
                self.text(&at, "]", Miss::Key)
            }
            Value::Object(members) => {
                let inside = self.text(at, "{", Miss::Key)?;
                self.members(&inside, "", &members.iter().collect::<Vec<_>>())
            }
            Value::Number(_) => self.text(at, &value.to_string(), Miss::Number),
            _ => self.text(at, &value.to_string(), Miss::String),
        }
    }

    fn members(
        &mut self,
        at: &Position,
        comma: &str,
        unwritten: &[(&String, &Value)],
    ) -> Option<Position> {
        if unwritten.is_empty() {
            return self.text(at, "}", Miss::Key);
        }
        for (index, (key, value)) in unwritten.iter().enumerate() {
            let opening = format!("{comma}{}: ", Value::from(key.as_str()));
            let Some(next) = self.text(at, &opening, Miss::Key) else { continue };
            let rest = [&unwritten[..index], &unwritten[index + 1..]].concat();
            let end = self.value(&next, value).and_then(|next| self.members(&next, ", ", &rest));
            self.retries += usize::from(end.is_none());
            if end.is_some() || self.retries > MOST_RETRIES {
                return end;
            }
        }
        None
    }

    fn text(&mut self, at: &Position, text: &str, kind: Miss) -> Option<Position> {
        let mut matcher = at.matcher.clone();
        if matcher.accept_bytes(text.as_bytes()).is_ok() {
            return Some(Position { matcher, bytes: at.bytes + text.len() });
        }
        if at.bytes >= self.furthest.0 {
            self.furthest = (at.bytes, (kind, text.to_owned()));
        }
        None
    }
}
