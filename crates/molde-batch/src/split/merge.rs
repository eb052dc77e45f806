//! Merges the values of a document's parts.
//!
//! | The parts have | The whole has |
//! |---|---|
//! | `{"total": null, "lines": ["a", "b"]}` | |
//! | `{"total": 40, "lines": ["b", "c"]}`, with `b` in the overlap | `{"total": 40, "lines": ["a", "b", "c"]}` |
//!
//! Each scalar and each item is *taken* from one part, and its sources and confidence go with it.

use std::collections::HashMap;

use molde_engine::json::pointer_step;
use serde_json::{Map, Value, json};

use super::mentions::{leaves, mentions};
use super::part::Part;
use crate::output::Line;

pub(crate) struct Answered {
    pub part: Part,
    pub line: Line,
}

/// A part's index, and what it has at some place.
type Offer<'a> = (usize, &'a Value);

pub(super) struct Merger<'a> {
    document: &'a str,
    parts: &'a [Answered],
    schema: &'a Value,
    /// For a part and a pointer into its value, where that stands in the whole.
    taken: HashMap<(usize, String), String>,
    pub conflicts: Vec<Value>,
}

impl<'a> Merger<'a> {
    pub fn run(document: &'a str, parts: &'a [Answered], schema: &'a Value) -> (Value, Self) {
        let mut merger =
            Self { document, parts, schema, taken: HashMap::new(), conflicts: Vec::new() };
        let offers = parts.iter().map(|it| it.line.get("value")).enumerate().collect();
        (merger.merge(offers, ""), merger)
    }

    /// The entries of one `list` of each part that concern what was taken, with pointers into the whole.
    /// An entry is a pointer, or an object that has one.
    pub fn entries(&self, list: impl Fn(&Line) -> &Value) -> Vec<Value> {
        let moved = |index, mut entry: Value| {
            let pointer = if entry.is_string() { &mut entry } else { entry.get_mut("pointer")? };
            let own = pointer.as_str()?;
            let mut ends = own.match_indices('/').map(|(at, _)| at).chain([own.len()]);
            let found =
                ends.find_map(|end| Some((self.taken.get(&(index, own[..end].to_owned()))?, end)));
            *pointer = found.map(|(whole, end)| format!("{whole}{}", &own[end..]))?.into();
            Some(entry)
        };
        let lists = self.parts.iter().map(|it| list(&it.line).as_array()).enumerate();
        let entries =
            lists.flat_map(|(index, list)| list.into_iter().flatten().map(move |it| (index, it)));
        entries.filter_map(|(index, entry)| moved(index, entry.clone())).collect()
    }

    fn merge(&mut self, mut offers: Vec<Offer<'a>>, pointer: &str) -> Value {
        // A part that does not mention something says nothing against one that does.
        let is_silent =
            |value: &Value| value.is_null() || value.as_str().is_some_and(str::is_empty);
        if !offers.iter().all(|(_, value)| is_silent(value)) {
            offers.retain(|(_, value)| !is_silent(value));
        }
        if offers.iter().all(|(_, value)| value.is_object()) {
            self.merge_objects(&offers, pointer)
        } else if offers.iter().all(|(_, value)| value.is_array()) {
            self.join(&offers, pointer)
        } else {
            self.elect(&offers, pointer)
        }
    }

