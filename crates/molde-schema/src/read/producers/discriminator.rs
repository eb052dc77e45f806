//! OpenAPI's `discriminator`. A reader of such a union looks at the tag first, and so rejects a value
//! that lacks it, or whose tag names another branch.
//!
//! It stands beside the union, or in a *parent* that the branches extend with `allOf`.

use std::ptr;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Map, Value, json};

use super::edit::Edit;
use super::habits::assertions;
use super::survey::{MOST_PARTS, Survey, UNIONS};
use crate::budget::Budget;
use crate::json::pointer_step;
use crate::read::references::Location;

/// The work for asking all the branches of a schema which tags they allow.
const WORK: u64 = 2_000_000;

/// Where a parent that lists its children gets what they inherit.
const BASE: &str = "x-inherited";

struct Discriminator<'a> {
    value: &'a Value,
    tag: &'a str,
    /// The tags of its `mapping`, by the schema that each leads to, or else by that schema's name.
    by_target: FxHashMap<*const Value, Vec<&'a str>>,
    by_name: FxHashMap<&'a str, Vec<&'a str>>,
}

struct Discriminators<'a> {
    by_holder: FxHashMap<*const Value, Discriminator<'a>>,
    /// Each parent that is a union too, with each child that it lists.
    families: FxHashSet<(*const Value, *const Value)>,
}

impl<'a> Discriminators<'a> {
    fn of(&self, holder: Location) -> Option<&Discriminator<'a>> {
        self.by_holder.get(&ptr::from_ref(holder.value))
    }

    /// Whether `holder` is a union that `schema` takes in whole, rather than a parent of it.
    fn is_union_in(&self, holder: Location, schema: Location) -> bool {
        UNIONS.iter().any(|keyword| holder.value[keyword].is_array())
            && !self.families.contains(&(holder.value, schema.value))
    }
}

