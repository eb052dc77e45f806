//! How a server is set up.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use molde_engine::learn::Fit;

use crate::Record;

type Log = Arc<dyn Fn(&Record) + Send + Sync>;

/// How to set up a [`Server`](crate::Server).
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// Where to listen. The default is `127.0.0.1:8080`, and port 0 takes any free one.
    pub address: SocketAddr,
    /// The key that clients must send. Any address but a loopback one needs it.
    pub api_key: Option<String>,
    /// Names by which clients may call the server, besides `localhost`.
    pub allowed_hosts: Vec<String>,
    /// The web pages that may use the server, by their origins, such as `http://localhost:3000`.
    pub allowed_origins: Vec<String>,
    /// The memory for the Responses API's earlier responses. The default is 64 MiB, and 0 keeps none.
    pub stored_bytes: usize,
    /// How long a stream may be silent before it gets a ping, from a millisecond to a day. The
    /// default is 10 seconds.
    pub ping_interval: Duration,
    /// How long one step of the engine may last before `/health` fails. The default is 2 minutes.
    pub stuck_after: Duration,
    /// How long the requests under way get to end after a shutdown begins. The default is 25
    /// seconds, which is within what most supervisors wait.
    pub grace: Duration,
    /// What has been learnt from examples. A request is answered with the first that
    /// [suits](molde_engine::Request::suits) it. They must be of the engine's model.
    pub fits: Vec<Arc<Fit>>,
    pub(crate) log: Option<Log>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            address: (Ipv4Addr::LOCALHOST, 8080).into(),
            api_key: None,
            fits: Vec::new(),
            allowed_hosts: Vec::new(),
            allowed_origins: Vec::new(),
            stored_bytes: 64 << 20,
            ping_interval: Duration::from_secs(10),
            stuck_after: Duration::from_secs(120),
            grace: Duration::from_secs(25),
            log: None,
        }
    }
}

impl Options {
    /// Sets [`address`](Self::address).
    #[must_use]
    pub fn with_address(mut self, address: impl Into<SocketAddr>) -> Self {
        self.address = address.into();
        self
    }

    /// Sets [`api_key`](Self::api_key).
    #[must_use]
    pub fn with_api_key(mut self, api_key: impl Into<String>) -> Self {
        self.api_key = Some(api_key.into());
        self
    }

    /// Adds a name by which clients may call the server.
    #[must_use]
    pub fn with_allowed_host(mut self, name: impl Into<String>) -> Self {
        self.allowed_hosts.push(name.into());
        self
    }

    /// Adds a web page that may use the server.
    #[must_use]
    pub fn with_allowed_origin(mut self, origin: impl Into<String>) -> Self {
        self.allowed_origins.push(origin.into());
        self
    }

    /// Sets [`ping_interval`](Self::ping_interval).
    #[must_use]
    pub fn with_ping_interval(mut self, ping_interval: Duration) -> Self {
        self.ping_interval = ping_interval;
        self
    }

    /// Sets [`stuck_after`](Self::stuck_after).
    #[must_use]
    pub fn with_stuck_after(mut self, stuck_after: Duration) -> Self {
        self.stuck_after = stuck_after;
        self
    }

    /// Sets [`grace`](Self::grace).
    #[must_use]
    pub fn with_grace(mut self, grace: Duration) -> Self {
        self.grace = grace;
        self
    }

    /// Tells `log` of each request when it ends. By default nothing is logged.
    #[must_use]
    pub fn with_log(mut self, log: impl Fn(&Record) + Send + Sync + 'static) -> Self {
        self.log = Some(Arc::new(log));
        self
    }
}

/// It leaves out the key.
impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("address", &self.address)
            .field("allowed_hosts", &self.allowed_hosts)
            .field("allowed_origins", &self.allowed_origins)
            .field("stored_bytes", &self.stored_bytes)
            .field("ping_interval", &self.ping_interval)
            .field("stuck_after", &self.stuck_after)
            .field("grace", &self.grace)
            .finish_non_exhaustive()
    }
}
