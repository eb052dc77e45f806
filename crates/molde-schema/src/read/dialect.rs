//! Which keywords each draft has, and which of them hold subschemas.

use std::ops::RangeInclusive;

use serde_json::{Map, Value};

use crate::Draft::{self, Draft4, Draft6, Draft7, Draft2019, Draft2020};

/// What a keyword's value is made of.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Holds {
    /// A schema, or an array of them.
    Schemas,
    /// An object whose values are schemas.
    NamedSchemas,
    Data,
}

pub(crate) fn holds(keyword: &str) -> Holds {
    match keyword {
        "additionalItems"
        | "additionalProperties"
        | "allOf"
        | "anyOf"
        | "contains"
        | "else"
        | "if"
        | "items"
        | "not"
        | "oneOf"
        | "prefixItems"
        | "propertyNames"
        | "then"
        | "unevaluatedItems"
        | "unevaluatedProperties" => Holds::Schemas,
        "$defs" | "definitions" | "dependencies" | "dependentSchemas" | "patternProperties"
        | "properties" => Holds::NamedSchemas,
        _ => Holds::Data,
    }
}

/// The subschemas that are written directly in a schema object, in their order.
pub(crate) fn subschemas(keywords: &Map<String, Value>) -> impl DoubleEndedIterator<Item = &Value> {
    keywords.iter().flat_map(|(keyword, value)| {
        let (listed, named) = match (holds(keyword), value) {
            (Holds::Schemas, Value::Array(list)) => (list.as_slice(), None),
            (Holds::Schemas, _) => (std::slice::from_ref(value), None),
            (Holds::NamedSchemas, Value::Object(named)) => (&[][..], Some(named)),
            _ => (&[][..], None),
        };
        listed.iter().chain(named.into_iter().flat_map(Map::values))
    })
}

/// The drafts in which `keyword` has an effect.
pub(super) fn drafts_with(keyword: &str) -> RangeInclusive<Draft> {
    match keyword {
        "$id" | "const" | "contains" | "propertyNames" => Draft6..=Draft2020,
        "if" | "then" | "else" => Draft7..=Draft2020,
        "$anchor"
        | "dependentRequired"
        | "dependentSchemas"
        | "maxContains"
        | "minContains"
        | "unevaluatedItems"
        | "unevaluatedProperties" => Draft2019..=Draft2020,
        "$dynamicAnchor" | "$dynamicRef" | "prefixItems" => Draft2020..=Draft2020,
        "$recursiveAnchor" | "$recursiveRef" => Draft2019..=Draft2019,
        "id" => Draft4..=Draft4,
        _ => Draft4..=Draft2020,
    }
}

/// A schema object, seen through a draft.
#[derive(Clone, Copy)]
pub(super) struct Keywords<'a> {
    pub(super) all: &'a Map<String, Value>,
    pub(super) draft: Draft,
    /// A draft that is declared is followed to the letter.
    pub(super) is_declared: bool,
    /// Up to draft 7, `$ref` hides whatever stands beside it.
    pub(super) is_bare_reference: bool,
}

impl<'a> Keywords<'a> {
    pub(super) fn new(all: &'a Map<String, Value>, declared: Option<Draft>) -> Self {
        let (draft, is_declared) = (declared.unwrap_or_default(), declared.is_some());
        let is_bare_reference = draft <= Draft7 && all.keys().any(|keyword| keyword == "$ref");
        Self { all, draft, is_declared, is_bare_reference }
    }

    pub(super) fn applies(&self, keyword: &str) -> bool {
        (!self.is_bare_reference || keyword == "$ref") && drafts_with(keyword).contains(&self.draft)
    }

    pub(super) fn get(&self, keyword: &str) -> Option<&'a Value> {
        self.all.get(keyword).filter(|_| self.applies(keyword))
    }

    /// The names in a keyword such as `properties`.
    pub(super) fn names(&self, keyword: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let named = self.get(keyword).and_then(Value::as_object);
        named.into_iter().flat_map(|named| named.keys().map(String::as_str))
    }

    /// The schemas for the first items of an array. The older spelling, an array under `items`,
    /// has no other meaning in any draft.
    pub(super) fn tuple(&self) -> Option<&'a [Value]> {
        let array = |keyword| self.get(keyword).and_then(Value::as_array).map(Vec::as_slice);
        array("prefixItems").or_else(|| array("items"))
    }

    /// The schema for the items after the tuple.
    pub(super) fn rest(&self) -> Option<&'a Value> {
        let items = self.get("items")?;
        if items.is_array() { self.get("additionalItems") } else { Some(items) }
    }
}

pub(super) enum Declared {
    Draft(Draft),
    /// Before draft 4, with keywords that would be dropped unnoticed.
    Ancient,
    Other,
}

/// What the value of `$schema` names.
pub(super) fn declared(uri: &str) -> Declared {
    let path = uri.split_once("json-schema.org/").map_or("", |(_, path)| path);
    match path.trim_start_matches("draft").trim_start_matches(['-', '/']).split('/').next() {
        Some("00" | "01" | "02" | "03") => Declared::Ancient,
        Some("04") => Declared::Draft(Draft4),
        Some("06") => Declared::Draft(Draft6),
        Some("07") => Declared::Draft(Draft7),
        Some("2019-09") => Declared::Draft(Draft2019),
        Some("2020-12") => Declared::Draft(Draft2020),
        _ => Declared::Other,
    }
}
