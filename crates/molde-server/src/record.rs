//! What is kept of each request, for the log and the metrics.

use std::fmt;
use std::time::Duration;

use molde_engine::{Stats, StopReason, Unenforced, Usage};

/// The unenforced keywords that one line of the log names.
const MOST_LOGGED: usize = 20;

/// What became of one request. It holds nothing of the prompt or the reply.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Record {
    /// The `request-id` that the client was given.
    pub id: String,
    /// The pattern of the route, or `other` for a path that has none.
    pub route: String,
    /// The HTTP status. A stream that failed after its 200 has its error's, and a request whose
    /// client left has 499.
    pub status: u16,
    /// From the request's headers to the end of the response.
    pub duration: Duration,
    /// `None` unless generation came to a stop.
    pub generation: Option<Generation>,
    /// What was left out of its tools' schemas.
    pub unenforced: Vec<Unenforced>,
}

/// The part of a [`Record`] that comes from the reply.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Generation {
    /// Why it stopped.
    pub stop_reason: StopReason,
    /// The tokens that it read and wrote.
    pub usage: Usage,
    /// How long it took.
    pub stats: Stats,
}

/// One line for a log.
impl fmt::Display for Record {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { id, route, status, duration, generation, unenforced } = self;
        write!(f, "{id} {route} status={status} seconds={:.3}", duration.as_secs_f64())?;
        generation.map_or(Ok(()), |Generation { stop_reason: stop, usage, .. }| {
            let (input, cached) = (usage.input_tokens, usage.cache_read_input_tokens);
            write!(f, " stop={stop} input={input} cached={cached} output={}", usage.output_tokens)
        })?;
        // A pointer holds the client's keys, so it is quoted and escaped.
        for Unenforced { tool, pointer, .. } in unenforced.iter().take(MOST_LOGGED) {
            write!(f, " unenforced={:?}", format!("{tool}#{pointer:.200}"))?;
        }
        match unenforced.len().saturating_sub(MOST_LOGGED) {
            0 => Ok(()),
            more => write!(f, " more_unenforced={more}"),
        }
    }
}
