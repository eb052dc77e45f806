//! Strings that must be copied from a text, which a compiled schema does not know.
//!
//! The solver takes it that the text has a string of each quoted language. For a text that lacks
//! one, the language is taken out afterwards, and with it whatever needed it.

use super::settle::{Blame, settle};
use super::uniqueness::reachable;
use crate::Style;
use crate::budget::Budget;
use crate::error::Fault;
use crate::shape::{Distinctness, Language, Shape, ShapeId};

pub(super) fn on_listed_string() -> Fault {
    Fault::unsupported(
        "x-quote",
        "a string of an `enum` or `const` is chosen, and cannot be quoted",
    )
}

pub(super) fn on_key() -> Fault {
    Fault::unsupported("x-quote", "only values can be quoted, and not keys")
}

/// Refuses quotes among items that are compared, since a text may run out of different ones.
pub(super) fn check(shapes: &[Shape]) -> Result<(), Blame> {
    if !shapes.iter().any(Shape::has_quote) {
        return Ok(());
    }
    let arrays = reachable(shapes, [ShapeId::ROOT]).into_iter();
    let compared = arrays
        .flat_map(|id| &shapes[id.index()].arrays)
        .filter(|rule| rule.distinctness != Distinctness::Any);
    let items = compared.flat_map(|rule| rule.slots.iter().flatten().map(|variant| variant.shape));
    let quoted = reachable(shapes, items).into_iter().find(|id| shapes[id.index()].has_quote());
    let reason = "a text may run out of different items to quote; drop `uniqueItems`";
    quoted.map_or(Ok(()), |id| Err((Fault::unsupported("x-quote", reason), id)))
}

/// The shapes less the quoted languages that are `absent`, by shape and index, both ascending.
/// If no value is left, the error is the shape that lacks one.
pub(crate) fn without_quotes(
    shapes: &[Shape],
    absent: &[(ShapeId, usize)],
    style: Style,
) -> Result<Vec<Shape>, ShapeId> {
    let mut shapes = shapes.to_vec();
    for &(id, index) in absent.iter().rev() {
        shapes[id.index()].languages.remove(index);
    }
    // These shapes, and more, have been settled within a budget before.
    settle(&mut shapes, style, &mut Budget::new(u64::MAX)).map_err(|(_, shape)| shape)?;
    Ok(shapes)
}

impl Shape {
    pub(crate) fn has_quote(&self) -> bool {
        self.languages.iter().any(Language::is_quoted)
    }
}
