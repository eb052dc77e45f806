//! The part of JSON Schema that the hosted API accepts.
//!
//! One walk checks each written subschema and notes which others it leads to. References are
//! resolved and tested for cycles afterwards, so the cost is linear however often they are shared.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{Counts, FORMATS, Keywords, Location, Violation, is_primitive, type_names};

const TYPES: [&str; 7] = ["object", "array", "string", "integer", "number", "boolean", "null"];
const ANNOTATIONS: [&str; 5] = ["title", "description", "default", "examples", "$schema"];
/// A subschema needs one of these, or it would accept any value.
const DEFINING: [&str; 6] = ["type", "enum", "const", "anyOf", "allOf", "$ref"];

/// Where in a request a schema stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// `output_config.format.schema`.
    Format,
    /// A strict tool's `input_schema`, which may not have a combinator at its root.
    Tool,
}

/// Checks a schema against the hosted subset, and counts its parameters for the limits.
pub fn check(schema: &Value, role: Role) -> Result<Counts, Violation> {
    let root = Location::default();
    let combinator = ["anyOf", "oneOf", "allOf"].into_iter().find(|key| schema.get(key).is_some());
    if let (Role::Tool, Some(combinator)) = (role, combinator) {
        let reason = "input_schema does not support oneOf, allOf, or anyOf at the top level";
        return root.child(combinator).reject(reason);
    }
    let mut walk = Walk::default();
    walk.schema(schema, &root)?;
    walk.check_references(schema)?;
    Ok(walk.counts)
}

#[derive(Default)]
struct Walk<'v> {
    counts: Counts,
    /// Subschemas are numbered in the order of the walk, and known by their address.
    numbers: HashMap<*const Value, usize>,
    /// For each subschema, those that apply to its value or to a part of it.
    leads_to: Vec<Vec<usize>>,
    references: Vec<Reference<'v>>,
}

struct Reference<'v> {
    from: usize,
    target: &'v str,
    at: String,
}

impl<'v> Walk<'v> {
    fn schema(&mut self, schema: &'v Value, location: &Location) -> Result<usize, Violation> {
        let keywords = location.keywords(schema)?;
        let number = self.leads_to.len();
        self.numbers.insert(schema, number);
        self.leads_to.push(Vec::new());

        check_combination(keywords, location)?;
        for (key, value) in keywords {
            let location = location.child(key);
            check_keyword(key, value, keywords, &location)?;
            let members = self.members(key, value, &location)?;
            match (key.as_str(), value) {
                ("$defs" | "definitions", _) => {}
                ("$ref", Value::String(target)) => {
                    self.references.push(Reference {
                        from: number,
                        target,
                        at: location.pointer(),
                    });
                }
                _ => self.leads_to[number].extend(members),
            }
        }
        if !DEFINING.iter().any(|key| keywords.contains_key(*key)) {
            return location.reject("Empty schema ({}) is not supported. Please specify a type");
        }
        if has_type(keywords, "object") && !keywords.contains_key("additionalProperties") {
            return location
                .reject("For 'object' type, 'additionalProperties' must be set to false");
        }
        self.count(keywords);
        Ok(number)
    }

    /// Walks the subschemas under one keyword.
    fn members(
        &mut self,
        key: &str,
        value: &'v Value,
        at: &Location,
    ) -> Result<Vec<usize>, Violation> {
        match (key, value) {
            ("properties" | "$defs" | "definitions", Value::Object(members)) => {
                members.iter().map(|(name, member)| self.schema(member, &at.child(name))).collect()
            }
            ("anyOf" | "allOf", Value::Array(members)) => (0..)
                .zip(members)
                .map(|(index, member): (usize, _)| {
                    self.schema(member, &at.child(&index.to_string()))
                })
                .collect(),
            ("items", _) => Ok(vec![self.schema(value, at)?]),
            _ => Ok(Vec::new()),
        }
    }

    fn count(&mut self, keywords: &Keywords) {
        let required = keywords.get("required").and_then(Value::as_array).into_iter().flatten();
        let required: HashSet<&str> = required.filter_map(Value::as_str).collect();
        for (name, schema) in
            keywords.get("properties").and_then(Value::as_object).into_iter().flatten()
        {
            self.counts.optional += usize::from(!required.contains(name.as_str()));
            self.counts.unions +=
                usize::from(schema["anyOf"].is_array() || schema["type"].is_array());
        }
    }

    fn check_references(&mut self, root: &Value) -> Result<(), Violation> {
        let reject = |at: &str, reason| Err(Violation { at: at.to_owned(), reason });
        for Reference { from, target, at } in &self.references {
            let Some(fragment) = target.strip_prefix('#') else {
                return reject(at, format!("External reference '{target}' is not supported"));
            };
            let schema = root.pointer(&percent_decode(fragment));
            let Some(&to) = schema.and_then(|schema| self.numbers.get(&std::ptr::from_ref(schema)))
            else {
                return reject(at, format!("Reference to non-existent definition: {target}"));
            };
            self.leads_to[*from].push(to);
        }
        let finite = finite_nodes(&self.leads_to);
        // Definitions come late in a document, so the last culprit is likely to be on the cycle.
        match self.references.iter().rfind(|reference| !finite[reference.from]) {
            Some(Reference { target, at, .. }) => {
                reject(at, format!("Circular reference through '{target}' is not supported"))
            }
            None => Ok(()),
        }
    }
}

