//! Which keys of a value its schema declares. It reads the document as written, and shares nothing
//! with the compiler's own notion of that.

use std::collections::HashMap;

use molde_grammar::{Grammar, Matcher, Schema, Vocabulary};
use molde_schema::{Draft, Options, Style};
use serde_json::{Value, json};

use super::accepts;

const DEPENDENCIES: [&str; 3] = ["dependencies", "dependentRequired", "dependentSchemas"];

/// Whose declarations count.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Branches {
    All,
    ThatHold,
    /// Those under `not` too.
    Mentioned,
}

/// A subschema, and its JSON pointer.
type Part<'a> = (&'a Value, String);

pub(super) struct Declarations<'a> {
    root: &'a Value,
    /// They hold the root as a document, so that any part of it can be compiled.
    options: Options,
    bytes: Vocabulary,
    /// By the text of their schemas.
    judges: HashMap<String, Option<Matcher>>,
}

impl<'a> Declarations<'a> {
    pub(super) fn new(root: &'a Value, draft: Draft, bytes: &Vocabulary) -> Self {
        let options = Options::default().with_style(Style::WIDEST).with_draft(draft);
        let options = options.with_document("root.json", root.clone());
        Self { root, options, bytes: bytes.clone(), judges: HashMap::new() }
    }

    pub(super) fn without_undeclared(&mut self, value: &Value, branches: Branches) -> Value {
        self.prune(value, vec![(self.root, String::new())], branches)
    }

    fn prune(&mut self, value: &Value, parts: Vec<Part<'a>>, branches: Branches) -> Value {
        if !value.is_array() && !value.is_object() {
            return value.clone();
        }
        // Where a schema speaks of some keys, however it does, the others are undeclared.
        let speaking = if branches == Branches::All { branches } else { Branches::Mentioned };
        let speakers = self.in_place(value, parts.clone(), speaking);
        let is_described = speakers.iter().any(|(schema, _)| describes_keys(schema));
        let parts = self.in_place(value, parts, branches);
        if let Value::Array(items) = value {
            let of_item = |index| parts.iter().flat_map(|part| for_item(part, index)).collect();
            let items = items.iter().enumerate();
            return items.map(|(index, item)| self.prune(item, of_item(index), branches)).collect();
        }
        let mut kept = serde_json::Map::new();
        for (key, member) in value.as_object().into_iter().flatten() {
            let inner: Vec<_> = parts.iter().flat_map(|part| self.for_member(part, key)).collect();
            if !is_described || !inner.is_empty() || parts.iter().any(|(it, _)| names(it, key)) {
                kept.insert(key.clone(), self.prune(member, inner, branches));
            }
        }
        kept.into()
    }

