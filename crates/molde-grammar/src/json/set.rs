//! A sorted set that is cheap to copy, and cheap to add a member to on trial.
//!
//! A mask tries many ways to end a value, and each adds it to a copy of the same set. So the latest
//! member waits beside the tree. It is moved in when a copy adds another, once for all copies.

use std::borrow::Borrow;
use std::ops::Bound::{Included, Unbounded};
use std::sync::{Arc, OnceLock};

use molde_schema::shape::Identify;
use rpds::RedBlackTreeSetSync;

#[derive(Clone, Debug)]
pub(crate) struct Set<T: Ord>(Option<Arc<Members<T>>>);

#[derive(Debug)]
struct Members<T: Ord> {
    earlier: RedBlackTreeSetSync<T>,
    latest: T,
    all: OnceLock<RedBlackTreeSetSync<T>>,
}

impl<T: Ord> Default for Set<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Ord + Clone> Set<T> {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |members| members.earlier.size() + 1)
    }

    #[inline]
    pub(crate) fn contains<Q: Ord + ?Sized>(&self, member: &Q) -> bool
    where
        T: Borrow<Q>,
    {
        self.0.as_ref().is_some_and(|m| m.latest.borrow() == member || m.earlier.contains(member))
    }

    /// `latest` is not a member yet.
    pub(crate) fn insert(&mut self, latest: T) {
        let earlier = self.0.as_ref().map_or_else(RedBlackTreeSetSync::new_sync, |members| {
            members.all.get_or_init(|| members.earlier.insert(members.latest.clone())).clone()
        });
        self.0 = Some(Arc::new(Members { earlier, latest, all: OnceLock::new() }));
    }

    /// The least member that is not below `bound`.
    #[inline]
    pub(crate) fn at_or_after<Q: Ord + ?Sized>(&self, bound: &Q) -> Option<&Q>
    where
        T: Borrow<Q>,
    {
        let Members { earlier, latest, .. } = self.0.as_deref()?;
        let earlier = earlier.range::<Q, _>((Included(bound), Unbounded)).next().map(T::borrow);
        earlier.into_iter().chain(Some(latest.borrow()).filter(|&latest| latest >= bound)).min()
    }
}

impl Identify for Set<Arc<[u8]>> {
    #[inline]
    fn identify(&self, out: &mut impl FnMut(u32)) {
        out(self.len() as u32);
        if let Some(members) = &self.0 {
            members.earlier.iter().chain([&members.latest]).for_each(|it| identify_text(it, out));
        }
    }
}

/// Four bytes to a number.
#[inline]
pub(super) fn identify_text(text: &[u8], out: &mut impl FnMut(u32)) {
    out(text.len() as u32);
    for chunk in text.chunks(4) {
        out(chunk.iter().fold(0, |number, &byte| number << 8 | u32::from(byte)));
    }
}
