//! Objects in notations other than JSON keep the same promises.

mod support;

use std::sync::LazyLock;

use fastrand::Rng;
use molde_grammar::ValueSyntax::{CompactJson, Delimited, Json, Python, Text};
use molde_grammar::{
    Form, Grammar, GrammarError, Layout, Matcher, Notation, Passage, Schema, Section, Symbol,
    Token, TokenId, ValueSyntax, Vocabulary,
};
use molde_schema::{KeyOrder, Options, Style};
use serde_json::{Value, json};
use support::{BYTES, after, awkward_tokens, exact_mask, judge, schemas, seeds};

const fn form(
    before: &'static str,
    value: ValueSyntax<'static>,
    after: &'static str,
) -> Form<'static> {
    Form { before, value, after }
}

const TAGS: Layout = Layout {
    open: "",
    before_key: "<k=",
    forms: &[form(">", Python, "</v>"), form(">", Text, "</v>")],
    separator: "",
    close: "</c>",
};

const TYPED: Layout = Layout {
    open: "\n",
    forms: &[form(" s>", Text, "§"), form(" j>", Json, "§"), form(" j>![", Text, "]]§")],
    separator: "\n",
    ..TAGS
};

const PYTHON: Layout = Layout {
    open: "(",
    before_key: "",
    forms: &[form("=", Python, "")],
    separator: ", ",
    close: ")",
};

const BRACES: Layout = Layout {
    open: "{",
    before_key: "",
    forms: &[form(":", Delimited("§"), "")],
    separator: ",",
    close: "}",
};

const COMPACT: Layout =
    Layout { before_key: "\"", forms: &[form("\":", CompactJson, "")], ..BRACES };

const LAYOUTS: [Layout; 5] = [TAGS, TYPED, PYTHON, BRACES, COMPACT];

/// The awkward tokens, and some that straddle the markup above. The last but one is special.
static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(|| {
    let pieces = Vec::from_iter(
        "<k= > </v> </v>< </v </c> k= /c> s> j> ![ ]] § ( ) = ' \\' \\x \" { } : , a b ab 1 True None [ ]"
            .split(' ')
            .chain(["\n", " ", ", "]),
    );
    let mut random = Rng::with_seed(3);
    let text = |_| {
        let text = (0..random.usize(1..6)).map(|_| *random.choice(&pieces).unwrap());
        Token::Text(String::from_iter(text).into())
    };
    let mut tokens = awkward_tokens(200);
    tokens.splice(256..256, (0..700).map(text));
    Vocabulary::new(tokens).unwrap()
});

/// With a `token`, that stands for each `§`.
fn notation(layout: &Layout, token: Option<TokenId>) -> Notation {
    let spell = |character: char| match token.filter(|_| character == '§') {
        Some(token) => vec![Symbol::Token(token)],
        None => character.to_string().bytes().map(Symbol::Byte).collect(),
    };
    Notation::new(layout, |text| text.chars().flat_map(spell).collect()).unwrap()
}

fn compile(schema: &Value) -> Option<Schema> {
    let style = Style::default().with_key_order(KeyOrder::Any);
    Schema::compile_with(schema, &Options::default().with_style(style)).ok()
}

fn grammar(schema: &Value, layout: &Layout) -> Grammar {
    Grammar::new(&Section::Notated(compile(schema).unwrap(), notation(layout, None))).unwrap()
}

fn transcribed(matcher: &Matcher) -> Value {
    serde_json::from_slice(&matcher.preferred_transcript(0)).unwrap()
}

