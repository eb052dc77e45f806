//! Outputs made of several sections, and the matcher's calls beyond masks.

mod support;

use fastrand::Rng;
use molde_grammar::{
    Boundary, Edge, Grammar, GrammarError, Mask, MatchError, Matcher, Schema, Section, Token,
    Vocabulary, random_text,
};
use molde_schema::Style;
use serde_json::{Value, json};
use support::{BYTES, accepts, after, awkward_tokens, compile, exact_mask};

fn literal(text: &str) -> Section {
    Section::Literal(text.to_owned())
}

fn value(schema: Value) -> Section {
    Section::Json(Schema::compile(&schema).unwrap())
}

fn labelled(label: u32, section: Section) -> Section {
    Section::Labelled { label, section: Box::new(section) }
}

/// Free text, and then up to two calls with a value each.
fn turn(opener: Section, schema: Value) -> Grammar {
    let call = Section::Sequence(vec![opener, labelled(1, value(schema)), literal("}\n")]);
    let text = labelled(0, Section::Text { excluding: vec!["<end>".to_owned()] });
    let calls = Section::Repeat { section: Box::new(call), min: 0, max: Some(2) };
    Grammar::new(&Section::Sequence(vec![text, calls])).unwrap()
}

#[test]
fn masks_are_exact_across_boundaries() {
    let vocabulary = Vocabulary::new(awkward_tokens(1500)).unwrap();
    let special = vocabulary.len() as u32 - 2;
    let schemas = [json!({}), json!({ "type": "integer" }), json!({ "items": { "maxLength": 1 } })];
    for seed in 0..90 {
        let opener = if seed % 2 == 0 { literal("<end>") } else { Section::Token(special) };
        let mut matcher = Matcher::new(&turn(opener, schemas[seed % 3].clone()), &vocabulary);
        let mut random = Rng::with_seed(seed as u64);
        for step in 0..24 {
            let mask = exact_mask(&mut matcher, &vocabulary)
                .unwrap_or_else(|fault| panic!("seed {seed}: {fault}"));
            if step == 2
                && (matcher.accept(special).is_ok() || matcher.accept_bytes(b"<end>").is_ok())
            {
                continue;
            }
            let plan = matcher.completion().unwrap();
            assert_eq!(matcher.valid_prefix(&plan), plan.len(), "seed {seed}");
            let planned = plan.first().copied().filter(|_| random.bool());
            matcher
                .accept(planned.or(random.choice(mask.iter().collect::<Vec<_>>())).unwrap())
                .unwrap();
        }
    }
}