impl<'a> Survey<'a> {
    pub(super) fn discriminators(&mut self, schemas: &[Location<'a>]) {
        let (by_holder, families) = Default::default();
        let mut all = Discriminators { by_holder, families };
        for &holder in schemas {
            let Some(discriminator) = self.discriminator(holder) else { continue };
            all.by_holder.insert(holder.value, discriminator);
            let children = self.part_from_children(holder);
            all.families.extend(children.into_iter().map(|it| (ptr::from_ref(holder.value), it)));
        }
        if !all.by_holder.is_empty() {
            let mut budget = Budget::new(WORK);
            schemas.iter().for_each(|&schema| self.tag_branches(schema, &all, &mut budget));
        }
    }

    fn discriminator(&mut self, holder: Location<'a>) -> Option<Discriminator<'a>> {
        let value = holder.value.get("discriminator")?;
        let tag = value["propertyName"].as_str().or(value.as_str())?;
        let (by_target, by_name) = Default::default();
        let mut read = Discriminator { value, tag, by_target, by_name };
        for (tag, reference) in value["mapping"].as_object().into_iter().flatten() {
            let target = self.references.follow(holder, "$ref", reference);
            let tags = match (target, reference.as_str()) {
                (Ok(target), _) => read.by_target.entry(target.value).or_default(),
                (_, Some(reference)) => read.by_name.entry(name_in(reference)).or_default(),
                _ => continue,
            };
            tags.push(tag);
        }
        Some(read)
    }

    /// A parent that lists its children would lead in a circle. So they get to extend only its
    /// properties, which must be all that it has besides. Gives those children.
    fn part_from_children(&mut self, parent: Location<'a>) -> Vec<*const Value> {
        let is_plain =
            |it| ["type", "properties", "required"].contains(&it) || UNIONS.contains(&it);
        let (mut children, mut path) = (Vec::new(), None);
        if !assertions(parent.value).all(is_plain) {
            return children;
        }
        for branch in self.branches(parent) {
            let Some(child) = self.target(branch) else { continue };
            for part in self.conjuncts(child) {
                let reference = &part.value["$ref"];
                if self.target(part).is_some_and(|it| ptr::eq(it.value, parent.value))
                    && let Some(text) = reference.as_str().filter(|it| it.starts_with('#'))
                {
                    self.edit(reference, Edit::Replace(format!("{text}/{BASE}").into()));
                    children.push(ptr::from_ref(child.value));
                    path = Some(text);
                }
            }
        }
        if let Some(path) = path {
            let properties = parent.value["properties"].as_object().into_iter().flatten();
            let properties = Map::from_iter(properties.map(|(name, _)| {
                let step = pointer_step(name);
                let step = utf8_percent_encode(&step[1..], NON_ALPHANUMERIC);
                (name.clone(), json!({ "$ref": format!("{path}/properties/{step}") }))
            }));
            let required = parent.value["required"].as_array().cloned().unwrap_or_default();
            let base = json!({ "type": "object", "properties": properties, "required": required });
            self.edit(parent.value, Edit::Set(BASE, base));
            self.assume(parent.value, "its branches extend its properties, and not the union");
        }
        children
    }

    fn tag_branches(&mut self, union: Location<'a>, all: &Discriminators<'a>, budget: &mut Budget) {
        let (branches, mut news) = (self.branches(union), Vec::new());
        if let Some(own) = all.of(union).filter(|_| !branches.is_empty())
            && self.require(&[union], own.tag)
        {
            news.push(own);
        }
        for branch in branches {
            let parts = self.conjuncts(branch);
            let named = self.named_schema(branch);
            let parent = named.and_then(|(_, child)| {
                let above = self.conjuncts(child).into_iter().skip(1);
                above.filter(|&it| !all.is_union_in(it, child)).find_map(|it| all.of(it))
            });
            let Some(discriminator) = all.of(union).or(parent) else { continue };
            let mut is_news = all.of(union).is_none() && self.require(&parts, discriminator.tag);
            let tags = self.tags_for(&parts, discriminator, all);
            if let Some(tags) = self.tags_to_list(&parts, discriminator.tag, &tags, budget) {
                self.edit(branch.value, Edit::ListTags(discriminator.tag.to_owned(), tags));
                is_news = true;
            }
            news.extend(is_news.then_some(discriminator));
        }
        news.dedup_by_key(|it| ptr::from_ref(it.value));
        for Discriminator { value, tag, .. } in news {
            self.assume(value, format!("`{tag}` is required, and names the branch"));
        }
    }

    /// Has the first of `parts` require `tag`, unless one of them plainly does. Many branches may
    /// share a long list, so only its end is searched.
    fn require(&mut self, parts: &[Location<'a>], tag: &str) -> bool {
        let mut lists = parts.iter().filter_map(|it| it.value["required"].as_array());
        let is_news = !lists.any(|names| names.iter().rev().take(256).any(|name| name == tag));
        if is_news {
            self.edit(parts[0].value, Edit::Require(tag.to_owned()));
        }
        is_news
    }

    /// The name and the schema that `branch` refers to, by a `$ref` that an `allOf` may wrap.
    fn named_schema(&mut self, branch: Location<'a>) -> Option<(&'a str, Location<'a>)> {
        let parts = self.listed(branch, "allOf").take(MOST_PARTS);
        let parts = Vec::from_iter(parts.filter(|it| assertions(it.value).next().is_some()));
        let holder = match parts[..] {
            [only] if assertions(branch.value).all(|it| it == "allOf" || it == "type") => only,
            _ => branch,
        };
        Some((name_in(holder.value["$ref"].as_str()?), self.target(holder)?))
    }

    /// The tags that lead to the branch that has `parts`. With no mapping, that is the name of its
    /// schema, unless it is a union that tells its own branches apart by the same tag.
    fn tags_for(
        &mut self,
        parts: &[Location<'a>],
        Discriminator { tag, by_target, by_name, .. }: &Discriminator<'a>,
        all: &Discriminators<'a>,
    ) -> Vec<&'a str> {
        let mapped = |part: &Location| by_target.get(&ptr::from_ref(part.value));
        let Some((name, schema)) = self.named_schema(parts[0]) else {
            return parts.iter().find_map(mapped).cloned().unwrap_or_default();
        };
        let is_nested = |&part: &Location| {
            all.of(part).is_some_and(|it| it.tag == *tag) && all.is_union_in(part, schema)
        };
        match mapped(&schema).or(by_name.get(name)) {
            Some(tags) => tags.clone(),
            None if parts.iter().any(is_nested) => Vec::new(),
            None => vec![name],
        }
    }

    /// Those of `tags` that the branch allows, unless it allows no others already. A branch that
    /// allows none of them knows better.
    fn tags_to_list(
        &mut self,
        parts: &[Location<'a>],
        tag: &str,
        tags: &[&str],
        budget: &mut Budget,
    ) -> Option<Vec<Value>> {
        let kept = Vec::from_iter(tags.iter().filter_map(|&text| {
            // A mapping has only strings for keys, whatever the type of the tag.
            let other = text.parse().ok().filter(|it: &Value| it.is_number() || it.is_boolean());
            let fits =
                |it: &Value| self.may_fit(parts[0], &json!({ tag: it }), &mut vec![], budget);
            [text.into()].into_iter().chain(other).find(fits)
        }));
        let listed = self.listed_tags(parts, tag).map_or(usize::MAX, <[_]>::len);
        (1..listed).contains(&kept.len()).then_some(kept)
    }
}

/// `Cat` in `#/components/schemas/Cat`, and in `pets/Cat.yaml`.
fn name_in(reference: &str) -> &str {
    let last = reference.rsplit('/').next().unwrap_or(reference);
    [".json", ".yaml", ".yml"].iter().find_map(|end| last.strip_suffix(end)).unwrap_or(last)
}
