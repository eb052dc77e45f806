//! Why a model could not be loaded.

use std::io;
use std::path::PathBuf;

/// Why a model file could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LoadError {
    /// The file is missing or cannot be read.
    #[error("cannot read the model {}: {cause}", path.display())]
    Unreadable {
        /// The file.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The file is damaged, or is not a model that molde can run.
    #[error("cannot load the model {}: {reason}", path.display())]
    Invalid {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: String,
    },
    /// llama.cpp was compiled with instructions that this CPU does not have.
    #[error(
        "this CPU lacks {}, which this build of molde needs to run a model; \
         build it on this machine with `make install`, or RUSTFLAGS=\"-C target-cpu=native\"",
        missing.join(", ")
    )]
    UnsupportedCpu {
        /// The instruction sets, such as `avx2`.
        missing: Vec<&'static str>,
    },
    /// The kernels are modules, and [none was loaded](crate::load_kernels).
    #[error("cannot load llama.cpp's CPU kernels: {0}")]
    NoKernels(String),
}
