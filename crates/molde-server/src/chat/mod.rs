//! OpenAI's chat completions.

mod reply;
mod request;

use std::sync::Arc;

use axum::body::Body;
use axum::response::{IntoResponse, Response, sse};
use axum::{Extension, Json};
use futures_util::{StreamExt, stream};
use molde_engine::{Event, Field};

use self::reply::Completion;
use crate::body::MAX_BYTES;
use crate::exchange::Exchange;
use crate::fault::Fault;
use crate::openai;

pub(crate) async fn create(
    Extension(exchange): Extension<Arc<Exchange>>,
    body: Body,
) -> Result<Response, Fault> {
    let queued = exchange.prepare(body, MAX_BYTES, |service, mut body| {
        openai::drop_unset(&mut body);
        let (request, names) = request::read(&Field::root(&body))?;
        let stream = request.stream.then(|| body["stream_options"]["include_usage"] == true);
        Ok((stream, service.submit(request).map_err(|error| names.fault(error))?, names))
    });
    let (stream, submitted, names) = queued.await?;
    let events = exchange.service.events(submitted).await;
    let mut events = exchange.follow(events.map_err(|error| names.fault(error))?);
    let mut completion = Completion::default();
    let Some(streams_usage) = stream else {
        while let Some(event) = events.next().await {
            completion.add(event?)?;
        }
        return Ok(Json(completion.whole()).into_response());
    };

    let reporter = exchange.clone();
    let mut has_failed = false;
    let lines = events.flat_map(move |event| {
        let lines = match event {
            Ok(Event::MessageStop) if has_failed => Ok(Vec::new()),
            Ok(Event::MessageStop) => {
                let usage = streams_usage.then(|| completion.usage_chunk().to_string());
                Ok(usage.into_iter().chain(["[DONE]".to_owned()]).collect())
            }
            Ok(event) => completion
                .add(event)
                .map(|chunk| chunk.iter().map(ToString::to_string).collect::<Vec<_>>()),
            Err(error) => Err(error.into()),
        };
        has_failed |= lines.is_err();
        stream::iter(lines.unwrap_or_else(|fault| vec![reporter.interrupt(&fault).to_string()]))
    });
    let events = lines.map(|line| sse::Event::default().data(line));
    Ok(exchange.send_events(events, sse::Event::default().comment("ping")))
}
