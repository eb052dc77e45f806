//! Hard schemas, each with texts that must pass and texts that must not.

mod support;

use molde_grammar::{Matcher, Vocabulary, random_text};
use molde_schema::{KeyOrder, Options, Schema, SchemaError, Style, Warning, standard_form};
use serde_json::Value;
use support::{BYTES, accepts, awkward_tokens, compile, exact_mask, judge};

fn cases() -> impl Iterator<Item = Value> {
    let files = [include_str!("cases.jsonl"), include_str!("dialects.jsonl")];
    files.into_iter().flat_map(str::lines).map(|line| serde_json::from_str(line).unwrap())
}

fn texts<'a>(case: &'a Value, verdict: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    case[verdict].as_array().unwrap().iter().map(|text| text.as_str().unwrap())
}

#[test]
fn every_case_passes() {
    for case in cases() {
        let name = &case["name"];
        for key_order in [KeyOrder::Declared, KeyOrder::Any] {
            let grammar = compile(&case["schema"], Style::WIDEST.with_key_order(key_order));
            if case["unsatisfiable"] == true {
                assert!(matches!(grammar, Err(SchemaError::Unsatisfiable { .. })), "{name}");
                continue;
            }
            let grammar = grammar.unwrap_or_else(|error| panic!("{name}: {error}"));
            texts(&case, "valid")
                .for_each(|text| assert!(accepts(&grammar, text), "{name} rejects {text}"));
            texts(&case, "invalid")
                .for_each(|text| assert!(!accepts(&grammar, text), "{name} accepts {text}"));
        }
    }
}

#[test]
fn a_standard_form_is_final() {
    let options = Options::default();
    for case in cases() {
        let standard = standard_form(&case["schema"], &options);
        assert_eq!(standard_form(&standard, &options), standard, "{}", case["name"]);
    }
}

#[test]
fn walks_are_valid() {
    for case in cases() {
        for style in [Style::default(), Style::WIDEST] {
            let Ok(grammar) = compile(&case["schema"], style) else { continue };
            let is_foreign = |it: &Warning| it.message.contains("pattern is not ECMA");
            if Schema::compile(&case["schema"]).unwrap().assumptions().iter().any(is_foreign) {
                // The judge reads only ECMA-262. Patterns have their own tests.
                continue;
            }
            let judge = judge(&standard_form(&case["schema"], &Options::default()));
            for seed in 0..20 {
                let text = random_text(&grammar, &BYTES, seed).unwrap();
                assert!(
                    judge.is_valid(&serde_json::from_str(&text).unwrap()),
                    "{}: {text}",
                    case["name"]
                );
            }
        }
    }
}

#[test]
fn masks_are_exact_along_every_valid_text() {
    let vocabulary = Vocabulary::new(awkward_tokens(600)).unwrap();
    for case in cases() {
        let Ok(grammar) = compile(&case["schema"], Style::WIDEST) else { continue };
        for text in texts(&case, "valid") {
            let mut matcher = Matcher::new(&grammar, &vocabulary);
            for (at, byte) in text.bytes().enumerate() {
                // The middle of a very long text is like its start.
                if at < 60 || at + 140 > text.len() {
                    let mask = exact_mask(&mut matcher, &vocabulary);
                    mask.unwrap_or_else(|fault| {
                        panic!("{}, byte {at} of {text}: {fault}", case["name"])
                    });
                }
                matcher.accept(byte.into()).unwrap();
            }
        }
    }
}
