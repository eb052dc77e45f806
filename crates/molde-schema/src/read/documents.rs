//! The documents that a compilation can see, and the locations in them.

use std::collections::BTreeMap;
use std::ptr;

use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::Value;

use super::moves::Moves;
use crate::{Pointer, Warning};

pub(crate) struct Documents<'a> {
    pub(crate) root: &'a Value,
    pub(super) others: &'a BTreeMap<String, Value>,
    /// If these are edited copies: how they differ from what was written, and why.
    pub(super) moves: Option<&'a Moves>,
    pub(super) assumptions: &'a [Warning],
}

impl<'a> Documents<'a> {
    pub(crate) fn new(root: &'a Value, others: &'a BTreeMap<String, Value>) -> Self {
        Self { root, others, moves: None, assumptions: &[] }
    }

    pub(crate) fn locate(&self, target: &Value) -> Pointer {
        self.locate_all(&[target]).pop().unwrap_or_default()
    }

    /// Gives each message the pointer of its value.
    pub(crate) fn warnings(&self, found: Vec<(&Value, String)>) -> Vec<Warning> {
        let (locations, messages): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let pointers = self.locate_all(&locations);
        pointers.into_iter().zip(messages).map(|(at, message)| Warning { at, message }).collect()
    }

    /// The pointers to values inside the documents, found by address in one pass. Carrying a
    /// path along while reading would cost every schema for the sake of the few with errors.
    pub(super) fn locate_all(&self, targets: &[&Value]) -> Vec<Pointer> {
        if targets.is_empty() {
            return Vec::new();
        }
        let sought = FxHashSet::from_iter(targets.iter().map(|&target| ptr::from_ref(target)));
        let found = self.locate_where(|value| sought.contains(&ptr::from_ref(value)));
        let pointer = |&target: &&Value| found.get(&ptr::from_ref(target)).cloned();
        targets.iter().map(|target| pointer(target).unwrap_or_default()).collect()
    }

    pub(super) fn locate_where(
        &self,
        is_sought: impl Fn(&Value) -> bool,
    ) -> FxHashMap<*const Value, Pointer> {
        let mut pointers = FxHashMap::default();
        let others = self.others.iter().map(|(name, value)| (Some(name.as_str()), value));
        for (document, root) in [(None, self.root)].into_iter().chain(others) {
            let mut path: Vec<Step> = Vec::new();
            let mut stack = vec![(0, None, root)];
            while let Some((depth, step, value)) = stack.pop() {
                path.truncate(depth);
                path.extend(step);
                if is_sought(value) {
                    let pointer = path.iter().fold(Pointer::root_of(document), Step::follow);
                    let written = self.moves.map(|moves| moves.as_written(&pointer));
                    pointers.insert(ptr::from_ref(value), written.unwrap_or(pointer));
                }
                let depth = path.len();
                let members = value.as_object().into_iter().flatten();
                stack.extend(members.map(|(key, child)| (depth, Some(Step::Key(key)), child)));
                let items = value.as_array().into_iter().flatten().enumerate();
                stack.extend(items.map(|(index, child)| (depth, Some(Step::Index(index)), child)));
            }
        }
        pointers
    }
}

enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl Step<'_> {
    fn follow(pointer: Pointer, step: &Self) -> Pointer {
        match step {
            Self::Key(key) => pointer.join(key),
            Self::Index(index) => pointer.join(&index.to_string()),
        }
    }
}
