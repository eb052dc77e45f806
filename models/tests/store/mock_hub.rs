//! A stand-in for the Hugging Face hub on loopback, serving the one repository `acme/tiny`.
//!
//! As on the real hub, a small file redirects within the hub, and a large one to another host.
//! It also serves as an HTTP proxy for itself.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use serde_json::json;
use sha2::{Digest, Sha256};

pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
/// The head of the branch `dev` and of pull request 1, where the files are `branch_files`.
pub const BRANCH_COMMIT: &str = "00000000000000000000000000000000000000de";

#[derive(Default)]
pub struct State {
    pub files: Vec<(&'static str, Vec<u8>)>,
    pub branch_files: Vec<(&'static str, Vec<u8>)>,
    pub fault: Option<Fault>,
    /// Each answers one request whose line has this text, with a status and headers.
    pub interruptions: Vec<(&'static str, u16, String)>,
    /// The only token that the hub takes.
    pub token: &'static str,
    /// Whether files are only for those with the token.
    pub is_gated: bool,
    /// A hub to which all requests are sent on.
    pub moved_to: Option<String>,
    pub requests: Vec<Request>,
    endpoint: String,
    cdn: String,
}

/// How the host of the large files misbehaves.
#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// It hangs up at this offset of the file.
    BreakAt(usize),
    /// It hangs up after so many bytes of each answer.
    BreakAfter(usize),
    /// It falls silent at this offset of the file, once.
    StallAt(usize),
    Corrupt,
    IgnoreRange,
    ErrorPage,
}

pub struct Request {
    /// The method and the path.
    pub line: String,
    pub range_start: Option<usize>,
    pub token: Option<String>,
}

pub struct MockHub {
    pub endpoint: String,
    state: Arc<Mutex<State>>,
}

impl MockHub {
    pub fn serve(files: Vec<(&'static str, Vec<u8>)>) -> MockHub {
        let state = Arc::new(Mutex::new(State { files, token: "made-up", ..State::default() }));
        let [endpoint, cdn] = [(); 2].map(|()| {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            let address = format!("http://{}", listener.local_addr().unwrap());
            let state = Arc::clone(&state);
            thread::spawn(move || listener.incoming().for_each(|s| answer(&s.unwrap(), &state)));
            address
        });
        state.lock().unwrap().cdn = cdn;
        state.lock().unwrap().endpoint = endpoint.clone();
        MockHub { endpoint, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Where each request for a large file's content started.
    pub fn transfers(&self) -> Vec<Option<usize>> {
        let state = self.state();
        let transfers = state.requests.iter().filter(|it| it.line.starts_with("GET /cdn/"));
        transfers.map(|request| request.range_start).collect()
    }

    pub fn interrupt(&self, times: usize, line: &'static str, status: u16, headers: &str) {
        self.state().interruptions.extend(vec![(line, status, headers.to_owned()); times]);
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
        token: header("authorization: Bearer ").map(str::to_owned),
    };

    let mut state = state.lock().unwrap();
    let (status, headers, mut body) = state.respond(&request);
    let length = body.len();
    let head = format!(
        "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {length}\r\n{headers}\r\n"
    );
    let (start, mut stalls) = (request.range_start.unwrap_or(0), false);
    match state.fault {
        _ if request.line.starts_with("HEAD") => body.clear(),
        _ if !request.line.contains("/cdn/") => {}
        Some(Fault::BreakAt(end)) => body.truncate(end.saturating_sub(start)),
        Some(Fault::BreakAfter(length)) => body.truncate(length),
        Some(Fault::StallAt(end)) => {
            body.truncate(end.saturating_sub(start));
            (stalls, state.fault) = (true, None);
        }
        _ => {}
    }
    state.requests.push(request);
    drop(state);
    // The client may hang up on an answer that it does not want.
    let _ = stream.write_all(&[head.as_bytes(), &body].concat());
    if stalls {
        let _ = io::copy(&mut stream, &mut io::sink());
    }
}

type Response = (u16, String, Vec<u8>);

fn refusal(status: u16, message: &str) -> Response {
    (status, format!("x-error-message: {message}\r\n"), Vec::new())
}

impl State {
    fn respond(&mut self, request: &Request) -> Response {
        if let Some(at) = self.interruptions.iter().position(|it| request.line.contains(it.0)) {
            let (_, status, headers) = self.interruptions.remove(at);
            return (status, headers, b"<html>Busy</html>".to_vec());
        }
        let target = request.line.split_once(' ').unwrap().1;
        let path = target.trim_start_matches(&self.endpoint).trim_start_matches(&self.cdn);
        if let Some(other) = &self.moved_to {
            return (308, format!("location: {other}{path}\r\n"), Vec::new());
        }
        match &request.token {
            Some(token) if token != self.token => return refusal(401, "Invalid credentials"),
            None if self.is_gated && path.contains("/resolve/") => return refusal(401, "Gated"),
            _ => {}
        }
        let commits = [
            (COMMIT, &["main"][..], &self.files),
            (BRANCH_COMMIT, &["dev", "refs%2Fpr%2F1"], &self.branch_files),
        ];
        let mut responses = commits.into_iter().filter_map(|(commit, names, files)| {
            let revision = path.strip_prefix("/api/models/acme/tiny/revision/");
            if revision.is_some_and(|it| it == commit || names.contains(&it)) {
                let siblings: Vec<_> = files.iter().map(|it| json!({"rfilename": it.0})).collect();
                let listing = json!({"sha": commit, "siblings": siblings});
                return Some((200, String::new(), listing.to_string().into()));
            }
            let (place, name) = path.split_once(&format!("/{commit}/"))?;
            let bytes = &files.iter().find(|file| file.0 == name)?.1;
            self.file(place, &format!("{commit}/{name}"), bytes, request.range_start)
        });
        responses.next().unwrap_or((401, String::new(), Vec::new()))
    }

    fn file(
        &self,
        place: &str,
        name: &str,
        bytes: &[u8],
        start: Option<usize>,
    ) -> Option<Response> {
        let (cdn, size, etag) = (&self.cdn, bytes.len(), sha256(bytes));
        Some(match place {
            "/acme/tiny/resolve" if name.ends_with(".json") => {
                (307, format!("location: /small/{name}\r\n"), Vec::new())
            }
            "/acme/tiny/resolve" => {
                let linked = format!("x-linked-size: {size}\r\nx-linked-etag: \"{etag}\"\r\n");
                (302, format!("location: {cdn}/cdn/{name}\r\n{linked}"), Vec::new())
            }
            "/small" => (200, format!("etag: W/\"{}\"\r\n", &etag[..40]), bytes.to_vec()),
            "/cdn" => match (self.fault, start) {
                (Some(Fault::ErrorPage), _) => (503, String::new(), b"<html>Busy</html>".to_vec()),
                (Some(Fault::Corrupt), _) => (200, String::new(), vec![0; size]),
                (Some(Fault::IgnoreRange), _) | (_, None) => (200, String::new(), bytes.to_vec()),
                (_, Some(start)) => (206, String::new(), bytes[start..].to_vec()),
            },
            _ => return None,
        })
    }
}