    /// `parts`, and all that they apply to the same value.
    fn in_place(
        &mut self,
        value: &Value,
        mut parts: Vec<Part<'a>>,
        branches: Branches,
    ) -> Vec<Part<'a>> {
        let mut followed = 0;
        while let Some(part) = parts.get(followed).cloned() {
            let mut counts = |(_, pointer): &Part| {
                let uri = format!("root.json#{}", pointer.replace('%', "%25"));
                branches != Branches::ThatHold || self.holds(&json!({ "$ref": uri }), value)
            };
            let mut more = children(&part, "allOf");
            more.extend(child(&part, "not").filter(|_| branches == Branches::Mentioned));
            more.extend(
                [children(&part, "anyOf"), children(&part, "oneOf")]
                    .concat()
                    .into_iter()
                    .filter(&mut counts),
            );
            let sides = ["then", "else"].map(|side| child(&part, side));
            if let Some(condition) =
                child(&part, "if").filter(|_| sides.iter().any(Option::is_some))
            {
                let (holds, [then, otherwise]) = (counts(&condition), sides);
                more.extend([Some(condition), then].into_iter().flatten().filter(|_| holds));
                more.extend(otherwise.filter(|_| !holds || branches != Branches::ThatHold));
            }
            for dependencies in
                ["dependencies", "dependentSchemas"].map(|it| child(&part, it)).iter().flatten()
            {
                let keys = value.as_object().into_iter().flatten();
                more.extend(keys.filter_map(|(key, _)| child(dependencies, key)));
            }
            more.extend(part.0["$ref"].as_str().and_then(|uri| self.target(uri)));
            more.retain(|(_, pointer)| parts.iter().all(|(_, known)| known != pointer));
            parts.extend(more);
            followed += 1;
        }
        parts
    }

    fn target(&self, uri: &str) -> Option<Part<'a>> {
        let pointer = uri.split_once('#').map(|(_, it)| it.replace("%20", " ").replace("%25", "%"));
        let by_pointer = pointer.and_then(|it| Some((self.root.pointer(&it)?, it)));
        by_pointer.or_else(|| {
            let mut parts = vec![(self.root, String::new())];
            while let Some(part) = parts.pop() {
                let ids = ["$id", "id"].map(|keyword| part.0[keyword].as_str().unwrap_or_default());
                if ids
                    .iter()
                    .any(|id| id.trim_end_matches('#').ends_with(uri.trim_end_matches('#')))
                {
                    return Some(part);
                }
                let keys = part.0.as_object().into_iter().flatten();
                parts.extend(keys.filter_map(|(key, _)| child(&part, key)));
            }
            None
        })
    }

    /// The subschemas that `part` has for a member's value.
    fn for_member(&mut self, part: &Part<'a>, key: &str) -> Vec<Part<'a>> {
        let mut found = Vec::from_iter(child(part, "properties").and_then(|all| child(&all, key)));
        if let Some(all) = child(part, "patternProperties") {
            let patterns = all.0.as_object().into_iter().flatten().map(|(pattern, _)| pattern);
            let matching = patterns.filter(|it| self.holds(&json!({ "pattern": it }), &key.into()));
            found.extend(matching.filter_map(|pattern| child(&all, pattern)));
        }
        if found.is_empty() {
            let others =
                ["additionalProperties", "unevaluatedProperties"].map(|it| child(part, it));
            found.extend(others.into_iter().flatten().filter(|(schema, _)| **schema != false));
        }
        found
    }

    /// The widest style is the judge here. The conformance tests hold it to an independent one.
    fn holds(&mut self, schema: &Value, value: &Value) -> bool {
        let judge = self.judges.entry(schema.to_string()).or_insert_with(|| {
            let compiled = Schema::compile_with(schema, &self.options).ok()?;
            Some(Matcher::new(&Grammar::json(&compiled), &self.bytes))
        });
        judge.as_ref().is_some_and(|judge| accepts(judge, value))
    }
}

fn child<'a>((schema, pointer): &Part<'a>, key: &str) -> Option<Part<'a>> {
    Some((schema.get(key)?, format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1"))))
}

fn children<'a>((schema, pointer): &Part<'a>, key: &str) -> Vec<Part<'a>> {
    let listed = schema[key].as_array().into_iter().flatten().enumerate();
    listed.map(|(index, schema)| (schema, format!("{pointer}/{key}/{index}"))).collect()
}

fn for_item<'a>(part: &Part<'a>, index: usize) -> impl Iterator<Item = Part<'a>> + use<'a> {
    let tuple = [children(part, "prefixItems"), children(part, "items")].concat();
    let rest = if part.0["items"].is_array() { "additionalItems" } else { "items" };
    let rest = [rest, "unevaluatedItems"].into_iter().find_map(|keyword| child(part, keyword));
    tuple.into_iter().nth(index).or(rest).into_iter().chain(child(part, "contains"))
}

fn describes_keys(schema: &Value) -> bool {
    let keywords = ["properties", "patternProperties", "required"].iter().chain(&DEPENDENCIES);
    keywords.into_iter().any(|it| ![Value::Null, json!({}), json!([])].contains(&schema[it]))
}

/// Whether a schema asks for a key without describing its value.
fn names(schema: &Value, key: &str) -> bool {
    let lists = |list: &Value| list.as_array().is_some_and(|list| list.iter().any(|it| it == key));
    let dependencies = DEPENDENCIES.map(|it| schema[it].as_object());
    let mut dependencies = dependencies.into_iter().flatten().flatten();
    lists(&schema["required"])
        || dependencies.any(|(name, others)| name == key && *others != json!([]) || lists(others))
}
