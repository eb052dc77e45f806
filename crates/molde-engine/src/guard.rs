//! The application's say over what is asked and what is written.
//!
//! A local model has no safety classifier, so every refusal comes from a [`Guard`].

use std::str::FromStr;

use regex::Regex;

use crate::{Refusal, Request};

/// Decides what to refuse. A refusal outranks the schema: the reply stops with
/// [`StopReason::Refusal`](crate::StopReason::Refusal), whatever state its JSON is in.
pub trait Guard: Send + Sync {
    /// Asked once, on the caller's thread, before the model sees the request.
    fn check_request(&self, _request: &Request) -> Option<Refusal> {
        None
    }

    /// Asked with the whole output so far, thinking and calls included, each time it grows and
    /// before the new part is sent. It runs on the decode thread, so it should be quick.
    fn check_output(&self, _output: &str) -> Option<Refusal> {
        None
    }
}

/// A guard that refuses whatever matches one of its regular expressions, in [`Request::texts`],
/// in [`Request::values`] or in the output.
///
/// It is read from text with one `category: regex` a line. Blank lines, and lines that begin
/// with `#`, are skipped.
///
/// ```
/// # use molde_engine as molde;
/// use molde::{Guard, RuleGuard};
///
/// let guard: RuleGuard = r"cyber: (?i)\bransomware\b".parse()?;
/// let refusal = guard.check_output("How Ransomware spreads").unwrap();
/// assert_eq!(refusal.category.as_deref(), Some("cyber"));
/// # Ok::<(), molde::RuleError>(())
/// ```
#[derive(Clone, Debug)]
pub struct RuleGuard {
    rules: Vec<(String, Regex)>,
}

/// Why the text of a [`RuleGuard`] could not be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RuleError {
    /// A line is not a rule.
    #[error("line {line}: {reason}")]
    Malformed {
        /// The line, counted from 1.
        line: usize,
        /// What is wrong with it.
        reason: String,
    },
    /// There is no rule, so nothing would ever be refused.
    #[error("no rules found; write one `category: regex` a line")]
    Empty,
}

impl FromStr for RuleGuard {
    type Err = RuleError;

    fn from_str(text: &str) -> Result<Self, RuleError> {
        let rules = (1..)
            .zip(text.lines().map(str::trim))
            .filter(|(_, rule)| !rule.is_empty() && !rule.starts_with('#'))
            .map(|(line, rule)| {
                read_rule(rule).map_err(|reason| RuleError::Malformed { line, reason })
            })
            .collect::<Result<Vec<_>, _>>()?;
        if rules.is_empty() { Err(RuleError::Empty) } else { Ok(Self { rules }) }
    }
}

fn read_rule(rule: &str) -> Result<(String, Regex), String> {
    let (category, pattern) = rule.split_once(':').unwrap_or_default();
    let (category, pattern) = (category.trim(), pattern.trim());
    let is_word = category.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
    if category.is_empty() || !is_word || pattern.is_empty() {
        return Err("expected `category: regex`, with a one-word category".to_owned());
    }
    Ok((category.to_owned(), Regex::new(pattern).map_err(|error| error.to_string())?))
}

impl RuleGuard {
    fn check(&self, what: &str, text: &str) -> Option<Refusal> {
        let (category, _) = self.rules.iter().find(|(_, regex)| regex.is_match(text))?;
        Some(Refusal::new(category, format!("The {what} matched a rule of this application.")))
    }
}

impl Guard for RuleGuard {
    fn check_request(&self, request: &Request) -> Option<Refusal> {
        // Numbers are in no string, and a card's number can be one.
        let in_values = || request.values().find_map(|it| self.check("request", &it.to_string()));
        request.texts().find_map(|text| self.check("request", text)).or_else(in_values)
    }

    fn check_output(&self, output: &str) -> Option<Refusal> {
        self.check("output", output)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_matching_rule_names_the_category() {
        let rules = "# ours\r\n\r\n  bio : (?i)anthrax \r\ncyber: ^ssh://|worm\r\n";
        let guard: RuleGuard = rules.parse().unwrap();
        for (text, category) in
            [("an ANTHRAX worm", Some("bio")), ("ssh://host", Some("cyber")), ("hello", None)]
        {
            let found = guard.check_output(text).and_then(|refusal| refusal.category);
            assert_eq!(found.as_deref(), category, "{text}");
        }
    }

    #[test]
    fn a_bad_rule_is_named_by_its_line() {
        for (rules, message) in [
            ("# note\nworm", "line 2: expected `category: regex`"),
            ("(?:worm|virus)", "line 1: expected `category: regex`"),
            ("cyber:", "line 1: expected `category: regex`"),
            ("cyber: (worm", "line 1: regex parse error"),
            ("# nothing", "no rules found"),
        ] {
            let error = rules.parse::<RuleGuard>().unwrap_err().to_string();
            assert!(error.starts_with(message), "{rules}: {error}");
        }
    }
}
