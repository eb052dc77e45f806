//! What all requests share, and the steps that both APIs take with the engine.

use std::convert::Infallible;
use std::sync::Arc;

use axum::body::Body;
use axum::response::sse::{self, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt};
use molde::{Engine, Error, Event, Events, Request, Sharing};
use serde_json::Value;
use tokio::sync::Semaphore;

use crate::access::Access;
use crate::body::Intake;
use crate::exchange::Exchange;
use crate::fault::Fault;
use crate::metrics::Metrics;
use crate::slow_lane::SlowLane;
use crate::{Options, Record};

/// The most requests that are parsed and compiled at once, which bounds the memory for that.
const PREPARERS: usize = 4;

/// The name is echoed in every chunk of a chat completion.
const MAX_MODEL_BYTES: usize = 1024;

pub(crate) struct Service {
    pub engine: Arc<Engine>,
    pub access: Access,
    pub metrics: Metrics,
    pub started: jiff::Timestamp,
    pub options: Options,
    slow_lane: SlowLane,
    intake: Intake,
    preparers: Arc<Semaphore>,
}

pub(crate) enum Submitted {
    Queued(Events),
    Slow(Box<Request>),
}

impl Service {
    pub fn new(engine: Arc<Engine>, access: Access, options: Options) -> Self {
        Self {
            engine,
            access,
            metrics: Metrics::default(),
            started: jiff::Timestamp::now(),
            options,
            slow_lane: SlowLane::new(),
            intake: Intake::new(),
            preparers: Arc::new(Semaphore::new(PREPARERS)),
        }
    }

    /// Queues a request, unless its schemas take long to compile.
    pub fn submit(&self, mut request: Request) -> Result<Submitted, Error> {
        // With no key, the clients may be strangers to each other.
        if self.options.api_key.is_none() && request.sharing == Sharing::AnyPrefix {
            request.sharing = Sharing::WholeMessages;
        }
        let queued = self.engine.try_stream(&request)?;
        Ok(queued.map_or_else(|| Submitted::Slow(request.into()), Submitted::Queued))
    }

    pub async fn events(&self, submitted: Submitted) -> Result<Events, Error> {
        match submitted {
            Submitted::Queued(events) => Ok(events),
            Submitted::Slow(request) => self.slow_lane.stream(self.engine.clone(), *request).await,
        }
    }

    pub fn report(&self, record: &Record) {
        self.metrics.count(record);
        if let Some(log) = &self.options.log {
            log(record);
        }
    }
}

/// Reads a Messages request that need not have `max_tokens`. The context is then its only limit.
pub(crate) fn read_without_limit(mut body: Value) -> Result<Request, Error> {
    if body.is_object() && body["max_tokens"].is_null() {
        body["max_tokens"] = u32::MAX.into();
    }
    Request::from_json(&body)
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
}
