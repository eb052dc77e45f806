//! What the rules of every type are made of.

use smallvec::SmallVec;

/// A count of values that no output will use up. Counts saturate here.
pub const PLENTY: u32 = 1 << 24;

/// The maximum of a length or count that has none.
pub const UNBOUNDED: u32 = u32::MAX;

/// Names a [`Shape`](super::Shape) within its schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ShapeId(pub(crate) u32);

impl ShapeId {
    /// The shape of the whole value.
    pub const ROOT: Self = Self(0);

    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A set of a container's *duties*, one bit each: demands on some of its values rather than all,
/// such as `contains`.
pub type Duties = u8;

/// A shape for one value of a container, and the duties that a value of that shape serves.
///
/// A value may have several of its slot's variants. It then serves all their duties.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variant {
    /// The shape of the value.
    pub shape: ShapeId,
    /// The duties served.
    pub serves: Duties,
}

/// The variants of one slot. The first contains all the others, unless the style has removed it.
pub(crate) type Variants = SmallVec<[Variant; 2]>;
