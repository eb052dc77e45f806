//! The parts of a schema that a lenient reading leaves out. A strict reading leaves out none.

use std::ptr;

use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::error::Fault;

/// A keyword's value or a whole subschema, and why it is not enforced.
pub(crate) type Waiver<'a> = (&'a Value, Fault);

#[derive(Clone, Default)]
pub(crate) struct Waivers<'a> {
    /// The most work for one pattern, if faults are forgiven at all.
    pub(super) pattern_work: Option<u64>,
    /// Keywords that are left out wherever they stand, and why.
    pub(super) keywords: Option<(&'static [&'static str], Fault)>,
    pub(super) addresses: FxHashSet<*const Value>,
    all: Vec<Waiver<'a>>,
}

impl<'a> Waivers<'a> {
    /// Waives each keyword that cannot be read, such as a pattern that takes over `pattern_work`.
    pub(crate) fn forgiving(pattern_work: u64) -> Self {
        Self { pattern_work: Some(pattern_work), ..Self::default() }
    }

    pub(crate) fn add(&mut self, (part, fault): Waiver<'a>) {
        if self.addresses.insert(part) {
            self.all.push((part, fault));
        }
    }

    pub(crate) fn add_keywords(&mut self, keywords: &'static [&'static str], fault: Fault) {
        self.keywords = Some((keywords, fault));
    }

    pub(crate) fn has(&self, part: &Value) -> bool {
        !self.all.is_empty() && self.addresses.contains(&ptr::from_ref(part))
    }

    pub(crate) fn into_list(self) -> Vec<Waiver<'a>> {
        self.all
    }

    pub(super) fn work_for_a_pattern(&self) -> u64 {
        self.pattern_work.unwrap_or(u64::MAX)
    }
}
