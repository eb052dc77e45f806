//! A label as the model would write it, cut at the places where the model has something to decide.
//!
//! | Lead | Value | Field |
//! |---|---|---|
//! | `{"city": ` | `"Rome"` | `/city` |
//! | `, "tags": [` | `"old"` | `/tags` |
//! | `, ` | `"big"` | `/tags` |

use serde_json::Value;

use super::field::Field;
use super::sight::{TOOL, field_name};

#[derive(Clone, Default)]
pub(crate) struct Script {
    pub cues: Vec<Cue>,
    /// What follows the last value.
    ending: String,
}

#[derive(Clone)]
pub(crate) struct Cue {
    /// The text between the value before and this one.
    pub lead: String,
    pub value: String,
    pub field: String,
}

impl Script {
    /// Members come in the order of `fields`, and `space` follows each `:` and `,`.
    pub(super) fn of_value(label: &Value, fields: &[Field], space: &str) -> Self {
        let mut script = Self::default();
        script.add(label, &[], fields, space);
        script
    }

    pub(super) fn of_tool(name: &Value) -> Self {
        let cue = Cue { lead: String::new(), value: name.to_string(), field: TOOL.to_owned() };
        Self { cues: vec![cue], ending: String::new() }
    }

    pub(super) fn text(&self) -> String {
        let parts = self.cues.iter().flat_map(|cue| [&cue.lead[..], &cue.value]);
        parts.chain([&self.ending[..]]).collect()
    }

    fn add(&mut self, value: &Value, keys: &[String], fields: &[Field], space: &str) {
        let separator = |index| if index == 0 { String::new() } else { format!(",{space}") };
        match value {
            Value::Array(items) => {
                self.ending.push('[');
                for (index, item) in items.iter().enumerate() {
                    self.ending += &separator(index);
                    self.add(item, keys, fields, space);
                }
                self.ending.push(']');
            }
            Value::Object(members) => {
                let inner = |key: &String| [keys, std::slice::from_ref(key)].concat();
                let mut members = Vec::from_iter(members);
                members.sort_by_cached_key(|(key, _)| {
                    let keys = inner(key);
                    fields.iter().position(|it| it.keys.starts_with(&keys)).unwrap_or(usize::MAX)
                });
                self.ending.push('{');
                for (index, (key, member)) in members.into_iter().enumerate() {
                    self.ending +=
                        &format!("{}{}:{space}", separator(index), Value::from(&key[..]));
                    self.add(member, &inner(key), fields, space);
                }
                self.ending.push('}');
            }
            _ => self.cues.push(Cue {
                lead: std::mem::take(&mut self.ending),
                value: value.to_string(),
                field: field_name(keys),
            }),
        }
    }
}
