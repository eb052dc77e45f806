//! What each style allows, and the prefixes that must be refused because they lead nowhere.

mod support;

use molde_grammar::{Matcher, Vocabulary, random_text};
use molde_schema::{KeyOrder, Style, Whitespace};
use serde_json::{Value, json};
use support::{BYTES, accepts, after, awkward_tokens, compile, exact_mask, judge};

#[test]
fn prefixes_without_a_future_are_refused() {
    let unique = |items| json!({ "type": "array", "uniqueItems": true, "items": items });
    let closed = |properties| json!({ "type": "object", "properties": properties, "additionalProperties": false });
    let pair = json!({ "allOf": [closed(json!({ "a": { "enum": [1, 2] }, "b": { "const": 0 } }))], "required": ["a", "b"] });
    // Each prefix is alive until its last byte.
    for (why, schema, dead) in [
        (
            "no room for the required key",
            json!({ "required": ["z"], "maxProperties": 1 }),
            r#"{"a"#,
        ),
        (
            "no room for its dependency",
            json!({ "allOf": [closed(json!({ "a": {}, "b": {} }))], "dependentRequired": { "b": ["a"] }, "maxProperties": 1 }),
            r#"{"b"#,
        ),
        ("the word is used", unique(json!({ "enum": ["read", "write"] })), r#"["read", "r"#),
        ("all words are used", unique(json!({ "enum": ["a"] })), r#"["a","#),
        (
            "the pattern is used up",
            unique(json!({ "pattern": "^a[bc]$|^d$" })),
            r#"["ab", "ac", "a"#,
        ),
        (
            "the number is used",
            unique(json!({ "type": "integer", "minimum": 10, "maximum": 20 })),
            "[20, 2",
        ),
        ("the object could only repeat", unique(pair), r#"[{"a": 1, "b": 0}, {"a": 1"#),
        (
            "the inner array could only repeat",
            unique(json!({ "maxItems": 1, "items": { "const": true } })),
            "[[true], [t",
        ),
        (
            "no room for what it must contain",
            json!({ "contains": { "const": 1 }, "maxItems": 2 }),
            "[0, 2",
        ),
        (
            "no even length fits",
            json!({ "pattern": "^(ab)*$|^ccc$", "minLength": 3, "maxLength": 3 }),
            r#""a"#,
        ),
        (
            "no multiple starts so",
            json!({ "type": "integer", "multipleOf": 25, "minimum": 1, "maximum": 99 }),
            "3",
        ),
        ("not a leap year", json!({ "format": "date" }), r#""2023-02-29"#),
    ] {
        let grammar = compile(&schema, Style::default()).unwrap();
        assert!(after(&grammar, &dead[..dead.len() - 1]).is_some(), "{why}: refused too early");
        assert!(after(&grammar, dead).is_none(), "{why}: {dead}");
    }
}

#[test]
fn undeclared_keys_stay_where_the_declared_ones_never_end() {
    let schema =
        json!({ "type": "object", "minProperties": 1, "properties": { "next": { "$ref": "#" } } });
    let grammar = compile(&schema, Style::default()).unwrap();
    assert!(accepts(&grammar, r#"{"next": {"end": 1}}"#));
    random_text(&grammar, &BYTES, 0).unwrap();
}

#[test]
fn a_pasted_definition_keeps_its_own_draft() {
    let old = json!({ "$schema": "http://json-schema.org/draft-04/schema#", "items": { "type": "integer" } });
    let schema = json!({ "prefixItems": [{ "$ref": "#/$defs/old" }, { "type": "integer" }], "$defs": { "old": old } });
    let grammar = compile(&schema, Style::WIDEST).unwrap();
    assert!(accepts(&grammar, "[[1], 1.0]"));
    assert!(!accepts(&grammar, "[[1.0], 1]"));
}

#[test]
fn a_unique_item_with_several_rules_is_completed() {
    let rules = json!([{ "required": ["first"] }, { "required": ["second"] }]);
    let schema = json!({ "uniqueItems": true, "items": { "anyOf": rules } });
    let grammar = compile(&schema, Style::WIDEST).unwrap();
    for text in ["[{", r#"[{"first": 0}, {"#] {
        let completion = after(&grammar, text).unwrap().completion();
        assert!(completion.is_some_and(|tokens| tokens.len() < 40), "after {text}");
    }
}

#[test]
fn unique_items_compare_values_not_texts() {
    let grammar = compile(&json!({ "uniqueItems": true }), Style::WIDEST).unwrap();
    for text in [
        "[1, 1.0]",
        "[100, 1e2]",
        "[0, -0]",
        r#"["a", "\u0061"]"#,
        r#"[{"a": 1, "b": []}, {"b": [], "a": 1.0}]"#,
    ] {
        assert!(!accepts(&grammar, text), "{text}");
    }
    assert!(accepts(&grammar, r#"[1, "1", [1], [[1]], {"1": 1}, true, [1, 1]]"#));
}

#[test]
fn styles_choose_among_the_valid_texts() {
    let object = json!({ "properties": { "a": { "type": "integer" }, "b": { "type": "string" } }, "required": ["b"] });
    let default = Style::default();
    let ordered = |key_order| default.with_key_order(key_order);
    let long_gap = format!("[{}]", " ".repeat(65));
    for (schema, style, yes, no) in [
        (&object, default, r#"{"a": 1, "b": ""}"#, r#"{"a":1,"b":""}"#),
        (&object, default, r#"{"b": "", "a": 1}"#, r#"{"a": 1}"#),
        (&object, default, r#"{"b": "\u00e9\/"}"#, r#"{"\u0062": ""}"#),
        (&object, default, r#"{"a": -1, "b": ""}"#, r#"{"a": -0, "b": ""}"#),
        (&object, default, r#"{"a": 10, "b": ""}"#, r#"{"a": 1.0, "b": ""}"#),
        (&object, default, r#"{"b": ""}"#, r#"{"b": "", "c": 1}"#),
        (&object, ordered(KeyOrder::RequiredFirst), r#"{"b": "", "a": 1}"#, r#"{"a": 1, "b": ""}"#),
        (&object, ordered(KeyOrder::Any), r#"{"b": "", "a": 1}"#, r#"{"b": "", "b": ""}"#),
        (&object, default.with_whitespace(Whitespace::Compact), r#"{"b":""}"#, r#"{"b": ""}"#),
        (&object, Style::WIDEST, "{\n\t\"c\" : 1, \"\\u0062\":\"\",\"a\":1.0e1 }", r#" {"b": ""}"#),
        (&json!({}), Style::WIDEST, &long_gap.replacen(' ', "", 1), &long_gap),
        (&json!({ "type": "object" }), default, r#"{"any": 1}"#, r#"{"any": 1, "any": 1}"#),
        (
            &json!({ "properties": { "a": {} }, "minProperties": 2 }),
            default,
            r#"{"a": 1, "b": 1}"#,
            r#"{"a": 1}"#,
        ),
        (
            &json!({ "exclusiveMaximum": 0.75 }),
            default,
            "0.7499999999999999",
            "0.74999999999999999",
        ),
        (&json!({ "type": "integer", "format": "uint8" }), default, "255", "256"),
    ] {
        let grammar = compile(schema, style).unwrap();
        assert!(accepts(&grammar, yes), "{schema} in {style:?} rejects {yes}");
        assert!(!accepts(&grammar, no), "{schema} in {style:?} accepts {no}");
    }
}

#[test]
fn every_format_takes_its_examples_and_gives_valid_walks() {
    for (format, yes, no) in [
        ("date", "2024-02-29", "2100-02-29"),
        ("time", "23:59:60Z", "12:00:00"),
        ("date-time", "2030-06-01T08:00:00.5+05:30", "2030-06-01 08:00:00Z"),
        ("duration", "P1Y2M3DT4H", "PT"),
        ("uuid", "123e4567-e89b-12d3-a456-426614174000", "123e4567"),
        ("ipv4", "192.168.0.1", "192.168.0.01"),
        ("ipv6", "::ffff:1.2.3.4", "1::2::3"),
        ("hostname", "a-b.example.org", "-a.org"),
        ("idn-hostname", "bücher.example", "a..b"),
        ("email", "first.last+tag@example.org", "a..b@example.org"),
        ("idn-email", "josé@bücher.example", "josé"),
        ("uri", "https://user@[::1]:80/a%20b?q#f", "/relative"),
        ("uri-reference", "../a?b", "a b"),
        ("iri", "https://例え.jp/ü", "//例え.jp"),
        ("iri-reference", "/ü#é", "\\\\\\\\host"),
        ("uri-template", "/users{/id}{?a,b*}", "/{unclosed"),
        ("json-pointer", "/a~1b/0", "/a~2"),
        ("relative-json-pointer", "1/a", "01/a"),
        ("regex", "^(a|[0-9]+){1,3}$", "(unclosed"),
    ] {
        let schema = json!({ "type": "string", "format": format });
        let grammar = compile(&schema, Style::WIDEST).unwrap();
        assert!(accepts(&grammar, &format!("\"{yes}\"")), "{format} rejects {yes}");
        assert!(!accepts(&grammar, &format!("\"{no}\"")), "{format} accepts {no}");

        // The judge is built without IDNA, and takes any text for a format that it lacks.
        let is_judged =
            !judge(&schema).is_valid(&serde_json::from_str(&format!("\"{no}\"")).unwrap());
        let negated = is_judged.then(|| json!({ "type": "string", "not": { "format": format } }));
        for schema in negated.into_iter().chain([schema]) {
            let Ok(grammar) = compile(&schema, Style::WIDEST) else { continue };
            let judge = judge(&schema);
            for seed in 0..150 {
                let text = random_text(&grammar, &BYTES, seed).unwrap();
                assert!(
                    judge.is_valid(&serde_json::from_str(&text).unwrap()),
                    "{text} under {schema}"
                );
            }
        }
    }
}

#[test]
fn wide_unions_of_objects_compile() {
    let closed = |n| json!({ "type": "object", "properties": { format!("k{n}"): { "type": "null" } }, "additionalProperties": false });
    let nested =
        |inner, _| json!({ "type": "array", "items": { "oneOf": [inner, { "type": "null" }] } });
    let deep: Value = (0..12).map(|n| (format!("p{n}"), (0..10).fold(closed(n), nested))).collect();
    let extension = |n| json!({ "allOf": [{ "properties": deep }], "type": "object", "required": [format!("k{n}")] });
    for (why, branches, yes, no) in [
        ("one optional key each", (0..30).map(closed).collect::<Value>(), r#"{"k29":null}"#, "{}"),
        (
            "a large common base",
            (0..6).map(extension).collect(),
            r#"{"k5":1}"#,
            r#"{"k0":1,"k5":1}"#,
        ),
    ] {
        let grammar = compile(&json!({ "oneOf": branches }), Style::WIDEST).expect(why);
        assert!(accepts(&grammar, yes) && !accepts(&grammar, no), "{why}");
    }
}

#[test]
fn masks_leave_out_what_only_a_used_up_language_has() {
    let vocabulary = Vocabulary::new(awkward_tokens(1200)).unwrap();
    let few = json!({ "pattern": "^[aéx]b?$", "not": { "enum": ["é", "éb", "a", "ab"] } });
    let schema = json!({ "type": "string", "anyOf": [few, { "pattern": "^(è|ac)" }] });
    let mut matcher = Matcher::new(&compile(&schema, Style::default()).unwrap(), &vocabulary);
    exact_mask(&mut matcher, &vocabulary).unwrap();
    matcher.accept_bytes(b"\"").unwrap();
    exact_mask(&mut matcher, &vocabulary).unwrap();
}

#[test]
fn completions_search_only_where_an_end_can_be() {
    let step = json!({ "type": "integer", "multipleOf": 0.123456789 });
    for (schema, prefix, has_end) in [
        (step, "1234.5", true),
        (json!({ "type": "string", "minLength": 20_000 }), "", true),
        (json!({ "type": "string", "minLength": 9007199254740993_u64 }), "\"a", false),
    ] {
        let mut matcher = after(&compile(&schema, Style::WIDEST).unwrap(), prefix).unwrap();
        let tokens = matcher.completion();
        tokens.iter().flatten().for_each(|&token| matcher.accept(token).unwrap());
        assert_eq!((tokens.is_some(), matcher.can_stop()), (has_end, has_end), "{schema}");
    }
}
