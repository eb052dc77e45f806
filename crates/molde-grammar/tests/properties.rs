//! The promises, checked on generated schemas. Seeds are fixed, and `MOLDE_SEEDS=FROM..TO` tries others.

mod support;

use fastrand::Rng;
use molde_grammar::{Edge, Grammar, Matcher, Schema, Section, Vocabulary, random_text};
use molde_schema::{KeyOrder, Options, SchemaError, Style, Whitespace};
use serde_json::{Value, json};
use support::{BYTES, accepts, awkward_tokens, compile, exact_mask, judge, schemas, seeds};

fn styles() -> [Style; 4] {
    [
        Style::default(),
        Style::WIDEST,
        Style::default().with_whitespace(Whitespace::Compact).with_key_order(KeyOrder::Any),
        Style::WIDEST.with_key_order(KeyOrder::Declared),
    ]
}

/// Runs `check` on each generated schema that compiles, and makes sure that most do.
fn for_each_grammar(count: u64, mut check: impl FnMut(u64, &Value, &Grammar)) {
    let mut compiled = 0;
    for seed in seeds(count) {
        let schema = schemas::schema(&mut Rng::with_seed(seed));
        if let Ok(grammar) = compile(&schema, styles()[seed as usize % 4]) {
            compiled += 1;
            check(seed, &schema, &grammar);
        }
    }
    assert!(compiled >= seeds(count).count() / 2, "only {compiled} schemas compiled");
}

#[test]
fn accepts_exactly_the_valid_values() {
    let (mut valid, mut invalid, mut refused) = (0, 0, 0);
    for seed in seeds(3000) {
        let mut random = Rng::with_seed(seed);
        let schema = schemas::schema(&mut random);
        let grammar = match compile(&schema, Style::WIDEST) {
            Ok(grammar) => Some(grammar),
            Err(SchemaError::Unsatisfiable { .. }) => None,
            Err(_) => {
                refused += 1;
                continue;
            }
        };
        let judge = judge(&schema);
        for _ in 0..60 {
            let value = schemas::value(&mut random, 2);
            let is_accepted =
                grammar.as_ref().is_some_and(|grammar| accepts(grammar, &value.to_string()));
            assert_eq!(is_accepted, judge.is_valid(&value), "seed {seed}: {value} under {schema}");
            *(if is_accepted { &mut valid } else { &mut invalid }) += 1;
        }
    }
    assert!(valid > invalid / 10 && invalid > valid / 10, "{valid} valid and {invalid} invalid");
    assert!(refused <= seeds(3000).count() / 20, "{refused} schemas were refused");
}

#[test]
fn walks_end_in_valid_values() {
    for_each_grammar(2000, |seed, schema, grammar| {
        let judge = judge(schema);
        for walk in 0..4 {
            let text = random_text(grammar, &BYTES, 4 * seed + walk)
                .unwrap_or_else(|error| panic!("seed {seed}: {error} under {schema}"));
            let value: Value = serde_json::from_str(&text).unwrap();
            assert!(judge.is_valid(&value), "seed {seed}: {text} under {schema}");
        }
    });
}

