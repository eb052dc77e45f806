//! A short way to finish a value.
//!
//! The machine has no dead ends, so any choice can be kept; the task is only to make progress.
//! Each step commits to the rule that is nearest its end and takes what that rule still needs.
//! Every byte goes through the machine, so a completion is valid by construction.

use std::collections::VecDeque;
use std::sync::Arc;

use molde_schema::Schema;
use molde_schema::shape::{Key, ShapeId, UNBOUNDED};

use super::characters::spell;
use super::cursor::{Cursor, Owner, Scope};
use super::escape::Pending;
use super::frame::{Body, Frame};
use super::{Json, Phase};

/// Longer completions are given up.
const MOST_BYTES: usize = 1 << 16;

/// How many prefixes of a number are tried breadth first, before going straight down.
const NUMBER_SEARCH_WIDTH: usize = 200;
/// Where an exponent is allowed, it is the quickest way to any scale.
const NUMBER_BYTES: &[u8] = b"e0123456789.-";

struct Completer<'a> {
    schema: &'a Schema,
    json: Json,
    bytes: Vec<u8>,
}

impl Json {
    /// Few bytes that complete the value, unless it takes very many.
    pub(crate) fn completion(&self, schema: &Schema) -> Option<Vec<u8>> {
        let mut completer = Completer { schema, json: self.clone(), bytes: Vec::new() };
        while !completer.json.can_end(schema) {
            completer.advance().filter(|()| completer.bytes.len() < MOST_BYTES)?;
        }
        Some(completer.bytes)
    }
}

