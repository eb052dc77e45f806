//! The Messages API. The engine's types are its wire format already, so this only carries them.

use std::sync::Arc;

use axum::body::Body;
use axum::response::{IntoResponse, Response, sse};
use axum::{Extension, Json};
use futures_util::StreamExt;
use molde_engine::{Reply, Request};
use serde_json::{Value, json};

use crate::body::MAX_BYTES;
use crate::exchange::Exchange;
use crate::fault::Fault;

/// About a million tokens. No context window cuts counting short, and other requests wait for it.
const MAX_COUNTED_BYTES: usize = 4 << 20;

pub(crate) async fn create(
    Extension(exchange): Extension<Arc<Exchange>>,
    body: Body,
) -> Result<Response, Fault> {
    let queued = exchange.prepare(body, MAX_BYTES, |service, body| {
        let request = Request::from_json(&body)?;
        Ok((request.stream, service.submit(request)?))
    });
    let (is_streamed, submitted) = queued.await?;
    let events = exchange.follow(exchange.service.events(submitted).await?);
    if !is_streamed {
        return Ok(Json(Reply::from_events(events.collect::<Vec<_>>().await)?).into_response());
    }
    let reporter = exchange.clone();
    let events = events.map(move |event| match event {
        Ok(event) => named(event.name(), &json!(event).to_string()),
        Err(error) => named("error", &reporter.interrupt(&error.into()).to_string()),
    });
    Ok(exchange.send_events(events, named("ping", r#"{"type":"ping"}"#)))
}

pub(crate) async fn count_tokens(
    Extension(exchange): Extension<Arc<Exchange>>,
    body: Body,
) -> Result<Json<Value>, Fault> {
    let counted = exchange.prepare(body, MAX_COUNTED_BYTES, |service, mut body| {
        if body.is_object() && body["max_tokens"].is_null() {
            body["max_tokens"] = u32::MAX.into();
        }
        Ok(service.engine.count_tokens(&Request::from_json(&body)?)?)
    });
    Ok(Json(json!({ "input_tokens": counted.await? })))
}

fn named(name: &str, data: &str) -> sse::Event {
    sse::Event::default().event(name).data(data)
}
