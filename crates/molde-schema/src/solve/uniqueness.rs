//! Makes sure that an array of unique items can always get the items that it still needs.
//!
//! A matcher keeps the *current* item from repeating an earlier one. It relies on this check for
//! the items after that: whatever was written before, a fresh value is left for each of them.

use crate::error::Fault;
use crate::shape::{
    ArrayRule, Distinctness, ObjectRule, PLENTY, Shape, ShapeId, UNBOUNDED, Variants,
};

/// How many levels of values are counted. Below that, a shape counts as having one value.
const DEEPEST_COUNT: usize = 6;

/// Removes the reachable array rules that have too few different items, and is true if none had.
pub(super) fn all_arrays_can_fill(shapes: &mut [Shape]) -> Result<bool, (Fault, ShapeId)> {
    let cares = |rule: &ArrayRule| rule.distinctness != Distinctness::Any;
    if !shapes.iter().flat_map(|shape| &shape.arrays).any(cares) {
        return Ok(true);
    }
    let mut counter = Counter { shapes, counts: vec![None; shapes.len()] };
    let mut short = Vec::new();
    for id in reachable(shapes, [ShapeId::ROOT]) {
        for (index, rule) in shapes[id.index()].arrays.iter().enumerate().rev() {
            let is_moot = !cares(rule) || is_backed(rule, &shapes[id.index()].arrays);
            if !is_moot && !counter.can_fill(rule).map_err(|fault| (fault, id))? {
                short.push((id, index));
            }
        }
    }
    let counts = counter.counts;
    for (shape, count) in shapes.iter_mut().zip(counts) {
        shape.fewest_values = count.map_or(0, |count| count.at_least);
    }
    for &(id, index) in &short {
        shapes[id.index()].arrays.remove(index);
    }
    Ok(short.is_empty())
}

/// Whether an array that is due a repeat can always go on under another rule, if it gets none.
///
/// "Up to three items, with a repeat" would be stuck at `[1, 2, 3`. Beside "four or more unique
/// items", which is how a `oneOf` of two lists comes out, it is not.
fn is_backed(rule: &ArrayRule, others: &[ArrayRule]) -> bool {
    let is_plain = |it: &ArrayRule| it.is_uniform() && it.tallies.is_empty();
    let backs = |other: &ArrayRule| {
        other.distinctness != Distinctness::Repeated
            && is_plain(other)
            && other.slots == rule.slots
            && other.max >= rule.max
    };
    rule.distinctness == Distinctness::Repeated && is_plain(rule) && others.iter().any(backs)
}

/// The `starts`, and the shapes of all that can lie inside their values.
pub(super) fn reachable(
    shapes: &[Shape],
    starts: impl IntoIterator<Item = ShapeId>,
) -> Vec<ShapeId> {
    let mut is_reached = vec![false; shapes.len()];
    let mut is_new = |id: &ShapeId| !std::mem::replace(&mut is_reached[id.index()], true);
    let mut reached = Vec::from_iter(starts.into_iter().filter(&mut is_new));
    let mut followed = 0;
    while let Some(id) = reached.get(followed) {
        let shape = &shapes[id.index()];
        let items = shape.arrays.iter().flat_map(|rule| &rule.slots);
        let members = shape.objects.iter().flat_map(|rule| &rule.members).map(|m| &m.variants);
        let others = shape.objects.iter().flat_map(|rule| &rule.regions).map(|r| &r.variants);
        let inner = items.chain(members).chain(others).flatten().map(|variant| variant.shape);
        reached.extend(inner.filter(&mut is_new));
        followed += 1;
    }
    reached
}

#[derive(Clone, Copy)]
struct Count {
    at_least: u32,
    is_exact: bool,
}

struct Counter<'a> {
    shapes: &'a [Shape],
    counts: Vec<Option<Count>>,
}

