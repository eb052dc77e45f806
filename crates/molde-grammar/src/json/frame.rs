//! One open array or object, and through its parents, the whole stack.
//!
//! A frame holds a *thread* for each rule that the container can still meet. Frames never change:
//! a step makes a new one that shares its parent, so a copy of the stack is one pointer.

use std::sync::Arc;

use molde_schema::shape::{Duties, Identify, Key, ShapeId, Variant};
use molde_schema::{Limits, Schema};

use super::Shapes;
use super::array::ArrayFrame;
use super::cursor::Owner;
use super::datum::Datum;
use super::object::{ObjectFrame, ObjectThread};
use super::string::StringLexeme;
use super::unique::{Memory, Seen};
use crate::work;

#[derive(Clone, Debug)]
pub(crate) struct Frame {
    pub(super) parent: Option<Arc<Frame>>,
    pub(super) body: Body,
    /// Present if the values inside are compared with others.
    pub(super) memory: Option<Arc<Memory>>,
    pub(crate) depth: u16,
}

#[derive(Clone, Debug)]
pub(super) enum Body {
    Array(ArrayFrame),
    Object(ObjectFrame),
}

impl Frame {
    /// Opens a container, unless it could only become a copy of an earlier item.
    #[inline]
    pub(super) fn open(
        schema: &Schema,
        parent: Option<&Arc<Self>>,
        body: Body,
    ) -> Option<Arc<Self>> {
        Self::opened(parent, body).filter(|frame| frame.is_live(schema))
    }

    /// Opens a container, unless it would lie deeper than parsers read.
    #[inline]
    pub(super) fn opened(parent: Option<&Arc<Self>>, body: Body) -> Option<Arc<Self>> {
        let depth = parent.map_or(0, |parent| parent.depth) + 1;
        let memory = Memory::new(parent.map(|parent| &**parent), &body, depth);
        let frame = Self { parent: parent.cloned(), body, memory, depth };
        (usize::from(depth) <= Limits::NESTING).then(|| Arc::new(frame))
    }

    pub(super) fn with(&self, body: Body, memory: Option<Arc<Memory>>) -> Self {
        Self { parent: self.parent.clone(), body, memory, depth: self.depth }
    }

    /// This container, and those around it.
    #[inline]
    pub(super) fn outwards(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |frame| frame.parent.as_deref())
    }

    /// Gives `out` all that this frame holds besides its parents, unless that is large or grows
    /// with the output.
    #[inline]
    pub(crate) fn describe(&self, out: &mut impl FnMut(u32)) -> bool {
        const MOST_KEYS: usize = 4;
        const MOST_THREADS: usize = 32;
        // An array that keeps no values has no items and no repeat.
        let Self { parent: _, depth: _, memory: None, body } = self else { return false };
        match body {
            Body::Array(array) if array.threads.len() <= MOST_THREADS => {
                (b'[', &array.threads).identify(out);
            }
            Body::Object(ObjectFrame { threads, keys })
                if threads.len() <= MOST_THREADS && keys.len() <= MOST_KEYS =>
            {
                (b'{', (threads, keys)).identify(out);
            }
            _ => return false,
        }
        true
    }

    fn threads(&self) -> usize {
        match &self.body {
            Body::Array(array) => array.threads.len(),
            Body::Object(object) => object.threads.len(),
        }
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
        self.memory.is_some()
    }

    /// The shapes that the next value may have.
    #[inline]
    pub(super) fn expected(&self, schema: &Schema) -> Shapes {
        let mut shapes = Shapes::new();
        match &self.body {
            Body::Array(array) => {
                array
                    .threads
                    .iter()
                    .for_each(|thread| thread.variants(schema).for_each(|v| shapes.push(v.shape)));
            }
            Body::Object(object) => {
                object
                    .threads
                    .iter()
                    .for_each(|thread| thread.variants(schema).for_each(|v| shapes.push(v.shape)));
            }
        }
        sorted(shapes)
    }

    /// The frame after a value that has the `matched` shapes, which are sorted. If this frame [keeps
    /// values](Self::keeps_values), `datum` is the value, and `inside` is what it has seen.
    ///
    /// The container may then be bound to become a copy: see [`Self::is_live`].
    #[inline]
    pub(super) fn with_value(
        self: &Arc<Self>,
        schema: &Schema,
        matched: &[ShapeId],
        datum: Option<Datum>,
        inside: Option<Seen>,
    ) -> Option<Arc<Self>> {
        let change = match &self.body {
            Body::Array(array) => {
                array.after_item(schema, matched, datum.as_ref())?.map(Body::Array)
            }
            Body::Object(object) => object.after_value(schema, matched)?.map(Body::Object),
        };
        let memory =
            self.memory.as_ref().zip(datum).map(|(memory, datum)| memory.with_value(datum, inside));
        Some(match (change, memory) {
            (None, None) => self.clone(),
            (body, memory) => {
                Arc::new(self.with(body.unwrap_or_else(|| self.body.clone()), memory))
            }
        })
    }

    /// The frame after the key `text`, which the threads in `matches` take.
    pub(super) fn after_key(
        &self,
        schema: &Schema,
        text: &[u8],
        matches: impl Iterator<Item = (Owner, Key)>,
    ) -> Option<Arc<Self>> {
        let Body::Object(object) = &self.body else { return None };
        let body = Body::Object(object.after_key(schema, text, matches)?);
        Some(Arc::new(self.with(body, self.memory.as_ref().map(|memory| memory.with_key(text)))))
    }

    /// Whether a comma may come.
    #[inline]
    pub(super) fn can_go_on(self: &Arc<Self>, schema: &Schema) -> bool {
        let is_obvious =
            |thread: &ObjectThread| thread.rule(schema).has_obvious_next_key(&thread.progress);
        match &self.body {
            Body::Array(_) => self.has_next_value(schema),
            Body::Object(object) => {
                self.suspects().is_none() && object.threads.iter().any(is_obvious)
                    || StringLexeme::key(schema, self).is_some()
            }
        }
    }

    /// What is left of the stack if the container ends here, unless it cannot.
    #[inline]
    pub(super) fn close(&self, schema: &Schema) -> Option<Option<Arc<Self>>> {
        self.closed(schema).filter(|rest| rest.as_ref().is_none_or(|it| it.is_live(schema)))
    }

    /// As [`Self::close`], though the parent may then be bound to become a copy.
    #[inline]
    pub(super) fn closed(&self, schema: &Schema) -> Option<Option<Arc<Self>>> {
        work::charge(self.threads());
        let shapes = match &self.body {
            Body::Array(array) => array.closable(schema),
            Body::Object(object) => object.closable(schema),
        };
        shapes.first()?;
        let Some(parent) = &self.parent else { return Some(None) };
        let (datum, inside) =
            self.memory.as_ref().and_then(|memory| memory.finish(&self.body, self.depth)).unzip();
        parent.with_value(schema, &sorted(shapes), datum, inside).map(Some)
    }
}

/// Sorts `shapes`, so that each thread finds its own among them by halving.
#[inline]
pub(super) fn sorted(mut shapes: Shapes) -> Shapes {
    if shapes.len() > 1 {
        work::charge(shapes.len());
        shapes.sort_unstable();
        shapes.dedup();
    }
    shapes
}

/// The duties that a value with the `matched` shapes serves, unless it has none of the variants.
#[inline]
pub(super) fn served(
    variants: impl Iterator<Item = Variant>,
    is_matched: impl Fn(ShapeId) -> bool,
) -> Option<Duties> {
    variants.filter(|variant| is_matched(variant.shape)).map(|v| v.serves).reduce(|a, b| a | b)
}
