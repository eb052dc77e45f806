//! Where requests go whose schemas take long to compile, so that they hold up no other.
//!
//! They are compiled one at a time, and give way to the model for the CPU. A request whose client
//! has left loses its place at once, and stops compiling if it had begun.

use std::sync::Arc;
use std::thread;

use molde_engine::{Canceller, Engine, Error, Events, Request};
use tokio::sync::{Semaphore, oneshot};

/// Each holds its parsed request while it waits.
const MOST_WAITING: usize = 32;

pub(crate) struct SlowLane {
    places: Semaphore,
    turn: Arc<Semaphore>,
}

/// Cancels a request unless it is taken out first.
struct CancelOnDrop(Option<Canceller>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.iter().for_each(Canceller::cancel);
    }
}

impl SlowLane {
    pub fn new() -> Self {
        Self { places: Semaphore::new(MOST_WAITING), turn: Arc::new(Semaphore::new(1)) }
    }

    pub async fn stream(&self, engine: Arc<Engine>, request: Request) -> Result<Events, Error> {
        let _place = self.places.try_acquire().map_err(|_| Error::Overloaded)?;
        let turn = self.turn.clone().acquire_owned().await;
        let (canceller, (sender, receiver)) = (Canceller::default(), oneshot::channel());
        let mut guard = CancelOnDrop(Some(canceller.clone()));
        // A thread cannot take its priority back, so none of a pool will do.
        let compile = move || {
            let _turn = turn;
            give_way();
            let _ = sender.send(engine.stream_with(&request, canceller));
        };
        let spawned = thread::Builder::new().name("molde-compile".to_owned()).spawn(compile);
        spawned.map_err(|error| Error::Failed(format!("cannot start a thread: {error}")))?;
        let events = receiver.await;
        guard.0 = None;
        events.map_err(|_| Error::Failed("a panic ended this request".to_owned()))?
    }
}

/// Leaves this thread about a tenth of a core that is wanted by another. Only on Linux is that a
/// setting of the thread.
fn give_way() {
    // Where it is refused, the thread merely keeps its priority.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}
