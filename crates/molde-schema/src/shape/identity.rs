//! Values written out as numbers, to serve as the keys of caches.
//!
//! `Hash` will not do for that: it may skip a field, and nothing says that it is one to one.

use smallvec::{Array, SmallVec};

/// A value that can be written out so that no other value of its type is written alike, or begins
/// alike. So a run of identities tells its values apart too.
pub trait Identify {
    /// Gives the value's numbers to `out`.
    fn identify(&self, out: &mut impl FnMut(u32));
}

/// Implements [`Identify`] for a struct by all of its fields. It fails to compile if one is missed.
#[macro_export]
#[doc(hidden)]
macro_rules! identify_by_fields {
    ($name:ident { $($field:ident),+ }) => {
        impl $crate::shape::Identify for $name {
            #[inline]
            fn identify(&self, out: &mut impl FnMut(u32)) {
                let Self { $($field),+ } = self;
                $($crate::shape::Identify::identify($field, out);)+
            }
        }
    };
}

macro_rules! identify_as_one_number {
    ($($name:ty),+) => {
        $(impl Identify for $name {
            #[inline]
            fn identify(&self, out: &mut impl FnMut(u32)) {
                out(*self as u32);
            }
        })+
    };
}

identify_as_one_number!(bool, u8, u16, u32, i32);

impl Identify for u64 {
    #[inline]
    fn identify(&self, out: &mut impl FnMut(u32)) {
        out(*self as u32);
        out((self >> 32) as u32);
    }
}

impl<A: Identify, B: Identify> Identify for (A, B) {
    #[inline]
    fn identify(&self, out: &mut impl FnMut(u32)) {
        self.0.identify(out);
        self.1.identify(out);
    }
}

impl<T: Identify + ?Sized> Identify for &T {
    #[inline]
    fn identify(&self, out: &mut impl FnMut(u32)) {
        T::identify(self, out);
    }
}

impl<T: Identify> Identify for [T] {
    #[inline]
    fn identify(&self, out: &mut impl FnMut(u32)) {
        out(self.len() as u32);
        self.iter().for_each(|item| item.identify(out));
    }
}

impl<A: Array<Item: Identify>> Identify for SmallVec<A> {
    #[inline]
    fn identify(&self, out: &mut impl FnMut(u32)) {
        self.as_slice().identify(out);
    }
}

impl Identify for super::ShapeId {
    #[inline]
    fn identify(&self, out: &mut impl FnMut(u32)) {
        out(self.0);
    }
}
