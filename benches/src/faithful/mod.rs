//! Whether the default style leaves each valid value within a model's reach.
//!
//! A value is respelled first: spacing and escapes become the plain ones, undeclared keys are
//! dropped, and keys are moved where a required one has to come first. Numbers and the text of
//! strings stay as they are written.

mod declared;
mod order;

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use molde_grammar::{Grammar, Matcher, Schema, Vocabulary};
use molde_schema::{Draft, Options, Style};
use serde_json::Value;

use self::declared::{Branches, Declarations};
use crate::cases::Case;

/// Why a value is out of reach.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Miss {
    /// No style takes it, or the schema is refused.
    Conformance,
    /// It has a key that only a branch which does not hold declares.
    KeyOfAnotherBranch,
    /// It is valid only with an undeclared key.
    NeedsUndeclaredKey,
    /// The style stops at a number.
    Number,
    /// The style stops at a string.
    String,
    /// The style stops at a key, or at anything else.
    Key,
}

/// One schema in the default style, and in the widest.
pub struct Styles<'a> {
    declarations: Declarations<'a>,
    default: Matcher,
    widest: Matcher,
}

impl<'a> Styles<'a> {
    /// `None` if the schema is refused in either.
    pub fn new(schema: &'a Value, draft: Draft, bytes: &Vocabulary) -> Option<Self> {
        let [default, widest] = [Style::default(), Style::WIDEST].map(|style| {
            let options = Options::default().with_style(style).with_draft(draft);
            Some(Matcher::new(&Grammar::json(&Schema::compile_with(schema, &options).ok()?), bytes))
        });
        let declarations = Declarations::new(schema, draft, bytes);
        Some(Self { declarations, default: default?, widest: widest? })
    }

    /// Why the default style cannot write a valid value, with the part at which it stops.
    pub fn miss(&mut self, value: &Value) -> Option<(Miss, String)> {
        if !accepts(&self.widest, value) {
            return Some((Miss::Conformance, String::new()));
        }
        // The harder test comes first: a key stays if any branch at all declares it.
        let generous = self.declarations.without_undeclared(value, Branches::All);
        let stop = order::write(&self.default, &generous).err()?;
        let strict = self.declarations.without_undeclared(value, Branches::ThatHold);
        if !accepts(&self.widest, &strict) {
            let stop = order::write(&self.default, value).err()?;
            return Some((Miss::NeedsUndeclaredKey, stop.1));
        }
        Some(
            order::write(&self.default, &strict)
                .err()
                .unwrap_or((Miss::KeyOfAnotherBranch, stop.1)),
        )
    }
}

fn accepts(start: &Matcher, value: &Value) -> bool {
    let mut matcher = start.clone();
    matcher.accept_bytes(value.to_string().as_bytes()).is_ok() && matcher.can_stop()
}

/// How many of a corpus's valid instances are within reach.
pub struct Reach {
    bytes: Vocabulary,
    /// All of them.
    pub instances: usize,
    /// For each kind of miss, the case and the part of each.
    pub misses: BTreeMap<Miss, Vec<String>>,
}

impl Default for Reach {
    fn default() -> Self {
        Self { bytes: Vocabulary::bytes(), instances: 0, misses: BTreeMap::new() }
    }
}

impl Reach {
    /// Tries each valid instance of a case.
    pub fn add(&mut self, case: &Case, draft: Draft) {
        let mut styles = Styles::new(&case.schema, draft, &self.bytes);
        for text in &case.valid {
            self.instances += 1;
            let miss = match (&mut styles, text.parse()) {
                (Some(styles), Ok(value)) => styles.miss(&value),
                _ => Some((Miss::Conformance, String::new())),
            };
            if let Some((kind, part)) = miss {
                self.misses.entry(kind).or_default().push(format!("{} {part:.80}", case.name));
            }
        }
    }

    /// The share of the instances that are within reach.
    pub fn share(&self) -> f64 {
        1.0 - self.misses.values().map(Vec::len).sum::<usize>() as f64 / self.instances as f64
    }
}

impl Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (kind, misses) in &self.misses {
            writeln!(f, "{kind:?}: {}", misses.len())?;
            misses.iter().try_for_each(|miss| writeln!(f, "  {miss}"))?;
        }
        writeln!(f, "{:.2}% of {} instances are within reach", 100.0 * self.share(), self.instances)
    }
}
