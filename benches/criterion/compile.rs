//! From a parsed schema to shapes, and to the refusal of a hostile one.

use std::hint::black_box;

use criterion::Criterion;
use molde_grammar::Schema;
use serde_json::{Value, json};

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    let variant = |tag: usize| {
        json!({
            "type": "object",
            "properties": { "kind": { "const": format!("kind {tag}") }, "size": { "type": "integer" } },
            "required": ["kind", "size"],
        })
    };
    let rule = |tag: usize| json!({ "if": { "properties": { "kind": { "const": tag } } }, "then": { "required": [format!("field {tag}")] } });
    let choice = |tag: usize| json!({ "anyOf": [{ "required": [format!("a{tag}")] }, { "required": [format!("b{tag}")] }] });
    let parse = |text| serde_json::from_str::<Value>(text).unwrap();
    let schemas = [
        ("a contact", parse(include_str!("../../examples/contact.json"))),
        ("nested calls", parse(include_str!("../data/calls.schema.json"))),
        (
            "5,000 enum members",
            json!({ "enum": (0..5000).map(|n| format!("item {n}")).collect::<Value>() }),
        ),
        ("oneOf of 50 tagged objects", json!({ "oneOf": (0..50).map(variant).collect::<Value>() })),
        (
            "125 conditionals",
            json!({ "type": "object", "allOf": (0..125).map(rule).collect::<Value>() }),
        ),
        ("refusing 2^40 alternatives", json!({ "allOf": (0..40).map(choice).collect::<Value>() })),
        ("refusing an exploding pattern", json!({ "pattern": "^[ab]*a[ab]{30}$" })),
    ];
    let mut group = criterion.benchmark_group("compile");
    group.sample_size(10);
    for (name, schema) in &schemas {
        assert_eq!(Schema::compile(schema).is_err(), name.starts_with("refusing"), "{name}");
        group.bench_function(*name, |bencher| bencher.iter(|| Schema::compile(black_box(schema))));
    }
    group.finish();
    criterion.final_summary();
}
