//! Visits each subschema that can be reached, and gathers the edits that it needs.

use std::ptr;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Map, Value, json};

use super::edit::{Edit, Edits, Link, one_or_many};
use crate::read::references::{Location, References, own_draft};
use crate::read::{Documents, standard_name, subschemas};
use crate::{Options, Warning};

/// The most subschemas that are searched for what holds of one value.
pub(super) const MOST_PARTS: usize = 32;

pub(super) const UNIONS: [&str; 3] = ["oneOf", "anyOf", "any_of"];

/// The subschemas around one that have definitions, as an index into [`Survey::holders`].
type Holders = Option<usize>;

pub(super) struct Survey<'a> {
    pub(super) references: References<'a>,
    pub(super) edits: Edits,
    pub(super) links: Vec<Link<'a>>,
    pub(super) assumptions: Vec<(&'a Value, String)>,
    holders: Vec<(Location<'a>, Holders)>,
    /// Where the `$ref` of each subschema leads.
    targets: FxHashMap<*const Value, Location<'a>>,
}

impl<'a> Survey<'a> {
    /// `None` if the schema has a declared draft.
    pub(super) fn of(documents: &Documents<'a>, options: &Options) -> Option<Self> {
        if options.draft.or(own_draft(documents.root)).is_some() {
            return None;
        }
        let (references, root) = References::new(documents, None);
        let (edits, links, assumptions, holders, targets) = Default::default();
        let mut survey = Self { references, edits, links, assumptions, holders, targets };
        let schemas = survey.walk(root);
        // These habits look through references, so they wait until all of those are known.
        if !survey.edits.is_empty() {
            for &schema in &schemas {
                survey.required_flags(schema);
                survey.nullable_branches(schema);
            }
        }
        survey.discriminators(&schemas);
        Some(survey)
    }

    /// Finds the habits that show in one keyword, and gives the subschemas that it has met.
    fn walk(&mut self, root: Location<'a>) -> Vec<Location<'a>> {
        // Targets wait until the tree is done, so that each subschema is met with its holders.
        let (mut stack, mut targets) = (vec![(root, None)], Vec::new());
        let (mut met, mut schemas) = (FxHashSet::default(), Vec::new());
        while let Some((location @ Location { value: schema, .. }, mut holders)) =
            stack.pop().or_else(|| Some((targets.pop()?, None)))
        {
            if !met.insert(ptr::from_ref(schema)) || self.references.draft(location).is_some() {
                continue;
            }
            if schema.as_array().is_some_and(Vec::is_empty) && !ptr::eq(schema, root.value) {
                self.edit(schema, Edit::Replace(json!({})));
                self.assume(schema, "it is an empty object");
            }
            let Some(keywords) = schema.as_object() else { continue };
            schemas.push(location);
            let (mut reference, mut inner) = (None, Vec::from_iter(subschemas(keywords)));
            for (written, value) in keywords {
                let keyword = self.rename(keywords, written, value).unwrap_or(written);
                self.habit(schema, keyword, value);
                match keyword {
                    "$defs" | "definitions" => {
                        self.holders.push((location, holders));
                        holders = Some(self.holders.len() - 1);
                    }
                    "$ref" if !self.edits.removes(value) => reference = Some(value),
                    "anyOf" | "additionalProperties" if keyword != written => {
                        inner.extend(one_or_many(value));
                    }
                    _ => {}
                }
            }
            targets.extend(reference.and_then(|it| self.follow(location, it, holders)));
            let inner = inner.into_iter().rev().map(|it| self.references.child(location, it));
            stack.extend(inner.map(|location| (location, holders)));
        }
        schemas
    }

    /// Gives a keyword its standard name, unless that is taken.
    fn rename(
        &mut self,
        keywords: &Map<String, Value>,
        keyword: &str,
        value: &'a Value,
    ) -> Option<&'static str> {
        let is_free = |name: &&str| keywords.get(*name).is_none_or(Value::is_null);
        let name = standard_name(keyword, value).filter(is_free)?;
        self.edit(value, Edit::Rename(name));
        self.assume(value, format!("it is `{name}`"));
        Some(name)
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
        self.targets.insert(from.value, target);
        Some(target)
    }

    /// Where the `$ref` of `schema` leads. The walk has not been under a declared draft.
    pub(super) fn target(&mut self, schema: Location<'a>) -> Option<Location<'a>> {
        if self.references.draft(schema).is_some() {
            return self.references.follow(schema, "$ref", schema.value.get("$ref")?).ok();
        }
        self.targets.get(&ptr::from_ref(schema.value)).copied()
    }

    /// The subschemas that `schema` lists under `keyword`.
    pub(super) fn listed(
        &mut self,
        schema: Location<'a>,
        keyword: &str,
    ) -> impl Iterator<Item = Location<'a>> {
        let list = schema.value[keyword].as_array().into_iter().flatten();
        list.map(move |it| self.references.child(schema, it))
    }

    /// The branches of `schema`, if it is a union.
    pub(super) fn branches(&mut self, schema: Location<'a>) -> Vec<Location<'a>> {
        UNIONS.map(|keyword| Vec::from_iter(self.listed(schema, keyword))).concat()
    }

    /// `schema`, and those that hold with it through `$ref` and `allOf`, the nearest first.
    pub(super) fn conjuncts(&mut self, schema: Location<'a>) -> Vec<Location<'a>> {
        let (mut all, mut done) = (vec![schema], 0);
        while let Some(&next) = all.get(done).filter(|_| all.len() < MOST_PARTS) {
            all.extend(self.target(next));
            all.extend(self.listed(next, "allOf").take(MOST_PARTS));
            done += 1;
        }
        all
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
