//! Keeps an item of a unique array from turning into a copy of an earlier one.
//!
//! Every value starts with a set of *forbidden* values. For an item, those are the items before
//! it. A container's *rivals* are its forbidden values that agree with it so far, and it hands the
//! duty down: an inner value is forbidden if, after it, the container could only become a rival.
//! Finding that out is a search, but only along the rivals, since any step away from them is safe.

use std::collections::BTreeSet;
use std::sync::Arc;

use molde_schema::Schema;
use molde_schema::shape::{ArrayRule, Distinctness, Key, ObjectRule, ShapeId};
use rpds::VectorSync;

use super::datum::{Datum, Strings, Text, Values};
use super::frame::{Body, Frame, served};
use super::object::ObjectFrame;
use super::string::{Scope, StringLexeme};
use super::{Json, Shapes};

/// What a container has to remember so that its value can be compared.
#[derive(Clone, Debug)]
pub(super) struct Memory {
    forbidden: Values,
    keys: VectorSync<Text>,
    values: VectorSync<Datum>,
}

impl Memory {
    pub(super) fn new(forbidden: Values) -> Self {
        Self { forbidden, keys: VectorSync::new_sync(), values: VectorSync::new_sync() }
    }

    pub(super) fn with_key(&self, key: &[u8]) -> Arc<Self> {
        Arc::new(Self { keys: self.keys.push_back(key.into()), ..self.clone() })
    }

    pub(super) fn with_value(&self, value: Datum) -> Arc<Self> {
        Arc::new(Self { values: self.values.push_back(value), ..self.clone() })
    }

    /// The container's value if it ends here, unless that is forbidden.
    pub(super) fn finish(&self, body: &Body) -> Option<Datum> {
        let values = self.values.iter().cloned();
        let datum = match body {
            Body::Array(_) => Datum::Array(values.collect()),
            Body::Object(_) => {
                let mut members: Vec<_> = self.keys.iter().cloned().zip(values).collect();
                members.sort_unstable();
                Datum::Object(members.into())
            }
        };
        (!self.forbidden.contains(&datum)).then_some(datum)
    }

    /// The rival arrays' next items. Arrays with one prefix sort together.
    fn next_items(&self) -> impl Iterator<Item = &Datum> {
        let prefix: Arc<[Datum]> = self.values.iter().cloned().collect();
        let rivals =
            self.forbidden.from(Datum::Array(prefix.clone())).map_while(move |rival| match rival {
                Datum::Array(items) if items.starts_with(&prefix) => Some(items.get(prefix.len())),
                _ => None,
            });
        rivals.flatten()
    }

    fn rival_objects(&self) -> impl Iterator<Item = &[(Text, Datum)]> {
        let objects =
            self.forbidden.from(Datum::Object([].into())).filter_map(|rival| match rival {
                Datum::Object(members) => Some(&**members),
                _ => None,
            });
        objects.filter(|rival| {
            self.keys.iter().zip(&self.values).all(|(key, value)| member(rival, key) == Some(value))
        })
    }
}

fn member<'d>(members: &'d [(Text, Datum)], key: &[u8]) -> Option<&'d Datum> {
    members.binary_search_by(|(known, _)| (**known).cmp(key)).ok().map(|at| &members[at].1)
}

impl Frame {
    /// The memory, if the container is in any danger of having only rivals left to become.
    fn endangered(&self, schema: &Schema) -> Option<&Memory> {
        let memory =
            self.memory.as_deref().filter(|memory| !memory.forbidden.has_only_strings())?;
        let is_plentiful =
            |shape| schema.shape(shape).fewest_values as usize > memory.forbidden.len();
        let is_safe = match &self.body {
            Body::Array(array) => array.threads.iter().all(|t| t.rule(schema).is_open_ended()),
            Body::Object(object) => object
                .threads
                .iter()
                .all(|t| t.rule(schema).has_plenty_left(&t.progress, is_plentiful)),
        };
        (!is_safe).then_some(memory)
    }

    /// Whether the container, between two of its values, can still become one that is allowed.
    pub(super) fn is_live(&self, schema: &Schema) -> bool {
        self.endangered(schema).is_none()
            || self.close(schema).is_some()
            || match &self.body {
                Body::Array(_) => Arc::new(self.clone()).forbidden_values(schema).is_some(),
                Body::Object(object) => self.has_next_member(schema, object),
            }
    }

