//! Random walks through the real masks, each judged by an independent validator.
//!
//! Replaying instances shows what an engine wrongly rejects. Only a walk shows a dead end, or an
//! invalid value that no test author thought of.

use std::fmt::{self, Display};

use molde_grammar::{Grammar, Schema, Vocabulary, WalkError, random_text};
use molde_schema::{Draft, Options, Style};
use serde_json::Value;

use crate::cases::Case;

/// How to walk.
pub struct Walker {
    /// Whose masks are walked.
    pub vocabulary: Vocabulary,
    /// The draft of schemas that declare none.
    pub draft: Draft,
    /// Walks for each schema in each style.
    pub walks: u64,
    /// The seed of the first walk.
    pub seed: u64,
}

/// What the walks found.
#[derive(Default)]
pub struct Findings {
    /// Schemas that compiled, and were walked.
    pub schemas: usize,
    /// Values that the judge found valid.
    pub valid: usize,
    /// Values that are JSON, but whose schema the judge cannot read.
    pub unjudged: usize,
    /// Each walk that found no short way to end.
    pub unfinished: Vec<String>,
    /// Each dead end.
    pub dead_ends: Vec<String>,
    /// Each invalid value.
    pub invalid: Vec<String>,
}

impl Walker {
    /// Walks one schema in the default and in the widest style.
    pub fn walk(&self, case: &Case, findings: &mut Findings) {
        let styles = [("default", Style::default()), ("widest", Style::WIDEST)];
        let grammars = styles.map(|(name, style)| {
            let options = Options::default().with_style(style).with_draft(self.draft);
            Some((name, Grammar::json(&Schema::compile_with(&case.schema, &options).ok()?)))
        });
        if grammars.iter().all(Option::is_none) {
            return;
        }
        findings.schemas += 1;
        let judge = self.judge(&case.schema);
        for (style, grammar) in grammars.iter().flatten() {
            for seed in self.seed..self.seed + self.walks {
                let place = || format!("{}, {style} style, seed {seed}", case.name);
                let text = match random_text(grammar, &self.vocabulary, seed) {
                    Ok(text) => text,
                    Err(WalkError::TooLong) => {
                        findings.unfinished.push(format!("{}: unfinished", place()));
                        continue;
                    }
                    Err(error) => {
                        findings.dead_ends.push(format!("{}: {error}", place()));
                        continue;
                    }
                };
                let fault = match (serde_json::from_str::<Value>(&text), &judge) {
                    (Err(error), _) => Some(error.to_string()),
                    (Ok(value), Some(judge)) => judge
                        .validate(&value)
                        .err()
                        .map(|error| format!("{error} at {}", error.schema_path())),
                    (Ok(_), None) => None,
                };
                match fault {
                    Some(fault) => {
                        findings.invalid.push(format!("{}: {fault}, in {text}", place()))
                    }
                    None if judge.is_some() => findings.valid += 1,
                    None => findings.unjudged += 1,
                }
            }
        }
    }

    fn judge(&self, schema: &Value) -> Option<jsonschema::Validator> {
        let mut options = jsonschema::options().should_validate_formats(true);
        if schema.get("$schema").is_none() {
            options = options.with_draft(match self.draft {
                Draft::Draft4 => jsonschema::Draft::Draft4,
                Draft::Draft6 => jsonschema::Draft::Draft6,
                Draft::Draft7 => jsonschema::Draft::Draft7,
                Draft::Draft2019 => jsonschema::Draft::Draft201909,
                _ => jsonschema::Draft::Draft202012,
            });
        }
        options.build(schema).ok()
    }
}

impl Findings {
    /// Whether every walk ended, and none in an invalid value.
    pub fn is_clean(&self) -> bool {
        self.unfinished.is_empty() && self.dead_ends.is_empty() && self.invalid.is_empty()
    }
}

impl Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.unfinished
            .iter()
            .chain(&self.dead_ends)
            .chain(&self.invalid)
            .try_for_each(|fault| writeln!(f, "{fault}"))?;
        let Self { schemas, valid, unjudged, unfinished, dead_ends, invalid } = self;
        writeln!(
            f,
            "{schemas} schemas: {valid} valid values, {} invalid, {} dead ends, {} unfinished, \
             {unjudged} not judged",
            invalid.len(),
            dead_ends.len(),
            unfinished.len(),
        )
    }
}
