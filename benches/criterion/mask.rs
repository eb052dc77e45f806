//! Masks and accepts for one more element, after few and after many: the time should not grow.

use criterion::{BenchmarkId, Criterion, Throughput};
use molde::vocabulary_of;
use molde_bench::workload::model_file;
use molde_grammar::{Grammar, Mask, Matcher, Schema};
use molde_llama::Tokenizer;
use serde_json::{Value, json};

/// A schema, how its output opens, and the text of its `n`th element.
type Growing = (&'static str, Value, &'static str, fn(usize) -> String);

fn outputs() -> [Growing; 7] {
    let unique = |items| json!({ "type": "array", "uniqueItems": true, "items": items });
    let record = json!({
        "type": "object",
        "properties": { "id": { "type": "integer" }, "name": { "type": "string" } },
        "required": ["id", "name"],
    });
    let write_record = |n| format!(r#"{{"id": {n}, "name": "item {n}"}}, "#);
    [
        ("free string", json!({ "type": "string" }), "\"", |n| format!(" word {n}")),
        ("pattern", json!({ "pattern": "^[a-z0-9-]+$" }), "\"", |n| format!("-word{n}")),
        ("objects", json!({ "items": record }), "[", write_record),
        ("map", json!({ "additionalProperties": { "type": "integer" } }), "{", |n| {
            format!(r#""key {n}": 1, "#)
        }),
        ("unique strings", unique(json!({ "type": "string" })), "[", |n| {
            format!(r#""item {n}", "#)
        }),
        ("unique integers", unique(json!({ "type": "integer" })), "[", |n| format!("{n}, ")),
        ("unique objects", unique(record), "[", write_record),
    ]
}

fn main() -> anyhow::Result<()> {
    let mut criterion = Criterion::default().configure_from_args();
    let tokenizer = Tokenizer::load(model_file("smollm2-135m")?)?;
    let vocabulary = vocabulary_of(&tokenizer)?;
    let mut mask = Mask::new(&vocabulary);
    for (name, schema, opening, element) in outputs() {
        let mut group = criterion.benchmark_group(format!("mask {name}"));
        for length in [10, 100, 1000] {
            let mut matcher = Matcher::new(&Grammar::json(&Schema::compile(&schema)?), &vocabulary);
            let text: String = (0..length).map(|n| element(10_000 + n)).collect();
            matcher.accept_bytes(format!("{opening}{text}").as_bytes())?;
            let tokens = tokenizer.tokenize(&element(54_321));
            group.throughput(Throughput::Elements(tokens.len() as u64));
            group.bench_function(BenchmarkId::from_parameter(length), |bencher| {
                bencher.iter(|| {
                    let mut matcher = matcher.clone();
                    for &token in &tokens {
                        matcher.fill_mask(&mut mask).unwrap();
                        matcher.accept(token).unwrap();
                    }
                });
            });
        }
    }
    criterion.final_summary();
    Ok(())
}