    /// The values that must not come next, or `None` if that leaves no value at all.
    pub(super) fn forbidden_values(self: &Arc<Self>, schema: &Schema) -> Option<Values> {
        let shapes = self.expected(schema);
        if !self.keeps_values() {
            return (!shapes.is_empty()).then(Values::default);
        }
        let mut forbidden = Values::default();
        let mut suspects = BTreeSet::new();
        if let Body::Array(array) = &self.body {
            let unique = array.threads.iter().filter(|thread| thread.is_unique(schema)).count();
            match unique {
                0 => {}
                _ if unique == array.threads.len() => forbidden = array.items.clone(),
                _ => suspects.extend(array.items.iter()),
            }
        }
        if let Some(memory) = self.endangered(schema) {
            match memory.keys.last() {
                Some(key) => {
                    suspects.extend(memory.rival_objects().filter_map(|r| member(r, key)).cloned())
                }
                None => suspects.extend(memory.next_items().cloned()),
            }
        }
        for suspect in suspects {
            let matched: Shapes =
                shapes.iter().copied().filter(|&s| has(schema, s, &suspect)).collect();
            let after = self.after_value(schema, &matched, Some(suspect.clone()));
            if !after.is_some_and(|after| after.is_live(schema)) {
                forbidden.insert(suspect);
            }
        }

        let is_plentiful =
            |&shape: &ShapeId| schema.shape(shape).fewest_values.max(1) as usize > forbidden.len();
        let can_begin = |&byte| Json::begin_value(schema, Some(self), &forbidden, byte).is_some();
        (shapes.iter().any(is_plentiful) || b"\"{[tfn-0123456789".iter().any(can_begin))
            .then_some(forbidden)
    }

    /// The keys that must not come next: those written, and those after which only rivals are left.
    pub(super) fn forbidden_keys(&self, schema: &Schema, object: &ObjectFrame) -> Strings {
        let mut forbidden = object.keys.clone();
        for key in self.rival_keys(schema) {
            if !self.lives_after_key(schema, object, key) {
                forbidden.insert(key.clone());
            }
        }
        forbidden
    }

    fn rival_keys(&self, schema: &Schema) -> BTreeSet<&Text> {
        let rivals = self.endangered(schema).into_iter().flat_map(Memory::rival_objects);
        rivals.flatten().map(|(key, _)| key).collect()
    }

    fn has_next_member(&self, schema: &Schema, object: &ObjectFrame) -> bool {
        object.threads.iter().any(|thread| {
            let alone = ObjectFrame { threads: [thread.clone()].into(), keys: object.keys.clone() };
            let frame = self.with(Body::Object(alone.clone()), self.memory.clone());
            // Trying every order of the keys that must come anyway would take factorial time.
            if let Some(Key::Name(name)) = thread.rule(schema).unavoidable(&thread.progress) {
                return frame.lives_after_key(
                    schema,
                    &alone,
                    thread.rule(schema).names().get(name),
                );
            }
            let rival_keys = frame.rival_keys(schema);
            let mut known = alone.keys.clone();
            rival_keys.iter().for_each(|&key| known.insert(key.clone()));
            StringLexeme::key(schema, &frame, known).is_some()
                || rival_keys.iter().any(|key| frame.lives_after_key(schema, &alone, key))
        })
    }

    fn lives_after_key(&self, schema: &Schema, object: &ObjectFrame, key: &[u8]) -> bool {
        let scope = Scope { schema, frame: Some(self) };
        let Some(mut lexeme) = StringLexeme::key(schema, self, object.keys.clone()) else {
            return false;
        };
        String::from_utf8_lossy(key)
            .chars()
            .for_each(|character| lexeme.push(scope, character, true));
        let after = self.after_key(schema, key, lexeme.matches(scope));
        after.is_some_and(|after| after.forbidden_values(schema).is_some())
    }
}

/// Whether `datum` can be written as a value of `shape`.
fn has(schema: &Schema, shape: ShapeId, datum: &Datum) -> bool {
    let shape = schema.shape(shape);
    match datum {
        Datum::Null => shape.null,
        Datum::Boolean(value) => shape.booleans[usize::from(*value)],
        Datum::Number(number) => shape.numbers.iter().any(|rule| rule.contains(number)),
        Datum::String(text) => {
            shape.words.find(text).is_some()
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
    let classify = |(text, value): &'_ (Text, Datum)| {
        let name = String::from_utf8_lossy(text);
        let region =
            || rule.regions().iter().position(|r| r.keys().iter().any(|l| l.contains(&name)));
        let key =
            rule.names().find(text).map(Key::Name).or_else(|| Some(Key::Region(region()? as u32)));
        Some((key?, value.clone()))
    };
    let Some(mut members) = members.iter().map(classify).collect::<Option<Vec<_>>>() else {
        return false;
    };
    members.sort_by_key(|(key, _)| rule.rank(*key));
    let end = members.iter().try_fold(rule.start(), |progress, (key, value)| {
        let mut next = rule.allows(&progress, *key).then(|| rule.after_key(&progress, *key))?;
        let duties = served(rule.values(&next, *key), |shape| has(schema, shape, value))?;
        next.serve(duties);
        Some(next)
    });
    end.is_some_and(|end| rule.can_close(&end))
}
