//! How pointers change where a keyword was renamed, or a subschema was edited to admit null.
//!
//! `{"allOf": […], "nullable": true}` becomes `{"anyOf": [{"allOf": […]}, {"type": "null"}]}`.

use rustc_hash::FxHashSet;

use super::renamed::{RENAMED, renamed};
use crate::Pointer;

/// The keywords besides `type` and `enum` that can rule null out.
pub(super) const APPLICATORS: [&str; 10] =
    ["$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "const"];

/// Where those go in a subschema that is to admit null.
const SHELTER: &str = "/anyOf/0";

/// What has moved, by its pointer as written.
#[derive(Default)]
pub(super) struct Moves {
    /// The subschemas whose applicators are now in the [`SHELTER`].
    pub(super) sheltered: FxHashSet<Pointer>,
    /// The keywords that now have their standard names.
    pub(super) renamed: FxHashSet<Pointer>,
}

impl Moves {
    pub(super) fn is_empty(&self) -> bool {
        self.sheltered.is_empty() && self.renamed.is_empty()
    }

    pub(super) fn as_edited(&self, written: &Pointer) -> String {
        let (mut at, mut path) = (Pointer::root_of(written.document()), String::new());
        for step in written.path().split('/').skip(1) {
            let has_shelter = self.sheltered.contains(&at);
            at.push_escaped(step);
            let step = renamed(step).filter(|_| self.renamed.contains(&at)).unwrap_or(step);
            if has_shelter && APPLICATORS.contains(&step) {
                path += SHELTER;
            }
            path.extend(["/", step]);
        }
        path
    }

    pub(super) fn as_written(&self, edited: &Pointer) -> Pointer {
        let (mut at, mut rest) = (Pointer::root_of(edited.document()), edited.path());
        loop {
            if self.sheltered.contains(&at) {
                rest = rest.strip_prefix(SHELTER).unwrap_or(rest);
            }
            let Some(step) = rest.split('/').nth(1) else { return at };
            let old_name = RENAMED.into_iter().find(|&(written, standard)| {
                standard == step && self.renamed.contains(&at.clone().join(written))
            });
            at.push_escaped(old_name.map_or(step, |(written, _)| written));
            rest = &rest[1 + step.len()..];
        }
    }
}