/// Which nodes of a graph reach no cycle, found by peeling off those whose successors are all gone.
fn finite_nodes(leads_to: &[Vec<usize>]) -> Vec<bool> {
    let mut led_from = vec![Vec::new(); leads_to.len()];
    for (node, successors) in leads_to.iter().enumerate() {
        successors.iter().for_each(|&successor| led_from[successor].push(node));
    }
    let mut open: Vec<usize> = leads_to.iter().map(Vec::len).collect();
    let mut ready: Vec<usize> = (0..open.len()).filter(|&node| open[node] == 0).collect();
    while let Some(node) = ready.pop() {
        for &predecessor in &led_from[node] {
            open[predecessor] -= 1;
            ready.extend((open[predecessor] == 0).then_some(predecessor));
        }
    }
    open.into_iter().map(|successors| successors == 0).collect()
}

/// Rejects keywords that are accepted alone but not together.
fn check_combination(keywords: &Keywords, location: &Location) -> Result<(), Violation> {
    let has = |key: &str| keywords.contains_key(key);
    if let Some(key) = ["type", "properties"].into_iter().find(|key| has("anyOf") && has(key)) {
        return location.child(key).reject(format!("For 'anyOf', '{key}' is not supported"));
    }
    if has("enum") && keywords.get("type").is_some_and(Value::is_array) {
        return location.child("enum").reject("'enum' beside a type array is not supported");
    }
    if let Some(members @ [_, _, ..]) =
        keywords.get("allOf").and_then(Value::as_array).map(Vec::as_slice)
    {
        let location = location.child("allOf");
        let held = |key: &&str| members.iter().any(|member| member.get(key).is_some());
        if let Some(key) = ["$ref", "anyOf", "allOf"].into_iter().find(held) {
            return location
                .reject(format!("For 'allOf' with several members, '{key}' is not supported"));
        }
        for key in ["type", "const"] {
            let mut values = members.iter().filter_map(|m| m.get(key)).filter(|v| !v.is_array());
            if values.next().is_some_and(|first| values.any(|other| other != first)) {
                return location.reject(format!("The members of 'allOf' conflict in '{key}'"));
            }
        }
    }
    Ok(())
}

fn check_keyword(
    key: &str,
    value: &Value,
    all: &Keywords,
    location: &Location,
) -> Result<(), Violation> {
    let require = |holds: bool, reason: &str| if holds { Ok(()) } else { location.reject(reason) };
    let well_formed = |holds: bool| require(holds, &format!("The value of '{key}' is not valid"));
    let members = value.as_array().filter(|members| !members.is_empty());
    match key {
        _ if ANNOTATIONS.contains(&key) => Ok(()),
        "type" => {
            let names = type_names(Some(value));
            well_formed(
                !names.is_empty() && names.iter().all(|name| TYPES.iter().any(|t| name == t)),
            )
        }
        "enum" => require(
            members.is_some_and(|members| members.iter().all(is_primitive)),
            "'enum' must list strings, numbers, booleans or null",
        ),
        "const" => {
            require(is_primitive(value), "'const' must be a string, number, boolean or null")
        }
        "anyOf" | "allOf" => well_formed(members.is_some()),
        "$ref" => well_formed(value.is_string()),
        "$defs" | "definitions" => well_formed(value.is_object()),
        "properties" if has_type(all, "object") => well_formed(value.is_object()),
        "required" if has_type(all, "object") => well_formed(value.is_array()),
        "additionalProperties" if has_type(all, "object") => require(
            value == false,
            "For 'object' type, 'additionalProperties' must be set to false",
        ),
        "items" if has_type(all, "array") => Ok(()),
        "minItems" if has_type(all, "array") => require(
            value == 0 || value == 1,
            "For 'array' type, 'minItems' values other than 0 or 1 are not supported",
        ),
        "format" if has_type(all, "string") => require(
            FORMATS.iter().any(|format| value == format),
            &format!(
                "For 'string' type, format '{}' is not supported",
                value.as_str().unwrap_or("")
            ),
        ),
        "pattern" if has_type(all, "string") => match value.as_str().and_then(unsupported_syntax) {
            Some(syntax) => location.reject(format!("In 'pattern', {syntax} is not supported")),
            None => well_formed(value.is_string()),
        },
        _ => match type_names(all.get("type"))
            .iter()
            .filter_map(Value::as_str)
            .find(|t| *t != "null")
        {
            Some(name) => {
                location.reject(format!("For '{name}' type, property '{key}' is not supported"))
            }
            None => location.reject(format!("Schema keyword '{key}' is not supported")),
        },
    }
}

fn has_type(keywords: &Keywords, name: &str) -> bool {
    type_names(keywords.get("type")).iter().any(|other| other == name)
}

fn unsupported_syntax(pattern: &str) -> Option<&'static str> {
    let mut in_class = false;
    let mut rest = pattern.chars();
    while let Some(character) = rest.next() {
        match (character, in_class) {
            ('\\', _) => match (rest.next(), rest.as_str().starts_with('{')) {
                (Some('1'..='9' | 'k'), _) if !in_class => return Some("a backreference"),
                (Some('b' | 'B'), _) if !in_class => return Some("a word boundary"),
                (Some('A' | 'Q' | 'U' | 'Z' | 'a' | 'z'), _)
                | (Some('p' | 'P'), false)
                | (Some('x'), true) => return Some("an escape that ECMA-262 lacks"),
                _ => {}
            },
            ('[', false) | (']', true) => in_class = !in_class,
            ('(', false)
                if ["?=", "?!", "?<=", "?<!"].iter().any(|s| rest.as_str().starts_with(s)) =>
            {
                return Some("lookahead or lookbehind");
            }
            ('(', false)
                if let Some(kind) = rest.as_str().strip_prefix('?')
                    && ![":", "<", "P<"].iter().any(|it| kind.starts_with(it)) =>
            {
                return Some("an inline flag");
            }
            _ => {}
        }
    }
    None
}

fn percent_decode(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        match piece.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(piece.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
