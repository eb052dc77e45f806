//! The promises, checked on generated schemas. Seeds are fixed, and `MOLDE_SEEDS=FROM..TO` tries others.

mod support;

use std::ops::Range;

use fastrand::Rng;
use molde_grammar::{Grammar, Matcher, Vocabulary, random_text};
use molde_schema::{KeyOrder, SchemaError, Style, Whitespace};
use serde_json::{Value, json};
use support::{BYTES, accepts, awkward_tokens, compile, exact_mask, judge, schemas};

fn seeds(count: u64) -> Range<u64> {
    let Ok(range) = std::env::var("MOLDE_SEEDS") else { return 0..count };
    let (from, to) = range.split_once("..").expect("MOLDE_SEEDS is FROM..TO");
    from.parse().unwrap()..to.parse().unwrap()
}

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
    let (mut valid, mut invalid) = (0, 0);
    for seed in seeds(3000) {
        let mut random = Rng::with_seed(seed);
        let schema = schemas::schema(&mut random);
        let grammar = match compile(&schema, Style::WIDEST) {
            Ok(grammar) => Some(grammar),
            Err(SchemaError::Unsatisfiable { .. }) => None,
            Err(_) => continue,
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
    let vocabulary = Vocabulary::new(awkward_tokens(300)).unwrap();
    for seed in seeds(150) {
        let mut random = Rng::with_seed(seed);
        let schema = json!({ "type": "array", "uniqueItems": true, "items": schemas::scarce(&mut random, 2) });
        let Ok(grammar) = compile(&schema, styles()[seed as usize % 4]) else { continue };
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
            // Later outputs meet the places of earlier ones, by other ways.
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
