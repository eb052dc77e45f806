//! The listening socket and its connections, from binding to the end of the drain.

use std::fmt;
use std::net::{SocketAddr, TcpListener};
use std::ops::RangeInclusive;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use molde_engine::Engine;
use tokio::task::JoinSet;

use crate::access::Access;
use crate::service::Service;
use crate::{Options, StartError, routes};

/// Less would flood a client, and far more would overflow the clock.
const PING_INTERVALS: RangeInclusive<Duration> =
    Duration::from_millis(1)..=Duration::from_hours(24);

/// How long a connection may take over a request's headers, which includes sitting idle.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);

/// A bound socket. It comes before the engine, so that a mistake shows before a model is loaded.
pub struct Server {
    listener: TcpListener,
    access: Access,
    options: Options,
}

impl Server {
    /// Checks the options and binds the address. Clients wait until [`Server::run`].
    pub fn bind(mut options: Options) -> Result<Self, StartError> {
        let access = Access::new(&options)?;
        if !PING_INTERVALS.contains(&options.ping_interval) {
            return Err(StartError::PingInterval);
        }
        let address = options.address;
        let refused = |error| StartError::Listen { address, error };
        let listener = TcpListener::bind(address).map_err(refused)?;
        listener.set_nonblocking(true).map_err(refused)?;
        options.address = listener.local_addr().map_err(refused)?;
        Ok(Self { listener, access, options })
    }

    /// The address that was bound.
    pub fn address(&self) -> SocketAddr {
        self.options.address
    }

    /// Serves until `shutdown` completes. It then closes the socket, and returns when every request
    /// under way has been answered, or the [grace](Options::grace) is over. Dropping it cuts them off.
    ///
    /// # Panics
    ///
    /// If it is not polled on a tokio runtime that has I/O and time enabled.
    pub async fn run(
        self,
        engine: impl Into<Arc<Engine>>,
        shutdown: impl Future<Output = ()>,
    ) -> Result<(), StartError> {
        let (address, grace) = (self.address(), self.options.grace);
        let mut listener = tokio::net::TcpListener::from_std(self.listener)
            .map_err(|error| StartError::Listen { address, error })?;
        let service = Service::new(engine.into(), self.access, self.options);
        let router = TowerToHyperService::new(routes::router(Arc::new(service)));

        // `axum::serve` sets no header timeout, so one silent client would hold up the drain.
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT);
        let (drain, mut connections) = (GracefulShutdown::new(), JoinSet::new());
        let mut shutdown = pin!(shutdown);
        loop {
            tokio::select! {
                // This `accept` waits out errors, such as a lack of file descriptors.
                (socket, _) = Listener::accept(&mut listener) => {
                    // Without it events only arrive later, so a failure is of no account.
                    let _ = socket.set_nodelay(true);
                    let connection = http.serve_connection(TokioIo::new(socket), router.clone());
                    connections.spawn(drain.watch(connection));
                }
                Some(_) = connections.join_next() => {}
                () = &mut shutdown => break,
            }
        }
        drop(listener);
        tokio::time::timeout(grace, drain.shutdown()).await.map_err(|_| StartError::CutOff)
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("options", &self.options).finish_non_exhaustive()
    }
}
