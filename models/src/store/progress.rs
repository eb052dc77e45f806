//! What a fetch tells its caller on the way.

use std::time::Duration;

use crate::Precision;

/// What [`Store::fetch`](crate::Store::fetch) is doing. Nothing is reported for a model that is ready, and at its fastest.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// A download is about to start.
    Download {
        /// The repository, as `owner/name`.
        repository: String,
        /// The size of all the files together.
        bytes: u64,
    },
    /// An import is about to start.
    Import {
        /// The size of the safetensors.
        bytes: u64,
    },
    /// An earlier import is used, though one in this precision would be faster.
    FasterAs(Precision),
    /// So many bytes of the current download or import are done.
    Done(u64),
    /// Another process is fetching the same file.
    Waiting,
    /// A request has failed, and will be tried again.
    Retry {
        /// What went wrong.
        reason: String,
        /// The time until the next try.
        wait: Duration,
    },
    /// The hub refuses the token, perhaps because it has expired. The download goes on without it.
    TokenRefused,
}

pub(super) type Report<'a> = &'a mut dyn FnMut(Progress);
