//! Judges a finished value by a shape, with the same steps that the machine takes.

use std::collections::BTreeSet;

use molde_schema::Schema;
use molde_schema::shape::{ArrayRule, Distinctness, Key, ObjectRule, ShapeId};

use super::datum::{Datum, Text};
use super::frame::served;
use crate::work;

/// Whether `datum` can be written as a value of `shape`.
#[inline]
pub(super) fn has(schema: &Schema, shape: ShapeId, datum: &Datum) -> bool {
    let shape = schema.shape(shape);
    work::charge(2 + 4 * (shape.numbers.len() + shape.languages.len()));
    match datum {
        Datum::Null => shape.null,
        Datum::Boolean(value) => shape.booleans[usize::from(*value)],
        Datum::Number(number) => shape.numbers.iter().any(|rule| rule.contains(number)),
        Datum::String(text) => {
            shape.literals.find(text).is_some()
                || shape.languages.iter().any(|l| l.contains(&String::from_utf8_lossy(text)))
        }
        Datum::Array(items) => shape.arrays.iter().any(|rule| has_array(schema, rule, items)),
        Datum::Object(members) => {
            shape.objects.iter().any(|rule| has_object(schema, rule, members))
        }
    }
}

fn has_array(schema: &Schema, rule: &ArrayRule, items: &[Datum]) -> bool {
    let end = items.iter().try_fold(rule.start(), |progress, item| {
        rule.after_item(
            progress,
            served(rule.next_item(progress), |shape| has(schema, shape, item))?,
        )
    });
    let is_unique = || items.iter().collect::<BTreeSet<_>>().len() == items.len();
    end.is_some_and(|end| rule.can_close(end))
        && match rule.distinctness() {
            Distinctness::Any => true,
            wanted => is_unique() == (wanted == Distinctness::Unique),
        }
}

fn has_object(schema: &Schema, rule: &ObjectRule, members: &[(Text, Datum)]) -> bool {
    let members = members.iter().map(|(text, value)| Some((classify(rule, text)?, value)));
    let Some(mut members) = members.collect::<Option<Vec<_>>>() else { return false };
    members.sort_by_key(|(key, _)| rule.rank(*key));
    let end = members.iter().try_fold(rule.start(), |progress, (key, value)| {
        let mut next = rule.allows(&progress, *key).then(|| rule.after_key(&progress, *key))?;
        let duties = served(rule.values(&next, *key), |shape| has(schema, shape, value))?;
        next.serve(duties);
        Some(next)
    });
    end.is_some_and(|end| rule.can_close(&end))
}

/// What `text` is as a key of `rule`, unless the rule has no place for it.
pub(super) fn classify(rule: &ObjectRule, text: &[u8]) -> Option<Key> {
    work::charge(4 + 4 * rule.regions().len());
    rule.names().find(text).map(Key::Name).or_else(|| {
        let name = String::from_utf8_lossy(text);
        let region = rule.regions().iter().position(|r| r.keys().iter().any(|l| l.contains(&name)));
        Some(Key::Region(region? as u32))
    })
}
