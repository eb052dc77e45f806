//! Strings that are copied from a text, and the outlook on the next value.

mod support;

use fastrand::Rng;
use molde_grammar::{Grammar, Matcher, Passage, Prospect, Schema, ValueKind, Vocabulary};
use molde_schema::{Options, SchemaError, Style};
use serde_json::{Value, json};
use support::{BYTES, accepts, after, awkward_tokens, exact_mask, judge, schemas};

fn quoting(schema: &Value, texts: &[&str]) -> Result<Grammar, SchemaError> {
    let passage = Passage::new(texts.iter().copied());
    Ok(Grammar::json(&passage.fit(&Schema::compile(schema)?)?).quoting(&passage))
}

/// Words, all that JSON escapes, and characters from anywhere in Unicode.
fn random_passage(random: &mut Rng) -> String {
    const PIECES: [&str; 14] = [
        "a", "ab", "b", " ", " ", "\"", "\\", "\n", "\u{1}", "12", "é", "e\u{301}", "\",",
        "\\u0041",
    ];
    let piece = |_| match random.usize(..PIECES.len() + 3) {
        index if index < PIECES.len() => PIECES[index].to_owned(),
        _ => random.char(..).to_string(),
    };
    (0..20).map(piece).collect()
}

#[test]
fn walks_quote_only_what_the_texts_have_and_meet_no_dead_end() {
    let vocabulary = Vocabulary::new(awkward_tokens(300)).unwrap();
    let mut quotes = 0;
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let texts = [(); 2].map(|()| random_passage(&mut random));
        let mut string = match seed % 4 {
            0 => json!({ "minLength": random.u8(..9), "maxLength": random.u8(9..14) }),
            1 => json!({ "pattern": *random.choice(&["^a.*b$", "\\d", "^[^a]{3}$"]).unwrap() }),
            _ => json!({}),
        };
        (string["type"], string["x-quote"]) = (json!(["string", "null"]), json!(true));
        let schema = json!({
            "type": "object",
            "properties": {
                "quotes": { "type": "array", "items": string, "minItems": 2, "maxItems": 3 },
                "other": schemas::scarce(&mut random, 1),
            },
            "required": ["quotes"],
        });
        let style = if seed % 3 == 0 { Style::WIDEST } else { Style::default() };
        let Ok(compiled) = Schema::compile_with(&schema, &Options::default().with_style(style))
        else {
            continue;
        };
        let passage = Passage::new(texts.iter().map(String::as_str));
        let grammar = Grammar::json(&passage.fit(&compiled).unwrap()).quoting(&passage);

        let (mut matcher, mut output) = (Matcher::with_spans(&grammar, &vocabulary), Vec::new());
        while !matcher.can_stop() && output.len() < 80 {
            let mask = exact_mask(&mut matcher, &vocabulary)
                .unwrap_or_else(|fault| panic!("seed {seed}: {fault} after {output:?}"));
            let token = random.choice(Vec::from_iter(mask.iter())).unwrap();
            matcher.accept(token).unwrap();
            output.extend(vocabulary.text(token).unwrap());
        }
        if matcher.can_stop() {
            assert!(judge(&schema).is_valid(&serde_json::from_slice(&output).unwrap()), "{seed}");
        }
        for span in matcher.spans().unwrap() {
            let is_quote = span.kind == ValueKind::String && span.pointer.starts_with("/quotes/");
            let string = serde_json::from_slice::<String>(&output[span.range]);
            let Some(string) = string.ok().filter(|it| is_quote && !it.is_empty()) else {
                continue;
            };
            let source = span.source.unwrap_or_else(|| panic!("seed {seed}: {string:?}"));
            let characters = Vec::from_iter(texts[source.text].chars());
            assert_eq!(String::from_iter(&characters[source.characters]), string, "seed {seed}");
            quotes += 1;
        }
    }
    assert!(quotes > 150, "only {quotes} quotes were written");
}

