//! The Messages API, chat completions and the Responses API over a molde
//! [`Engine`](molde_engine::Engine), so that their clients work with only the base URL changed.
//!
//! A request is checked for access, read within its limits, and then validated and compiled on a
//! blocking thread, all before any status is sent. Whoever holds its events holds its slot: when
//! the client goes they are dropped, and that cancels it.
//!
//! ```no_run
//! use molde_server::{Options, Server};
//!
//! # async fn serve(engine: molde_engine::Engine, shutdown: impl Future<Output = ()>) -> Result<(), Box<dyn std::error::Error>> {
//! let server = Server::bind(Options::default().with_log(|record| eprintln!("{record}")))?;
//! // Load the `engine` only now, so that a taken port shows at once.
//! server.run(engine, shutdown).await?;
//! # Ok(())
//! # }
//! ```

mod access;
mod body;
mod chat;
mod error;
mod exchange;
mod fault;
mod messages;
mod metrics;
mod openai;
mod options;
mod record;
mod responses;
mod routes;
mod server;
mod service;
mod slow_lane;

pub use error::StartError;
pub use options::Options;
pub use record::{Generation, Record};
pub use server::Server;
