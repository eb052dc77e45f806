//! Reads a request's body as JSON, in bounded time and memory however many clients send one.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use futures_util::StreamExt;
use serde_json::Value;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::fault::Fault;

/// The hosted API's limit.
pub(crate) const MAX_BYTES: usize = 32 << 20;
/// A value of two bytes takes 100 once parsed, and is then copied on its way into a prompt.
const MAX_VALUES: usize = 250_000;
/// For all the bodies that are being received or are waiting to be parsed.
const MAX_BYTES_IN_ALL: usize = 8 * MAX_BYTES;
const TIMEOUT: Duration = Duration::from_secs(60);

/// The memory that bodies share, one permit to a byte.
pub(crate) struct Intake(Arc<Semaphore>);

/// A whole body, which keeps its share of that memory until it is dropped.
pub(crate) struct Received {
    bytes: Vec<u8>,
    share: OwnedSemaphorePermit,
}

impl Intake {
    pub fn new() -> Self {
        Self(Arc::new(Semaphore::new(MAX_BYTES_IN_ALL)))
    }

    pub async fn receive(&self, body: Body, max_bytes: usize) -> Result<Received, Fault> {
        tokio::time::timeout(TIMEOUT, self.gather(body, max_bytes)).await.map_err(|_| {
            let message = format!("the body did not arrive within {} seconds", TIMEOUT.as_secs());
            Fault::new(StatusCode::REQUEST_TIMEOUT, message)
        })?
    }

    async fn gather(&self, body: Body, max_bytes: usize) -> Result<Received, Fault> {
        let require_fit = |length: u64| {
            if length <= max_bytes as u64 {
                Ok(())
            } else {
                Err(too_large(format!("is over {} MiB", max_bytes >> 20)))
            }
        };
        require_fit(body.size_hint().lower())?;
        let mut received = Received { bytes: Vec::new(), share: self.take(0)? };
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(|_| Fault::invalid("request", "the body was cut off"))?;
            require_fit((received.bytes.len() + chunk.len()) as u64)?;
            received.share.merge(self.take(chunk.len() as u32)?);
            received.bytes.extend_from_slice(&chunk);
        }
        Ok(received)
    }

    /// It never waits: bodies that each held a part and waited for more would never end.
    fn take(&self, bytes: u32) -> Result<OwnedSemaphorePermit, Fault> {
        self.0
            .clone()
            .try_acquire_many_owned(bytes)
            .map_err(|_| molde_engine::Error::Overloaded.into())
    }
}

impl Received {
    /// Reads UTF-8, or UTF-16 that starts with a byte-order mark, as `curl -d @FILE` may send.
    pub fn json(&self) -> Result<Value, Fault> {
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&self.bytes);
        if malformed || text.contains('\0') {
            return Err(Fault::invalid("request", "the body must be uncompressed UTF-8 text"));
        }
        ValueBudget::new().charge(&text)?;
        molde_engine::json::parse(&text).map_err(|it| Fault::invalid("request", it.to_string()))
    }
}

/// What may yet be parsed: of a body, or of the JSON that its strings hold or that it refers to.
pub(crate) struct ValueBudget {
    values: usize,
    bytes: usize,
}

impl ValueBudget {
    /// Text that came as UTF-16 may have grown by half.
    pub fn new() -> Self {
        Self { values: MAX_VALUES, bytes: 2 * MAX_BYTES }
    }

    pub fn charge(&mut self, json: &str) -> Result<(), Fault> {
        let values = self.values.checked_sub(molde_engine::json::count_values(json));
        let too_many = || too_large(format!("holds more than {MAX_VALUES} JSON values"));
        let too_long = || too_large(format!("stands for over {} MiB", 2 * (MAX_BYTES >> 20)));
        self.values = values.ok_or_else(too_many)?;
        self.bytes = self.bytes.checked_sub(json.len()).ok_or_else(too_long)?;
        Ok(())
    }
}

fn too_large(how: String) -> Fault {
    Fault::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the request's body {how}"))
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use axum::body::Bytes;

    use super::*;

    #[tokio::test]
    async fn a_body_of_unstated_length_stops_at_the_limit() {
        let chunk = Ok::<_, Infallible>(Bytes::from(vec![b' '; 1 << 20]));
        let endless = Body::from_stream(futures_util::stream::repeat(chunk));
        assert_eq!(Intake::new().receive(endless, MAX_BYTES).await.err().unwrap().status, 413);
    }

    #[tokio::test]
    async fn bodies_share_their_memory_and_give_it_back() {
        let intake = Intake(Arc::new(Semaphore::new(5)));
        let first = intake.receive("123".into(), MAX_BYTES).await.unwrap();
        assert_eq!(intake.receive("456".into(), MAX_BYTES).await.err().unwrap().status, 529);
        drop(first);
        assert_eq!(intake.receive("45678".into(), MAX_BYTES).await.unwrap().json().unwrap(), 45678);
    }
}