/// Walks by single bytes of a small alphabet soon use up the few values that these items have.
#[test]
fn unique_containers_have_no_dead_end() {
    let (vocabulary, mut compiled) = (Vocabulary::new(awkward_tokens(300)).unwrap(), 0);
    for seed in seeds(150) {
        let mut random = Rng::with_seed(seed);
        let schema = json!({ "type": "array", "uniqueItems": true, "items": schemas::scarce(&mut random, 2) });
        let Ok(grammar) = compile(&schema, styles()[seed as usize % 4]) else { continue };
        compiled += 1;
        let (mut matcher, mut text) = (Matcher::new(&grammar, &vocabulary), Vec::new());
        for step in 0..150 {
            let fail = |fault: &str| -> ! {
                panic!("seed {seed}: after `{}`, {fault}, under {schema}", text.escape_ascii())
            };
            if step % 5 == 0 {
                exact_mask(&mut matcher, &vocabulary).unwrap_or_else(|fault| fail(&fault));
            }
            let allows = |byte: &&u8| matcher.valid_prefix(&[(**byte).into()]) == 1;
            let tame = random
                .choice(b",,,,ab012\":[]{}truefals ".iter().filter(allows).collect::<Vec<_>>());
            let next =
                tame.map(|&byte| byte.into()).or_else(|| matcher.completion()?.first().copied());
            match next {
                _ if matcher.must_stop() => break,
                Some(token)
                    if vocabulary.text(token) == Some(b"]")
                        && ends(&matcher, token)
                        && matcher.valid_prefix(&[b','.into()]) == 1 => {}
                Some(token) => {
                    text.extend_from_slice(vocabulary.text(token).unwrap());
                    matcher.accept(token).unwrap();
                }
                None => fail("there is no way on"),
            }
        }
        let rest = matcher
            .completion()
            .unwrap_or_else(|| panic!("seed {seed}: `{}` under {schema}", text.escape_ascii()));
        text.extend(rest.iter().flat_map(|&token| vocabulary.text(token).unwrap()));
        assert!(judge(&schema).is_valid(&serde_json::from_slice(&text).unwrap()), "seed {seed}");
    }
    assert!(compiled >= seeds(150).count() / 2, "only {compiled} schemas compiled");
}

fn ends(matcher: &Matcher, token: u32) -> bool {
    let mut fork = matcher.clone();
    fork.accept(token).is_ok() && fork.can_stop()
}

#[test]
fn masks_equal_accepting_each_token() {
    let tokens = awkward_tokens(1200);
    // With no cache, with one that keeps dropping its entries, and with room for all.
    let sizes = [0, 1 << 17, Vocabulary::DEFAULT_CACHE_BYTES];
    let vocabularies = sizes.map(|size| Vocabulary::with_cache(tokens.clone(), size).unwrap());
    for_each_grammar(300, |seed, schema, grammar| {
        let vocabulary = &vocabularies[seed as usize % 3];
        let (mut matcher, mut text) = (Matcher::new(grammar, vocabulary), Vec::new());
        let mut random = Rng::with_seed(seed);
        for step in 1..60 {
            // Later outputs meet the positions of earlier ones, by other ways.
            if step % 25 == 0 || matcher.must_stop() {
                matcher.reset();
                text.clear();
            }
            let mask = exact_mask(&mut matcher, vocabulary).unwrap_or_else(|fault| {
                panic!("seed {seed}: after `{}`, {fault}, under {schema}", text.escape_ascii())
            });
            // Short tokens of few letters lead to repeats, which is where masks are hard.
            let is_tame = |token: &u32| {
                vocabulary
                    .text(*token)
                    .is_some_and(|t| t.len() < 3 && t.iter().all(|b| b"ab01\",:[]{}".contains(b)))
            };
            let tame = random.choice(mask.iter().filter(is_tame).collect::<Vec<_>>());
            let token = tame
                .filter(|_| random.u8(..5) > 0)
                .or(random.choice(mask.iter().collect::<Vec<_>>()))
                .unwrap();
            let Some(bytes) = vocabulary.text(token) else { break };
            text.extend_from_slice(bytes);
            matcher.accept(token).unwrap();
        }
    });
    for (size, vocabulary) in sizes.into_iter().zip(vocabularies) {
        assert!((size.min(1)..=size).contains(&vocabulary.cached_bytes()), "a cache of {size}");
    }
}

