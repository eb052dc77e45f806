//! OpenAPI's `discriminator`. A reader of such a union looks at the tag first, and so rejects a value
//! that lacks it, or whose tag names another branch.

use std::ptr;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::edit::Edit;
use super::survey::Survey;
use crate::read::references::Location;

/// The most subschemas in which a branch's own list of tags is sought.
const MOST_VISITS: usize = 32;

/// The tags of a `mapping`, by the schema that each leads to, or else by that schema's name.
#[derive(Default)]
struct Mapping<'a> {
    by_target: FxHashMap<*const Value, Vec<&'a str>>,
    by_name: FxHashMap<&'a str, Vec<&'a str>>,
}

impl<'a> Survey<'a> {
    pub(super) fn discriminator(&mut self, union: Location<'a>, discriminator: &'a Value) {
        let Some(tag) = discriminator["propertyName"].as_str().or(discriminator.as_str()) else {
            return;
        };
        let lists = ["oneOf", "anyOf"].map(|keyword| union.value[keyword].as_array());
        if lists.iter().all(Option::is_none) {
            return;
        }
        let mapping = self.mapping(union, discriminator);
        let mut is_news = false;
        for branch in lists.into_iter().flatten().flatten() {
            let location = self.references.child(union, branch);
            if let Some(tags) = self.tags_to_list(location, tag, &mapping) {
                self.edit(branch, Edit::ListTags(tag.to_owned(), tags));
                is_news = true;
            }
        }
        if !union.value["required"].as_array().is_some_and(|names| names.contains(&tag.into())) {
            self.edit(union.value, Edit::Require(tag.to_owned()));
            is_news = true;
        }
        if is_news {
            self.assume(discriminator, format!("`{tag}` is required, and names the branch"));
        }
    }

    fn mapping(&mut self, union: Location<'a>, discriminator: &'a Value) -> Mapping<'a> {
        let mut mapping = Mapping::default();
        for (tag, reference) in discriminator["mapping"].as_object().into_iter().flatten() {
            let tags = match (self.references.follow(union, "$ref", reference), reference.as_str())
            {
                (Ok(target), _) => mapping.by_target.entry(target.value).or_default(),
                (_, Some(reference)) => mapping.by_name.entry(name_in(reference)).or_default(),
                _ => continue,
            };
            tags.push(tag);
        }
        mapping
    }

    /// The tags that lead to `branch`, unless it allows no others already. With no mapping, the tag
    /// is the name of its schema. A branch whose own list has none of these knows better.
    fn tags_to_list(
        &mut self,
        branch: Location<'a>,
        tag: &str,
        mapping: &Mapping<'a>,
    ) -> Option<Vec<Value>> {
        let reference = branch.value.get("$ref")?;
        let name = name_in(reference.as_str()?);
        let target = self.references.follow(branch, "$ref", reference).ok();
        let mapped = target.and_then(|it| mapping.by_target.get(&ptr::from_ref(it.value)));
        let tags =
            mapped.or(mapping.by_name.get(name)).map_or(std::slice::from_ref(&name), |it| it);
        let Some(listed) = self.listed_tags(branch, tag) else {
            return Some(tags.iter().map(|&tag| tag.into()).collect());
        };
        // A mapping has only strings for keys, whatever the type of the tag.
        let spelling = |it: &Value| it.as_str().map_or_else(|| it.to_string(), str::to_owned);
        let tags = FxHashSet::from_iter(tags.iter().copied());
        let kept =
            Vec::from_iter(listed.iter().filter(|it| tags.contains(&*spelling(it))).cloned());
        (1..listed.len()).contains(&kept.len()).then_some(kept)
    }

    /// The shortest list of values that `branch` has for the member `tag`.
    fn listed_tags(&mut self, branch: Location<'a>, tag: &str) -> Option<&'a [Value]> {
        let (mut open, mut lists) = (vec![(branch, false)], Vec::new());
        for _ in 0..MOST_VISITS {
            let Some((location @ Location { value, .. }, is_tag)) = open.pop() else { break };
            let target = value.get("$ref").map(|it| self.references.follow(location, "$ref", it));
            open.extend(target.and_then(Result::ok).map(|target| (target, is_tag)));
            let parts = value["allOf"].as_array().into_iter().flatten().take(MOST_VISITS);
            open.extend(parts.map(|part| (self.references.child(location, part), is_tag)));
            if is_tag {
                lists.extend(value["enum"].as_array().map(Vec::as_slice));
                lists.extend(value.get("const").map(std::slice::from_ref));
            } else if let Some(member) = value["properties"].get(tag) {
                open.push((self.references.child(location, member), true));
            }
        }
        lists.into_iter().min_by_key(|list| list.len())
    }
}

/// `Cat` in `#/components/schemas/Cat`, and in `pets/Cat.yaml`.
fn name_in(reference: &str) -> &str {
    let last = reference.rsplit('/').next().unwrap_or(reference);
    [".json", ".yaml", ".yml"].iter().find_map(|end| last.strip_suffix(end)).unwrap_or(last)
}
