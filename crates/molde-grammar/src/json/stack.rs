//! The stack of rules, which hears of a value's structure and knows nothing of its spelling.

use std::sync::Arc;

use molde_schema::Schema;
use molde_schema::shape::{Key, ShapeId};

use super::Shapes;
use super::array::ArrayFrame;
use super::cursor::{Owner, Scope};
use super::datum::Datum;
use super::frame::{Body, Frame, sorted};
use super::object::ObjectFrame;

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Container {
    Array,
    Object,
}

/// What a lexer tells the stack.
pub(super) enum Event<'a> {
    /// A container begins, which is to have one of these shapes.
    Open(Container, &'a [ShapeId]),
    /// A key has ended. `matches` says which live rules take it, and as what.
    Key { text: &'a [u8], matches: &'a mut dyn Iterator<Item = (Owner, Key)> },
    /// A scalar has ended, which has these `shapes`. The `value` is needed only where the stack
    /// [keeps values](Scope::keeps_values).
    Scalar { shapes: Shapes, value: Option<Datum> },
    /// The innermost container ends.
    Close,
}

/// The open containers. A clone is one pointer.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stack(Option<Arc<Frame>>);

impl Stack {
    /// The stack after `event`, unless no valid value goes on that way.
    #[inline(always)]
    pub(super) fn after(&self, schema: &Schema, event: Event) -> Option<Self> {
        let top = match (event, self.top()) {
            (Event::Open(Container::Array, shapes), parent) => {
                Frame::open(parent, Body::Array(ArrayFrame::new(schema, shapes)?))?
            }
            (Event::Open(Container::Object, shapes), parent) => {
                Frame::open(parent, Body::Object(ObjectFrame::new(schema, shapes)?))?
            }
            // A key may begin only if some value can follow, so there is nothing more to ask.
            (Event::Key { text, matches }, top) => {
                return Some(Self(Some(top?.after_key(schema, text, matches)?)));
            }
            (Event::Scalar { shapes, .. }, _) if shapes.is_empty() => return None,
            (Event::Scalar { .. }, None) => return Some(Self::default()),
            (Event::Scalar { shapes, value }, Some(top)) => {
                top.with_value(schema, &sorted(shapes), value, None)?
            }
            (Event::Close, Some(top)) if top.parent.is_none() => {
                return (!top.closable(schema).is_empty()).then(Self::default);
            }
            (Event::Close, top) => top?.parent_after_closing(schema)?,
        };
        // The rules are met, but the container may be bound to become a copy of an earlier item.
        top.can_avoid_copy(schema).then_some(Self(Some(top)))
    }

    /// The shapes that the next value may have.
    #[inline]
    pub(crate) fn expected(&self, schema: &Schema) -> Shapes {
        self.top().map_or_else(|| Shapes::from_slice(&[ShapeId::ROOT]), |top| top.expected(schema))
    }

    /// Whether the innermost container may have another item or member.
    #[inline]
    pub(super) fn can_go_on(&self, schema: &Schema) -> bool {
        self.top().is_some_and(|top| top.can_go_on(schema))
    }

    #[inline]
    pub(crate) fn container(&self) -> Option<Container> {
        self.top().map(|top| match top.body {
            Body::Array(_) => Container::Array,
            Body::Object(_) => Container::Object,
        })
    }

    #[inline]
    pub(crate) fn top(&self) -> Option<&Arc<Frame>> {
        self.0.as_ref()
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub(crate) fn depth(&self) -> u16 {
        self.top().map_or(0, |top| top.depth)
    }

    /// The open containers, from the innermost out.
    pub(crate) fn frames(&self) -> impl Iterator<Item = &Frame> {
        self.0.iter().flat_map(|frame| frame.outwards())
    }

    #[inline]
    pub(crate) fn scope<'a>(&'a self, schema: &'a Schema) -> Scope<'a> {
        Scope { schema, frame: self.top() }
    }
}
