//! The default style leaves each ordinary value within reach, and writes what common parsers read.

mod support;

use molde_grammar::{Matcher, Token, Vocabulary, random_text};
use molde_schema::{KeyOrder, Style};
use serde_json::{Value, json};
use support::{BYTES, accepts, after, awkward_tokens, compile, exact_mask, judge};

#[track_caller]
fn check(schema: &Value, reachable: &[&str], unreachable: &[&str]) {
    let grammar = compile(schema, Style::default()).unwrap();
    reachable.iter().for_each(|text| assert!(accepts(&grammar, text), "{schema} rejects {text}"));
    unreachable.iter().for_each(|text| assert!(!accepts(&grammar, text), "{schema} takes {text}"));
}

#[test]
fn numbers_take_exponents_and_long_runs_of_digits() {
    let id = "1234567890".repeat(4);
    let extremes = ["1.7976931348623157e308", "5e-324", "-0.0"];
    check(&json!({ "type": "number" }), &extremes, &["1.8e308", "-2e308", "1e-400"]);
    check(
        &json!({ "type": "number" }),
        &["5e-5", "5.97E+24", "10e-05", &id, &format!("0.{id}")],
        &[],
    );
    check(&json!({ "type": "integer" }), &[&id, &format!("-{id}")], &["1e3", "1.0", "-0"]);
    check(&json!({ "minimum": 0, "maximum": 1 }), &["1e-8", "100e-6"], &["1e1", "-0"]);
    check(&json!({ "exclusiveMinimum": 0 }), &["1e-300"], &["1e-324", "0e1"]);
    check(&json!({ "multipleOf": 0.01 }), &["19.99", "2.5e3"], &["19.999e1"]);
    check(&json!({ "multipleOf": 1000 }), &["1700000000000000000"], &[]);
    check(&json!({ "enum": [0.001, 0.0001] }), &["1e-4", "0.001"], &["1e-5"]);
}

/// The schema's bounds and the value are both parsed to floats, as JavaScript would.
#[test]
fn numbers_stay_finite_and_in_bounds_as_floats() {
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut end = || f64::from(random.i32(-30..30)) * 10f64.powi(random.i32(-3..3).pow(5));
        let (low, high) = (end(), end());
        let schema = json!({ "type": "number", "exclusiveMinimum": low, "exclusiveMaximum": high });
        let one_sided = json!({ "type": "number", "exclusiveMinimum": low });
        let (schema, high) = if low < high { (schema, high) } else { (one_sided, f64::INFINITY) };
        let grammar = compile(&schema, Style::default()).unwrap();
        for walk in 0..10 {
            let text = random_text(&grammar, &BYTES, 10 * seed + walk).unwrap();
            let number: f64 = text.parse().unwrap();
            assert!(low < number && number < high, "{text} under {schema}");
        }
    }
}

