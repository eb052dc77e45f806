//! What happens around every request: its id, the access checks, its error's form, and its record.
//!
//! A record is made exactly once, when the last holder of the exchange lets go. For a stream that
//! is when it ends or its client leaves.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use axum::body::Body;
use axum::extract::{MatchedPath, Request, State};
use axum::http::HeaderValue;
use axum::middleware::Next;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt};
use molde_engine::{Error, Event, Events, Unenforced};
use serde_json::Value;

use crate::access::offered_keys;
use crate::fault::{Api, Fault};
use crate::service::Service;
use crate::{Generation, Record};

/// The routes that are treated apart: errors take another form on OpenAI's, and the last needs no key.
pub(crate) const CHAT: &str = "/v1/chat/completions";
pub(crate) const RESPONSES: &str = "/v1/responses";
pub(crate) const HEALTH: &str = "/health";

/// The name is echoed in every chunk of a chat completion.
const MAX_MODEL_BYTES: usize = 1024;

/// The status, by nginx's convention, of a request whose client left before the end.
const CLIENT_LEFT: u16 = 499;

/// A request under way.
pub(crate) struct Exchange {
    pub service: Arc<Service>,
    pub id: String,
    /// The key that came with it, or else nothing. It tells clients apart even where none is needed.
    pub client: Arc<str>,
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
    /// Reads the body and hands it to `work`, on a thread where it holds up no other request.
    ///
    /// If the client leaves meanwhile the result is dropped, and with it whatever it had queued.
    pub async fn prepare<T: Send + 'static>(
        &self,
        body: Body,
        max_bytes: usize,
        work: impl FnOnce(&Service, Value) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T, Fault> {
        let service = self.service.clone();
        let received = service.intake.receive(body, max_bytes).await?;
        let turn = service.preparers.clone().acquire_owned().await;
        let prepared = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            let body = received.json()?;
            if body["model"].as_str().is_some_and(|name| name.len() > MAX_MODEL_BYTES) {
                let reason = format!("must be at most {MAX_MODEL_BYTES} bytes");
                return Err(Fault::invalid("model", reason));
            }
            work(&service, body)
        });
        prepared.await.map_err(|_| Fault::internal("a panic ended this request"))?
    }

    /// The events of this exchange's reply, each noted for its record.
    pub fn follow(
        self: &Arc<Self>,
        events: Events,
    ) -> impl Stream<Item = Result<Event, Error>> + Send + Unpin + use<> {
        self.begin_generation();
        let exchange = self.clone();
        events.into_async().inspect(move |event| event.iter().for_each(|it| exchange.observe(it)))
    }

    /// A response of server-sent events, with `ping` in every silence so that the client stays.
    pub fn send_events(
        &self,
        events: impl Stream<Item = sse::Event> + Send + 'static,
        ping: sse::Event,
    ) -> Response {
        let pings = KeepAlive::new().interval(self.service.options.ping_interval).event(ping);
        Sse::new(events.map(Ok::<_, Infallible>)).keep_alive(pings).into_response()
    }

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
    pub fn interrupt(&self, fault: &Fault) -> Value {
        self.progress().status = Some(fault.status.as_u16());
        fault.to_json(self.api(), &self.id)
    }

    fn api(&self) -> Api {
        if self.route == CHAT || self.route.starts_with(RESPONSES) {
            Api::OpenAi
        } else {
            Api::Messages
        }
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
        HEALTH => Ok(()),
        _ => service.access.check_key(request.headers()),
    });
    let exchange = Arc::new(Exchange {
        service,
        id: format!("req_{:032x}", fastrand::u128(..)),
        client: offered_keys(request.headers()).next().unwrap_or_default().into(),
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
