//! The promises that need the generator of schemas and more than the matcher's own crate.

#[allow(dead_code, reason = "the matcher's tests use the rest")]
#[path = "../../crates/molde-grammar/tests/support/schemas.rs"]
mod schemas;

use fastrand::Rng;
use molde_bench::faithful::{Miss, Styles};
use molde_grammar::{Grammar, Matcher, Schema, Vocabulary};
use molde_schema::{Draft, Options, Style, structure};
use serde_json::{Value, json};

#[test]
fn the_default_style_reaches_each_valid_value() {
    let (bytes, mut reached) = (Vocabulary::bytes(), 0);
    for seed in 0..2000 {
        let mut random = Rng::with_seed(seed);
        let schema = schemas::schema(&mut random);
        let Some(mut styles) = Styles::new(&schema, Draft::default(), &bytes) else { continue };
        let judge = jsonschema::validator_for(&schema).unwrap();
        let values = std::iter::repeat_with(|| schemas::value(&mut random, 2)).take(40);
        for value in values.filter(|value| judge.is_valid(value)) {
            match styles.miss(&value) {
                None => reached += 1,
                // Neither is a value of declared keys alone.
                Some((Miss::KeyOfAnotherBranch | Miss::NeedsUndeclaredKey, _)) => {}
                Some(miss) => panic!("seed {seed}: {miss:?} of {value} under {schema}"),
            }
        }
    }
    assert!(reached > 15_000, "only {reached} values were tried");
}

/// The engine's cache has the structure for its key, and compiles nothing else.
#[test]
fn a_schema_means_what_its_structure_does() {
    let bytes = Vocabulary::bytes();
    let options = Options::default().with_style(Style::WIDEST);
    let matcher = |schema: &Value| {
        Schema::compile_with(schema, &options).map(|it| Matcher::new(&Grammar::json(&it), &bytes))
    };
    let (mut compared, mut stripped) = (0, 0);
    for seed in 0..3000 {
        let mut random = Rng::with_seed(seed);
        let mut schema = schemas::schema(&mut random);
        let mut pointers = Vec::new();
        annotate(&mut schema, String::new(), &mut pointers, &mut random);
        schema["$ref"] = format!("#{}", random.choice(pointers).unwrap()).into();
        let key = structure(&schema);
        let (whole, of_key) = (matcher(&schema), matcher(&key));
        assert_eq!(whole.as_ref().err(), of_key.as_ref().err(), "seed {seed}: {schema}");
        let (Ok(whole), Ok(of_key)) = (whole, of_key) else { continue };
        for _ in 0..30 {
            let text = schemas::value(&mut random, 2).to_string().replace("\"b\"", "\"title\"");
            let [a, b] = [&whole, &of_key].map(|start| {
                let mut matcher = start.clone();
                matcher.accept_bytes(text.as_bytes()).is_ok() && matcher.can_stop()
            });
            assert_eq!(a, b, "seed {seed}: {text} under {schema}");
        }
        (compared, stripped) = (compared + 1, stripped + usize::from(key != schema));
    }
    assert!(stripped > 300 && compared > stripped + 300, "{stripped} of {compared} were stripped");
}

/// Gives objects of every kind a `title` that is a schema, or a member that is called like a
/// keyword, and lists their pointers.
fn annotate(value: &mut Value, pointer: String, pointers: &mut Vec<String>, random: &mut Rng) {
    let children: Vec<(String, &mut Value)> = match value {
        Value::Object(members) => {
            let title = json!({ "title": { "type": random.choice(["number", "string"]) } });
            match random.u8(..4) {
                0 if pointer.len() < 40 => members.extend(title.as_object().cloned().unwrap()),
                1 if pointer.len() < 40 => _ = members.entry("properties").or_insert(title),
                _ => {}
            }
            pointers.push(pointer.clone());
            members.iter_mut().map(|(key, child)| (key.replace('%', "%25"), child)).collect()
        }
        Value::Array(items) => (0..).map(|index: u32| index.to_string()).zip(items).collect(),
        _ => Vec::new(),
    };
    for (step, child) in children {
        annotate(child, format!("{pointer}/{step}"), pointers, random);
    }
}
