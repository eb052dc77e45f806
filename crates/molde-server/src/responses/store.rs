//! Earlier responses, for clients that refer to them and do not send them again.
//!
//! They are kept in memory alone. One is found only by its id, which cannot be guessed, together
//! with the key that its client sent. Nothing lists them.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::http::StatusCode;
use lru::LruCache;
use molde_engine::{Field, Message, json};
use serde_json::Value;

use crate::fault::Fault;

/// Roughly what one JSON value takes in memory, besides its text.
const BYTES_PER_VALUE: usize = 100;

pub(super) struct Stored {
    pub response: Value,
    /// The whole conversation, up to and with this response's output.
    pub history: Vec<Message>,
}

#[derive(Clone)]
pub(crate) struct Store(Arc<Mutex<Entries>>);

struct Entries {
    /// By client and id, each with its bytes.
    by_key: LruCache<(Arc<str>, String), (Arc<Stored>, usize)>,
    bytes: usize,
    most_bytes: usize,
}

/// One client's part of the store.
pub(super) struct Shelf {
    store: Store,
    client: Arc<str>,
}

impl Store {
    pub fn new(most_bytes: usize) -> Self {
        Self(Arc::new(Mutex::new(Entries { by_key: LruCache::unbounded(), bytes: 0, most_bytes })))
    }

    pub(super) fn shelf(&self, client: &Arc<str>) -> Shelf {
        Shelf { store: self.clone(), client: client.clone() }
    }
}

impl Shelf {
    pub fn has_room(&self) -> bool {
        self.entries().most_bytes > 0
    }

    pub fn get(&self, id: &str) -> Option<Arc<Stored>> {
        self.entries().by_key.get(&self.key(id)).map(|(stored, _)| stored.clone())
    }

    pub fn remove(&self, id: &str) -> bool {
        let mut entries = self.entries();
        let removed = entries.by_key.pop(&self.key(id));
        removed.inspect(|(_, bytes)| entries.bytes -= bytes).is_some()
    }

    /// Those that have gone unused the longest make room. One that would take it all is not kept.
    pub fn put(&self, id: &str, stored: Stored) -> bool {
        let text = serde_json::to_string(&(&stored.response, &stored.history)).unwrap_or_default();
        let bytes = self.client.len() + text.len() + BYTES_PER_VALUE * json::count_values(&text);
        let mut entries = self.entries();
        if bytes > entries.most_bytes {
            return false;
        }
        entries.by_key.put(self.key(id), (Arc::new(stored), bytes));
        entries.bytes += bytes;
        while entries.bytes > entries.most_bytes
            && let Some((_, (_, bytes))) = entries.by_key.pop_lru()
        {
            entries.bytes -= bytes;
        }
        true
    }

    fn key(&self, id: &str) -> (Arc<str>, String) {
        (self.client.clone(), id.to_owned())
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.store.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The same whether it never existed, has been dropped, or is another client's.
pub(super) fn missing(reference: Option<&Field>) -> Fault {
    let reason = "no such response is stored; they are kept in memory, until others need the room. \
                  Send the whole conversation in `input`, with `store: false`";
    let mut fault = match reference {
        Some(reference) => reference.error(reason).into(),
        None => Fault::internal(reason),
    };
    fault.status = StatusCode::NOT_FOUND;
    fault
}
