//! The habits that show in one keyword.

use serde_json::{Value, json};

use super::edit::Edit;
use super::survey::Survey;
use crate::lint::is_assertion;
use crate::read::{Holds, holds};

const INT_OR_STRING: &str = "x-kubernetes-int-or-string";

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

const ANY_TYPE: [&str; 2] = ["any", "type_unspecified"];

/// TypeBox's names for what JSON cannot hold.
const NO_TYPE: [&str; 2] = ["undefined", "void"];

/// The keywords that take a list, so that `[]` is no slip for `{}`.
const LISTS: [&str; 5] = ["allOf", "anyOf", "items", "oneOf", "prefixItems"];

/// What is lost because a declared draft has no such keyword, if that is a habit.
pub(in crate::read) fn ignored_habit(keyword: &str, value: &Value) -> Option<&'static str> {
    match keyword {
        "nullable" | "x-nullable" if *value == true => Some("it does not allow null"),
        "discriminator" if value.is_object() => Some("it does not require the tag"),
        INT_OR_STRING if *value == true => Some("it does not limit the type"),
        _ => None,
    }
}

impl<'a> Survey<'a> {
    pub(super) fn habit(&mut self, schema: &'a Value, keyword: &str, value: &'a Value) {
        let assumption = match (keyword, value) {
            ("nullable" | "x-nullable", Value::Bool(true)) => {
                self.edit(value, Edit::Remove);
                self.edit(schema, Edit::AdmitNull);
                "null is allowed too"
            }
            (INT_OR_STRING, Value::Bool(true)) | ("format", Value::String(_))
                if keyword != "format" || *value == "int-or-string" =>
            {
                self.edit(value, Edit::Remove);
                self.edit(schema, Edit::SetType(json!(["integer", "string"])));
                "the value is an integer or a string"
            }
            ("type", _) => return self.types(schema, value),
            ("required", Value::Bool(is_required)) => {
                self.edit(value, Edit::Remove);
                if *is_required { "this property is required" } else { "this property is optional" }
            }
            ("properties", Value::Object(properties)) => {
                return self.properties(schema, properties);
            }
            // Go and Python write null for what is not set. PHP and Lua have one kind of empty container.
            (_, Value::Null) if is_assertion(keyword) && keyword != "const" => {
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

    fn properties(&mut self, schema: &'a Value, properties: &'a serde_json::Map<String, Value>) {
        for (name, property) in properties {
            if property.get("required") == Some(&Value::Bool(true)) {
                self.edit(schema, Edit::Require(name.clone()));
            } else if property.as_array().is_some_and(Vec::is_empty) {
                self.edit(property, Edit::Replace(json!({})));
                self.assume(property, "it is an empty object");
            }
        }
    }

    fn types(&mut self, schema: &'a Value, value: &'a Value) {
        let written = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        if written.iter().all(|name| TYPES.iter().any(|(standard, _)| name == standard)) {
            return;
        }
        // In YAML, `type: null` lacks only its quotes. Beside other assertions, it is not set.
        let asserts =
            |(keyword, value): (&String, &Value)| is_assertion(keyword) && !value.is_null();
        let mut is_any = value.is_null() && schema.as_object().into_iter().flatten().any(asserts);
        let mut names = Vec::new();
        for name in written {
            let Some(name) = name.as_str().or(name.is_null().then_some("null")) else { return };
            let name = &*name.to_ascii_lowercase();
            match TYPES
                .iter()
                .find(|(standard, others)| name == *standard || others.contains(&name))
            {
                Some((standard, _)) if !names.contains(standard) => names.push(*standard),
                None if ANY_TYPE.contains(&name) => is_any = true,
                None if !NO_TYPE.contains(&name) => return,
                _ => {}
            }
        }
        let (edit, assumption) = match &names[..] {
            _ if is_any => (Edit::Remove, "the value may have any type".to_owned()),
            [] => {
                self.edit(schema, Edit::AdmitNothing);
                (Edit::Remove, "no JSON value has this type".to_owned())
            }
            [name] => (Edit::Replace(json!(name)), format!("the type is {name}")),
            _ => (Edit::Replace(json!(names)), format!("the type is {}", names.join(" or "))),
        };
        self.edit(value, edit);
        self.assume(value, assumption);
    }
}
