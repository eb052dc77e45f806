//! The matcher, against an independent validator.

use std::sync::LazyLock;

use molde::grammar::{Grammar, Mask, Matcher, Token, Vocabulary};
use molde::schema::{Schema, SchemaError, Style};
use serde_json::Value;

use crate::judge::judge;
use crate::schema::{BYTES, any_style, options, walk};
use crate::{parse, random_from};

/// Tokens that cross the borders between lexemes, after one for each ASCII byte.
static STRADDLING: LazyLock<Vocabulary> = LazyLock::new(|| {
    const PIECES: [&str; 14] =
        ["\"", "\",", "\":", ",\"", ", ", " ", "a", "b", "1", "0", "]", "}", "{\"", "[\""];
    let pairs = PIECES.iter().flat_map(|a| PIECES.map(|b| [*a, b].concat().into_bytes()));
    let texts = (0..0x80).map(|byte| vec![byte]).chain(pairs);
    Vocabulary::new(texts.map(Token::Text).chain([Token::End])).unwrap()
});

/// The input is `{"schema": .., "tests": [{"data": ..}]}`, as in MaskBench and the Test Suite.
pub fn check(input: &[u8]) -> Option<()> {
    let (case, mut random) = (parse(input)?, random_from(input));
    let schema = case.get("schema")?;
    let compile = |style| Schema::compile_with(schema, &options(style));
    let widest = match compile(Style::WIDEST) {
        Err(SchemaError::Unsatisfiable { .. }) => None,
        compiled => Some(Grammar::json(&compiled.ok()?)),
    };
    let judge = judge(schema)?;

    // molde writes only part of some formats, and only so many digits.
    let is_narrowed = schema.to_string().contains("\"format\"");
    let tests = case["tests"].as_array().into_iter().flatten();
    for value in tests.filter_map(|test| test.get("data")).filter(|value| has_short_numbers(value))
    {
        let is_accepted = accepts(widest.as_ref(), value);
        if is_accepted || !is_narrowed {
            assert_eq!(is_accepted, judge.is_valid(value), "{value} under {schema}");
        }
    }

    let grammar = Grammar::json(&compile(any_style(&mut random)).ok()?);
    let text = walk(&grammar, random.u64(..))?;
    let value = parse(text.as_bytes())?;
    assert!(judge.is_valid(&value), "{text} under {schema}");
    check_a_mask(&grammar, &text.as_bytes()[..random.usize(..text.len())]);
    Some(())
}

pub(crate) fn accepts(grammar: Option<&Grammar>, value: &Value) -> bool {
    grammar.is_some_and(|grammar| {
        let mut matcher = Matcher::new(grammar, &BYTES);
        matcher.accept_bytes(value.to_string().as_bytes()).is_ok() && matcher.can_stop()
    })
}

fn has_short_numbers(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().all(has_short_numbers),
        Value::Object(members) => members.values().all(has_short_numbers),
        Value::Number(number) => {
            let text = number.to_string();
            text.len() <= 64 && text.split_once('e').is_none_or(|(_, power)| power.len() <= 3)
        }
        _ => true,
    }
}

fn check_a_mask(grammar: &Grammar, prefix: &[u8]) {
    let (mut matcher, mut mask) = (Matcher::new(grammar, &STRADDLING), Mask::new(&STRADDLING));
    matcher.accept_bytes(prefix).unwrap();
    // This vocabulary has nothing beyond ASCII, so its mask may well be empty.
    _ = matcher.fill_mask(&mut mask);
    for token in 0..STRADDLING.len() as u32 {
        let is_allowed = matcher.valid_prefix(&[token]) == 1;
        assert_eq!(mask.contains(token), is_allowed, "{token} after {}", prefix.escape_ascii());
    }
}
