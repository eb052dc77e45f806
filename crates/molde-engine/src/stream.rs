//! The channel from the decode loop to whoever asked, and cancellation the other way.
//!
//! It is unbounded, so a slow reader never stalls the loop; a reply's length bounds it. A stream
//! always ends with `message_stop` or with one error.

use std::iter::FusedIterator;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};

use futures_core::Stream;

use crate::{Error, Event};

type Item = Result<Event, Error>;

pub(crate) fn channel(canceller: Canceller) -> (Sink, Events) {
    let (sender, receiver) = flume::unbounded();
    let sink = Sink { sender, canceller: canceller.clone() };
    (sink, Events { receiver, reader: Reader { canceller, has_ended: false } })
}

/// Cancels one request, from any thread. It takes effect when the current forward pass ends, or
/// within milliseconds while the request's schemas are being compiled.
#[derive(Clone, Debug, Default)]
pub struct Canceller(Arc<AtomicBool>);

impl Canceller {
    /// Frees the request's slot. Unless its reply is complete, its stream ends with
    /// [`Error::Cancelled`].
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub(crate) fn has_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

#[derive(Clone)]
pub(crate) struct Sink {
    sender: flume::Sender<Item>,
    canceller: Canceller,
}

impl Sink {
    pub fn is_cancelled(&self) -> bool {
        self.canceller.has_cancelled()
    }

    pub fn send(&self, event: Event) {
        self.deliver(Ok(event));
    }

    pub fn fail(&self, error: Error) {
        self.deliver(Err(error));
    }

    fn deliver(&self, item: Item) {
        // This fails only when the reader is gone, and its going cancelled the request.
        let _ = self.sender.send(item);
    }
}

/// A request that a panic takes with it has failed, and must not read as cancelled.
impl Drop for Sink {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.fail(Error::Failed("a panic ended this request".to_owned()));
        }
    }
}

/// What the blocking and the async stream have in common.
#[derive(Debug)]
struct Reader {
    canceller: Canceller,
    has_ended: bool,
}

impl Reader {
    /// `received` is `None` once the decode loop has let go of the request.
    fn pass(&mut self, received: Option<Item>) -> Option<Item> {
        if self.has_ended {
            return None;
        }
        let item = received.unwrap_or(Err(Error::Cancelled));
        self.has_ended = matches!(item, Ok(Event::MessageStop) | Err(_));
        Some(item)
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.canceller.cancel();
    }
}

/// The events of one reply, as a blocking iterator. Dropping it cancels the request.
#[derive(Debug)]
pub struct Events {
    receiver: flume::Receiver<Item>,
    reader: Reader,
}

impl Events {
    /// A handle that cancels this request while another thread reads it.
    pub fn canceller(&self) -> Canceller {
        self.reader.canceller.clone()
    }

    /// The same events for async code, on any runtime. Dropping the stream cancels the request.
    pub fn into_async(self) -> impl Stream<Item = Result<Event, Error>> + Send + Unpin + 'static {
        AsyncEvents { receiver: self.receiver.into_stream(), reader: self.reader }
    }
}

impl Iterator for Events {
    type Item = Result<Event, Error>;

    fn next(&mut self) -> Option<Item> {
        self.reader.pass(self.receiver.recv().ok())
    }
}

impl FusedIterator for Events {}

struct AsyncEvents {
    receiver: flume::r#async::RecvStream<'static, Item>,
    reader: Reader,
}

impl Stream for AsyncEvents {
    type Item = Item;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Item>> {
        Pin::new(&mut self.receiver).poll_next(context).map(|received| self.reader.pass(received))
    }
}
