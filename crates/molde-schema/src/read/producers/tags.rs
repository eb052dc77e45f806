//! What a branch of a union says of its own tag.

use serde_json::Value;

use super::edit::one_or_many;
use super::habits::standard_type;
use super::nullable::is_only_nullable;
use super::survey::{MOST_PARTS, Survey, UNIONS};
use crate::budget::Budget;
use crate::pattern;
use crate::read::references::Location;

impl<'a> Survey<'a> {
    /// The shortest list of values that any of `parts` has for the member `tag`.
    pub(super) fn listed_tags(&mut self, parts: &[Location<'a>], tag: &str) -> Option<&'a [Value]> {
        let mut lists = Vec::new();
        for &part in parts {
            let Some(member) = part.value["properties"].get(tag) else { continue };
            let member = self.references.child(part, member);
            for Location { value, .. } in self.conjuncts(member) {
                lists.extend(value["enum"].as_array().map(Vec::as_slice));
                lists.extend(value.get("const").map(std::slice::from_ref));
            }
        }
        lists.into_iter().min_by_key(|list| list.len())
    }

    /// Whether `value` may fit `schema`, which is that of a tag or of an object with only a tag.
    /// It reads the keywords that tell tags apart, and says yes where it cannot go on.
    pub(super) fn may_fit(
        &mut self,
        schema: Location<'a>,
        value: &Value,
        around: &mut Vec<*const Value>,
        budget: &mut Budget,
    ) -> bool {
        let is_circle = around.contains(&std::ptr::from_ref(schema.value));
        if is_circle || around.len() == MOST_PARTS || budget.spend(8).is_err() {
            return true;
        }
        if !fits_alone(schema.value, value, budget) {
            return false;
        }
        let mut parts = Vec::from_iter(self.target(schema).map(|target| (target, value)));
        parts.extend(self.listed(schema, "allOf").map(|part| (part, value)));
        for (tag, value) in value.as_object().into_iter().flatten() {
            let member = schema.value["properties"].get(tag);
            parts.extend(member.map(|it| (self.references.child(schema, it), value)));
        }
        let unions = UNIONS.map(|keyword| Vec::from_iter(self.listed(schema, keyword)));
        if budget.spend(parts.len() + unions.iter().map(Vec::len).sum::<usize>()).is_err() {
            return true;
        }
        around.push(schema.value);
        let mut fits = |part, value| self.may_fit(part, value, around, budget);
        let may_fit = parts.into_iter().all(|(part, value)| fits(part, value))
            && unions.iter().filter(|branches| !branches.is_empty()).all(|branches| {
                branches.iter().any(|&it| !is_only_nullable(it.value) && fits(it, value))
            });
        around.pop();
        may_fit
    }
}

fn fits_alone(schema: &Value, value: &Value, budget: &mut Budget) -> bool {
    let has_type = |name| match standard_type(name) {
        Some("string") => value.is_string(),
        Some("integer" | "number") => value.is_number(),
        Some("boolean") => value.is_boolean(),
        Some("object") => value.is_object(),
        other => other.is_none(),
    };
    if !schema["type"].is_null()
        && !one_or_many(&schema["type"]).iter().take(MOST_PARTS).any(has_type)
    {
        return false;
    }
    let is_listed = |list: &[Value]| budget.spend(list.len()).is_err() || list.contains(value);
    let constant = schema.get("const").map(std::slice::from_ref);
    let mut lists = schema["enum"].as_array().map(Vec::as_slice).into_iter().chain(constant);
    (value.is_object() || lists.all(is_listed))
        && schema["pattern"].as_str().zip(value.as_str()).is_none_or(|(source, text)| {
            pattern::compile(source, budget).map_or(true, |pattern| pattern.inner.has(text))
        })
}
