//! How long a download waits and how often it tries, and the proxies that it goes through.

use std::time::Duration;

use super::proxies::Proxies;

/// The patience of a download. The defaults are those of Hugging Face's Python library.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Network {
    /// How often a request is tried again. A transfer that gets further starts the count anew.
    pub retries: u32,
    /// The wait before the first retry. It doubles with each, up to eight times this.
    pub pause: Duration,
    /// How long the hub may be silent when it is asked for a file list or a file's size.
    pub metadata_timeout: Duration,
    /// How long a transfer may be silent.
    pub stall_timeout: Duration,
    #[cfg_attr(not(feature = "download"), expect(dead_code))]
    pub(super) proxies: Proxies,
}

impl Network {
    pub(super) fn through(proxies: Proxies) -> Network {
        Network {
            retries: 5,
            pause: Duration::from_secs(1),
            metadata_timeout: Duration::from_secs(10),
            stall_timeout: Duration::from_secs(10),
            proxies,
        }
    }
}