#[test]
fn texts_are_read_as_the_schema_means_them() {
    let [any, string, integer] =
        [json!({}), json!({ "type": "string" }), json!({ "type": "integer" })];
    let listed = json!({ "enum": ["x</v><y"] });
    let long = json!({ "type": "string", "minLength": 3 });
    for (layout, a, text, expected) in [
        (TAGS, &string, "<k=a>12</v></c>", Some(json!("12"))),
        (TAGS, &integer, "<k=a>12</v></c>", Some(json!(12))),
        (TAGS, &any, "<k=a>12</v></c>", Some(json!(12))),
        (TAGS, &any, "<k=a>12 Elm St</v></c>", Some(json!("12 Elm St"))),
        (TAGS, &any, "<k=a>None</v></c>", Some(json!(null))),
        (TAGS, &any, "<k=a>\"q\"</v></c>", Some(json!("\"q\""))),
        (TAGS, &any, "<k=a>[\"q\" or so</v></c>", Some(json!("[\"q\" or so"))),
        (TAGS, &any, "<k=a>[1, {'k': \"</v>\"}]</v></c>", Some(json!([1, { "k": "</v>" }]))),
        (TAGS, &string, "<k=a> \\n\n\u{1}é\t</v></c>", Some(json!(" \\n\n\u{1}é\t"))),
        (TAGS, &string, "<k=a></v> <k=b></c></v></c>", Some(json!("</v> <k=b></c>"))),
        (TAGS, &string, "<k=a></v></c>", Some(json!(""))),
        (TAGS, &listed, "<k=a>x</v><y</v></c>", Some(json!("x</v><y"))),
        (TAGS, &string, "<k=a>x</v><y</v></c>", None),
        (TAGS, &string, "<k=a>x</v><k=a>y</v></c>", None),
        (TAGS, &integer, "<k=a>1.5</v></c>", None),
        (TAGS, &long, "<k=a>x</v></c>", None),
        (TAGS, &string, "</c>", None),
        (TYPED, &any, "\n<k=a s>12§</c>", Some(json!("12"))),
        (TYPED, &any, "\n<k=a j>12§</c>", Some(json!(12))),
        (TYPED, &any, "\n<k=a j>![§]]§</c>", Some(json!("§"))),
        (TYPED, &integer, "\n<k=a s>12§</c>", None),
        (PYTHON, &any, r#"(a='it\'s "\x01\\')"#, Some(json!("it's \"\u{1}\\"))),
        (PYTHON, &any, "(a=\"a', b=')\n\")", Some(json!("a', b=')\n"))),
        (PYTHON, &any, "(a=[True, false, -1e-05])", Some("[true, false, -1e-05]".parse().unwrap())),
        (PYTHON, &any, "(a=(1, 2))", None),
        (
            BRACES,
            &any,
            "{a:[§x,\"}§,{k:{},j:None}]}",
            Some(json!(["x,\"}", { "k": {}, "j": null }])),
        ),
        (BRACES, &string, "{a:\"x\"}", None),
        (COMPACT, &any, r#"{"a":{"k":["x, y",1]}}"#, Some(json!({ "k": ["x, y", 1] }))),
    ] {
        let schema = json!({ "type": "object", "properties": { "a": a }, "required": ["a"] });
        let matcher = after(&grammar(&schema, &layout), text).filter(Matcher::can_stop);
        assert_eq!(matcher.map(|it| transcribed(&it)["a"].take()), expected, "{text}");
    }
}

#[test]
fn what_is_written_is_read_back() {
    let schema = json!({ "type": "object" });
    for seed in seeds(400) {
        let (mut random, layout) = (Rng::with_seed(seed), &LAYOUTS[seed as usize % 5]);
        let text = "'\"\\ \u{1}<k=, )}";
        let value =
            json!({ "a": schemas::value(&mut random, 3), "b": text, "c": [{ text: text }] });
        let compact = Options::default().with_style(Style::WIDEST);
        let compiled = Schema::compile_with(&schema, &compact).unwrap();
        let symbols =
            notation(layout, None).write(&compiled, value.to_string().as_bytes()).unwrap();
        let written = String::from_utf8(Symbol::text_of(&symbols).unwrap()).unwrap();
        let matcher = after(&grammar(&schema, layout), &written).expect(&written);
        assert_eq!(transcribed(&matcher), value, "{written}");
    }
}

#[test]
fn walks_have_exact_masks_and_end_in_valid_objects() {
    let (vocabulary, mut walked) = (&*VOCABULARY, 0);
    for seed in seeds(500) {
        let mut random = Rng::with_seed(seed);
        let mut schema = schemas::schema(&mut random);
        if seed % 3 > 0 {
            let (definitions, b) = (schema["$defs"].clone(), schemas::scarce(&mut random, 2));
            let properties = json!({ "a": schema, "ab": b, "b": { "maxLength": seed % 40 } });
            schema = json!({ "properties": properties, "required": ["a"], "$defs": definitions });
        }
        let token = (seed % 2 == 0).then_some(vocabulary.len() as TokenId - 2);
        let notation = notation(&LAYOUTS[seed as usize % 5], token);
        let section = compile(&schema).map(|compiled| Section::Notated(compiled, notation));
        let Some(Ok(grammar)) = section.as_ref().map(Grammar::new) else { continue };
        walked += 1;

        let (mut matcher, mut text) = (Matcher::new(&grammar, vocabulary), Vec::new());
        let (mut streamed, mut plan) = (Vec::new(), matcher.completion().unwrap());
        for step in 0.. {
            let case = format!("seed {seed}, after `{}`, under {schema}", text.escape_ascii());
            if matcher.must_stop() {
                assert!(judge(&schema).is_valid(&transcribed(&matcher)), "{case}");
                break;
            }
            let mut token = plan.remove(0);
            if step < 30 {
                let mask = exact_mask(&mut matcher, vocabulary).expect(&case);
                let other = random.choice(Vec::from_iter(mask.iter())).unwrap();
                let mut fork = matcher.clone();
                fork.accept(other).unwrap();
                let longer = fork.completion().unwrap_or_else(|| {
                    panic!("`{}` {case}", vocabulary.text(other).unwrap_or_default().escape_ascii())
                });
                if random.u8(..3) > 0 {
                    (token, plan) = (other, longer);
                }
            }
            matcher.accept(token).expect(&case);
            text.extend(vocabulary.text(token).unwrap_or("§".as_bytes()));
            streamed.extend(matcher.settled_transcript(streamed.len()));
        }
        assert_eq!(streamed, matcher.preferred_transcript(0), "seed {seed}");
    }
    assert!(walked >= seeds(500).count() / 2, "only {walked} schemas have objects");
}

#[test]
fn quotes_come_from_the_text() {
    let source = "ab \"a\" <b>\n1, a\\b (ab)";
    let quote = json!({ "type": "string", "x-quote": true, "minLength": 1 });
    let properties = json!({ "a": quote, "b": { "anyOf": [quote, { "pattern": "^1+$" }] } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["a"] });
    let passage = Passage::new([source]);
    let fitted = passage.fit(&compile(&schema).unwrap()).unwrap();
    let mut finished = 0;
    for seed in seeds(60) {
        let section = Section::Notated(fitted.clone(), notation(&LAYOUTS[seed as usize % 5], None));
        let grammar = Grammar::new(&section).unwrap().quoting(&passage);
        let (mut matcher, mut random) = (Matcher::new(&grammar, &VOCABULARY), Rng::with_seed(seed));
        for _ in 0..60 {
            let mask =
                exact_mask(&mut matcher, &VOCABULARY).unwrap_or_else(|it| panic!("{seed}: {it}"));
            matcher.accept(random.choice(Vec::from_iter(mask.iter())).unwrap()).unwrap();
        }
        if matcher.can_stop() {
            let span = matcher.spans().unwrap().into_iter().find(|it| it.pointer == "/a").unwrap();
            assert_eq!(
                transcribed(&matcher)["a"],
                source[span.source.unwrap().characters],
                "{seed}"
            );
            finished += 1;
        }
    }
    assert!(finished >= 20, "only {finished} walks ended");
}

#[test]
fn spans_cover_values_and_not_their_markup() {
    let (schema, text) = (json!({ "type": "object" }), "<k=a>é x</v><k=b>[12, 'y']</v></c>");
    let mut matcher = Matcher::with_spans(&grammar(&schema, &TAGS), &BYTES);
    matcher.accept_bytes(text.as_bytes()).unwrap();
    let spans = matcher.spans().unwrap();
    let found = Vec::from_iter(spans[1..].iter().map(|it| (&*it.pointer, &text[it.range.clone()])));
    assert_eq!(found, [("/a", "é x"), ("/b", "[12, 'y']"), ("/b/0", "12"), ("/b/1", "'y'")]);
}

#[test]
fn what_cannot_be_written_is_refused() {
    let spell = |text: &str| text.bytes().map(Symbol::Byte).collect();
    for layout in [Layout { close: "", ..PYTHON }, Layout { forms: &TAGS.forms[1..], ..TAGS }] {
        assert!(matches!(Notation::new(&layout, spell), Err(GrammarError::Impossible(_))));
    }
    let array = compile(&json!({ "type": "array" })).unwrap();
    let section = Section::Notated(array, notation(&TAGS, None));
    assert!(matches!(Grammar::new(&section), Err(GrammarError::Impossible(_))));
}
