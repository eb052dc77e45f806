//! Strings that are copied from a text: `x-quote`.
//!
//! The JSON machine takes a quoted language like any other. This module steps beside it, and drops
//! the quoted cursors once the string is no longer a part of the text that could be finished.
//!
//! It keeps one *witness*: a place in the text where the string so far stands, and goes on to a valid
//! end. With `Rome or Rouen`, the witness of `Ro` is the first word. After `u` the search goes on
//! from there, and finds the last.

mod mask;
mod passage;

use molde_schema::Schema;

pub(crate) use self::mask::fill;
pub(crate) use self::passage::Quote;
pub use self::passage::{Passage, Source};
use crate::json::Json;

/// What a byte did to a quote.
pub(crate) enum Quoting {
    Outside,
    Inside(Quote),
    Ended(Source),
}

/// As [`Json::step`], from a position that is in `quote` or in none.
pub(crate) fn step(
    passage: &Passage,
    schema: &Schema,
    (json, quote): (&Json, Option<Quote>),
    byte: u8,
) -> Option<(Json, Quoting)> {
    let next = json.step(schema, byte)?;
    let Some(quote) = quote else {
        let has_opened = json.string().is_none() && next.only_quoted(schema, true).is_some();
        let quoting = if has_opened { Quoting::Inside(Quote::default()) } else { Quoting::Outside };
        return Some((next, quoting));
    };
    if next.string().is_some() {
        return match passage.follow(quote, byte, &next, schema) {
            Some(longer) => Some((next, Quoting::Inside(longer))),
            None => Some((next.only_quoted(schema, false)?, Quoting::Outside)),
        };
    }
    if quote.length == 0 {
        return Some((next, Quoting::Outside));
    }
    match passage.source_of(quote) {
        Some(source) => Some((next, Quoting::Ended(source))),
        None => Some((json.only_quoted(schema, false)?.step(schema, byte)?, Quoting::Outside)),
    }
}