impl Counter<'_> {
    fn can_fill(&mut self, rule: &ArrayRule) -> Result<bool, Fault> {
        let refuse = |reason: &str| Err(Fault::unsupported("uniqueItems", reason));
        if rule.distinctness == Distinctness::Repeated {
            // The last item can be written again, if nothing limits what comes next.
            let is_free = rule.max == UNBOUNDED && rule.tallies.iter().all(|t| t.is_minimum);
            return if rule.is_uniform() && is_free {
                Ok(true)
            } else {
                refuse(
                    "it has to fail here, in a tuple or beside a maximum count; \
                 move it out of the `not`, `oneOf` or `if`",
                )
            };
        }

        let variants = rule.slots.iter().flatten();
        let scarcest = variants.map(|variant| self.count(variant.shape, 0).at_least).min();
        if scarcest.is_none_or(|scarcest| scarcest >= rule.max.min(PLENTY)) {
            return Ok(true);
        }
        // The first item to serve a duty differs from all before it, which did not.
        let wants_one = rule.tallies.iter().all(|t| t.is_minimum && t.count == 1 && t.from == 0);
        let is_decidable = rule.tallies.is_empty() || wants_one && rule.is_uniform();
        if !is_decidable {
            return refuse(
                "its items have few values, and are also counted by `contains`; \
                 drop `minContains` and `maxContains`, or check them afterwards",
            );
        }

        for index in 0..rule.min.min(rule.slots.len() as u32) {
            let count = self.count_slot(rule.slot(index), 0);
            let is_rest = index as usize == rule.slots.len() - 1;
            let earlier = rule.slots[..index as usize].iter();
            let overlapping =
                earlier.filter(|slot| self.may_overlap(slot, rule.slot(index))).count();
            if count.at_least < overlapping as u32 + if is_rest { rule.min - index } else { 1 } {
                return if count.is_exact && rule.is_uniform() {
                    Ok(false)
                } else {
                    refuse(
                        "earlier items might use up the values of a required one; \
                     lower `minItems`, or list the allowed arrays in an `enum`",
                    )
                };
            }
        }
        Ok(true)
    }

    fn may_overlap(&self, a: &Variants, b: &Variants) -> bool {
        let [a, b] = [a, b].map(|slot| &self.shapes[slot[0].shape.index()]);
        let has_literal_of = |a: &Shape, b: &Shape| {
            a.literals.iter().any(|literal| {
                b.literals.find(literal.as_bytes()).is_some()
                    || b.languages.iter().any(|l| l.contains(literal))
            })
        };
        let kinds = |shape: &Shape| {
            let lengths = [
                shape.numbers.len(),
                shape.languages.len(),
                shape.arrays.len(),
                shape.objects.len(),
            ];
            lengths.map(|length| length > 0).into_iter().chain(shape.booleans).chain([shape.null])
        };
        kinds(a).zip(kinds(b)).any(|(a, b)| a && b) || has_literal_of(a, b) || has_literal_of(b, a)
    }

    fn count_slot(&mut self, slot: &Variants, depth: usize) -> Count {
        slot.first().map_or(Count { at_least: 0, is_exact: true }, |v| self.count(v.shape, depth))
    }

    /// Rules of one kind may overlap, so only the largest of them counts.
    fn count(&mut self, id: ShapeId, depth: usize) -> Count {
        const ONE: Count = Count { at_least: 1, is_exact: false };
        if let Some(count) = self.counts[id.index()] {
            return count;
        }
        if depth > DEEPEST_COUNT {
            return ONE;
        }
        self.counts[id.index()] = Some(ONE);
        let shape = &self.shapes[id.index()];
        let numbers = shape.numbers.iter().map(|rule| rule.count()).max().unwrap_or((0, true));
        let kinds = [
            [shape.null, shape.booleans[0], shape.booleans[1]].map(u32::from).iter().sum(),
            numbers.0,
            shape.literals.indices().end,
            shape.languages.iter().map(|language| language.count()).max().unwrap_or(0),
            shape.arrays.iter().map(|rule| self.count_arrays(rule, depth + 1)).max().unwrap_or(0),
            shape.objects.iter().map(|rule| self.count_objects(rule, depth + 1)).max().unwrap_or(0),
        ];
        let is_scalar = shape.arrays.is_empty() && shape.objects.is_empty();
        let count = Count {
            at_least: kinds.into_iter().fold(0, u32::saturating_add).min(PLENTY),
            is_exact: is_scalar
                && numbers.1
                && shape.numbers.len() < 2
                && shape.languages.len() < 2,
        };
        self.counts[id.index()] = Some(count);
        count
    }

    fn count_arrays(&mut self, rule: &ArrayRule, depth: usize) -> u32 {
        if !rule.tallies.is_empty() {
            return 1;
        }
        if rule.distinctness != Distinctness::Any {
            let may_vary = rule.is_uniform() && rule.max > 0;
            return if may_vary { self.count_slot(rule.slot(0), depth).at_least } else { 1 };
        }
        if rule.max == UNBOUNDED {
            return PLENTY;
        }
        let longest = (0..rule.max.min(PLENTY.ilog2() + rule.slots.len() as u32))
            .map(|index| self.count_slot(rule.slot(index), depth).at_least);
        longest.fold(1, u32::saturating_mul).saturating_add(rule.max - rule.min)
    }

    fn count_objects(&mut self, rule: &ObjectRule, depth: usize) -> u32 {
        let takes_another_key =
            rule.max > rule.required.len().saturating_add(rule.duties.count_ones());
        let mut languages = rule.regions.iter().flat_map(|region| &region.keys);
        if takes_another_key && languages.any(|language| language.count() == PLENTY) {
            return PLENTY;
        }
        if rule.duties != 0 {
            return 1;
        }
        let mut product = 1u32;
        for (member, rank) in rule.members.iter().zip(0..) {
            let values = self.count_slot(&member.variants, depth).at_least;
            product = product.saturating_mul(match rule.required.contains(rank) {
                true => values,
                false if rule.max < UNBOUNDED => 1,
                false if rule.min > 0 || rule.has_implications => values.max(1),
                false => values + 1,
            });
        }
        product
    }
}
