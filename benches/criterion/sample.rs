//! A mask and a draw, beside the forward pass of smollm2-135m that gave the logits.

use std::hint::black_box;

use criterion::Criterion;
use molde::grammar::{Grammar, Mask, Matcher, Schema};
use molde::{Sampler, Sampling, vocabulary_of};
use molde_bench::workload::{Name, Workload, model_file};
use molde_llama::{Context, ContextOptions, Model, Span};

/// Outputs after which the mask is dense and sparse.
const PLACES: [(&str, &str); 2] = [
    ("in a string", r#"{"category": "billing", "customer_name": "Alice"#),
    ("in a number", r#"{"category": "billing", "customer_name": "Alice Moore", "account_id": 48"#),
];

fn main() -> anyhow::Result<()> {
    let mut criterion = Criterion::default().configure_from_args();
    let model = Model::load(model_file("smollm2-135m")?)?;
    let mut context = Context::new(&model, &ContextOptions::default())?;
    let (vocabulary, tickets) = (vocabulary_of(model.tokenizer())?, Workload::new(Name::Tickets)?);
    let grammar = Grammar::json(&Schema::compile(&tickets.schema)?);
    let warm = Sampling::default().with_temperature(0.8).with_seed(1);
    let samplings = [
        ("greedy", Sampling::default()),
        ("temperature", warm),
        ("top-p", warm.with_top_p(0.95)),
        ("top-k and top-p", warm.with_top_k(40).with_top_p(0.95)),
        ("min-p", warm.with_min_p(0.05)),
    ];

    for (place, output) in PLACES {
        let tokens = model.tokenizer().tokenize(&format!("{}\n{output}", tickets.records[0].text));
        context.cut(0, 0)?;
        context.decode(&[Span { sequence: 0, tokens: &tokens, logits: 1 }])?;
        let logits = context.logits(0).unwrap_or_default().to_vec();
        let (mut matcher, mut mask) = (Matcher::new(&grammar, &vocabulary), Mask::new(&vocabulary));
        matcher.accept_bytes(output.as_bytes())?;

        let mut group = criterion.benchmark_group(format!("sample {place}"));
        for (name, sampling) in samplings {
            let mut sampler = Sampler::new(sampling);
            group.bench_function(name, |bencher| {
                bencher.iter(|| {
                    matcher.fill_mask(&mut mask).unwrap();
                    sampler.sample(black_box(&logits), mask.words()).unwrap()
                });
            });
        }
        let last = tokens.len() - 1;
        group.bench_function("forward pass", |bencher| {
            bencher.iter(|| {
                context.cut(0, last).unwrap();
                context
                    .decode(&[Span { sequence: 0, tokens: &tokens[last..], logits: 1 }])
                    .unwrap();
            });
        });
        group.finish();
    }
    criterion.final_summary();
    Ok(())
}
