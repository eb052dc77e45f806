//! Changes to a schema, and what they do to its pointers.

use std::ptr;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

use crate::read::moves::{APPLICATORS, Moves};
use crate::read::{Documents, standard_name};

/// A `$ref` that ends in a JSON pointer.
pub(super) struct Link<'a> {
    pub(super) reference: &'a Value,
    /// What the pointer starts from, and what is meant by it.
    pub(super) base: &'a Value,
    pub(super) target: &'a Value,
    pub(super) is_astray: bool,
}

pub(super) enum Edit {
    Replace(Value),
    /// Of a keyword.
    Remove,
    Rename(&'static str),
    Set(&'static str, Value),
    Require(String),
    /// The values that a member may have.
    ListTags(String, Vec<Value>),
    /// Beside strings. Where there is no type, those two are all.
    AdmitIntegers,
    AdmitNull,
}

#[derive(Default)]
pub(super) struct Edits(FxHashMap<*const Value, Vec<Edit>>);

impl Edits {
    pub(super) fn add(&mut self, at: &Value, edit: Edit) {
        self.0.entry(at).or_default().push(edit);
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn removes(&self, value: &Value) -> bool {
        self.at(value).iter().any(|edit| matches!(edit, Edit::Remove))
    }

    fn new_name(&self, value: &Value) -> Option<&'static str> {
        self.at(value).iter().find_map(|edit| match edit {
            Edit::Rename(name) => Some(*name),
            _ => None,
        })
    }

    fn at(&self, value: &Value) -> &[Edit] {
        self.0.get(&ptr::from_ref(value)).map_or(&[], Vec::as_slice)
    }

    /// Gives what is about to move, and mends the references that would miss their targets.
    pub(super) fn follow_moves(&mut self, links: &[Link], documents: &Documents) -> Moves {
        let sheltered = documents.locate_where(|value| {
            let edits = self.at(value);
            edits.iter().any(|edit| matches!(edit, Edit::AdmitNull)) && needs_shelter(value, edits)
        });
        let renamed = documents.locate_where(|value| self.new_name(value).is_some());
        let [sheltered, renamed] = [sheltered, renamed].map(|it| it.into_values().collect());
        let moves = Moves { sheltered, renamed };
        const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
        let links = Vec::from_iter(links.iter().filter(|it| it.is_astray || !moves.is_empty()));
        let ends = Vec::from_iter(links.iter().flat_map(|link| [link.base, link.target]));
        for (link, [base, target]) in links.iter().zip(documents.locate_all(&ends).as_chunks().0) {
            let (base, moved) = (moves.as_edited(base), moves.as_edited(target));
            if (link.is_astray || moved != target.path())
                && let Some(pointer) = moved.strip_prefix(&base)
                && let Some((uri, _)) = link.reference.as_str().and_then(|it| it.split_once('#'))
            {
                let reference = format!("{uri}#{}", utf8_percent_encode(pointer, ESCAPED));
                self.add(link.reference, Edit::Replace(reference.into()));
            }
        }
        moves
    }

    /// An edited copy.
    pub(super) fn apply(&self, value: &Value) -> Value {
        let edits = self.at(value);
        match (value, edits.last()) {
            (_, Some(Edit::Replace(other))) => other.clone(),
            (Value::Array(items), _) => items.iter().map(|item| self.apply(item)).collect(),
            (Value::Object(members), _) => {
                let kept = members.iter().filter(|(_, it)| !self.removes(it));
                let mut keywords = Map::from_iter(kept.map(|(key, it)| {
                    (self.new_name(it).unwrap_or(key).to_owned(), self.apply(it))
                }));
                edits.iter().for_each(|edit| edit.narrow(&mut keywords));
                if edits.iter().any(|edit| matches!(edit, Edit::AdmitNull)) {
                    admit_null(&mut keywords, needs_shelter(value, edits));
                }
                keywords.into()
            }
            _ => value.clone(),
        }
    }
}

impl Edit {
    /// A keyword of the wrong type is left for the compiler to name.
    fn narrow(&self, keywords: &mut Map<String, Value>) {
        let mut push = |keyword: &str, item: Value| {
            if let Value::Array(items) = keywords.entry(keyword).or_insert_with(|| json!([])) {
                items.push(item);
            }
        };
        match self {
            Self::Require(name) => push("required", json!(name)),
            Self::ListTags(tag, values) => {
                push("allOf", json!({ "properties": { tag: { "enum": values } } }));
            }
            Self::Set(keyword, value) => _ = keywords.insert((*keyword).to_owned(), value.clone()),
            Self::AdmitIntegers => {
                let types = keywords.entry("type").or_insert_with(|| json!("string"));
                let names = one_or_many(types);
                if names.contains(&json!("string")) && !names.contains(&json!("integer")) {
                    *types = [&[json!("integer")], names].concat().into();
                }
            }
            Self::Replace(_) | Self::Remove | Self::Rename(_) | Self::AdmitNull => {}
        }
    }
}

pub(super) fn one_or_many(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Where `anyOf` stands alone, one more branch will do.
fn needs_shelter(schema: &Value, edits: &[Edit]) -> bool {
    let moves = |(keyword, value): (&String, &Value)| {
        let keyword = standard_name(keyword, value).unwrap_or(keyword);
        keyword != "anyOf" && APPLICATORS.contains(&keyword) && !value.is_null()
    };
    schema.as_object().into_iter().flatten().any(moves)
        || edits.iter().any(|edit| matches!(edit, Edit::Set("not", _)))
}

fn admit_null(keywords: &mut Map<String, Value>, needs_shelter: bool) {
    if let Some(name @ Value::String(_)) = keywords.get_mut("type") {
        *name = json!([name.take()]);
    }
    if needs_shelter {
        let moved =
            APPLICATORS.into_iter().filter_map(|keyword| keywords.shift_remove_entry(keyword));
        let branches = json!([Map::from_iter(moved)]);
        keywords.insert("anyOf".to_owned(), branches);
    }
    for (keyword, null) in
        [("type", json!("null")), ("enum", Value::Null), ("anyOf", json!({ "type": "null" }))]
    {
        if let Some(Value::Array(list)) = keywords.get_mut(keyword)
            && !list.contains(&null)
        {
            list.push(null);
        }
    }
}
