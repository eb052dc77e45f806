//! How long the shortest values are, and which choices lead to them.
//!
//! Sizes are bytes of JSON with one space after each `:` and `,`. They come from greedy choices,
//! so they are estimates: good enough to steer by, and never a promise.

use super::{
    ArrayProgress, ArrayRule, Dfa, Key, Language, NumberRule, ObjectProgress, ObjectRule, Shape,
    ShapeId, UNBOUNDED, Variant,
};

use crate::Limits;

/// Containers are followed for this many values. A longer one counts as merely very long.
const MOST_VALUES_FOLLOWED: usize = 2000;
const VERY_LONG: u32 = 1 << 20;

/// The size of a short value of each shape of a schema.
#[derive(Debug)]
pub struct Sizes(Vec<u32>);

impl Sizes {
    /// A least fixed point, so the choices that it leads to never recurse without end.
    pub(crate) fn new(shapes: &[Shape]) -> Self {
        let mut sizes = Self(vec![UNBOUNDED; shapes.len()]);
        // Each round sees values one level deeper, and no deeper ones can be written.
        for _ in 0..=Limits::NESTING {
            let mut is_shrinking = false;
            for (index, shape) in shapes.iter().enumerate().rev() {
                let size = sizes
                    .by_first_byte(shape)
                    .map(|(_, size)| size)
                    .into_iter()
                    .fold(UNBOUNDED, u32::min);
                if size < sizes.0[index] {
                    sizes.0[index] = size;
                    is_shrinking = true;
                }
            }
            if !is_shrinking {
                break;
            }
        }
        sizes
    }

    /// The size of a short value of `shape`.
    pub fn of(&self, shape: ShapeId) -> u32 {
        self.0[shape.index()]
    }

    /// For each kind of value, the byte that it starts with (`0` for any number) and its size in
    /// `shape`, or [`UNBOUNDED`].
    pub fn by_first_byte(&self, shape: &Shape) -> [(u8, u32); 7] {
        let least = |sizes: &mut dyn Iterator<Item = u32>| sizes.min().unwrap_or(UNBOUNDED);
        let constant = |is_allowed: bool, size| if is_allowed { size } else { UNBOUNDED };
        let literals = shape.literals.iter().map(|literal| literal.len() as u32);
        let strings = least(&mut literals.chain(shape.languages.iter().map(shortest)));
        let arrays =
            least(&mut shape.arrays.iter().map(|rule| self.rest_of_array(rule, rule.start())));
        let objects =
            least(&mut shape.objects.iter().map(|rule| self.rest_of_object(rule, rule.start())));
        [
            (b'n', constant(shape.null, 4)),
            (b'f', constant(shape.booleans[0], 5)),
            (b't', constant(shape.booleans[1], 4)),
            (b'0', least(&mut shape.numbers.iter().map(digits))),
            (b'"', strings.saturating_add(2)),
            (b'[', arrays.saturating_add(2)),
            (b'{', objects.saturating_add(2)),
        ]
    }

    /// Ranks the variants for an array's next item: lower is better.
    fn rank_item(
        &self,
        rule: &ArrayRule,
        progress: ArrayProgress,
        variant: Variant,
    ) -> impl Ord + use<> {
        let missing =
            rule.after_item(progress, variant.serves).map(|next| rule.missing_items(next));
        (self.of(variant.shape) == UNBOUNDED, missing, self.of(variant.shape))
    }

    /// Ranks the variants for the value after a key: lower is better.
    fn rank_value(&self, progress: &ObjectProgress, variant: Variant) -> impl Ord + use<> {
        let open = (progress.open_duties() & !variant.serves).count_ones();
        (self.of(variant.shape) == UNBOUNDED, open, self.of(variant.shape))
    }

    /// The keys that may come next, those that bring the object's end nearest first.
    pub fn next_keys(&self, rule: &ObjectRule, progress: &ObjectProgress) -> Vec<Key> {
        let regions = (0..rule.regions.len() as u32).map(Key::Region);
        let mut keys: Vec<_> = rule.names.indices().map(Key::Name).chain(regions).collect();
        keys.retain(|&key| rule.allows(progress, key));
        keys.sort_by_cached_key(|&key| {
            let after = rule.after_key(progress, key);
            let best =
                rule.values(&after, key).map(|variant| self.rank_value(&after, variant)).min();
            if progress.needs(rule.rank(key)) {
                (None, rule.rank(key))
            } else {
                (best, key_size(rule, key))
            }
        });
        keys
    }

