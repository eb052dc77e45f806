//! One open array or object, and through its parents, the whole stack.
//!
//! A frame holds a *live rule* for each rule that the container can still meet, with its progress.
//! Under `anyOf` of a cat and a dog, `{` makes two, and `"kind": "cat"` leaves one.
//!
//! Frames never change. A step makes a new one that shares its parent.

use std::sync::Arc;

use molde_schema::shape::{Duties, Identify, Key, ShapeId, Variant};
use molde_schema::{Limits, Schema};

use super::Shapes;
use super::array::ArrayFrame;
use super::cursor::Owner;
use super::datum::Datum;
use super::memory::{Memory, Seen};
use super::object::{LiveObjectRule, ObjectFrame};
use super::string::StringLexeme;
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

/// What a value does to the container that it ends in.
pub(super) enum AfterValue<T> {
    /// No live rule takes it.
    Refused,
    /// The frame can be kept, which spares an allocation.
    Unchanged,
    Changed(T),
}

impl<T> AfterValue<T> {
    #[inline]
    fn map<U>(self, change: impl FnOnce(T) -> U) -> AfterValue<U> {
        match self {
            Self::Refused => AfterValue::Refused,
            Self::Unchanged => AfterValue::Unchanged,
            Self::Changed(body) => AfterValue::Changed(change(body)),
        }
    }
}

impl Frame {
    /// Opens a container, unless it would lie deeper than parsers read.
    #[inline]
    pub(super) fn open(parent: Option<&Arc<Self>>, body: Body) -> Option<Arc<Self>> {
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
        const MOST_LIVE_RULES: usize = 32;
        // Every field is named, so that a new one cannot be left out of the key unnoticed.
        let Self { parent: _, depth: _, memory: None, body } = self else { return false };
        match body {
            // Without a memory, an array compares no items, so its other fields never change.
            Body::Array(ArrayFrame { live_rules, compares_items: _, items: _, has_repeat: _ })
                if live_rules.len() <= MOST_LIVE_RULES =>
            {
                (b'[', live_rules).identify(out);
            }
            Body::Object(ObjectFrame { live_rules, keys })
                if live_rules.len() <= MOST_LIVE_RULES && keys.len() <= MOST_KEYS =>
            {
                (b'{', (live_rules, keys)).identify(out);
            }
            _ => return false,
        }
        true
    }

    fn live_rule_count(&self) -> usize {
        match &self.body {
            Body::Array(array) => array.live_rules.len(),
            Body::Object(object) => object.live_rules.len(),
        }
    }

    #[inline]
    pub(super) fn live_object_rules(&self) -> &[LiveObjectRule] {
        match &self.body {
            Body::Object(object) => &object.live_rules,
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
                    .live_rules
                    .iter()
                    .for_each(|live| live.variants(schema).for_each(|v| shapes.push(v.shape)));
            }
            Body::Object(object) => {
                object
                    .live_rules
                    .iter()
                    .for_each(|live| live.variants(schema).for_each(|v| shapes.push(v.shape)));
            }
        }
        sorted(shapes)
    }

    /// The frame after a value that has the `matched` shapes, which are sorted. If this frame [keeps
    /// values](Self::keeps_values), `datum` is the value, and `inside` is what it has seen.
    ///
    /// The container may then be bound to become a copy: see [`Self::can_avoid_copy`].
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
                array.after_item(schema, matched, datum.as_ref()).map(Body::Array)
            }
            Body::Object(object) => object.after_value(schema, matched).map(Body::Object),
        };
        let remembered = self.memory.as_ref().zip(datum);
        let body = match change {
            AfterValue::Refused => return None,
            AfterValue::Unchanged if remembered.is_none() => return Some(self.clone()),
            AfterValue::Unchanged => self.body.clone(),
            AfterValue::Changed(body) => body,
        };
        let memory = remembered.map(|(memory, datum)| memory.with_value(datum, inside));
        Some(Arc::new(self.with(body, memory)))
    }

    /// The frame after the key `text`, which the live rules in `matches` take.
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

    /// Whether there may be another item or member.
    #[inline]
    pub(super) fn can_go_on(self: &Arc<Self>, schema: &Schema) -> bool {
        let is_obvious =
            |live: &LiveObjectRule| live.rule(schema).has_obvious_next_key(&live.progress);
        match &self.body {
            Body::Array(_) => self.has_next_value(schema),
            Body::Object(object) => {
                self.suspects().is_none() && object.live_rules.iter().any(is_obvious)
                    || StringLexeme::key(schema, self).is_some()
            }
        }
    }

    /// Whether some value may come next.
    #[inline]
    pub(super) fn has_next_value(self: &Arc<Self>, schema: &Schema) -> bool {
        let shapes = self.expected(schema);
        match self.suspects() {
            None => !shapes.is_empty(),
            Some(_) => self.has_unused_value(schema, &shapes),
        }
    }

    /// The shapes under which the container may end here.
    #[inline]
    pub(super) fn closable(&self, schema: &Schema) -> Shapes {
        work::charge(self.live_rule_count());
        match &self.body {
            Body::Array(array) => array.closable(schema),
            Body::Object(object) => object.closable(schema),
        }
    }

    /// The parent, if this container ends here. As after [`Self::with_value`], it may be bound to become a copy.
    #[inline]
    pub(super) fn parent_after_closing(&self, schema: &Schema) -> Option<Arc<Self>> {
        let (parent, shapes) = (self.parent.as_ref()?, self.closable(schema));
        if shapes.is_empty() {
            return None;
        }
        let (datum, inside) =
            self.memory.as_ref().and_then(|memory| memory.finish(&self.body, self.depth)).unzip();
        parent.with_value(schema, &sorted(shapes), datum, inside)
    }
}

/// Sorts `shapes`, so that each live rule finds its own among them by halving.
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
