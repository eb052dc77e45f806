//! An open object, under each rule that it can still meet.

use molde_schema::shape::{Key, ObjectProgress, ObjectRule, ShapeId, Variant};
use molde_schema::{Schema, identify_by_fields};
use smallvec::SmallVec;

use super::Shapes;
use super::cursor::Owner;
use super::datum::Strings;
use super::frame::served;
use super::membership::classify;
use crate::work;

/// What it costs to make a thread.
const THREAD_WORK: usize = 3;

#[derive(Clone, Debug)]
pub(super) struct ObjectThread {
    shape: ShapeId,
    index: u32,
    pub(super) progress: ObjectProgress,
    /// The latest key, as this thread's rule sees it. Before the first, nothing looks at it.
    key: Key,
}

identify_by_fields!(ObjectThread { shape, index, progress, key });

impl ObjectThread {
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
    pub(super) threads: SmallVec<[ObjectThread; 1]>,
    /// The keys so far that some rule does not name. A rule keeps track of its own names.
    pub(super) keys: Strings,
}

impl ObjectFrame {
    pub(super) fn new(schema: &Schema, shapes: &[ShapeId]) -> Option<Self> {
        let mut threads = SmallVec::new();
        for &shape in shapes {
            for (rule, index) in schema.shape(shape).objects.iter().zip(0..) {
                threads.push(ObjectThread {
                    shape,
                    index,
                    progress: rule.start(),
                    key: Key::Name(0),
                });
            }
        }
        work::charge(THREAD_WORK * threads.len());
        (!threads.is_empty()).then(|| Self { threads, keys: Strings::default() })
    }

    /// The object after the key `text`, which the threads in `matches` take.
    #[inline]
    pub(super) fn after_key(
        &self,
        schema: &Schema,
        text: &[u8],
        matches: impl Iterator<Item = (Owner, Key)>,
    ) -> Option<Self> {
        let (mut threads, mut previous, mut is_unnamed) = (SmallVec::new(), None, false);
        for (owner, key) in matches {
            // Overlapping languages of one region match one after the other.
            if let Owner::Key(index) = owner
                && previous.replace(index) != Some(index)
            {
                let thread = &self.threads[index as usize];
                let progress = thread.rule(schema).after_key(&thread.progress, key);
                threads.push(ObjectThread { progress, key, ..*thread });
                is_unnamed |= matches!(key, Key::Region(_));
            }
        }
        work::charge(THREAD_WORK * threads.len());
        let mut keys = self.keys.clone();
        if is_unnamed && text != super::STAND_IN {
            keys.insert(text.into());
        }
        (!threads.is_empty()).then_some(Self { threads, keys })
    }

    /// The object that goes without the key `text`, unless every thread needs it.
    pub(super) fn without_key(&self, schema: &Schema, text: &[u8]) -> Option<Self> {
        let threads = self.threads.iter().filter_map(|thread| {
            let rule = thread.rule(schema);
            work::charge(THREAD_WORK + rule.cost_of_a_key());
            let Some(key) = classify(rule, text) else { return Some(thread.clone()) };
            Some(ObjectThread { progress: rule.without_key(&thread.progress, key)?, ..*thread })
        });
        let mut next = Self { threads: threads.collect(), keys: self.keys.clone() };
        next.keys.insert(text.into());
        (!next.threads.is_empty()).then_some(next)
    }

    /// `None` if no rule takes the value, and `Some(None)` if it changes nothing.
    #[inline]
    pub(super) fn after_value(&self, schema: &Schema, matched: &[ShapeId]) -> Option<Option<Self>> {
        let served = |thread: &ObjectThread| {
            served(thread.variants(schema), |s| matched.binary_search(&s).is_ok())
        };
        let is_unmoved = |thread: &ObjectThread| {
            served(thread).is_some_and(|d| d & thread.progress.open_duties() == 0)
        };
        if self.threads.iter().all(is_unmoved) {
            return Some(None);
        }
        work::charge(THREAD_WORK * self.threads.len());
        let mut next = self.clone();
        next.threads
            .retain(|thread| served(thread).map(|duties| thread.progress.serve(duties)).is_some());
        (!next.threads.is_empty()).then_some(Some(next))
    }

    /// The shapes under which the object may end here.
    #[inline]
    pub(super) fn closable(&self, schema: &Schema) -> Shapes {
        let closable = self.threads.iter().filter(|t| t.rule(schema).can_close(&t.progress));
        let mut shapes = Shapes::new();
        closable.for_each(|thread| shapes.push(thread.shape));
        shapes
    }
}
