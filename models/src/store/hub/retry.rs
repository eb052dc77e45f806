//! Which failures of a request may pass, and how long to wait before trying again.

use std::time::Duration;
use std::{io, thread};

use crate::store::progress::Report;
use crate::store::{Network, Progress};

/// Twice the hub's window for rate limits. A longer wait is for the user to decide on.
const LONGEST_WAIT: Duration = Duration::from_secs(600);

pub(super) enum Failure {
    /// It may pass. The server may have `asked` for a wait.
    Passing {
        reason: String,
        asked: Option<Duration>,
    },
    /// 401, 403 or 404: there is no such thing for this user.
    Denied(String),
    Lasting(String),
}

impl Failure {
    pub fn passing(reason: impl Into<String>) -> Failure {
        Failure::Passing { reason: reason.into(), asked: None }
    }
}

impl From<ureq::Error> for Failure {
    fn from(error: ureq::Error) -> Failure {
        use ureq::Error::{ConnectionFailed, HostNotFound, Io, Protocol, Timeout};
        match &error {
            // This is how a certificate that is not trusted shows.
            Io(cause) if cause.kind() == io::ErrorKind::InvalidData => {
                Failure::Lasting(cause.to_string())
            }
            Io(cause) => Failure::passing(format!("the connection broke ({cause})")),
            Timeout(_) => Failure::passing("the connection stalled"),
            ConnectionFailed | HostNotFound | Protocol(_) => Failure::passing(error.to_string()),
            _ => Failure::Lasting(error.to_string()),
        }
    }
}

/// The retries of one request.
pub(super) struct Retries<'a> {
    network: &'a Network,
    used: u32,
}

impl<'a> Retries<'a> {
    pub fn new(network: &'a Network) -> Retries<'a> {
        Retries { network, used: 0 }
    }

    /// Waits until the next try is due, or gives the failure back if there is to be none.
    pub fn wait(&mut self, failure: Failure, report: Report) -> Result<(), Failure> {
        let (reason, asked) = match failure {
            Failure::Passing { reason, asked } if self.used < self.network.retries => {
                (reason, asked)
            }
            other => return Err(other),
        };
        let pause = self.network.pause;
        let wait = match asked {
            Some(asked) if asked > LONGEST_WAIT => {
                let seconds = asked.as_secs();
                return Err(Failure::Lasting(format!(
                    "{reason}, and asks for a wait of {seconds} s"
                )));
            }
            // The server's figure is rounded, perhaps down.
            Some(asked) => asked.saturating_add(pause),
            None => pause.saturating_mul(1 << self.used.min(3)),
        };
        self.used += 1;
        report(Progress::Retry { reason, wait });
        thread::sleep(wait);
        Ok(())
    }

    /// Repeats `attempt` until it succeeds, or fails for good.
    pub fn run<T>(
        mut self,
        report: Report,
        mut attempt: impl FnMut(Report) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        loop {
            match attempt(report) {
                Ok(value) => return Ok(value),
                Err(failure) => self.wait(failure, report)?,
            }
        }
    }
}

/// The wait that these headers ask for. `RateLimit: "api";r=0;t=55` says that no request remains
/// for 55 seconds. A date in `Retry-After` is ignored, since the clocks may differ.
pub(super) fn asked_wait(rate_limit: Option<&str>, retry_after: Option<&str>) -> Option<Duration> {
    let until_reset = rate_limit.into_iter().flat_map(|it| it.split(',')).filter_map(|limit| {
        let number = |wanted| {
            let mut pairs = limit.split(';').filter_map(|pair| pair.split_once('='));
            pairs.find(|(key, _)| key.trim() == wanted)?.1.trim().parse::<u64>().ok()
        };
        number("t").filter(|_| number("r") == Some(0))
    });
    until_reset.max().or_else(|| retry_after?.trim().parse().ok()).map(Duration::from_secs)
}
