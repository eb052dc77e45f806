//! A request body, sent over loopback to a server whose model is noise. It is answered or
//! refused, the server never fails, and an answer that ends its turn follows its format.

use std::io::ErrorKind;
use std::net::SocketAddr;
use std::sync::{Arc, LazyLock, Mutex};
use std::thread;

use molde_server::{Options, Server};
use molde_testkit::scripted::{Rig, Script, Setup, State};
use serde_json::Value;
use ureq::Agent;

use crate::judge::judge;
use crate::parse;

const TEMPLATE: &str =
    include_str!("../../crates/molde-engine/tests/engine/templates/tagged.jinja");

struct Running {
    address: SocketAddr,
    agent: Agent,
    model: Arc<Mutex<State>>,
}

static SERVER: LazyLock<Running> = LazyLock::new(|| {
    let rig = Setup { window: 1200, ..Setup::fitted(TEMPLATE) }.start();
    rig.state().script = Script::Random;
    let Rig { engine, state: model, .. } = rig;
    let server = Server::bind(Options::default().with_address(([127, 0, 0, 1], 0))).unwrap();
    let address = server.address();
    thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(server.run(engine, std::future::pending())).unwrap();
    });
    let agent = Agent::config_builder().http_status_as_error(false).proxy(None).build().into();
    Running { address, agent, model }
});

/// The input is a body for any of the APIs. Every route gets it.
pub fn check(input: &[u8]) -> Option<()> {
    SERVER.model.lock().unwrap().passes.clear();
    let (message, completion) = (post("messages", input), post("chat/completions", input));
    post("messages/count_tokens", input);
    let response = post("responses", input);

    let body = parse(input)?;
    if let Some(reply) = message.as_ref().filter(|reply| reply["stop_reason"] == "end_turn") {
        let text = reply["content"].as_array().unwrap().last().map(|block| &block["text"]);
        check_format(body.pointer("/output_config/format/schema"), text);
    }
    let choice = completion.as_ref().map(|reply| &reply["choices"][0]);
    if let Some(choice) = choice.filter(|choice| choice["finish_reason"] == "stop") {
        let text = Some(&choice["message"]["content"]);
        let is_asked = body["response_format"]["type"] == "json_schema";
        check_format(
            body.pointer("/response_format/json_schema/schema").filter(|_| is_asked),
            text,
        );
    }
    let answer = response.as_ref().filter(|reply| reply["status"] == "completed");
    let item = answer.and_then(|reply| reply["output"].as_array()?.last());
    if let Some(item) = item.filter(|item| item["type"] == "message") {
        check_format(body.pointer("/text/format/schema"), Some(&item["content"][0]["text"]));
    }
    message.or(completion).or(response).map(drop)
}

/// The answer, if there is one. A stream counts as null.
fn post(route: &str, body: &[u8]) -> Option<Value> {
    let attempt = || {
        let request = SERVER.agent.post(format!("http://{}/v1/{route}", SERVER.address));
        let mut response = request.send(body)?;
        Ok((response.status(), response.body_mut().read_to_string()?))
    };
    let (status, text) = loop {
        match attempt() {
            // The fuzzer's timer is a signal.
            Err(ureq::Error::Io(error)) if error.kind() == ErrorKind::Interrupted => {}
            answer => break answer.unwrap(),
        }
    };
    // Chat completions have no other way to say that a turn was cut inside a value.
    let is_cut = text.contains("schema_enforcement_failed");
    assert!(!status.is_server_error() && !text.contains("api_error") || is_cut, "{text}");
    status.is_success().then(|| serde_json::from_str(&text).unwrap_or_default())
}

fn check_format(schema: Option<&Value>, text: Option<&Value>) {
    if let Some(judge) = schema.filter(|schema| !schema.is_null()).and_then(judge) {
        let text = text.and_then(Value::as_str).unwrap();
        assert!(judge.is_valid(&serde_json::from_str(text).unwrap()), "{text}");
    }
}
