//! Looks for a way to finish an item of a unique array that is no copy of an earlier item.
//!
//! The search goes depth first through whole keys and values, not bytes, and meets each finished
//! item at most once. Every path that fails ends in an earlier item, since the rules have no dead
//! ends. So the work is at most the size of the earlier items, and is mostly far less.
//!
//! Take `[[1, 2], [1`, where an item is a pair of the numbers 1 and 2. The search tries `1`, closes
//! `[1, 1]`, and finds it new. After `[[1, 1], [1, 2], [`, it tries `[1, 1]` and `[1, 2]`, and then
//! `[2`, which no earlier item begins with.

use std::collections::BTreeSet;
use std::iter::{from_fn, once_with};
use std::sync::Arc;

use molde_schema::Schema;
use molde_schema::shape::{Key, Shape, ShapeId};

use super::array::ArrayFrame;
use super::cursor::Owner;
use super::datum::{Datum, Text};
use super::frame::{Body, Frame};
use super::object::{LiveObjectRule, ObjectFrame};
use super::{Shapes, membership};
use crate::work;

/// The stacks that are one value, or one bracket, further on. Each stands between two values.
pub(super) type Moves<'s> = Box<dyn Iterator<Item = Arc<Frame>> + 's>;

/// Whether one of the `first` moves leads to an item that is no copy.
pub(super) fn finds_fresh_item(schema: &Schema, first: Moves) -> bool {
    let mut path = vec![first];
    while let Some(open) = path.last_mut()
        && work::spend(8).is_some()
    {
        match open.next() {
            Some(frame) if frame.is_safe(schema) => return true,
            Some(frame) => path.push(moves(schema, &frame)),
            None => drop(path.pop()),
        }
    }
    false
}

/// The container's end, and each way to give it one more value.
pub(super) fn moves<'s>(schema: &'s Schema, frame: &Arc<Frame>) -> Moves<'s> {
    let (closed, frame) = (frame.parent_after_closing(schema), frame.clone());
    let longer = once_with(move || match frame.body {
        Body::Array(_) => values(schema, frame),
        Body::Object(_) => Box::new(keys(schema, frame).flat_map(|it| values(schema, it))),
    });
    Box::new(closed.into_iter().chain(longer.flatten()))
}

/// Each scalar that may come next, and each kind of container.
pub(super) fn values(schema: &Schema, frame: Arc<Frame>) -> Moves<'_> {
    let (shapes, mut tried) = (frame.expected(schema), BTreeSet::new());
    let array = ArrayFrame::new(schema, &shapes).map(Body::Array);
    let object = ObjectFrame::new(schema, &shapes).map(Body::Object);
    let parent = frame.clone();
    let containers = array.into_iter().chain(object);
    let containers = containers.filter_map(move |body| Frame::open(Some(&parent), body));
    let scalars = shapes.clone().into_iter().flat_map(|shape| scalars(schema.shape(shape)));
    let scalars = scalars
        .take_while(|_| work::spend(16).is_some())
        .filter(move |scalar| tried.insert(scalar.clone()))
        .filter_map(move |scalar| after_scalar(schema, &frame, &shapes, scalar));
    Box::new(scalars.chain(containers))
}

fn scalars(shape: &Shape) -> impl Iterator<Item = Datum> {
    let booleans = [false, true].into_iter().filter(|&value| shape.booleans[usize::from(value)]);
    let numbers = shape.numbers.iter().flat_map(|rule| rule.examples());
    let literals = shape.literals.indices().map(|literal| Text::from(shape.literals.get(literal)));
    let described = shape.languages.iter().flat_map(|language| language.members());
    let strings = literals.chain(described.map(|text| text.as_bytes().into()));
    let null = shape.null.then_some(Datum::Null);
    null.into_iter()
        .chain(booleans.map(Datum::Boolean))
        .chain(numbers.map(Datum::Number))
        .chain(strings.map(Datum::String))
}

/// The frame after `scalar`, whose position has the `expected` shapes.
pub(super) fn after_scalar(
    schema: &Schema,
    frame: &Arc<Frame>,
    expected: &[ShapeId],
    scalar: Datum,
) -> Option<Arc<Frame>> {
    let has_it = |shape: &ShapeId| membership::has(schema, *shape, &scalar);
    let matched: Shapes = expected.iter().copied().filter(has_it).collect();
    frame.with_value(schema, &matched, Some(scalar), None)
}

/// The object after each key that it may still get. The order of keys does not tell items apart,
/// so once a key has been tried, the later tries go without it.
fn keys(schema: &Schema, frame: Arc<Frame>) -> impl Iterator<Item = Arc<Frame>> {
    let mut untried = Some(frame);
    let tries = from_fn(move || {
        let frame = untried.take()?;
        let Body::Object(object) = &frame.body else { return None };
        let key = object.live_rules.iter().find_map(|live| some_key(schema, object, live))?;
        let rest = object.without_key(schema, &key);
        untried = rest.map(|rest| Arc::new(frame.with(Body::Object(rest), frame.memory.clone())));
        Some(after_key(schema, &frame, &key))
    });
    tries.flatten()
}

/// A key that `live` can hold. One that it needs leaves nothing else to try.
fn some_key(schema: &Schema, object: &ObjectFrame, live: &LiveObjectRule) -> Option<Text> {
    let rule = live.rule(schema);
    let fits = |key: &Key| {
        work::spend(rule.cost_of_a_key()).is_some() && rule.can_hold(&live.progress, *key)
    };
    let names = rule.names().indices().map(Key::Name);
    let regions = (0..rule.regions().len() as u32).map(Key::Region);
    let keys = rule.needed_key(&live.progress).into_iter().chain(names).chain(regions);
    keys.filter(fits).find_map(|key| match key {
        Key::Name(name) => Some(rule.names().get(name).into()),
        Key::Region(region) => {
            let languages = rule.regions()[region as usize].keys().iter();
            let texts = languages.flat_map(|language| language.members());
            let texts = texts.take_while(|_| work::spend(32).is_some());
            texts
                .map(|text| Text::from(text.as_bytes()))
                .find(|text| rule.names().find(text).is_none() && !object.keys.contains(text))
        }
    })
}

/// The frame after the key `text`, whether or not it is that key's turn.
pub(super) fn after_key(schema: &Schema, frame: &Frame, text: &[u8]) -> Option<Arc<Frame>> {
    let matches = frame.live_object_rules().iter().zip(0..).filter_map(|(live, index)| {
        let key = membership::classify(live.rule(schema), text)?;
        let fits = live.rule(schema).can_hold(&live.progress, key);
        fits.then_some((Owner::Key(index), key))
    });
    frame.after_key(schema, text, matches)
}
