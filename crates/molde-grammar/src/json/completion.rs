//! A short way to finish a value.
//!
//! The machine has no dead ends, so any choice can be kept; the task is only to make progress.
//! Each step commits to the rule that is nearest its end and takes what that rule still needs.
//! Every byte goes through the machine, so a completion is valid by construction.

use std::collections::VecDeque;
use std::sync::Arc;

use molde_schema::Schema;
use molde_schema::shape::{Duties, Key, ShapeId, UNBOUNDED};

use super::characters::spell;
use super::cursor::{Cursor, Owner, Scope};
use super::datum::Datum;
use super::escape::Pending;
use super::frame::{Body, Frame};
use super::number::NumberLexeme;
use super::object::LiveObjectRule;
use super::{Json, Phase};
use crate::work;

/// Longer completions are given up.
const MOST_BYTES: usize = 1 << 16;

/// How many prefixes of a number are tried breadth first, before going straight down.
const NUMBER_SEARCH_WIDTH: usize = 16;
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
            Phase::Constant(rest) => self.take(rest[0]),
            Phase::Colon => self.take(b':'),
            Phase::Number(_) => self.number(),
            Phase::String(_) => self.string(),
            Phase::Key { .. } => self.take(b'}').or_else(|| self.take(b'"')),
            Phase::AfterValue => {
                self.take(b'}').or_else(|| self.take(b']')).or_else(|| self.take(b','))
            }
            Phase::Value { .. } => {
                self.take(b']').or_else(|| self.fresh_scalar()).or_else(|| self.value())
            }
        }
    }

    /// Inside an item that may become a copy, writes a number or a string that has not been seen.
    /// The smallest value would often leave the item to differ in some far larger member.
    fn fresh_scalar(&mut self) -> Option<()> {
        let seen = self.json.stack.top().filter(|frame| frame.may_be_duplicate())?.suspects()?;
        let number = (0..).find(|&it| !seen.contains(&Datum::Number(it.into())))?;
        let mut texts = (0..).map(|it: u32| format!("{it:x}"));
        let text = texts.find(|text| !seen.strings.contains(text.as_bytes()))?;
        work::spend(4 * seen.len())?;
        let (bytes, json) =
            [number.to_string(), format!("\"{text}\"")].into_iter().find_map(|scalar| {
                let json = scalar
                    .bytes()
                    .try_fold(self.json.clone(), |at, it| at.step(self.schema, it))?;
                let ended =
                    if scalar.ends_with('"') { json } else { json.close_number(self.schema)? };
                Some((scalar, ended))
            })?;
        self.json = json;
        self.bytes.extend(bytes.bytes());
        Some(())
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
            bytes.find_map(|&byte| Some((byte, self.json.begin_as(schema, &[shape], byte)?)))
        };
        let (byte, json) = shapes.into_iter().find_map(begin)?;
        self.json = json;
        self.bytes.push(byte);
        Some(())
    }

    fn number(&mut self) -> Option<()> {
        let Phase::Number(number) = &self.json.phase else { return None };
        let (number, bytes) = number_ending(number, self.json.scope(self.schema))?;
        self.bytes.extend(bytes);
        self.json.phase = Phase::Number(number);
        self.json = self.json.close_number(self.schema)?;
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
        let (schema, frame) = (self.schema, self.json.stack.top()?.clone());
        let Phase::String(lexeme) = &mut self.json.phase else { return None };
        let live_rules = frame.live_object_rules();
        let mut order: Vec<usize> = (0..live_rules.len()).filter(|_| lexeme.is_key).collect();
        order.sort_by_cached_key(|&index| rest_of_object(schema, &live_rules[index], 0));
        let scope = Scope { schema, frame: Some(&frame) };
        let narrowed = |live: usize, key: Key| {
            let own = Owner::Key(live as u32);
            lexeme.cursors.iter().find_map(|&cursor| match (cursor, key) {
                (Cursor::Literals { owner, start, end }, Key::Name(name))
                    if owner == own && (start..end).contains(&name) =>
                {
                    let cursor = Cursor::Literals { owner, start: name, end: name + 1 };
                    let is_open = lexeme.pending == Pending::None || lexeme.awaits(scope, cursor);
                    (is_open && lexeme.permits(scope, owner, name)).then_some(cursor)
                }
                (Cursor::Language { source, .. }, Key::Region(region)) => {
                    (source.owner == own && u32::from(source.region) == region).then_some(cursor)
                }
                _ => None,
            })
        };
        let cursor = order.into_iter().find_map(|index| {
            let (rule, progress) = (live_rules[index].rule(schema), &live_rules[index].progress);
            rule.needed_key(progress).and_then(|key| narrowed(index, key)).or_else(|| {
                work::spend(4 * rule.names().indices().len() * rule.cost_of_a_key())?;
                let keys = schema.sizes().next_keys(rule, progress);
                keys.into_iter().find_map(|key| narrowed(index, key))
            })
        })?;
        // While a unique item may still become a copy, this rule alone may have nothing new to offer.
        if frame.suspects().is_none() || live_rules.len() == 1 {
            lexeme.cursors = [cursor].into_iter().collect();
        }
        Some(())
    }
}

