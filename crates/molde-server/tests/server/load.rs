//! A bounded load run: 500 requests from 32 clients. A tenth leave, and a tenth are malformed.
//!
//! Every schema requires its request's own number, so a reply that reached the wrong client, or
//! was made with another's grammar, is invalid.

use std::env;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Instant;

use molde_engine::EngineOptions;
use molde_server::Options;
use serde_json::{Value, json};

use crate::support::client::{CHAT, Client, MESSAGES, events_of, json_of};
use crate::support::start;
use crate::{body, output_config};

const REQUESTS: usize = 500;
const CLIENTS: usize = 32;

/// What the second half of the run may add to the first half's peak of resident memory.
const MOST_GROWTH_KIB: usize = 16 << 10;

/// Slots outnumber what the KV cache can hold, so requests also wait for room in it.
#[test]
fn on_a_scripted_model() {
    let options = EngineOptions::default().with_parallel(8).with_context(1024);
    let server = start(options, Options::default());
    // Other tests share this process, so its memory says nothing.
    run(&server.client, || {});
}

#[test]
#[ignore = "takes minutes; `make load` runs it"]
fn on_the_real_binary() {
    let binary = env::var_os("MOLDE_BINARY").expect("MOLDE_BINARY names the executable");
    let mut command = Command::new(binary);
    command.args("serve --model smollm2-135m --port 0 --parallel 8 --quiet".split(' '));
    let child = command.env_remove("MOLDE_API_KEY").stderr(Stdio::piped()).spawn();
    let mut server = KillOnDrop(child.unwrap());
    let mut notes = BufReader::new(server.0.stderr.take().unwrap()).lines().map(Result::unwrap);
    let address = notes.find_map(|note| note.split_once(" at http://")?.1.parse().ok());

    let samples = Mutex::new(Vec::new());
    let sample = || samples.lock().unwrap().push(resident_kib(server.0.id()));
    run(&Client::new(address.expect("the server starts")), sample);
    let samples = samples.into_inner().unwrap();
    println!("resident MiB: {:?}", samples.iter().map(|kib| kib >> 10).collect::<Vec<_>>());
    let (early, late) = samples.split_at(samples.len() / 2);
    assert!(*late.iter().max().unwrap() <= early.iter().max().unwrap() + MOST_GROWTH_KIB);
}

