//! What happens around every request: its id, the access checks, its error's form, and its record.
//!
//! A record is made exactly once, when the last holder of the exchange lets go. For a stream that
//! is when it ends or its client leaves.

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use axum::extract::{MatchedPath, Request, State};
use axum::http::HeaderValue;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use molde::{Event, Stats, StopReason, Unenforced, Usage};

use crate::fault::{Api, Fault};
use crate::routes;
use crate::service::Service;

/// The status, by nginx's convention, of a request whose client left before the end.
const CLIENT_LEFT: u16 = 499;

/// The unenforced keywords that one line of the log names.
const MOST_LOGGED: usize = 20;

/// What became of one request. It holds nothing of the prompt or the reply.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Record {
    /// The `request-id` that the client was given.
    pub id: String,
    /// The pattern of the route, or `other` for a path that has none.
    pub route: String,
    /// The HTTP status. A stream that failed after its 200 has its error's, and a request whose
    /// client left has 499.
    pub status: u16,
    /// From the request's headers to the end of the response.
    pub duration: Duration,
    /// `None` unless generation came to a stop.
    pub generation: Option<Generation>,
    /// What was left out of its tools' schemas.
    pub unenforced: Vec<Unenforced>,
}

/// The part of a [`Record`] that comes from the reply.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Generation {
    /// Why it stopped.
    pub stop_reason: StopReason,
    /// The tokens that it read and wrote.
    pub usage: Usage,
    /// How long it took.
    pub stats: Stats,
}

/// One line for a log.
impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, route, status, duration, generation, unenforced } = self;
        write!(f, "{id} {route} status={status} seconds={:.3}", duration.as_secs_f64())?;
        generation.map_or(Ok(()), |Generation { stop_reason: stop, usage, .. }| {
            let (input, cached) = (usage.input_tokens, usage.cache_read_input_tokens);
            write!(f, " stop={stop} input={input} cached={cached} output={}", usage.output_tokens)
        })?;
        // A pointer holds the client's keys, so it is quoted and escaped.
        for Unenforced { tool, pointer, .. } in unenforced.iter().take(MOST_LOGGED) {
            write!(f, " unenforced={:?}", format!("{tool}#{pointer:.200}"))?;
        }
        match unenforced.len().saturating_sub(MOST_LOGGED) {
            0 => Ok(()),
            more => write!(f, " more_unenforced={more}"),
        }
    }
}

/// A request under way.
pub(crate) struct Exchange {
    pub service: Arc<Service>,
    pub id: String,
    started: Instant,
    progress: Mutex<Progress>,
    route: String,
}

#[derive(Default)]
struct Progress {
    status: Option<u16>,
    is_generating: bool,
    generation: Option<Generation>,
    unenforced: Vec<Unenforced>,
}

impl Exchange {
    /// Notes that the response is not complete until generation stops.
    pub fn begin_generation(&self) {
        self.progress().is_generating = true;
    }

    pub fn observe(&self, event: &Event) {
        if let Event::MessageDelta { ref stop, usage, stats, .. } = *event {
            let mut progress = self.progress();
            progress.generation = Some(Generation { stop_reason: stop.reason, usage, stats });
            progress.unenforced.clone_from(&stop.unenforced);
            progress.is_generating = false;
        }
    }

    /// Notes a fault that came too late for the status line, and gives its error object.
    pub fn interrupt(&self, fault: &Fault) -> String {
        self.progress().status = Some(fault.status.as_u16());
        fault.to_json(self.api(), &self.id).to_string()
    }

    fn api(&self) -> Api {
        if self.route == routes::CHAT { Api::Chat } else { Api::Messages }
    }

    fn progress(&self) -> MutexGuard<'_, Progress> {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let progress = std::mem::take(&mut *self.progress());
        let Progress { status, is_generating, generation, unenforced } = progress;
        let status = status.filter(|&status| status != 200 || !is_generating);
        self.service.report(&Record {
            id: std::mem::take(&mut self.id),
            route: std::mem::take(&mut self.route),
            status: status.unwrap_or(CLIENT_LEFT),
            duration: self.started.elapsed(),
            generation,
            unenforced,
        });
    }
}

/// The middleware of every route, and of paths that have none.
pub(crate) async fn oversee(
    State(service): State<Arc<Service>>,
    mut request: Request,
    next: Next,
) -> Response {
    let route = request.extensions().get().map_or("other", MatchedPath::as_str).to_owned();
    let admission = service.access.check_source(request.headers()).and_then(|()| match &*route {
        routes::HEALTH => Ok(()),
        _ => service.access.check_key(request.headers()),
    });
    let exchange = Arc::new(Exchange {
        service,
        id: format!("req_{:032x}", fastrand::u128(..)),
        started: Instant::now(),
        progress: Mutex::default(),
        route,
    });
    request.extensions_mut().insert(exchange.clone());

    let mut response = match admission {
        Ok(()) => next.run(request).await,
        Err(fault) => fault.into_response(),
    };
    if let Some(fault) = response.extensions().get::<Fault>() {
        response = fault.to_response(exchange.api(), &exchange.id);
    }
    exchange.progress().status = Some(response.status().as_u16());
    let id = HeaderValue::from_str(&exchange.id).expect("an id is ASCII");
    response.headers_mut().insert("request-id", id.clone());
    response.headers_mut().insert("x-request-id", id);
    response
}