#[test]
fn a_quote_is_a_whole_part_of_one_text() {
    let quote = json!({ "type": "string", "x-quote": true });
    let grammar = quoting(&quote, &["Rome or Rouen, 120 km", "東京都 a \"b\"\tc"]).unwrap();
    for (why, text, is_allowed) in [
        ("a later witness", "Rouen", true),
        ("several words", "or Rouen, 120", true),
        ("nothing", "", true),
        ("no spaces between words", "東京", true),
        ("escapes", "\"b\"\tc", true),
        ("half a word", "Ro", false),
        ("the end of a word", "ome", false),
        ("half a number", "12", false),
        ("a space at the end", "Rome ", false),
        ("another case", "rome", false),
        ("across two texts", "c Rome", false),
    ] {
        assert_eq!(accepts(&grammar, &json!(text).to_string()), is_allowed, "{why}");
    }
}

#[test]
fn other_branches_need_not_be_quotes() {
    let schema = json!({ "anyOf": [{ "type": "string", "x-quote": true }, { "const": "Ro" }] });
    let grammar = quoting(&schema, &["Rome"]).unwrap();
    let verdicts = ["\"Rome\"", "\"Ro\"", "\"Rom\""].map(|text| accepts(&grammar, text));
    assert_eq!(verdicts, [true, true, false]);

    let schema = json!({ "prefixItems": [{ "maxLength": 9 }, { "format": "date" }] });
    let compiled = Schema::compile_with(&schema, &Options::default().with_quote(true)).unwrap();
    let grammar = Grammar::json(&compiled).quoting(&Passage::new(["Rome"]));
    assert!(accepts(&grammar, r#"["Rome", "2026-01-31"]"#) && !accepts(&grammar, r#"["Oslo"]"#));
}

#[test]
fn what_the_text_lacks_cannot_be_begun() {
    let email = json!({ "type": "string", "format": "email", "x-quote": true });
    let schema =
        json!({ "type": "object", "properties": { "to": email, "cc": { "items": email } } });
    let grammar = quoting(&schema, &["no address"]).unwrap();
    assert!(after(&grammar, r#"{"t"#).is_none() && after(&grammar, r#"{"cc": [""#).is_none());
    assert!(accepts(
        &quoting(&schema, &["<ana@example.org>"]).unwrap(),
        r#"{"to": "ana@example.org"}"#
    ));

    let schema = json!({ "type": "object", "properties": { "to": email }, "required": ["to"] });
    let error = quoting(&schema, &["no address"]).unwrap_err();
    assert!(matches!(error, SchemaError::NothingToQuote { .. }), "{error}");
    assert_eq!(error.at().path(), "/properties/to");
}

#[test]
fn quotes_that_cannot_be_enforced_are_refused() {
    for (schema, reason) in [
        (json!({ "enum": ["a", "b"], "x-quote": true }), "cannot be quoted"),
        (json!({ "propertyNames": { "x-quote": true } }), "not keys"),
        (json!({ "items": { "items": { "x-quote": true } }, "uniqueItems": true }), "uniqueItems"),
        (json!({ "x-quote": "yes" }), "`true` or `false`"),
    ] {
        let error = Schema::compile(&schema).unwrap_err().to_string();
        assert!(error.contains(reason), "{schema}: {error}");
    }
}

#[test]
fn the_outlook_names_the_next_open_scalar() {
    let schema = json!({
        "type": "object",
        "properties": {
            "fixed": { "const": "x" },
            "a": { "type": "array", "uniqueItems": true, "items": { "enum": ["p", "q", "r\n"] } },
            "b": {
                "type": "object",
                "properties": { "c": { "type": "boolean" }, "d": { "type": ["integer", "null"] } },
                "required": ["c", "d"],
            },
        },
        "required": ["fixed", "a", "b"],
    });
    let grammar = Grammar::json(&Schema::compile(&schema).unwrap());
    let outlook = |text: &str| {
        let mut matcher = Matcher::with_spans(&grammar, &BYTES);
        matcher.accept_bytes(text.as_bytes()).unwrap();
        matcher.outlook().map(|it| (it.prospect, it.keys().join("."), it.options().join(" ")))
    };
    assert_eq!(outlook(""), None);
    for (text, prospect, keys, options) in [
        (r#"[""#, Prospect::Options, "a", r#""p" "q" "r\n""#),
        (r#"["q","#, Prospect::Options, "a", r#""p" "r\n""#),
        ("[]", Prospect::Options, "b.c", "false true"),
        (r#"[], "b": {"c": t"#, Prospect::Described, "b.d", "null"),
    ] {
        let found = outlook(&format!(r#"{{"fixed": "x", "a": {text}"#));
        assert_eq!(found, Some((prospect, keys.into(), options.into())), "{text}");
    }
}