/// Calls `at_each_tenth` after each tenth of the requests.
fn run(client: &Client, at_each_tenth: impl Fn() + Sync) {
    let (started, next, done) = (Instant::now(), AtomicUsize::new(0), AtomicUsize::new(0));
    let work = || {
        while let number @ ..REQUESTS = next.fetch_add(1, Ordering::Relaxed) {
            match number % 10 {
                3 => leave(client, number),
                7 => send_malformed(client, number),
                _ => complete(client, number),
            }
            if (done.fetch_add(1, Ordering::Relaxed) + 1).is_multiple_of(REQUESTS / 10) {
                at_each_tenth();
            }
        }
    };
    thread::scope(|scope| (0..CLIENTS).for_each(|_| _ = scope.spawn(work)));

    // A request can go back from its slot to the queue, so both must be empty on the same page.
    let page = client.wait_until(|page| page.sum("queue_depth") + page.sum("busy_slots") == 0);
    let replies = page.sum("replies_total");
    let cancelled = page.sum(r#"unanswered_total{cause="cancelled"}"#);
    println!("{replies} replies and {cancelled} cancelled in {:.0?}", started.elapsed());
    // A scripted model is so fast that it can fill its context before a client has left.
    let outran = page.sum(r#"replies_total{stop_reason="model_context_window_exceeded"}"#);
    let expected = (REQUESTS * 8 / 10, REQUESTS / 10);
    assert_eq!((replies - outran, cancelled + outran), expected, "{}", page.0);
    assert!(cancelled > 0, "{}", page.0);
}

fn schema(number: usize) -> Value {
    let answers = [
        json!({ "enum": ["low", "medium", "high"] }),
        json!({ "type": "integer", "minimum": number, "maximum": 2 * number + 9 }),
        json!({ "type": "string", "minLength": 2, "maxLength": 8 }),
        json!({ "type": "string", "pattern": "^[A-Z]{3}$" }),
        json!({ "type": "string", "format": "date" }),
        json!({ "type": "array", "items": { "type": "boolean" }, "minItems": 1, "maxItems": 3 }),
        json!({ "anyOf": [{ "type": "null" }, { "const": { "deep": [number] } }] }),
    ];
    json!({
        "type": "object",
        "properties": { "answer": answers[number % answers.len()], "n": { "const": number } },
        "required": ["answer", "n"],
        "additionalProperties": false,
    })
}

/// Asks for a value as a format of either API or as a tool's input, streamed or not.
fn complete(client: &Client, number: usize) {
    let (schema, is_streamed) = (schema(number), (number / 10).is_multiple_of(2));
    // The last two are where the JSON is in a whole reply, and in an event.
    let (path, mut fields, stop, whole, piece) = match number % 3 {
        0 => {
            let fields = json!({ "output_config": output_config(&schema) });
            (MESSAGES, fields, "end_turn", "/content/0/text", "/delta/text")
        }
        1 => {
            let fields = json!({
                "tools": [{ "name": "answer", "strict": true, "input_schema": schema }],
                "tool_choice": { "type": "any", "disable_parallel_tool_use": true },
            });
            (MESSAGES, fields, "tool_use", "/content/0/input", "/delta/partial_json")
        }
        _ => {
            let named = json!({ "name": "answer", "schema": schema });
            let fields =
                json!({ "response_format": { "type": "json_schema", "json_schema": named } });
            (CHAT, fields, "stop", "/choices/0/message/content", "/choices/0/delta/content")
        }
    };
    (fields["stream"], fields["max_tokens"]) = (is_streamed.into(), 200.into());
    let response = client.post(path, body(fields));
    assert_eq!(response.status(), 200, "request {number}");
    let (parts, place) = if is_streamed {
        (events_of(response).collect(), piece)
    } else {
        (vec![json_of(response)], whole)
    };
    let stops = ["/stop_reason", "/delta/stop_reason", "/choices/0/finish_reason"];
    let stopped = parts.iter().flat_map(|part| stops.map(|at| part.pointer(at))).flatten();
    assert_eq!(stopped.filter_map(Value::as_str).collect::<Vec<_>>(), [stop], "request {number}");

    let pieces = parts.iter().filter_map(|part| part.pointer(place));
    let text: String = pieces.map(|it| it.as_str().map_or(it.to_string(), str::to_owned)).collect();
    let judge = jsonschema::options().should_validate_formats(true).build(&schema).unwrap();
    assert!(judge.is_valid(&serde_json::from_str(&text).unwrap()), "request {number}: {text}");
}

/// Leaves a reply that could not end soon, either before it starts or in the middle.
fn leave(client: &Client, number: usize) {
    let schema = json!({ "type": "string", "minLength": 50_000 });
    let config = output_config(&schema);
    let request = body(json!({ "output_config": config, "stream": true, "max_tokens": 8000 }));
    let response = client.post(MESSAGES, request);
    assert_eq!(response.status(), 200, "request {number}");
    if (number / 10).is_multiple_of(2) {
        assert!(events_of(response).any(|event| event["type"] == "content_block_delta"));
    }
}

fn send_malformed(client: &Client, number: usize) {
    let impossible = json!({ "type": "integer", "minimum": number, "maximum": 0 });
    let requests = [
        (MESSAGES, "{\"messages\": [".to_owned()),
        (MESSAGES, "[".repeat(10_000)),
        (MESSAGES, body(json!({ "max_tokens": "many" }))),
        (MESSAGES, body(json!({ "output_config": output_config(&impossible) }))),
        (CHAT, body(json!({ "messages": [{ "role": "robot" }] }))),
    ];
    let (path, request) = &requests[number / 10 % requests.len()];
    assert_eq!(client.post(path, request).status(), 400, "request {number}");
}

fn resident_kib(process: u32) -> usize {
    let ps = Command::new("ps").args(["-o", "rss=", "-p", &process.to_string()]).output().unwrap();
    String::from_utf8(ps.stdout).unwrap().trim().parse().unwrap()
}

struct KillOnDrop(Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
