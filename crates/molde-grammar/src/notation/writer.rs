//! Writes JSON in a notation: at each place, the move that says most of what is left, or else content.

use std::cmp::Reverse;

use super::layout::Symbol;
use super::reader::{Notated, is_mid_character};
use super::table::{Content, END, Move, Table};
use crate::Schema;
use crate::json::escape::{Pending, Unit};
use crate::json::{Json, is_whitespace};

/// The symbols that take an object `from` some point to its end, by way of the JSON in `rest`.
pub(super) fn write(
    table: &Table,
    schema: &Schema,
    from: &Notated,
    rest: &[u8],
) -> Option<Vec<Symbol>> {
    let (bytes, positions) = without_whitespace(schema, &from.json, rest)?;
    let (mut symbols, mut place) = match from.making(table) {
        Some((making, read)) => (making.surface[read..].to_vec(), making.to),
        None => (Vec::new(), from.place),
    };
    let mut written = 0;
    while place != END {
        let (rest, json, here) = (&bytes[written..], positions.get(written)?, &table.places[place]);
        let fits = |it: &&Move| {
            rest.starts_with(it.json) && it.within.holds_at(json) && !is_mid_character(json)
        };
        // Content is plainer than an escape that says the same.
        let is_needed = |it: &&Move| {
            it.to != place || !matches!(here.content, Content::Quoted(quote) if quote != rest[0])
        };
        let moves = here.moves.iter().filter(fits).filter(is_needed);
        if let Some(best) = moves.min_by_key(|it| (Reverse(it.json.len()), it.surface.len())) {
            symbols.extend(&best.surface);
            (written, place) = (written + best.json.len(), best.to);
        } else if here.content == Content::Raw && rest[0] == b'\\' {
            let (character, length) = unescape(rest)?;
            symbols.extend(character.to_string().bytes().map(Symbol::Byte));
            written += length;
        } else {
            symbols.push(Symbol::Byte(rest[0]));
            written += 1;
        }
    }
    Some(symbols)
}

/// The bytes of `rest` that mean something, and the position before each.
fn without_whitespace(schema: &Schema, from: &Json, rest: &[u8]) -> Option<(Vec<u8>, Vec<Json>)> {
    let (mut kept, mut json) = (Vec::new(), from.clone());
    for &byte in rest {
        let next = json.step(schema, byte)?;
        if json.string().is_some() || !is_whitespace(byte) {
            kept.push((byte, json));
        }
        json = next;
    }
    Some(kept.into_iter().unzip())
}

/// The character that `json` begins with, and the bytes that it takes.
fn unescape(json: &[u8]) -> Option<(char, usize)> {
    let mut pending = Pending::None;
    for (length, &byte) in (1..).zip(json) {
        match pending.feed(byte)? {
            Unit::Character { character, .. } => return Some((character, length)),
            Unit::Pending(next) => pending = next,
            Unit::Quote => break,
        }
    }
    None
}
