//! The one place where users' files become text, so that each is read the same way.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use molde::json::{self, ParseError};
use serde_json::Value;
use serde_saphyr::UserMessageFormatter;
use serde_saphyr::granit_parser::{Event, Parser};

use crate::failure::{Failure, Result};
use crate::offset;

/// The path that stands for standard input.
pub const STDIN: &str = "-";

const MOST_MEBIBYTES: u64 = 64;

/// A file's text, with `\n` for every line ending.
pub struct Text {
    /// What to call the file in a message.
    pub name: String,
    pub content: String,
    /// The same with the file's own line endings.
    pub given: String,
}

impl Text {
    /// A file that holds a prompt or a system text. Editors end it with a line break, which is no part of it.
    pub fn read_wording(path: &Path) -> Result<String> {
        let Text { name, content, .. } = Text::read(path)?;
        let wording = Some(content.trim().to_owned()).filter(|it| !it.is_empty());
        wording.ok_or_else(|| Failure::BadInput(format!("{name} is empty")))
    }

    /// Reads UTF-8, or UTF-16 that starts with a byte-order mark.
    pub fn read(path: &Path) -> Result<Text> {
        let name = if path == STDIN { "<stdin>".to_owned() } else { path.display().to_string() };
        let unreadable = |reason: &str| Failure::BadInput(format!("cannot read {name}: {reason}"));
        let limit = MOST_MEBIBYTES << 20;
        let bytes =
            read_at_most(path, limit + 1).map_err(|error| unreadable(&error.to_string()))?;
        if bytes.len() as u64 > limit {
            return Err(unreadable(&format!("it is larger than {MOST_MEBIBYTES} MiB")));
        }
        let (content, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        if malformed {
            return Err(unreadable("it is not UTF-8 text; save it as UTF-8"));
        }
        if content.contains('\0') {
            return Err(unreadable("it has NUL characters; if it is UTF-16, save it as UTF-8"));
        }
        let given = content.into_owned();
        Ok(Text { content: given.replace("\r\n", "\n").replace('\r', "\n"), given, name })
    }

    /// The text as YAML if its file is named so, and else as JSON.
    pub fn document(&self) -> Result<Value> {
        if !self.is_yaml() {
            return self.json();
        }
        // As in YAML 1.2, `no` and `on` are words, and so are `007` and `1_000`.
        let options = serde_saphyr::options! {
            strict_booleans: true,
            with_snippet: false,
            leading_zero_numbers_as_strings: true,
            allow_numeric_underscores: false,
            lowercase_radix_prefixes_only: true,
            budget: serde_saphyr::budget! { max_depth: molde_schema::Limits::NESTING },
        };
        let value =
            serde_saphyr::from_str_with_options(&self.content, options).map_err(|error| {
                let reason = error.render_with_formatter(&UserMessageFormatter);
                Failure::BadInput(format!("{}: {reason}", self.name))
            })?;
        self.require_quotes().map(|()| value)
    }

    /// Refuses YAML that would be read as something else for want of quotes.
    fn require_quotes(&self) -> Result {
        for (event, span) in Parser::new_from_str(&self.content).map_while(|it| it.ok()) {
            let (Event::Scalar { value, .. }, Some(at)) = (event, span.start.byte_offset()) else {
                continue;
            };
            // A missing value is given as `~`. It stands at its `:`, or in a list at its line's end.
            let (before, written) = self.content.split_at_checked(at).unwrap_or_default();
            let next = match written.chars().next() {
                None | Some('\n') => before.rsplit('\n').next().unwrap_or_default(),
                _ => written,
            };
            let next = next.trim_start_matches([':', '-', ' ', '\t']);
            let is_comment = |rest: &str| rest.starts_with(|it: char| !it.is_whitespace());
            let is_binary = |digits: &str| u128::from_str_radix(digits, 2).is_ok();
            let reason = if value == "~" && next.strip_prefix('#').is_some_and(is_comment) {
                "`#` begins a comment, so this has no value"
            } else if written.starts_with(&*value)
                && value.trim_start_matches(['+', '-']).strip_prefix("0b").is_some_and(is_binary)
            {
                "this is a number in YAML 1.1, and a string in 1.2"
            } else {
                continue;
            };
            let place = offset::show(&self.name, &self.content, at);
            return Err(Failure::BadInput(format!("{reason}; put it in quotes\n{place}")));
        }
        Ok(())
    }

    pub fn is_yaml(&self) -> bool {
        [".yaml", ".yml"].iter().any(|extension| self.name.to_lowercase().ends_with(extension))
    }

    /// The text as JSON. A syntax error or a repeated key shows its place.
    pub fn json(&self) -> Result<Value> {
        json::parse(&self.content).map_err(|ParseError { reason, line, column, .. }| {
            let at = offset::of_line_and_column(&self.content, line, column);
            let is_comment =
                self.content.get(at..).is_some_and(|rest| rest.starts_with(['/', '#']));
            let hint = if is_comment { "; JSON has no comments" } else { "" };
            Failure::BadInput(format!(
                "{reason}{hint}\n{}",
                offset::show(&self.name, &self.content, at)
            ))
        })
    }
}

fn read_at_most(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> =
        if path == STDIN { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}