impl Completer<'_> {
    fn take(&mut self, byte: u8) -> Option<()> {
        self.json = self.json.step(self.schema, byte)?;
        self.bytes.push(byte);
        Some(())
    }

    fn advance(&mut self) -> Option<()> {
        if self.json.gap == 0 && self.json.is_spaced(self.schema) {
            return self.take(b' ');
        }
        match &self.json.phase {
            Phase::Spelling(rest) => self.take(rest[0]),
            Phase::Colon => self.take(b':'),
            Phase::Number(_) => self.number(),
            Phase::String(_) => self.string(),
            Phase::Key { .. } => self.take(b'}').or_else(|| self.take(b'"')),
            Phase::AfterValue => {
                self.take(b'}').or_else(|| self.take(b']')).or_else(|| self.take(b','))
            }
            Phase::Value { .. } => self.take(b']').or_else(|| self.value()),
        }
    }

    /// Begins the smallest value that helps the container along, as that shape alone.
    fn value(&mut self) -> Option<()> {
        let (schema, sizes) = (self.schema, self.schema.sizes());
        let scope = self.json.scope(schema);
        let shapes = scope
            .frame
            .map_or_else(|| vec![ShapeId::ROOT], |frame| frame.shapes_by_promise(schema));
        let begin = |shape: ShapeId| {
            let mut kinds = sizes.by_first_byte(schema.shape(shape));
            kinds.sort_by_key(|(_, size)| *size);
            let kinds = kinds.iter().filter(|(_, size)| *size < UNBOUNDED);
            let mut bytes = kinds.flat_map(|(byte, _)| match byte {
                b'0' => b"0123456789-",
                _ => std::slice::from_ref(byte),
            });
            bytes.find_map(|&byte| Some((byte, Json::begin_as(scope, &[shape], byte)?)))
        };
        let (byte, json) = shapes.into_iter().find_map(begin)?;
        self.json = json;
        self.bytes.push(byte);
        Some(())
    }

    fn number(&mut self) -> Option<()> {
        let Phase::Number(number) = &self.json.phase else { return None };
        let mut queue = VecDeque::from([(number.clone(), Vec::new())]);
        for tried in 0.. {
            let is_wide = tried < NUMBER_SEARCH_WIDTH;
            let (number, bytes) = if is_wide { queue.pop_front() } else { queue.pop_back() }?;
            if number.finish(self.json.scope(self.schema)).is_some() {
                self.bytes.extend(bytes);
                self.json.phase = Phase::Number(number);
                self.json = self.json.close_number(self.schema)?;
                break;
            }
            let longer = |&byte: &u8| {
                Some((
                    number.step(self.json.scope(self.schema), byte)?,
                    [&bytes[..], &[byte]].concat(),
                ))
            };
            queue.extend(NUMBER_BYTES.iter().filter_map(longer).take(if is_wide {
                usize::MAX
            } else {
                1
            }));
        }
        Some(())
    }

    fn string(&mut self) -> Option<()> {
        self.commit_to_key();
        (self.json.string()?.is_near_end(self.json.scope(self.schema), MOST_BYTES)).then_some(())?;
        while let Phase::String(lexeme) = &self.json.phase
            && self.bytes.len() < MOST_BYTES
        {
            if lexeme.pending != Pending::None {
                // Prefers `\n` to `\u…`, and digits to letters there.
                b"n\"\\0123456789abcdefu"
                    .iter()
                    .copied()
                    .chain(0x20..=0xBF)
                    .find_map(|byte| self.take(byte))?;
            } else if self.take(b'"').is_none() {
                let character =
                    self.json.string()?.good_character(self.json.scope(self.schema), |_| 0)?;
                spell(character).bytes().try_for_each(|byte| self.take(byte))?;
            }
        }
        Some(())
    }

    /// Narrows a key to the one that the most promising rule wants, among those it can still become.
    fn commit_to_key(&mut self) -> Option<()> {
        let (schema, frame) = (self.schema, self.json.frame.clone()?);
        let Phase::String(lexeme) = &mut self.json.phase else { return None };
        let threads = frame.object_threads();
        let mut order: Vec<usize> = (0..threads.len()).filter(|_| lexeme.is_key).collect();
        order.sort_by_cached_key(|&t| {
            schema.sizes().rest_of_object(threads[t].rule(schema), threads[t].progress.clone())
        });
        let scope = Scope { schema, frame: Some(&frame) };
        let narrowed = |thread: usize, key: Key| {
            let own = Owner::Key(thread as u32);
            lexeme.cursors.iter().find_map(|&cursor| match (cursor, key) {
                (Cursor::Words { owner, start, end }, Key::Name(name))
                    if owner == own && (start..end).contains(&name) =>
                {
                    let cursor = Cursor::Words { owner, start: name, end: name + 1 };
                    let is_open = lexeme.pending == Pending::None || lexeme.awaits(scope, cursor);
                    (is_open && lexeme.permits(scope, owner, name)).then_some(cursor)
                }
                (Cursor::Language { source, .. }, Key::Region(region)) => {
                    (source.owner == own && u32::from(source.region) == region).then_some(cursor)
                }
                _ => None,
            })
        };
        let cursor = order.into_iter().find_map(|t| {
            let keys = schema.sizes().next_keys(threads[t].rule(schema), &threads[t].progress);
            keys.into_iter().find_map(|key| narrowed(t, key))
        })?;
        // While a unique item may still become a copy, this rule alone may have nothing new to offer.
        if frame.suspects().is_none() || threads.len() == 1 {
            lexeme.cursors = [cursor].into_iter().collect();
        }
        Some(())
    }
}

impl Frame {
    /// The shapes for the next value, those that bring the container's end nearest first.
    fn shapes_by_promise(self: &Arc<Self>, schema: &Schema) -> Vec<ShapeId> {
        let sizes = schema.sizes();
        match &self.body {
            Body::Array(array) => sorted(array.threads.iter().flat_map(|thread| {
                let (rule, progress) = (thread.rule(schema), thread.progress);
                thread.variants(schema).filter_map(move |variant| {
                    let rest =
                        sizes.rest_of_array(rule, rule.after_item(progress, variant.serves)?);
                    Some((rest.saturating_add(sizes.of(variant.shape)), variant.shape))
                })
            })),
            Body::Object(object) => sorted(object.threads.iter().flat_map(|thread| {
                thread.variants(schema).map(move |variant| {
                    let mut progress = thread.progress.clone();
                    progress.serve(variant.serves);
                    let rest = sizes.rest_of_object(thread.rule(schema), progress);
                    (rest.saturating_add(sizes.of(variant.shape)), variant.shape)
                })
            })),
        }
    }
}

fn sorted(ranked: impl Iterator<Item = (u32, ShapeId)>) -> Vec<ShapeId> {
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_unstable();
    ranked.into_iter().map(|(_, shape)| shape).collect()
}