    /// The size of the items that an array still needs.
    pub fn rest_of_array(&self, rule: &ArrayRule, mut progress: ArrayProgress) -> u32 {
        let mut size = 0u32;
        for _ in 0..MOST_VALUES_FOLLOWED {
            if rule.can_close(progress) {
                return size;
            }
            let best = rule
                .next_item(progress)
                .min_by_key(|&variant| self.rank_item(rule, progress, variant));
            let Some((best, next)) =
                best.and_then(|best| Some((best, rule.after_item(progress, best.serves)?)))
            else {
                return UNBOUNDED;
            };
            (size, progress) = (size.saturating_add(self.of(best.shape)).saturating_add(2), next);
        }
        size.saturating_add(VERY_LONG)
    }

    /// The size of the members that an object still needs.
    pub fn rest_of_object(&self, rule: &ObjectRule, mut progress: ObjectProgress) -> u32 {
        let mut size = 0u32;
        for _ in 0..MOST_VALUES_FOLLOWED {
            if rule.can_close(&progress) {
                return size;
            }
            let needed = rule.needed_key(&progress).filter(|&key| rule.allows(&progress, key));
            if needed.is_none() && progress.open_duties() == 0 {
                return size.saturating_add(self.of_smallest_members(rule, &progress));
            }
            let Some(key) = needed.or_else(|| self.next_keys(rule, &progress).first().copied())
            else {
                return UNBOUNDED;
            };
            progress = rule.after_key(&progress, key);
            let best = rule
                .values(&progress, key)
                .min_by_key(|&variant| self.rank_value(&progress, variant));
            let Some(best) = best else { return UNBOUNDED };
            progress.serve(best.serves);
            size = size.saturating_add(self.of_member(rule, key, best));
        }
        size.saturating_add(VERY_LONG)
    }

    /// The size of the members that bring an object to its least count, where any will do.
    fn of_smallest_members(&self, rule: &ObjectRule, progress: &ObjectProgress) -> u32 {
        let (_, mut missing) = rule.missing_keys(progress);
        let mut size = 0u32;
        for key in self.next_keys(rule, progress) {
            let count = if let Key::Region(_) = key { missing } else { missing.min(1) };
            let after = rule.after_key(progress, key);
            let each = rule.values(&after, key).map(|it| self.of_member(rule, key, it)).min();
            size = size.saturating_add(each.unwrap_or(UNBOUNDED).saturating_mul(count as u32));
            missing -= count;
        }
        size
    }

    fn of_member(&self, rule: &ObjectRule, key: Key, value: Variant) -> u32 {
        self.of(value.shape).saturating_add(key_size(rule, key) + 6)
    }
}

impl ArrayRule {
    /// Roughly how many steps of work [`Sizes::rest_of_array`] takes.
    pub fn cost_of_the_rest(&self, progress: ArrayProgress) -> usize {
        (self.missing_items(progress) as usize).min(MOST_VALUES_FOLLOWED) * self.cost_of_an_item()
    }
}

impl ObjectRule {
    /// Roughly how many steps of work [`Sizes::rest_of_object`] takes.
    pub fn cost_of_the_rest(&self, progress: &ObjectProgress) -> usize {
        let (needed, short) = self.missing_keys(progress);
        let choices = usize::from(short > 0) + progress.open_duties().count_ones() as usize;
        let keys = self.members.len() + self.regions.len();
        2 * (needed.min(MOST_VALUES_FOLLOWED) + 2 * choices * keys) * self.cost_of_a_key()
    }
}

fn key_size(rule: &ObjectRule, key: Key) -> u32 {
    match key {
        Key::Name(name) => rule.names.get(name).len() as u32,
        Key::Region(region) => {
            rule.regions[region as usize].keys.iter().map(shortest).fold(VERY_LONG, u32::min)
        }
    }
}

fn shortest(language: &Language) -> u32 {
    language.shortest(Dfa::START, 0).min(VERY_LONG)
}

fn digits(rule: &NumberRule) -> u32 {
    let least = |is_negative: bool| {
        Some(rule.magnitudes(is_negative)?.start().max(&1) + i32::from(is_negative))
    };
    let zero = rule.contains(&super::Decimal::ZERO).then_some(1);
    [zero, least(false), least(true)].into_iter().flatten().min().unwrap_or(1) as u32
}
