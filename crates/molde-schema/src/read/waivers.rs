//! The parts of a schema that a lenient reading leaves out. A strict reading leaves out none.

use std::ptr;

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::{Read, Reader};
use crate::error::Fault;
use crate::formula::{Expr, Term};

/// A keyword's value or a whole subschema, and why it is not enforced.
pub(crate) type Waiver<'a> = (&'a Value, Fault);

#[derive(Clone, Default)]
pub(crate) struct Waivers<'a> {
    /// The most work for one pattern, if faults are forgiven at all.
    pattern_work: Option<u64>,
    /// Keywords that are left out wherever they stand, and why.
    keywords: Option<(&'static [&'static str], Fault)>,
    addresses: FxHashSet<*const Value>,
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

impl<'a> Reader<'a, '_> {
    /// Has `read` add the terms of `part`, which is the value of `keyword` or a piece of that.
    /// If the part is waived, or has to be, one term that asks nothing stands for them all.
    pub(super) fn unless_waived(
        &mut self,
        keyword: &str,
        part: &'a Value,
        terms: &mut Vec<Term>,
        read: impl FnOnce(&mut Self, &mut Vec<Term>) -> Read<'a, ()>,
    ) -> Read<'a, ()> {
        if let Some((keywords, fault)) = &self.waivers.keywords
            && keywords.contains(&keyword)
        {
            self.waivers.add((part, fault.clone()));
        }
        if !self.waivers.has(part) {
            let before = terms.len();
            let Err((fault, at)) = read(self, terms) else { return Ok(()) };
            let is_fatal = fault == Fault::Interrupted || self.budget.is_used_up();
            if is_fatal || self.waivers.pattern_work.is_none() {
                return Err((fault, at));
            }
            terms.truncate(before);
            self.waivers.add((part, fault));
        }
        terms.push(self.add(Expr::Waived(ptr::from_ref(part).addr())));
        Ok(())
    }
}