    fn merge_objects(&mut self, offers: &[Offer<'a>], pointer: &str) -> Value {
        let mut merged = Map::new();
        for key in offers.iter().filter_map(|(_, value)| value.as_object()).flat_map(Map::keys) {
            if !merged.contains_key(key) {
                let members =
                    offers.iter().filter_map(|&(index, value)| Some((index, value.get(key)?)));
                let member =
                    self.merge(members.collect(), &(pointer.to_owned() + &pointer_step(key)));
                merged.insert(key.clone(), member);
            }
        }
        merged.into()
    }

    fn join(&mut self, offers: &[Offer], pointer: &str) -> Value {
        let (mut joined, mut earlier) = (Vec::new(), HashMap::<String, usize>::new());
        let is_unique = is_unique(self.schema, self.schema, pointer, 0);
        for &(index, items) in offers {
            let mut here = HashMap::<String, usize>::new();
            for (position, item) in items.as_array().into_iter().flatten().enumerate() {
                let json = item.to_string();
                let before = earlier.get(&json).copied().unwrap_or(0);
                let count = here.entry(json).and_modify(|it| *it += 1).or_default();
                if before == 0 || !is_unique && *count >= self.known_already(index, item, before) {
                    let [own, whole] = [position, joined.len()].map(|it| format!("{pointer}/{it}"));
                    self.taken.insert((index, own), whole);
                    joined.push(item.clone());
                }
            }
            here.into_iter()
                .for_each(|(json, count)| *earlier.entry(json).or_default() += count + 1);
        }
        joined.into()
    }

    /// How many of a part's copies of `item` are among the so many that came `before`.
    fn known_already(&self, index: usize, item: &Value, before: usize) -> usize {
        let text = self.text_of(index);
        let overlap = &text[..self.parts[index].part.overlap.min(text.len())];
        let found = leaves(item).into_iter().filter(|leaf| mentions(text, leaf) > 0);
        // An item that is not in the text, such as a label, says the same each time.
        found.map(|leaf| mentions(overlap, leaf).min(before)).min().unwrap_or(usize::MAX)
    }

    /// A value that stands in its part's text beats any that does not. Then the model's confidence counts,
    /// summed over the parts that agree.
    fn elect(&mut self, offers: &[Offer], pointer: &str) -> Value {
        let mut ballots: Vec<((bool, f64), Offer)> = Vec::new();
        for &(index, value) in offers {
            let is_found = leaves(value).iter().any(|leaf| mentions(self.text_of(index), leaf) > 0);
            let leaves = self.parts[index].line.get("confidence").as_array().into_iter().flatten();
            let own = leaves
                .filter(|it| it["pointer"] == pointer)
                .find_map(|it| it["probability"].as_f64());
            let confidence = own.unwrap_or_default();
            match ballots.iter_mut().find(|(_, (_, other))| *other == value) {
                Some((support, first)) => {
                    first.0 = if is_found && !support.0 { index } else { first.0 };
                    *support = (support.0 || is_found, support.1 + confidence);
                }
                None => ballots.push(((is_found, confidence), (index, value))),
            }
        }
        ballots.sort_by(|(a, _), (b, _)| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
        let [(_, (index, winner)), others @ ..] = &ballots[..] else { return Value::Null };
        if !others.is_empty() {
            let others = Vec::from_iter(others.iter().map(|(_, (_, value))| value));
            self.conflicts.push(json!({ "pointer": pointer, "others": others }));
        }
        self.taken.insert((*index, pointer.to_owned()), pointer.to_owned());
        (*winner).clone()
    }

    fn text_of(&self, index: usize) -> &'a str {
        &self.document[self.parts[index].part.bytes.clone()]
    }
}

/// Whether `schema` may ask for unique items in the array at `pointer`, which leads through objects alone.
fn is_unique(schema: &Value, root: &Value, pointer: &str, depth: usize) -> bool {
    const DEEPEST: usize = 16;
    let target = schema["$ref"].as_str().and_then(|it| root.pointer(it.strip_prefix('#')?));
    let branches = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|it| schema[it].as_array());
    let mut alike = branches.flatten().chain(target).filter(|_| depth < DEEPEST);
    let in_itself = || {
        let Some(steps) = pointer.get(1..) else { return schema["uniqueItems"] == true };
        let (step, rest) = pointer.split_at(steps.find('/').map_or(pointer.len(), |at| at + 1));
        let member = schema["properties"].pointer(step).unwrap_or(&schema["additionalProperties"]);
        is_unique(member, root, rest, depth)
    };
    schema.is_object() && (in_itself() || alike.any(|it| is_unique(it, root, pointer, depth + 1)))
}
