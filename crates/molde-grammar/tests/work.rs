//! Schemas that invite a long search take little work, and running out of it changes nothing.

mod support;

use molde_grammar::{Mask, MatchError, Matcher, Vocabulary, random_text, within_budget};
use molde_schema::{KeyOrder, Style};
use serde_json::{Map, Value, json};
use support::{BYTES, after, awkward_tokens, compile, exact_mask, judge};

fn unique(items: Value) -> Value {
    json!({ "type": "array", "uniqueItems": true, "minItems": 1, "items": items })
}

#[test]
fn an_item_with_no_other_value_is_not_searched_in_every_order() {
    let numbers: Value = (1..=60).collect();
    let zeros =
        |value: Value| (0..40).map(|n| (format!("k{n}"), value.clone())).collect::<Map<_, _>>();
    let counted = json!({ "type": "object", "properties": zeros(json!({ "const": 0 })), "additionalProperties": false, "minProperties": 40 });
    let object = Value::from(zeros(0.into()));
    for (items, only) in [
        (json!({ "const": numbers }), &numbers),
        (json!({ "const": object }), &object),
        (counted, &object),
    ] {
        for style in [Style::WIDEST, Style::WIDEST.with_key_order(KeyOrder::Declared)] {
            let grammar = compile(&unique(items.clone()), style).unwrap();
            let mut matcher = after(&grammar, &format!("[{only}")).unwrap();
            let comma = within_budget(50_000, || matcher.accept_bytes(b","));
            assert_eq!(comma, Ok(Err(MatchError::TextRejected)), "{items}");
        }
    }
}

#[test]
fn a_unique_item_differs_in_its_smallest_member() {
    let item = json!({ "type": "object", "properties": { "ab": { "$ref": "#" }, "b": {} } });
    let schema = json!({ "type": "array", "uniqueItems": true, "minItems": 5, "items": item });
    for order in [KeyOrder::Declared, KeyOrder::Any] {
        let grammar = compile(&schema, Style::default().with_key_order(order)).unwrap();
        assert!(after(&grammar, "").unwrap().completion().is_some_and(|it| it.len() < 60));
        for seed in 0..5 {
            let text = random_text(&grammar, &BYTES, seed).unwrap();
            assert!(judge(&schema).is_valid(&text.parse().unwrap()), "{text}");
        }
    }
}

#[test]
fn no_cache_keeps_what_was_found_over_budget() {
    let vocabulary = Vocabulary::new(awkward_tokens(600)).unwrap();
    let item = json!({ "properties": { "a": { "enum": [1, 2] }, "b": { "pattern": "^[ab]+$" } }, "additionalProperties": false });
    let bounded = json!({ "prefixItems": [{ "maximum": 50 }, unique(item)] });
    let text = br#"[12, [{"a": 1}, {"b": "ab"}, {"a": 1, "b": "ab"}]]"#;
    let mut failures = 0;
    for work in [0, 10, 40, 150, 600, 2500] {
        vocabulary.clear_cache();
        let mut matcher = Matcher::new(&compile(&bounded, Style::default()).unwrap(), &vocabulary);
        for (at, &byte) in text.iter().enumerate() {
            let filled = within_budget(work, || matcher.fill_mask(&mut Mask::new(&vocabulary)));
            failures += usize::from(filled == Err(MatchError::OverBudget));
            exact_mask(&mut matcher, &vocabulary).unwrap_or_else(|it| panic!("{work}, {at}: {it}"));
            matcher.accept(byte.into()).unwrap();
        }
    }
    assert!(failures > text.len(), "only {failures} masks ran out");
}
