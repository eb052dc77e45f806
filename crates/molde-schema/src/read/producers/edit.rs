//! Changes to a schema, and what they do to its pointers.

use std::ptr;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use rustc_hash::FxHashMap;
use serde_json::{Map, Value, json};

use crate::read::Documents;
use crate::read::moves::{APPLICATORS, Moves};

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
    SetType(Value),
    Require(String),
    /// The values that a member may have.
    ListTags(String, Vec<Value>),
    AdmitNothing,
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

    fn at(&self, value: &Value) -> &[Edit] {
        self.0.get(&ptr::from_ref(value)).map_or(&[], Vec::as_slice)
    }

    /// Gives what is about to move, and mends the references that would miss their targets.
    pub(super) fn follow_moves(&mut self, links: &[Link], documents: &Documents) -> Moves {
        let moved = documents.locate_where(|value| {
            let edits = self.at(value);
            edits.iter().any(|edit| matches!(edit, Edit::AdmitNull)) && needs_shelter(value, edits)
        });
        let moves = Moves(moved.into_values().collect());
        const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
        let links = Vec::from_iter(links.iter().filter(|it| it.is_astray || !moves.0.is_empty()));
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
                let kept = members.iter().filter(|(_, it)| !matches!(self.at(it), [Edit::Remove]));
                let mut keywords =
                    Map::from_iter(kept.map(|(key, it)| (key.clone(), self.apply(it))));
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
            Self::SetType(types) => _ = keywords.insert("type".to_owned(), types.clone()),
            Self::AdmitNothing => _ = keywords.insert("not".to_owned(), json!({})),
            Self::Replace(_) | Self::Remove | Self::AdmitNull => {}
        }
    }
}

/// Where `anyOf` stands alone, one more branch will do.
fn needs_shelter(schema: &Value, edits: &[Edit]) -> bool {
    let has = |keyword: &str| schema.get(keyword).is_some_and(|it| !it.is_null());
    APPLICATORS.into_iter().any(|keyword| keyword != "anyOf" && has(keyword))
        || edits.iter().any(|edit| matches!(edit, Edit::AdmitNothing))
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
