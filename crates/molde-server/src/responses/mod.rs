//! OpenAI's Responses API.

mod item;
mod reply;
mod request;
mod store;

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, RawQuery};
use axum::response::{IntoResponse, Response, sse};
use axum::{Extension, Json};
use futures_util::{StreamExt, stream};
use molde_engine::Field;
use serde_json::{Value, json};

use self::reply::Draft;
pub(crate) use self::store::Store;
use crate::body::MAX_BYTES;
use crate::exchange::Exchange;
use crate::fault::Fault;
use crate::openai;

pub(crate) async fn create(
    Extension(exchange): Extension<Arc<Exchange>>,
    body: Body,
) -> Result<Response, Fault> {
    let client = exchange.client.clone();
    let queued = exchange.prepare(body, MAX_BYTES, move |service, mut body| {
        openai::drop_unset(&mut body);
        let shelf = service.responses.shelf(&client);
        let (request, names, kept) = request::read(&Field::root(&body), &shelf)?;
        let (draft, is_streamed) = (Draft::new(&body, &request, shelf, kept)?, request.stream);
        Ok((draft, is_streamed, service.submit(request).map_err(|it| names.fault(it))?, names))
    });
    let (mut draft, is_streamed, submitted, names) = queued.await?;
    let events = exchange.service.events(submitted).await;
    let mut events = exchange.follow(events.map_err(|error| names.fault(error))?);
    if !is_streamed {
        while let Some(event) = events.next().await {
            draft.add(event?)?;
        }
        return Ok(Json(draft.into_response()).into_response());
    }

    let reporter = exchange.clone();
    let events = events.flat_map(move |event| {
        let told = event.map_err(Fault::from).and_then(|event| draft.add(event));
        stream::iter(told.unwrap_or_else(|fault| draft.fail(reporter.interrupt(&fault))))
    });
    let named = |data: Value| {
        let name = data["type"].as_str().unwrap_or_default();
        sse::Event::default().event(name).data(data.to_string())
    };
    Ok(exchange.send_events(events.map(named), sse::Event::default().comment("ping")))
}

pub(crate) async fn retrieve(
    Extension(exchange): Extension<Arc<Exchange>>,
    Path(id): Path<String>,
    RawQuery(query): RawQuery,
) -> Result<Json<Value>, Fault> {
    if query.unwrap_or_default().split('&').any(|it| it.eq_ignore_ascii_case("stream=true")) {
        return Err(Fault::invalid("stream", "a stored response can only be read whole"));
    }
    let stored = exchange.service.responses.shelf(&exchange.client).get(&id);
    Ok(Json(stored.ok_or_else(|| store::missing(None))?.response.clone()))
}

pub(crate) async fn delete(
    Extension(exchange): Extension<Arc<Exchange>>,
    Path(id): Path<String>,
) -> Result<Json<Value>, Fault> {
    let was_stored = exchange.service.responses.shelf(&exchange.client).remove(&id);
    let deleted = json!({ "id": id, "object": "response", "deleted": true });
    was_stored.then_some(Json(deleted)).ok_or_else(|| store::missing(None))
}
