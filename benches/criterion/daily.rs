//! A finished job to which ten rows are added at the top, so that every result has to move.
//!
//! The model is scripted and costs next to nothing. `MOLDE_ROWS` gives another size for the larger job.

use std::fs;
use std::path::Path;

use anyhow::Result;
use criterion::{Criterion, SamplingMode};
use molde::{Engine, Format, Request};
use molde_batch::{Fingerprint, Input, Job, Output};
use molde_testkit::scripted::{Script, Setup};
use serde_json::json;

const TEMPLATE: &str = "{% for it in messages %}{{ it.role }}: {{ it.content }}\n{% endfor %}";
const ADDED: u64 = 10;

fn write_tickets(path: &Path, count: u64) -> Result<()> {
    let text = "My card was charged twice for the same order, and nobody answers. ".repeat(3);
    let rows =
        (0..count).rev().map(|number| format!("T{number},2026-05-01,\"{number}: {text}\"\n"));
    Ok(fs::write(path, "id,day,text\n".to_owned() + &String::from_iter(rows))?)
}

/// How many records it had to do.
fn run(engine: &Engine, input: &Path, output: &Path) -> Result<u64> {
    let value = json!({ "topic": "billing", "is_urgent": true, "account": 4821 });
    let request = Request::default().with_format(Format::new(json!({ "const": value })));
    let output = Output::new(output)?;
    let records = Input::new(input, "{text}".parse()?).read(&output)?;
    let job = Job::open(records, request.with_plain(true), output, Fingerprint::default())?;
    job.run(engine, |_| {}).map(|summary| summary.done - summary.resumed).map_err(Into::into)
}

fn main() -> Result<()> {
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    let rig = Setup::fitted(TEMPLATE).start();
    rig.state().script = Script::Random;
    let larger = std::env::var("MOLDE_ROWS").map_or(Ok(100_000), |rows| rows.parse())?;
    let mut group = criterion.benchmark_group("ten more rows");
    group.sampling_mode(SamplingMode::Flat);
    for (mut rows, name) in [(larger / 10, "out.csv"), (larger, "out.csv"), (larger, "out.jsonl")] {
        let folder = tempfile::tempdir()?;
        let [input, output] = ["tickets.csv", name].map(|it| folder.path().join(it));
        write_tickets(&input, rows)?;
        run(&rig.engine, &input, &output)?;
        group.bench_function(format!("{rows} to {name}"), |bencher| {
            let add = || {
                rows += ADDED;
                write_tickets(&input, rows).unwrap();
            };
            let update = |()| assert_eq!(run(&rig.engine, &input, &output).unwrap(), ADDED);
            bencher.iter_batched(add, update, criterion::BatchSize::PerIteration);
        });
    }
    group.finish();
    criterion.final_summary();
    Ok(())
}
