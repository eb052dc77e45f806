//! An open array, under each rule that it can still meet.

use molde_schema::shape::{ArrayProgress, ArrayRule, Distinctness, ShapeId, Variant};
use molde_schema::{Schema, identify_by_fields};
use smallvec::SmallVec;

use super::Shapes;
use super::datum::{Datum, Values};
use super::frame::served;
use crate::work;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct ArrayThread {
    shape: ShapeId,
    index: u32,
    pub(super) progress: ArrayProgress,
}

identify_by_fields!(ArrayThread { shape, index, progress });

impl ArrayThread {
    #[inline]
    pub(super) fn rule<'s>(&self, schema: &'s Schema) -> &'s ArrayRule {
        &schema.shape(self.shape).arrays[self.index as usize]
    }

    #[inline]
    pub(super) fn variants(&self, schema: &Schema) -> impl Iterator<Item = Variant> {
        let rule = self.rule(schema);
        work::charge(rule.cost_of_an_item());
        rule.next_item(self.progress)
    }

    pub(super) fn is_unique(&self, schema: &Schema) -> bool {
        self.rule(schema).distinctness() == Distinctness::Unique
    }
}

#[derive(Clone, Debug)]
pub(super) struct ArrayFrame {
    pub(super) threads: SmallVec<[ArrayThread; 2]>,
    pub(super) compares_items: bool,
    /// The items so far, if they are compared.
    pub(super) items: Values,
    has_repeat: bool,
}

impl ArrayFrame {
    pub(super) fn new(schema: &Schema, shapes: &[ShapeId]) -> Option<Self> {
        let (mut threads, mut compares_items) = (SmallVec::new(), false);
        for &shape in shapes {
            for (rule, index) in schema.shape(shape).arrays.iter().zip(0..) {
                threads.push(ArrayThread { shape, index, progress: rule.start() });
                compares_items |= rule.distinctness() != Distinctness::Any;
            }
        }
        work::charge(threads.len());
        let items = Values::default();
        (!threads.is_empty()).then_some(Self { threads, compares_items, items, has_repeat: false })
    }

    /// `None` if no rule takes the item, and `Some(None)` if it changes nothing.
    #[inline]
    pub(super) fn after_item(
        &self,
        schema: &Schema,
        matched: &[ShapeId],
        item: Option<&Datum>,
    ) -> Option<Option<Self>> {
        let item = item.filter(|_| self.compares_items);
        let is_repeat = item.is_some_and(|item| self.items.contains(item));
        let mut threads = SmallVec::new();
        for thread in self.threads.iter().filter(|thread| !(is_repeat && thread.is_unique(schema)))
        {
            let duties =
                served(thread.variants(schema), |shape| matched.binary_search(&shape).is_ok());
            let progress = duties.and_then(|d| thread.rule(schema).after_item(thread.progress, d));
            if let Some(progress) = progress {
                threads.push(ArrayThread { progress, ..*thread });
            }
        }
        if threads.is_empty() {
            return None;
        }
        Some((item.is_some() || threads != self.threads).then(|| {
            let mut items = self.items.clone();
            if let Some(item) = item.filter(|_| !is_repeat) {
                items.insert(item.clone());
            }
            Self { threads, items, has_repeat: self.has_repeat || is_repeat, ..*self }
        }))
    }

    /// The shapes under which the array may end here.
    #[inline]
    pub(super) fn closable(&self, schema: &Schema) -> Shapes {
        let closable = self.threads.iter().filter(|thread| {
            let rule = thread.rule(schema);
            rule.can_close(thread.progress)
                && (self.has_repeat || rule.distinctness() != Distinctness::Repeated)
        });
        let mut shapes = Shapes::new();
        closable.for_each(|thread| shapes.push(thread.shape));
        shapes
    }

    pub(super) fn is_unique_tuple(&self, schema: &Schema) -> bool {
        self.threads
            .iter()
            .any(|thread| thread.is_unique(schema) && !thread.rule(schema).is_uniform())
    }
}