#[test]
fn text_that_may_be_a_marker_is_held_back() {
    let grammar = turn(literal("<end>"), json!({ "type": "array" }));
    let edge = |label, edge, offset| Boundary { label, edge, offset };
    let undecided = after(&grammar, "hi<en").unwrap();
    assert_eq!(undecided.settled().bytes, 2);
    assert_eq!(undecided.preferred().boundaries, [edge(0, Edge::Start, 0), edge(0, Edge::End, 5)]);
    assert_eq!(after(&grammar, "hi<ent").unwrap().settled().bytes, 6);

    let called = after(&grammar, r#"hi<end>["<end>"]"#).unwrap().settled();
    let expected = [
        edge(0, Edge::Start, 0),
        edge(0, Edge::End, 2),
        edge(1, Edge::Start, 7),
        edge(1, Edge::End, 16),
    ];
    assert_eq!(called.boundaries, expected);
    assert!(accepts(&grammar, "<end>[]}\n<end>[]}\n"));
    assert!(after(&grammar, "<end>[]}\n<end>[]}\n<").is_none());
}

#[test]
fn impossible_sections_are_refused() {
    let repeat = |section, min, max| Section::Repeat { section: Box::new(section), min, max };
    for section in [
        Section::Choice(vec![]),
        repeat(literal("a"), 2, Some(1)),
        Section::Text { excluding: vec![String::new()] },
    ] {
        assert!(matches!(Grammar::new(&section), Err(GrammarError::Impossible(_))), "{section:?}");
    }
    assert_eq!(
        Grammar::new(&repeat(literal(""), u32::MAX, None)).unwrap_err(),
        GrammarError::TooLarge
    );
    let endless_nothing = Grammar::new(&repeat(literal(""), 0, None)).unwrap();
    assert_eq!(random_text(&endless_nothing, &BYTES, 0).unwrap(), "");
}

#[test]
fn the_default_style_forces_punctuation_and_keys() {
    let schema = json!({
        "type": "object",
        "properties": { "naïve": { "enum": ["yes", "yet"] }, "id": { "type": "integer" }, "ok": { "const": true } },
        "required": ["naïve", "id", "ok"],
    });
    let grammar = compile(&schema, Style::default()).unwrap();
    for (text, forced) in [
        ("", r#"{"naïve": "ye"#),
        (r#"{"naïve": "yes"#, r#"", "id": "#),
        (r#"{"naïve": "yes", "id": 1"#, ""),
        (r#"{"naïve": "yes", "id": 1,"#, r#" "ok": true}"#),
    ] {
        assert_eq!(
            after(&grammar, text).unwrap().forced_bytes(),
            forced.as_bytes(),
            "after {text}"
        );
    }
}

#[test]
fn forced_tokens_leave_a_tail_that_a_longer_token_could_span() {
    let texts = ["{\"", "a", "\":", " ", " \"", " \"x", "{", "\""];
    let vocabulary = Vocabulary::new(texts.map(|text| Token::Text(text.into()))).unwrap();
    let schema =
        json!({ "type": "object", "properties": { "a": { "type": "string" } }, "required": ["a"] });
    let matcher = Matcher::new(&compile(&schema, Style::default()).unwrap(), &vocabulary);
    assert_eq!(matcher.forced_tokens(|_| vec![6, 7, 1, 2, 4]), [6, 7, 1, 2]);
    assert_eq!(
        matcher.forced_tokens(|_| vec![3, 0, 1, 2, 4]),
        [0, 1, 2],
        "a tokenizer that adds a space"
    );
}

#[test]
fn a_rejected_token_changes_nothing_and_checkpoints_go_back() {
    let grammar = compile(&json!({ "type": "integer", "maximum": 120 }), Style::default()).unwrap();
    let mut matcher = after(&grammar, "12").unwrap();
    let checkpoint = matcher.checkpoint();
    assert!(matcher.can_stop() && !matcher.must_stop());
    assert_eq!(matcher.accept(b'1'.into()), Err(MatchError::TokenRejected(b'1'.into())));
    assert_eq!(matcher.accept(9999), Err(MatchError::TokenRejected(9999)));
    assert_eq!(matcher.valid_prefix(&[b'0'.into(), 256, b'0'.into()]), 2);

    matcher.accept(b'0'.into()).unwrap();
    assert!(matcher.must_stop());
    matcher.rollback(&checkpoint);
    assert!(!matcher.must_stop());
    matcher.reset();
    assert!(!matcher.can_stop());
}

#[test]
fn masks_say_when_they_cannot_be_given() {
    let vocabulary = Vocabulary::new([Token::Text(b"t".into()), Token::End]).unwrap();
    let mut matcher =
        Matcher::new(&compile(&json!({ "const": true }), Style::default()).unwrap(), &vocabulary);
    assert!(matches!(matcher.fill_mask(&mut []), Err(MatchError::MaskTooShort { needed: 1, .. })));
    let mut wide = [u32::MAX; 3];
    matcher.fill_mask(&mut wide).unwrap();
    assert_eq!(wide, [1, 0, 0]);

    matcher.accept(0).unwrap();
    assert_eq!(matcher.fill_mask(&mut Mask::new(&vocabulary)), Err(MatchError::EmptyMask));
}