/// A number that can end, and the bytes that lead to it from `number`.
fn number_ending(number: &NumberLexeme, scope: Scope) -> Option<(NumberLexeme, Vec<u8>)> {
    if number.finish(scope).is_some() {
        return Some((number.clone(), Vec::new()));
    }
    let mut queue = VecDeque::from([(number.clone(), Vec::new())]);
    for tried in 0.. {
        let is_wide = tried < NUMBER_SEARCH_WIDTH;
        let (number, bytes) = if is_wide { queue.pop_front() } else { queue.pop_back() }?;
        let step = |&byte: &u8| Some((number.step(scope, byte)?, [&bytes[..], &[byte]].concat()));
        for longer in NUMBER_BYTES.iter().filter_map(step) {
            if longer.0.finish(scope).is_some() {
                return Some(longer);
            }
            queue.push_back(longer);
            if !is_wide {
                break;
            }
        }
        // An exponent is a few bytes from its end, so nothing else need be tried.
        if queue.iter().any(|(_, bytes)| bytes.contains(&b'e')) {
            queue.retain(|(_, bytes)| bytes.contains(&b'e'));
        }
    }
    None
}

impl Frame {
    /// The shapes for the next value, those that bring the container's end nearest first.
    fn shapes_by_promise(self: &Arc<Self>, schema: &Schema) -> Vec<ShapeId> {
        let (sizes, expected) = (schema.sizes(), self.expected(schema));
        if expected.len() == 1 {
            return expected.into_vec();
        }
        match &self.body {
            Body::Array(array) => sorted(array.live_rules.iter().flat_map(|live| {
                let (rule, progress) = (live.rule(schema), live.progress);
                live.variants(schema).filter_map(move |variant| {
                    let progress = rule.after_item(progress, variant.serves)?;
                    work::spend(rule.cost_of_the_rest(progress))?;
                    let rest = sizes.rest_of_array(rule, progress);
                    Some((rest.saturating_add(sizes.of(variant.shape)), variant.shape))
                })
            })),
            Body::Object(object) => sorted(object.live_rules.iter().flat_map(|live| {
                live.variants(schema).map(move |variant| {
                    let rest = rest_of_object(schema, live, variant.serves);
                    (rest.saturating_add(sizes.of(variant.shape)), variant.shape)
                })
            })),
        }
    }
}

/// The size of the members that an object still needs, once it has served some more duties.
fn rest_of_object(schema: &Schema, live: &LiveObjectRule, served: Duties) -> u32 {
    let (rule, mut progress) = (live.rule(schema), live.progress.clone());
    progress.serve(served);
    let is_affordable = work::spend(rule.cost_of_the_rest(&progress)).is_some();
    if is_affordable { schema.sizes().rest_of_object(rule, progress) } else { UNBOUNDED }
}

fn sorted(ranked: impl Iterator<Item = (u32, ShapeId)>) -> Vec<ShapeId> {
    let mut ranked: Vec<_> = ranked.collect();
    ranked.sort_unstable();
    ranked.into_iter().map(|(_, shape)| shape).collect()
}