#[test]
fn a_skipped_key_may_still_come_and_a_required_one_keeps_its_place() {
    let any = json!({});
    let properties = json!({ "a": any, "why": any, "b": any, "answer": any });
    check(
        &json!({ "properties": properties, "required": ["answer", "why"] }),
        &[r#"{"why": 1, "answer": 1, "b": 1, "a": 1}"#, r#"{"a": 1, "why": 1, "answer": 1}"#],
        &[r#"{"answer": 1, "why": 1}"#, r#"{"b": 1, "why": 1, "answer": 1}"#],
    );
}

#[test]
fn a_key_that_any_branch_declares_is_reachable() {
    let has = |key: &str, value: Value| json!({ "properties": { key: value } });
    let needs = |key: &str| json!({ "properties": { key: { "type": "null" } }, "required": [key] });
    let pet = |kind: &str| json!({ "properties": { "kind": { "const": kind }, kind: {} }, "required": ["kind"] });
    check(
        &json!({ "properties": { "a": { "const": 1 } }, "anyOf": [{}, has("c", json!({ "const": 1 }))] }),
        &[r#"{"a": 1, "c": 1}"#],
        &[r#"{"d": 1}"#],
    );
    check(
        &json!({ "anyOf": [needs("email"), needs("phone")] }),
        &[r#"{"email": null, "phone": null}"#],
        &[],
    );
    check(
        &json!({ "anyOf": [pet("cat"), pet("dog")] }),
        &[r#"{"kind": "cat", "cat": 1}"#],
        &[r#"{"kind": "cat", "dog": 1}"#],
    );
    let inner = |key| has("in", has(key, json!({})));
    check(
        &json!({ "allOf": [inner("a")], "anyOf": [{}, inner("b")] }),
        &[r#"{"in": {"b": 1, "a": 1}}"#],
        &[],
    );
    check(
        &json!({ "allOf": [needs("a")], "if": needs("a"), "then": has("b", json!({})) }),
        &[r#"{"a": null, "b": 1}"#],
        &[],
    );
    let draft_7 = "http://json-schema.org/draft-07/schema#";
    let beside = json!({ "$schema": draft_7, "$ref": "#/definitions/a", "properties": { "b": {} }, "definitions": { "a": needs("a") } });
    check(&beside, &[r#"{"a": null, "b": 1}"#], &[]);
}

#[test]
fn formats_take_ordinary_values_and_cap_what_runs_away() {
    let long = "a.rather.long.name.of.some.department@subdivision.headquarters.example.org";
    for (format, reachable, unreachable) in [
        (
            "time",
            &["09:30:00Z", "09:30:00.123456789+01:00", "09:30:00.000-03:00"][..],
            &["09:30:00z", "09:30:00.0000000000Z", "09:30:00.000000000-09:30", "23:59:60Z"][..],
        ),
        ("date-time", &["2026-02-25T09:30:00Z"], &["2026-02-25t09:30:00Z", "0000-01-01T00:00:00Z"]),
        ("duration", &["PT90M", "PT31536000S", "P1Y2M3DT4H"], &["P9000000D", "PT9000000000M"]),
        (
            "hostname",
            &["xn--mnchen-3ya.de", "xn--e1afmkfd.xn--p1ai", "xn--4dbrk0ce", "xn--h2brj9c"],
            &["xn--x", "xn--mnchen-3y.de", "xn--hello-txk", "0a.xn--4db", "xn--4db.0a", "ab--c"],
        ),
        ("email", &["info@xn--mnchen-3ya.de", "xn--@example.org"], &["a@xn--x.de"]),
        (
            "idn-email",
            &[
                "michał@example.pl",
                "अजय@डाटा.भारत",
                "دعم@اتصالات.امارات",
                "ก@ไทย.ไทย",
                "𞤀@x.gn",
                long,
            ],
            &["a@-ü.de", "a@Ü.de"],
        ),
        (
            "idn-hostname",
            &[
                "łódź.pl",
                "bürgermeister-müller-stiftung.de",
                "президент.рф",
                "ישראל.com",
                "例え.jp",
            ],
            &["1.ישראל", "aישראל", "\u{94d}a"],
        ),
    ] {
        let grammar = compile(&json!({ "format": format }), Style::default()).unwrap();
        for text in reachable.iter().chain(unreachable) {
            let is_accepted = accepts(&grammar, &json!(text).to_string());
            assert_eq!(is_accepted, reachable.contains(text), "{format}: {text}");
        }
    }
    // The plain spelling gives way where it would leave nothing.
    check(&json!({ "format": "time", "enum": ["23:59:60z"] }), &[r#""23:59:60z""#], &[]);
    check(&json!({ "format": "time", "pattern": "z" }), &[r#""09:30:00z""#], &[]);
}

#[test]
fn a_half_written_punycode_label_has_exact_masks_and_a_valid_end() {
    let pieces = ["-3ya", "3ya.de", "--", ".de\"", "a.", "ya\""];
    let vocabularies = [&[][..], &["xn--x.", "@xn--", "n--9ca\""]].map(|openers| {
        let added = pieces.iter().chain(openers).map(|&text| Token::Text(text.into()));
        let count = if openers.is_empty() { 0 } else { 300 };
        Vocabulary::new(awkward_tokens(count).into_iter().chain(added)).unwrap()
    });
    for seed in 0..60 {
        let (format, start) = [("hostname", "\""), ("email", "\"a@")][seed % 2];
        let schema = json!({ "type": "string", "format": format, "maxLength": 20 + 2 * seed });
        let (grammar, vocabulary) =
            (compile(&schema, Style::WIDEST).unwrap(), &vocabularies[seed / 2 % 2]);
        let (mut matcher, mut text) = (Matcher::new(&grammar, vocabulary), Vec::new());
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let noise = std::iter::repeat_with(|| random.choice(*b"ab39-.xn-").unwrap());
        for byte in start.bytes().chain(*b"xn--").chain(noise.take(seed)) {
            exact_mask(&mut matcher, vocabulary)
                .unwrap_or_else(|it| panic!("{it} after {}", text.escape_ascii()));
            text.extend(matcher.accept_bytes(&[byte]).is_ok().then_some(byte));
        }
        let rest = matcher.completion().unwrap_or_else(|| panic!("{}", text.escape_ascii()));
        text.extend(rest.iter().flat_map(|&token| vocabulary.text(token).unwrap()));
        let value = serde_json::from_slice(&text).unwrap();
        assert!(judge(&schema).is_valid(&value), "{value}");
    }
}

#[test]
fn a_format_that_the_draft_lacks_is_never_relied_on_to_fail() {
    let branches = json!([{ "format": "uuid" }, { "format": "email" }]);
    let schema = json!({ "$schema": "http://json-schema.org/draft-07/schema#", "type": "string", "oneOf": branches });
    let (grammar, judge) = (compile(&schema, Style::default()).unwrap(), judge(&schema));
    for seed in 0..20 {
        let text = random_text(&grammar, &BYTES, seed).unwrap();
        assert!(judge.is_valid(&text.parse().unwrap()), "{text}");
    }
}

#[test]
fn masks_nest_as_deeply_as_parsers_read() {
    let grammar = compile(&json!({}), Style::default().with_key_order(KeyOrder::Any)).unwrap();
    let deepest = "[".repeat(127) + &"]".repeat(127);
    assert!(accepts(&grammar, &deepest) && deepest.parse::<Value>().is_ok());
    assert!(after(&grammar, &"[".repeat(128)).is_none());
}
