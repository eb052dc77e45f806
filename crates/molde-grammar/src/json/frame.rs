//! One open array or object, and through its parents, the whole stack.
//!
//! A frame holds a *thread* for each rule that the container can still meet. Frames never change:
//! a step makes a new one that shares its parent, so a copy of the stack is one pointer.

use std::sync::Arc;

use molde_schema::Schema;
use molde_schema::shape::{Duties, ShapeId, Variant};

use super::Shapes;
use super::array::ArrayFrame;
use super::datum::{Datum, Values};
use super::object::{ObjectFrame, ObjectThread};
use super::rivals::Memory;

/// No container opens below this depth, so that dropping and comparing values needs little stack.
const DEEPEST: u16 = 512;

#[derive(Clone, Debug)]
pub(crate) struct Frame {
    pub(super) parent: Option<Arc<Frame>>,
    pub(super) body: Body,
    /// Present if the container's own value has to be compared with others.
    pub(super) memory: Option<Arc<Memory>>,
    pub(crate) depth: u16,
}

#[derive(Clone, Debug)]
pub(super) enum Body {
    Array(ArrayFrame),
    Object(ObjectFrame),
}

impl Frame {
    /// Opens a container that must not end up equal to a `forbidden` value.
    pub(super) fn open(
        schema: &Schema,
        parent: Option<&Arc<Self>>,
        body: Body,
        forbidden: &Values,
    ) -> Option<Self> {
        let depth = parent.map_or(0, |parent| parent.depth) + 1;
        let is_kept = parent.is_some_and(|parent| parent.keeps_values());
        let memory = is_kept.then(|| Arc::new(Memory::new(forbidden.clone())));
        let frame = Self { parent: parent.cloned(), body, memory, depth };
        (depth <= DEEPEST && (forbidden.has_only_strings() || frame.is_live(schema)))
            .then_some(frame)
    }

    pub(super) fn with(&self, body: Body, memory: Option<Arc<Memory>>) -> Self {
        Self { parent: self.parent.clone(), body, memory, depth: self.depth }
    }

    #[inline]
    pub(super) fn object_threads(&self) -> &[ObjectThread] {
        match &self.body {
            Body::Object(object) => &object.threads,
            Body::Array(_) => &[],
        }
    }

    /// Whether the values inside have to be remembered.
    #[inline]
    pub(crate) fn keeps_values(&self) -> bool {
        self.memory.is_some() || matches!(&self.body, Body::Array(array) if array.compares_items)
    }

    /// Whether it can matter which of two fresh values comes next. It can in a unique tuple, where
    /// one of them may be the only value for a later place.
    pub(crate) fn tells_fresh_values_apart(&self, schema: &Schema) -> bool {
        matches!(&self.body, Body::Array(array) if array.is_unique_tuple(schema))
            || self.memory.is_some()
                && self
                    .parent
                    .as_ref()
                    .is_some_and(|parent| parent.tells_fresh_values_apart(schema))
    }

    /// The shapes that the next value may have.
    #[inline]
    pub(super) fn expected(&self, schema: &Schema) -> Shapes {
        let mut shapes = Shapes::new();
        match &self.body {
            Body::Array(array) => {
                array.threads.iter().for_each(|thread| thread.variants(schema).for_each(|v| shapes.push(v.shape)));
            }
            Body::Object(object) => {
                object.threads.iter().for_each(|thread| thread.variants(schema).for_each(|v| shapes.push(v.shape)));
            }
        }
        if shapes.len() > 1 {
            shapes.sort_unstable();
            shapes.dedup();
        }
        shapes
    }

    /// The frame after a value that has the `matched` shapes. `datum` is the value, if this frame
    /// [keeps values](Self::keeps_values).
    #[inline]
    pub(super) fn after_value(
        self: &Arc<Self>,
        schema: &Schema,
        matched: &[ShapeId],
        datum: Option<Datum>,
    ) -> Option<Arc<Self>> {
        let change = match &self.body {
            Body::Array(array) => {
                array.after_item(schema, matched, datum.as_ref())?.map(Body::Array)
            }
            Body::Object(object) => object.after_value(schema, matched)?.map(Body::Object),
        };
        let memory =
            self.memory.as_ref().zip(datum).map(|(memory, datum)| memory.with_value(datum));
        Some(match (change, memory) {
            (None, None) => self.clone(),
            (body, memory) => {
                Arc::new(self.with(body.unwrap_or_else(|| self.body.clone()), memory))
            }
        })
    }

    /// The container's shapes and, if it is remembered, its value. `None` if it cannot end here.
    #[inline]
    pub(super) fn close(&self, schema: &Schema) -> Option<(Shapes, Option<Datum>)> {
        let shapes = match &self.body {
            Body::Array(array) => array.closable(schema),
            Body::Object(object) => object.closable(schema),
        };
        match &self.memory {
            _ if shapes.is_empty() => None,
            Some(memory) => Some((shapes, Some(memory.finish(&self.body)?))),
            None => Some((shapes, None)),
        }
    }
}

/// The duties that a value with the `matched` shapes serves, unless it has none of the variants.
#[inline]
pub(super) fn served(
    variants: impl Iterator<Item = Variant>,
    is_matched: impl Fn(ShapeId) -> bool,
) -> Option<Duties> {
    variants.filter(|variant| is_matched(variant.shape)).map(|v| v.serves).reduce(|a, b| a | b)
}
