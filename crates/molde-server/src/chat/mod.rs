//! OpenAI's chat completions, as a translation to and from the Messages API.

mod reply;
mod request;

use std::sync::Arc;

use axum::body::Body;
use axum::response::{IntoResponse, Response, sse};
use axum::{Extension, Json};
use futures_util::{StreamExt, stream};
use molde_engine::Event;

use self::reply::Completion;
use self::request::Translation;
use crate::body::MAX_BYTES;
use crate::exchange::Exchange;
use crate::fault::Fault;
use crate::service::read_without_limit;

pub(crate) async fn create(
    Extension(exchange): Extension<Arc<Exchange>>,
    body: Body,
) -> Result<Response, Fault> {
    let queued = exchange.prepare(body, MAX_BYTES, |service, body| {
        let (translation, body) = Translation::new(body)?;
        let rename = |error: molde_engine::Error| translation.rename(error.into());
        let request = read_without_limit(body).map_err(rename)?;
        Ok((request.stream, service.submit(request).map_err(rename)?, translation))
    });
    let (is_streamed, submitted, translation) = queued.await?;
    let events = exchange.service.events(submitted).await;
    let mut events = exchange.follow(events.map_err(|error| translation.rename(error.into()))?);
    let mut completion = Completion::default();
    if !is_streamed {
        while let Some(event) = events.next().await {
            completion.add(event?)?;
        }
        return Ok(Json(completion.whole()).into_response());
    }

    let reporter = exchange.clone();
    let mut has_failed = false;
    let lines = events.flat_map(move |event| {
        let lines = match event {
            Ok(Event::MessageStop) if has_failed => Ok(Vec::new()),
            Ok(Event::MessageStop) => {
                let usage = translation.streams_usage.then(|| completion.usage_chunk().to_string());
                Ok(usage.into_iter().chain(["[DONE]".to_owned()]).collect())
            }
            Ok(event) => completion
                .add(event)
                .map(|chunk| chunk.iter().map(ToString::to_string).collect::<Vec<_>>()),
            Err(error) => Err(error.into()),
        };
        has_failed |= lines.is_err();
        stream::iter(lines.unwrap_or_else(|fault| vec![reporter.interrupt(&fault)]))
    });
    let events = lines.map(|line| sse::Event::default().data(line));
    Ok(exchange.send_events(events, sse::Event::default().comment("ping")))
}
