//! A stand-in for the Hugging Face hub on loopback, serving the one repository `acme/tiny`.
//!
//! As on the real hub, a small file redirects within the hub, and a large one to another host.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use serde_json::json;
use sha2::{Digest, Sha256};

pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

#[derive(Default)]
pub struct State {
    pub files: Vec<(&'static str, Vec<u8>)>,
    pub fault: Option<Fault>,
    pub requests: Vec<Request>,
    cdn: String,
}

/// How the host of the large files misbehaves.
#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// It hangs up at this offset of the file.
    BreakAt(usize),
    Corrupt,
    IgnoreRange,
    ErrorPage,
}

pub struct Request {
    /// The method and the path.
    pub line: String,
    pub range_start: Option<usize>,
    pub authorized: bool,
}

pub struct MockHub {
    pub endpoint: String,
    state: Arc<Mutex<State>>,
}

impl MockHub {
    pub fn serve(files: Vec<(&'static str, Vec<u8>)>) -> MockHub {
        let state = Arc::new(Mutex::new(State { files, ..State::default() }));
        let [endpoint, cdn] = [(); 2].map(|()| {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let address = format!("http://{}", listener.local_addr().unwrap());
            let state = Arc::clone(&state);
            thread::spawn(move || listener.incoming().for_each(|s| answer(&s.unwrap(), &state)));
            address
        });
        state.lock().unwrap().cdn = cdn;
        MockHub { endpoint, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

fn answer(mut stream: &TcpStream, state: &Mutex<State>) {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let lines: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let header = |prefix: &str| lines.iter().find_map(|line| line.strip_prefix(prefix));
    let request = Request {
        line: lines[0].trim_end_matches(" HTTP/1.1").to_owned(),
        range_start: header("range: bytes=")
            .map(|range| range.trim_end_matches('-').parse().unwrap()),
        authorized: header("authorization: Bearer ").is_some(),
    };

    let mut state = state.lock().unwrap();
    let (status, headers, mut body) = state.respond(&request);
    let length = body.len();
    let head = format!(
        "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {length}\r\n{headers}\r\n"
    );
    match state.fault {
        _ if request.line.starts_with("HEAD") => body.clear(),
        Some(Fault::BreakAt(end)) if request.line.contains("/cdn/") => {
            body.truncate(end.saturating_sub(request.range_start.unwrap_or(0)));
        }
        _ => {}
    }
    state.requests.push(request);
    // The client may hang up on an answer that it does not want.
    let _ = stream.write_all(&[head.as_bytes(), &body].concat());
}

impl State {
    fn respond(&self, request: &Request) -> (u16, String, Vec<u8>) {
        let path = request.line.split_once(' ').unwrap().1;
        let file = |prefix: &str| {
            self.files.iter().find(|(name, _)| path.strip_prefix(prefix) == Some(name))
        };
        if path == "/api/models/acme/tiny/revision/main" {
            let siblings: Vec<_> =
                self.files.iter().map(|(name, _)| json!({"rfilename": name})).collect();
            (200, String::new(), json!({"sha": COMMIT, "siblings": siblings}).to_string().into())
        } else if let Some((name, bytes)) = file(&format!("/acme/tiny/resolve/{COMMIT}/")) {
            let (cdn, size, etag) = (&self.cdn, bytes.len(), sha256(bytes));
            let headers = if name.ends_with(".json") {
                format!("location: /small/{name}\r\n")
            } else {
                format!(
                    "location: {cdn}/cdn/{name}\r\nx-linked-size: {size}\r\nx-linked-etag: \"{etag}\"\r\n"
                )
            };
            (302, headers, Vec::new())
        } else if let Some((_, bytes)) = file("/small/") {
            (200, format!("etag: W/\"{}\"\r\n", &sha256(bytes)[..40]), bytes.clone())
        } else if let Some((_, bytes)) = file("/cdn/") {
            match (self.fault, request.range_start) {
                (Some(Fault::ErrorPage), _) => (503, String::new(), b"<html>Busy</html>".to_vec()),
                (Some(Fault::Corrupt), _) => (200, String::new(), vec![0; bytes.len()]),
                (Some(Fault::IgnoreRange), _) | (_, None) => (200, String::new(), bytes.clone()),
                (_, Some(start)) => (206, String::new(), bytes[start..].to_vec()),
            }
        } else {
            (401, String::new(), Vec::new())
        }
    }
}
