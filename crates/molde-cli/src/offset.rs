//! Finds a byte offset in a file, and shows it as a compiler would.

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Deserializer;
use unicode_width::UnicodeWidthStr;

/// The characters shown on each side of the offset, since a minified schema is one long line.
const MARGIN: usize = 60;

/// The file, line and column, then the line itself with a caret under the offset.
pub fn show(name: &str, content: &str, offset: usize) -> String {
    let (before, after) = content.split_at(content.floor_char_boundary(offset));
    let line = before.matches('\n').count() + 1;
    let before = before.rsplit('\n').next().unwrap_or_default();
    let after = after.split('\n').next().unwrap_or_default();
    let column = before.chars().count() + 1;

    let printable = |character: char| if character.is_control() { ' ' } else { character };
    let left: String =
        before.chars().skip((column - 1).saturating_sub(MARGIN)).map(printable).collect();
    let right: String = after.chars().take(MARGIN).map(printable).collect();
    let (gutter, indent) = (" ".repeat(line.to_string().len()), " ".repeat(left.width()));
    format!("{gutter}--> {name}:{line}:{column}\n{line} | {left}{right}\n{gutter} | {indent}^")
}

/// The offset of a position as serde_json counts: lines and bytes, both from 1.
pub fn of_line_and_column(text: &str, line: usize, column: usize) -> usize {
    let start: usize = text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
    // Column 0 is the end of the line before.
    (start + column).saturating_sub(1)
}

/// The offset of the key or item that a JSON pointer names, or of the nearest one that exists.
pub fn of_pointer(json: &str, pointer: &str) -> usize {
    let mut value = json.trim_start();
    let mut start = value;
    for step in pointer.split('/').skip(1) {
        match member(value, &step.replace("~1", "/").replace("~0", "~")) {
            Some(found) => (start, value) = found,
            None => break,
        }
    }
    json.len() - start.len()
}

/// The text from a member's start, and from its value's, in the container that `json` starts with.
fn member<'a>(json: &'a str, step: &str) -> Option<(&'a str, &'a str)> {
    let mut rest = json.strip_prefix(['{', '['])?;
    for index in 0_usize.. {
        let start = rest.trim_start();
        let (key, value) = if json.starts_with('{') {
            let (key, rest) = read::<String>(start)?;
            (key, rest.strip_prefix(':')?.trim_start())
        } else {
            (index.to_string(), start)
        };
        let (_, after) = read::<IgnoredAny>(value)?;
        if key == step {
            return Some((start, value));
        }
        rest = after.strip_prefix(',')?;
    }
    None
}

/// The value that `json` starts with, and the text after it.
fn read<T: DeserializeOwned>(json: &str) -> Option<(T, &str)> {
    let mut values = Deserializer::from_str(json).into_iter();
    let value = values.next()?.ok()?;
    Some((value, json[values.byte_offset()..].trim_start()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pointer_leads_to_its_key_or_item() {
        let json = r#" {"a": "\"b\": }", "c": 1, "b": [1e5, {}, {"c/~": null}], "\u00f1": []}"#;
        for (pointer, expected) in [
            ("", r#"{"a""#),
            ("/b", r#""b": ["#),
            ("/b/0", "1e5"),
            ("/b/2/c~1~0", r#""c/~""#),
            ("/b/1/absent", "{}"),
            ("/ñ/0", r#""\u00f1""#),
        ] {
            assert!(json[of_pointer(json, pointer)..].starts_with(expected), "{pointer}");
        }
    }

    #[test]
    fn the_caret_stands_under_the_offset() {
        let content = "{\n\t\"名\": x\n}";
        let shown = show("s.json", content, content.find('x').unwrap());
        assert_eq!(shown, " --> s.json:2:7\n2 |  \"名\": x\n  |        ^");
    }
}
