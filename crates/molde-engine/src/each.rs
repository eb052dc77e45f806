//! Many requests, several at once, with their replies in order.

use std::collections::VecDeque;

use crate::{Engine, Error, Events, Reply, Request};

/// Requests that are begun and not yet returned. A slow one holds up the others only past this.
const WINDOW: usize = 128;

impl Engine {
    /// As [`Self::create`] for each request, in their order. They share batches, and are taken from
    /// `requests` only as there is room.
    pub fn create_each(
        &self,
        requests: impl IntoIterator<Item = Request>,
    ) -> impl Iterator<Item = Result<Reply, Error>> {
        self.stream_each(requests).map(|events| events.and_then(Reply::from_events))
    }

    /// As [`Self::create_each`], for a caller that does its own waiting. Read each stream to its end
    /// before asking for the next.
    pub fn stream_each(
        &self,
        requests: impl IntoIterator<Item = Request>,
    ) -> impl Iterator<Item = Result<Events, Error>> {
        let (mut requests, mut begun) = (requests.into_iter().peekable(), VecDeque::new());
        std::iter::from_fn(move || {
            while begun.len() < WINDOW
                && let Some(request) = requests.peek()
            {
                match self.stream(request) {
                    // There will be room when the oldest has ended.
                    Err(Error::Overloaded) if !begun.is_empty() => break,
                    events => begun.push_back(events),
                }
                requests.next();
            }
            begun.pop_front()
        })
    }
}
