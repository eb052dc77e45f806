//! Where quotes stand in a text as the user gave it, when the model read a tidied copy.

use std::ops::Range;

use molde_engine::{Reply, Source};
use serde_json::{Value, json};
use unicode_normalization::char::decompose_canonical;

use crate::output::Line;
use crate::records::Record;

/// The characters of `given` that became `quote` in `tidied`.
///
/// The two texts may differ in their whitespace and in how their accents are composed. A quote has no
/// whitespace at either end.
///
/// ```
/// assert_eq!(molde_batch::place_in("to\r\n Go\u{308}teborg", "to\nGöteborg", 3..11), 5..14);
/// ```
pub fn place_in(given: &str, tidied: &str, quote: Range<usize>) -> Range<usize> {
    // Both have the same marks in the same order, once each character is taken apart.
    let marks = |character: char| {
        let mut count = 0;
        decompose_canonical(character, |part| count += usize::from(!part.is_whitespace()));
        count
    };
    let [before, through] =
        [quote.start, quote.end].map(|end| tidied.chars().take(end).map(marks).sum());
    let so_far = given.chars().scan(0, |sum, character| {
        *sum += marks(character);
        Some(*sum)
    });
    let start = so_far.clone().take_while(|&sum| sum <= before).count();
    start..so_far.take_while(|&sum| sum < through).count() + 1
}

/// The result of a record whose prompt has holes of these `names`.
pub(crate) fn line_of(record: &Record, reply: &Reply, names: &[String]) -> Line {
    let sources = reply.stop.sources.iter().map(|source| to_json(source, record, names));
    Line::of_reply(record.id.clone(), reply, sources.collect())
}

/// A source as a result shows it. The field is named only if the prompt has several.
fn to_json(source: &Source, record: &Record, names: &[String]) -> Value {
    let (mut place, field) = (source.start..source.end, source.text);
    if let (Some(given), Ok(tidied)) = (&record.given, &record.fields) {
        place = place_in(&given[field], &tidied[field], place);
    }
    let mut json = json!({ "pointer": source.pointer, "start": place.start, "end": place.end });
    if names.len() > 1 {
        json["field"] = names[field].as_str().into();
    }
    json
}
