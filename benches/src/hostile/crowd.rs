//! A plain request to a real server, while four other clients keep it busy.
//!
//! Any four clients slow it down, since the model's passes are shared. So the same clients also
//! send harmless schemas, to tell that from what the hostile ones add.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;
use molde::{Engine, EngineOptions};
use molde_server::{Options, Server};
use serde_json::{Value, json};

use super::schemas::FAMILIES;

const CLIENTS: usize = 4;

/// A body for each seed.
type Traffic = fn(u64) -> Value;

pub(super) fn run(model: &str, timings: u64, seed: u64) -> Result<String> {
    let engine = Engine::load(molde::store().fetch(model, |_| {})?, EngineOptions::default())?;
    let server = Server::bind(Options::default().with_address(([127, 0, 0, 1], 0)))?;
    let url = format!("http://{}/v1/messages", server.address());
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let (keep_serving, stopped) = tokio::sync::oneshot::channel::<()>();
    let serving =
        thread::spawn(move || runtime.block_on(server.run(engine, async { _ = stopped.await })));

    let crowds: [(&str, Option<Traffic>); 4] = [
        ("Nobody", None),
        ("80 tools that are each too complex, new each time", Some(complex_tools)),
        ("Harmless schemas", Some(harmless)),
        ("Hostile schemas", Some(hostile)),
    ];
    let mut table = "| Four clients send | Median, ms | Slowest, ms |\n|---|---|---|\n".to_owned();
    for (name, traffic) in crowds {
        let times = time_beside(&url, traffic, timings, seed)?;
        let [median, slowest] = [times.len() / 2, times.len() - 1].map(|at| times[at].as_millis());
        table += &format!("| {name} | {median} | {slowest} |\n");
    }
    drop(keep_serving);
    serving.join().ok().transpose()?;
    Ok(table)
}

/// The times of the plain request, ascending.
fn time_beside(
    url: &str,
    traffic: Option<Traffic>,
    timings: u64,
    seed: u64,
) -> Result<Vec<Duration>> {
    let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
    let agent: ureq::Agent = config.build().into();
    let post = |body: &Value| agent.post(url).send(body.to_string()).map(|it| it.status().as_u16());
    let (is_over, next_seed) = (AtomicBool::new(false), AtomicU64::new(seed));
    thread::scope(|scope| {
        for traffic in [traffic; CLIENTS].into_iter().flatten() {
            let (is_over, next_seed, post) = (&is_over, &next_seed, &post);
            scope.spawn(move || {
                while !is_over.load(Ordering::Relaxed) {
                    // A refusal is as good as an answer to this client.
                    let _ = post(&traffic(next_seed.fetch_add(1, Ordering::Relaxed)));
                }
            });
        }
        let time = |number| {
            let start = Instant::now();
            let status = post(&plain(number))?;
            ensure!(status == 200, "the plain request got status {status}");
            Ok(start.elapsed())
        };
        // The first reads the schema into the cache, and gives the crowd time to gather.
        let times: Result<Vec<_>> = (0..=timings.max(1)).map(time).collect();
        is_over.store(true, Ordering::Relaxed);
        let mut times = times?.split_off(1);
        times.sort_unstable();
        Ok(times)
    })
}

fn with_format(prompt: &str, schema: Value) -> Value {
    json!({
        "max_tokens": 40,
        "messages": [{ "role": "user", "content": prompt }],
        "output_config": { "format": { "type": "json_schema", "schema": schema } },
        "hide_schema": true,
    })
}

fn plain(number: u64) -> Value {
    let properties = json!({ "name": { "type": "string" }, "age": { "type": "integer" } });
    let schema = json!({ "type": "object", "properties": properties, "required": ["name", "age"] });
    with_format(&format!("Extract the person: Ann Lee is {} years old.", 20 + number), schema)
}

fn harmless(seed: u64) -> Value {
    with_format(&format!("Go on from {seed}."), json!({ "type": "array", "minItems": 40 }))
}

fn hostile(seed: u64) -> Value {
    let (_, family) = FAMILIES[seed as usize % FAMILIES.len()];
    let mut body = with_format(&format!("Go on from {seed}."), family(&mut Rng::with_seed(seed)));
    body["finish"] = (seed / FAMILIES.len() as u64 % 2 == 1).into();
    body
}

fn complex_tools(seed: u64) -> Value {
    let tool = |number| {
        let text = json!({ "pattern": format!("^[ab]*a[ab]{{30}}{seed}x{number}$") });
        let schema = json!({ "type": "object", "properties": { "a": text } });
        json!({ "name": format!("t{number}"), "strict": number == 79, "input_schema": schema })
    };
    let mut body = harmless(seed);
    body["tools"] = (0..80).map(tool).collect();
    body
}
