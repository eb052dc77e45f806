//! How pointers change where a subschema was edited to admit null.
//!
//! `{"allOf": […], "nullable": true}` becomes `{"anyOf": [{"allOf": […]}, {"type": "null"}]}`.

use rustc_hash::FxHashSet;

use crate::Pointer;

/// The keywords besides `type` and `enum` that can rule null out.
pub(super) const APPLICATORS: [&str; 10] =
    ["$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "const"];

/// Where those go in a subschema that is to admit null.
const SHELTER: &str = "/anyOf/0";

/// The subschemas whose applicators have moved to the [`SHELTER`], by their pointers as written.
#[derive(Default)]
pub(super) struct Moves(pub(super) FxHashSet<Pointer>);

impl Moves {
    pub(super) fn as_edited(&self, written: &Pointer) -> String {
        let (mut at, mut path) = (Pointer::root_of(written.document()), String::new());
        for step in written.path().split('/').skip(1) {
            if self.0.contains(&at) && APPLICATORS.contains(&step) {
                path += SHELTER;
            }
            path.extend(["/", step]);
            at.push_escaped(step);
        }
        path
    }

    pub(super) fn as_written(&self, edited: &Pointer) -> Pointer {
        let (mut at, mut rest) = (Pointer::root_of(edited.document()), edited.path());
        loop {
            if self.0.contains(&at) {
                rest = rest.strip_prefix(SHELTER).unwrap_or(rest);
            }
            let Some(step) = rest.split('/').nth(1) else { return at };
            at.push_escaped(step);
            rest = &rest[1 + step.len()..];
        }
    }
}
