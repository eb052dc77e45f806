//! An open object, under each rule that it can still meet.

use molde_schema::shape::{Key, ObjectProgress, ObjectRule, ShapeId, Variant};
use molde_schema::{Schema, identify_by_fields};
use smallvec::SmallVec;

use super::Shapes;
use super::cursor::Owner;
use super::datum::Strings;
use super::frame::{AfterValue, served};
use super::membership::classify;
use crate::work;

/// What it costs to make a live rule.
const LIVE_RULE_WORK: usize = 3;

#[derive(Clone, Debug)]
pub(super) struct LiveObjectRule {
    shape: ShapeId,
    index: u32,
    pub(super) progress: ObjectProgress,
    /// The latest key, as this rule sees it. Before the first, nothing looks at it.
    key: Key,
}

identify_by_fields!(LiveObjectRule { shape, index, progress, key });

impl LiveObjectRule {
    #[inline]
    pub(super) fn rule<'s>(&self, schema: &'s Schema) -> &'s ObjectRule {
        &schema.shape(self.shape).objects[self.index as usize]
    }

    #[inline]
    pub(super) fn allows(&self, schema: &Schema, key: Key) -> bool {
        let rule = self.rule(schema);
        work::charge(rule.cost_of_a_key());
        rule.allows(&self.progress, key)
    }

    #[inline]
    pub(super) fn variants(&self, schema: &Schema) -> impl Iterator<Item = Variant> {
        let rule = self.rule(schema);
        work::charge(rule.cost_of_a_key());
        rule.values(&self.progress, self.key)
    }
}

#[derive(Clone, Debug)]
pub(super) struct ObjectFrame {
    pub(super) live_rules: SmallVec<[LiveObjectRule; 1]>,
    /// The keys so far that some rule does not name. A rule keeps track of its own names.
    pub(super) keys: Strings,
}

impl ObjectFrame {
    pub(super) fn new(schema: &Schema, shapes: &[ShapeId]) -> Option<Self> {
        let mut live_rules = SmallVec::new();
        for &shape in shapes {
            for (rule, index) in schema.shape(shape).objects.iter().zip(0..) {
                live_rules.push(LiveObjectRule {
                    shape,
                    index,
                    progress: rule.start(),
                    key: Key::Name(0),
                });
            }
        }
        work::charge(LIVE_RULE_WORK * live_rules.len());
        (!live_rules.is_empty()).then(|| Self { live_rules, keys: Strings::default() })
    }

    /// The object after the key `text`, which the live rules in `matches` take.
    #[inline]
    pub(super) fn after_key(
        &self,
        schema: &Schema,
        text: &[u8],
        matches: impl Iterator<Item = (Owner, Key)>,
    ) -> Option<Self> {
        let (mut live_rules, mut previous, mut is_unnamed) = (SmallVec::new(), None, false);
        for (owner, key) in matches {
            // Overlapping languages of one region match one after the other.
            if let Owner::Key(index) = owner
                && previous.replace(index) != Some(index)
            {
                let live = &self.live_rules[index as usize];
                let progress = live.rule(schema).after_key(&live.progress, key);
                live_rules.push(LiveObjectRule { progress, key, ..*live });
                is_unnamed |= matches!(key, Key::Region(_));
            }
        }
        work::charge(LIVE_RULE_WORK * live_rules.len());
        let mut keys = self.keys.clone();
        if is_unnamed && text != super::STAND_IN {
            keys.insert(text.into());
        }
        (!live_rules.is_empty()).then_some(Self { live_rules, keys })
    }

    /// The object that goes without the key `text`, unless every live rule needs it.
    pub(super) fn without_key(&self, schema: &Schema, text: &[u8]) -> Option<Self> {
        let live_rules = self.live_rules.iter().filter_map(|live| {
            let rule = live.rule(schema);
            work::charge(LIVE_RULE_WORK + rule.cost_of_a_key());
            let Some(key) = classify(rule, text) else { return Some(live.clone()) };
            Some(LiveObjectRule { progress: rule.without_key(&live.progress, key)?, ..*live })
        });
        let mut next = Self { live_rules: live_rules.collect(), keys: self.keys.clone() };
        next.keys.insert(text.into());
        (!next.live_rules.is_empty()).then_some(next)
    }

    #[inline]
    pub(super) fn after_value(&self, schema: &Schema, matched: &[ShapeId]) -> AfterValue<Self> {
        let served = |live: &LiveObjectRule| {
            served(live.variants(schema), |s| matched.binary_search(&s).is_ok())
        };
        let is_unmoved = |live: &LiveObjectRule| {
            served(live).is_some_and(|d| d & live.progress.open_duties() == 0)
        };
        if self.live_rules.iter().all(is_unmoved) {
            return AfterValue::Unchanged;
        }
        work::charge(LIVE_RULE_WORK * self.live_rules.len());
        let mut next = self.clone();
        next.live_rules
            .retain(|live| served(live).map(|duties| live.progress.serve(duties)).is_some());
        if next.live_rules.is_empty() { AfterValue::Refused } else { AfterValue::Changed(next) }
    }

    /// The shapes under which the object may end here.
    #[inline]
    pub(super) fn closable(&self, schema: &Schema) -> Shapes {
        let closable =
            self.live_rules.iter().filter(|live| live.rule(schema).can_close(&live.progress));
        let mut shapes = Shapes::new();
        closable.for_each(|live| shapes.push(live.shape));
        shapes
    }
}
