//! The habits that show in one keyword.

use serde_json::{Value, json};

use super::edit::{Edit, one_or_many};
use super::survey::Survey;
use crate::lint::is_assertion;
use crate::read::references::Location;
use crate::read::{Holds, holds, standard_name};

/// For each type, what else it is called, in any case.
const TYPES: [(&str, &[&str]); 7] = [
    ("array", &["list", "tuple"]),
    ("boolean", &["bool"]),
    ("integer", &["int"]),
    ("null", &["none"]),
    ("number", &["float", "double"]),
    ("object", &["dict"]),
    ("string", &["str"]),
];

const ANY_TYPE: [&str; 3] = ["", "any", "type_unspecified"];

/// TypeBox's names for what JSON cannot hold.
const NO_TYPE: [&str; 2] = ["undefined", "void"];

/// The keywords that take a list, so that `[]` is no slip for `{}`.
const LISTS: [&str; 5] = ["allOf", "anyOf", "items", "oneOf", "prefixItems"];

/// What is lost because a declared draft has no such keyword, if that is a habit.
pub(in crate::read) fn ignored_habit(keyword: &str, value: &Value) -> Option<&'static str> {
    match keyword {
        "nullable" | "x-nullable" if *value == true => Some("it does not allow null"),
        "discriminator" if value.is_object() => Some("it does not require the tag"),
        "format" => None,
        _ if is_int_or_string(keyword, value) => Some("it does not limit the type"),
        _ => standard_name(keyword, value).map(|_| "it is ignored"),
    }
}

/// The JSON type of this name, or of this other name for it.
pub(super) fn standard_type(name: &Value) -> Option<&'static str> {
    let name = &*name.as_str().or(name.is_null().then_some("null"))?.to_ascii_lowercase();
    let found = TYPES.iter().find(|(standard, others)| name == *standard || others.contains(&name));
    found.map(|(standard, _)| *standard)
}

/// The keywords of `schema` that limit its values, by their standard names.
pub(super) fn assertions(schema: &Value) -> impl Iterator<Item = &str> {
    schema.as_object().into_iter().flatten().filter_map(|(keyword, value)| {
        let keyword = standard_name(keyword, value).unwrap_or(keyword);
        let asserts = is_assertion(keyword) || is_int_or_string(keyword, value);
        (asserts && !value.is_null()).then_some(keyword)
    })
}

fn is_int_or_string(keyword: &str, value: &Value) -> bool {
    keyword == "x-kubernetes-int-or-string" && *value == true
        || keyword == "format" && *value == "int-or-string"
}

impl<'a> Survey<'a> {
    pub(super) fn habit(&mut self, schema: &'a Value, keyword: &str, value: &'a Value) {
        let assumption = match (keyword, value) {
            _ if self.edits.removes(value) => return,
            ("nullable" | "x-nullable", Value::Bool(true)) => {
                self.edit(value, Edit::Remove);
                self.edit(schema, Edit::AdmitNull);
                "null is allowed too"
            }
            _ if is_int_or_string(keyword, value) => {
                self.edit(value, Edit::Remove);
                // Branches that list the types may add null.
                let branches = schema["oneOf"].as_array().or(schema["anyOf"].as_array());
                let is_spelt_out =
                    branches.is_some_and(|all| all.iter().all(|it| it.get("type").is_some()));
                if !is_spelt_out || !schema["type"].is_null() {
                    self.edit(schema, Edit::AdmitIntegers);
                }
                "the value is an integer or a string"
            }
            ("anyOf" | "oneOf", Value::Array(branches)) => {
                return self.split_int_or_string(branches);
            }
            ("type", _) => return self.types(schema, value),
            ("required", Value::Bool(is_required)) => {
                self.edit(value, Edit::Remove);
                match is_required {
                    true => "a property with this schema is required",
                    false => "a property with this schema is optional",
                }
            }
            // Go and Python write null for what is not set. PHP and Lua have one kind of empty container.
            (_, Value::Null) if is_assertion(keyword) && keyword != "const" => {
                self.edit(value, Edit::Remove);
                "it is not set"
            }
            ("$ref", _) if value == "" && assertions(schema).any(|it| it != "$ref") => {
                self.edit(value, Edit::Remove);
                "it is not set"
            }
            ("required", Value::Object(names)) if names.is_empty() => {
                self.edit(value, Edit::Remove);
                "it is an empty list"
            }
            (_, Value::Array(items))
                if items.is_empty()
                    && holds(keyword) != Holds::Data
                    && !LISTS.contains(&keyword) =>
            {
                self.edit(value, Edit::Replace(json!({})));
                "it is an empty object"
            }
            // Protocol buffers write 64-bit integers as strings.
            (_, Value::String(digits))
                if (keyword.starts_with("min") || keyword.starts_with("max"))
                    && is_assertion(keyword)
                    && let Ok(number) = digits.parse::<i64>() =>
            {
                self.edit(value, Edit::Replace(number.into()));
                "it is a number"
            }
            _ => return,
        };
        self.assume(value, assumption);
    }

    /// `required: true` may stand in the property's own schema, or in one that it refers to.
    pub(super) fn required_flags(&mut self, schema: Location<'a>) {
        for (name, property) in schema.value["properties"].as_object().into_iter().flatten() {
            let property = self.references.child(schema, property);
            let parts = self.conjuncts(property);
            if parts.iter().find_map(|it| it.value["required"].as_bool()) == Some(true) {
                self.edit(schema.value, Edit::Require(name.clone()));
            }
        }
    }

    /// Beside a branch for integers, `int-or-string` only marks the branch for strings.
    fn split_int_or_string(&mut self, branches: &'a [Value]) {
        let has_type = |branch: &Value, name| {
            one_or_many(&branch["type"]).iter().any(|it| standard_type(it) == Some(name))
        };
        if branches.iter().any(|it| has_type(it, "integer") || has_type(it, "number")) {
            for branch in branches.iter().filter(|it| !it["type"].is_null()) {
                let marks = branch.as_object().into_iter().flatten();
                for (_, mark) in marks.filter(|(key, value)| is_int_or_string(key, value)) {
                    self.edit(mark, Edit::Remove);
                    self.assume(mark, "the integers have a branch of their own");
                }
            }
        }
    }

    fn types(&mut self, schema: &'a Value, value: &'a Value) {
        let written = one_or_many(value);
        if written.iter().all(|name| TYPES.iter().any(|(standard, _)| name == standard)) {
            return;
        }
        // In YAML, `type: null` lacks only its quotes. Beside other assertions, it is not set.
        let mut is_any = value.is_null() && assertions(schema).next().is_some();
        let mut names = Vec::new();
        for name in written {
            let is_in = |list: &[&str]| {
                name.as_str().is_some_and(|name| list.contains(&&*name.to_ascii_lowercase()))
            };
            match standard_type(name) {
                Some(standard) if !names.contains(&standard) => names.push(standard),
                None if is_in(&ANY_TYPE) => is_any = true,
                None if !is_in(&NO_TYPE) => return,
                _ => {}
            }
        }
        let (edit, assumption) = match &names[..] {
            _ if is_any => (Edit::Remove, "the value may have any type".to_owned()),
            [] => {
                self.edit(schema, Edit::Set("not", json!({})));
                (Edit::Remove, "no JSON value has this type".to_owned())
            }
            [name] => (Edit::Replace(json!(name)), format!("the type is {name}")),
            _ => (Edit::Replace(json!(names)), format!("the type is {}", names.join(" or "))),
        };
        self.edit(value, edit);
        self.assume(value, assumption);
    }
}
