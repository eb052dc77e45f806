//! Why a server does not run.

use std::io;
use std::net::SocketAddr;

/// Why a [`Server`](crate::Server) could not start, or did not end cleanly.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StartError {
    /// The address is not a loopback one, and no key is set.
    #[error("other machines could reach {0}, so it needs an API key")]
    KeyRequired(SocketAddr),
    /// No client could send this key in a header.
    #[error("an API key must be one or more printable ASCII characters, without spaces")]
    MalformedKey,
    /// An allowed host could never match a request's.
    #[error("`{0}` is not a host name; give it without a scheme, port or wildcard")]
    MalformedHost(String),
    /// An allowed origin could never match a page's, or would match any page.
    #[error(
        "`{0}` is not an origin; give a scheme, a host and any port, as in http://localhost:3000"
    )]
    MalformedOrigin(String),
    /// The time between pings is out of range.
    #[error("the ping interval must be from a millisecond to a day")]
    PingInterval,
    /// Requests were still under way when the [grace](crate::Options::grace) ended, and were cut off.
    #[error("stopped with requests under way")]
    CutOff,
    /// The system refused the socket.
    #[error("cannot listen on {address}: {error}")]
    Listen {
        /// The address that was asked for.
        address: SocketAddr,
        /// The system's reason.
        error: io::Error,
    },
}
