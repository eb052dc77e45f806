//! A blocking HTTP client that takes no status for an error.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::Value;
use ureq::http::Response;
use ureq::{Agent, Body};

pub const MESSAGES: &str = "/v1/messages";
pub const CHAT: &str = "/v1/chat/completions";
pub const RESPONSES: &str = "/v1/responses";

/// Only ends a test that hangs.
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Client {
    pub address: SocketAddr,
    agent: Agent,
}

impl Client {
    pub fn new(address: SocketAddr) -> Self {
        let config = Agent::config_builder().http_status_as_error(false).proxy(None);
        Self { address, agent: config.timeout_global(Some(PATIENCE)).build().into() }
    }

    pub fn get(&self, path: &str, headers: &[(&str, &str)]) -> Response<Body> {
        let request = self.agent.get(format!("http://{}{path}", self.address));
        headers.iter().fold(request, |it, (name, value)| it.header(*name, *value)).call().unwrap()
    }

    pub fn post(&self, path: &str, body: impl AsRef<[u8]>) -> Response<Body> {
        self.agent.post(format!("http://{}{path}", self.address)).send(body.as_ref()).unwrap()
    }

    /// What a browser asks before a page may post with these headers.
    pub fn preflight(&self, path: &str, origin: &str, headers: &str) -> Response<Body> {
        let request = self.agent.options(format!("http://{}{path}", self.address));
        let request =
            request.header("origin", origin).header("access-control-request-method", "POST");
        request.header("access-control-request-headers", headers).call().unwrap()
    }

    /// Sends a request of this stated length, and leaves its socket for the caller to close.
    pub fn open(&self, path: &str, length: usize, body: &str) -> TcpStream {
        let mut socket = TcpStream::connect(self.address).unwrap();
        let head = format!("POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}");
        socket.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        socket
    }

    pub fn metrics(&self) -> Metrics {
        Metrics(self.get("/metrics", &[]).into_body().read_to_string().unwrap())
    }

    /// The first page of metrics that meets the condition.
    #[track_caller]
    pub fn wait_until(&self, condition: impl Fn(&Metrics) -> bool) -> Metrics {
        let deadline = Instant::now() + PATIENCE / 10;
        loop {
            let page = self.metrics();
            if condition(&page) {
                return page;
            }
            assert!(Instant::now() < deadline, "gave up waiting, at:\n{}", page.0);
            thread::sleep(Duration::from_millis(10));
        }
    }

    #[track_caller]
    pub fn wait_for(&self, name: &str, expected: usize) -> Metrics {
        self.wait_until(|page| page.sum(name) == expected)
    }
}

/// One page of `/metrics`. The engine's figures on it are all from the same moment.
pub struct Metrics(pub String);

impl Metrics {
    /// The sum of the samples whose lines begin with `molde_` and this text.
    pub fn sum(&self, name: &str) -> usize {
        let lines = self.0.lines().filter(|line| line.starts_with(&format!("molde_{name}")));
        lines.map(|line| line.rsplit_once(' ').unwrap().1.parse::<usize>().unwrap()).sum()
    }
}

pub fn json_of(response: Response<Body>) -> Value {
    serde_json::from_reader(response.into_body().into_reader()).unwrap()
}

pub fn lines_of(response: Response<Body>) -> impl Iterator<Item = String> {
    BufReader::new(response.into_body().into_reader()).lines().map(Result::unwrap)
}

/// The data of each event of a stream. `[DONE]` becomes a string.
pub fn events_of(response: Response<Body>) -> impl Iterator<Item = Value> {
    lines_of(response).filter_map(|line| match line.strip_prefix("data: ")? {
        "[DONE]" => Some("[DONE]".into()),
        data => Some(serde_json::from_str(data).unwrap()),
    })
}
