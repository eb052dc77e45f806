//! What all requests share.

use std::sync::Arc;

use molde_engine::{Engine, Error, Events, Request, Sharing};
use tokio::sync::Semaphore;

use crate::access::Access;
use crate::body::Intake;
use crate::metrics::Metrics;
use crate::responses::Store;
use crate::slow_lane::SlowLane;
use crate::{Options, Record};

/// The most requests that are parsed and compiled at once, which bounds the memory for that.
const PREPARERS: usize = 4;

pub(crate) struct Service {
    pub engine: Arc<Engine>,
    pub access: Access,
    pub metrics: Metrics,
    pub started: jiff::Timestamp,
    pub options: Options,
    pub responses: Store,
    slow_lane: SlowLane,
    pub intake: Intake,
    pub preparers: Arc<Semaphore>,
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
            responses: Store::new(options.stored_bytes),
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
        if let Some(fit) = self.options.fits.iter().find(|fit| request.suits(fit)) {
            request = request.with_fit(fit.clone())?;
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
