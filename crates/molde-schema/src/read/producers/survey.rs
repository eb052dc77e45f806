//! Visits each subschema that can be reached, and gathers the edits that it needs.

use std::ptr;

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::edit::{Edit, Edits, Link};
use crate::read::references::{Location, References, own_draft};
use crate::read::{Documents, subschemas};
use crate::{Options, Warning};

/// The subschemas around one that have definitions, as an index into [`Survey::holders`].
type Holders = Option<usize>;

pub(super) struct Survey<'a> {
    pub(super) references: References<'a>,
    pub(super) edits: Edits,
    pub(super) links: Vec<Link<'a>>,
    pub(super) assumptions: Vec<(&'a Value, String)>,
    holders: Vec<(Location<'a>, Holders)>,
}

impl<'a> Survey<'a> {
    /// `None` if the schema has a declared draft.
    pub(super) fn of(documents: &Documents<'a>, options: &Options) -> Option<Self> {
        if options.draft.or(own_draft(documents.root)).is_some() {
            return None;
        }
        let (references, root) = References::new(documents, None);
        let (edits, links, assumptions, holders) = Default::default();
        let mut survey = Self { references, edits, links, assumptions, holders };
        // Targets wait until the tree is done, so that each subschema is met with its holders.
        let (mut stack, mut targets, mut met) =
            (vec![(root, None)], Vec::new(), FxHashSet::default());
        while let Some((location, mut holders)) =
            stack.pop().or_else(|| Some((targets.pop()?, None)))
        {
            let is_new = met.insert(ptr::from_ref(location.value));
            let Some(keywords) = location.value.as_object().filter(|_| is_new) else { continue };
            if survey.references.draft(location).is_some() {
                continue;
            }
            for (keyword, value) in keywords {
                match keyword.as_str() {
                    "$defs" | "definitions" => {
                        survey.holders.push((location, holders));
                        holders = Some(survey.holders.len() - 1);
                    }
                    "discriminator" => survey.discriminator(location, value),
                    _ => {}
                }
                survey.habit(location.value, keyword, value);
            }
            targets
                .extend(keywords.get("$ref").and_then(|it| survey.follow(location, it, holders)));
            let inner = subschemas(keywords).rev().map(|it| survey.references.child(location, it));
            stack.extend(inner.map(|location| (location, holders)));
        }
        Some(survey)
    }

    /// A schema that was pasted into another keeps its `#/$defs/…`, which then leads nowhere. What
    /// it means lies in the nearest subschema around it that has such a definition.
    fn follow(
        &mut self,
        from: Location<'a>,
        reference: &'a Value,
        mut holders: Holders,
    ) -> Option<Location<'a>> {
        let (uri, pointer) = reference.as_str()?.split_once("#/").unzip();
        let followed = self.references.follow(from, "$ref", reference).ok();
        let mut target = followed;
        while target.is_none() && uri == Some("") {
            let holder;
            (holder, holders) = self.holders[holders?];
            target = self.references.below(holder, pointer?);
        }
        let (target, is_astray) = (target?, followed.is_none());
        if let Some(base) = uri.and_then(|uri| self.references.base(from, uri)) {
            self.links.push(Link { reference, base, target: target.value, is_astray });
        }
        if is_astray {
            self.edit(reference, Edit::Replace(reference.clone()));
            self.assume(reference, "it leads to the definition nearby, since the root has none");
        }
        Some(target)
    }

    pub(super) fn edit(&mut self, at: &Value, edit: Edit) {
        self.edits.add(at, edit);
    }

    pub(super) fn assume(&mut self, at: &'a Value, assumption: impl Into<String>) {
        if self.assumptions.len() < Warning::MOST {
            self.assumptions.push((at, assumption.into()));
        }
    }
}