#[test]
fn spans_hold_the_values_at_their_pointers() {
    fn count(value: &Value) -> usize {
        let items = value.as_array().into_iter().flatten();
        1 + items
            .chain(value.as_object().into_iter().flat_map(|it| it.values()))
            .map(count)
            .sum::<usize>()
    }
    for_each_grammar(400, |seed, _, grammar| {
        let text = random_text(grammar, &BYTES, seed).unwrap();
        let mut matcher = Matcher::with_spans(grammar, &BYTES);
        matcher.accept_bytes(text.as_bytes()).unwrap();
        let (spans, whole) = (matcher.spans().unwrap(), text.parse::<Value>().unwrap());
        assert_eq!(spans.len(), count(&whole), "seed {seed}: {text}");
        for span in spans {
            let part = &text[span.range];
            assert_eq!(part, part.trim(), "seed {seed}: {text}");
            assert_eq!(
                part.parse().ok().as_ref(),
                whole.pointer(&span.pointer),
                "seed {seed}: {text}"
            );
        }
    });
}

/// A tree of sections. Each JSON value is labelled with the index of its schema in `written`.
fn section(random: &mut Rng, depth: u32, special: u32, written: &mut Vec<Value>) -> Section {
    let mut inner = |random: &mut Rng| section(random, depth - 1, special, written);
    match random.u8(..if depth == 0 { 5 } else { 9 }) {
        0 => Section::Literal(random.choice(["a", "ab", "{\"", "}\n", "1", "é"]).unwrap().into()),
        1 => Section::Token(special),
        2 => {
            Section::Text { excluding: vec![random.choice(["ab", "{\"", "<end>"]).unwrap().into()] }
        }
        3 | 4 => loop {
            let schema = schemas::schema(random);
            let options = Options::default().with_style(styles()[random.usize(..4)]);
            if let Ok(compiled) = Schema::compile_with(&schema, &options) {
                written.push(schema);
                let (label, section) = (written.len() as u32 - 1, Section::Json(compiled).into());
                break Section::Labelled { label, section };
            }
        },
        5 | 6 => Section::Sequence((0..3).map(|_| inner(random)).collect()),
        7 => Section::Choice((0..2).map(|_| inner(random)).collect()),
        _ => Section::Repeat { section: inner(random).into(), min: random.u32(..2), max: Some(2) },
    }
}

#[test]
fn grammars_of_sections_keep_the_promises() {
    let vocabulary = Vocabulary::new(awkward_tokens(400)).unwrap();
    let (special, mut judged) = (vocabulary.len() as u32 - 2, 0);
    for seed in seeds(300) {
        let (mut random, mut schemas) = (Rng::with_seed(seed), Vec::new());
        let grammar = Grammar::new(&section(&mut random, 2, special, &mut schemas)).unwrap();
        let (mut matcher, mut text) = (Matcher::new(&grammar, &vocabulary), Vec::new());
        let mut settled = matcher.settled();
        for _ in 0..12 {
            let mask = exact_mask(&mut matcher, &vocabulary).unwrap_or_else(|fault| {
                panic!("seed {seed}: after `{}`, {fault}", text.escape_ascii())
            });
            let planned = matcher.completion().unwrap().first().copied().filter(|_| random.bool());
            let token = planned.or(random.choice(mask.iter().collect::<Vec<_>>())).unwrap();
            matcher.accept(token).unwrap();
            text.extend(vocabulary.text(token).unwrap_or_default());
            let before = std::mem::replace(&mut settled, matcher.settled());
            let has_grown = settled.boundaries.starts_with(&before.boundaries);
            assert!(has_grown && settled.bytes >= before.bytes, "seed {seed}");
        }
        for token in matcher.completion().unwrap() {
            matcher.accept(token).unwrap();
            text.extend(vocabulary.text(token).unwrap_or_default());
        }
        assert!(matcher.can_stop(), "seed {seed}");
        for [start, end] in matcher.preferred().boundaries.as_chunks().0 {
            assert_eq!((start.edge, end.edge), (Edge::Start, Edge::End), "seed {seed}");
            let value = serde_json::from_slice(&text[start.offset..end.offset]).unwrap();
            assert!(judge(&schemas[start.label as usize]).is_valid(&value), "seed {seed}: {value}");
            judged += 1;
        }
    }
    assert!(judged >= seeds(300).count() / 3, "only {judged} values were written");
}
