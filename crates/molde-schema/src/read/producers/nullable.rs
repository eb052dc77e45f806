//! `nullable` in a branch, where it speaks for more than that branch.

use serde_json::{Value, json};

use super::edit::Edit;
use super::habits::assertions;
use super::survey::Survey;
use crate::read::moves::APPLICATORS;
use crate::read::references::Location;

fn is_nullable(schema: &Value) -> bool {
    schema["nullable"] == true || schema["x-nullable"] == true
}

/// OpenAPI 3.0 has no type for null, so this is how a union lists it.
pub(super) fn is_only_nullable(branch: &Value) -> bool {
    is_nullable(branch) && assertions(branch).next().is_none()
}

impl<'a> Survey<'a> {
    pub(super) fn nullable_branches(&mut self, schema: Location<'a>) {
        let branches = self.branches(schema);
        for branch in branches.iter().filter(|it| is_only_nullable(it.value)) {
            self.edit(branch.value, Edit::Set("type", json!("null")));
            self.assume(branch.value, "this branch is null and nothing else");
        }
        // By the letter, null fails an `allOf` by its other parts, and a `oneOf` by fitting twice.
        let rules_on_null = |it: &&str| APPLICATORS.contains(it) || ["type", "enum"].contains(it);
        let (keyword, is_meant) =
            match Vec::from_iter(assertions(schema.value).filter(rules_on_null))[..] {
                ["allOf"] => {
                    ("allOf", self.listed(schema, "allOf").any(|it| is_only_nullable(it.value)))
                }
                ["oneOf"] => {
                    let targets = Vec::from_iter(branches.iter().filter_map(|&it| self.target(it)));
                    ("oneOf", branches.iter().chain(&targets).any(|it| is_nullable(it.value)))
                }
                _ => return,
            };
        if is_meant {
            self.edit(schema.value, Edit::AdmitNull);
            self.assume(&schema.value[keyword], "null is allowed, since a branch is nullable");
        }
    }
}
