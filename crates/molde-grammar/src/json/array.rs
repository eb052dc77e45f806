//! An open array, under each rule that it can still meet.

use molde_schema::shape::{ArrayProgress, ArrayRule, Distinctness, ShapeId, Variant};
use molde_schema::{Schema, identify_by_fields};
use smallvec::SmallVec;

use super::Shapes;
use super::datum::{Datum, Values};
use super::frame::{AfterValue, served};
use crate::work;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct LiveArrayRule {
    shape: ShapeId,
    index: u32,
    pub(super) progress: ArrayProgress,
}

identify_by_fields!(LiveArrayRule { shape, index, progress });

impl LiveArrayRule {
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
    pub(super) live_rules: SmallVec<[LiveArrayRule; 2]>,
    pub(super) compares_items: bool,
    /// The items so far, if they are compared.
    pub(super) items: Values,
    pub(super) has_repeat: bool,
}

impl ArrayFrame {
    pub(super) fn new(schema: &Schema, shapes: &[ShapeId]) -> Option<Self> {
        let (mut live_rules, mut compares_items) = (SmallVec::new(), false);
        for &shape in shapes {
            for (rule, index) in schema.shape(shape).arrays.iter().zip(0..) {
                live_rules.push(LiveArrayRule { shape, index, progress: rule.start() });
                compares_items |= rule.distinctness() != Distinctness::Any;
            }
        }
        work::charge(live_rules.len());
        let items = Values::default();
        (!live_rules.is_empty()).then_some(Self {
            live_rules,
            compares_items,
            items,
            has_repeat: false,
        })
    }

    #[inline]
    pub(super) fn after_item(
        &self,
        schema: &Schema,
        matched: &[ShapeId],
        item: Option<&Datum>,
    ) -> AfterValue<Self> {
        let item = item.filter(|_| self.compares_items);
        let is_repeat = item.is_some_and(|item| self.items.contains(item));
        let mut live_rules = SmallVec::new();
        for live in self.live_rules.iter().filter(|live| !(is_repeat && live.is_unique(schema))) {
            let duties =
                served(live.variants(schema), |shape| matched.binary_search(&shape).is_ok());
            let progress = duties.and_then(|d| live.rule(schema).after_item(live.progress, d));
            if let Some(progress) = progress {
                live_rules.push(LiveArrayRule { progress, ..*live });
            }
        }
        if live_rules.is_empty() {
            return AfterValue::Refused;
        }
        if item.is_none() && live_rules == self.live_rules {
            return AfterValue::Unchanged;
        }
        let mut items = self.items.clone();
        if let Some(item) = item.filter(|_| !is_repeat) {
            items.insert(item.clone());
        }
        let has_repeat = self.has_repeat || is_repeat;
        AfterValue::Changed(Self { live_rules, items, has_repeat, ..*self })
    }

    /// The shapes under which the array may end here.
    #[inline]
    pub(super) fn closable(&self, schema: &Schema) -> Shapes {
        let closable = self.live_rules.iter().filter(|live| {
            let rule = live.rule(schema);
            rule.can_close(live.progress)
                && (self.has_repeat || rule.distinctness() != Distinctness::Repeated)
        });
        let mut shapes = Shapes::new();
        closable.for_each(|live| shapes.push(live.shape));
        shapes
    }

    pub(super) fn is_unique_tuple(&self, schema: &Schema) -> bool {
        self.live_rules.iter().any(|live| live.is_unique(schema) && !live.rule(schema).is_uniform())
    }
}
