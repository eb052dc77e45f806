//! A job's files: its results, the state that says whose they are, and perhaps a sheet.
//!
//! Nothing here removes or replaces a file that this job did not write.

mod journal;
mod line;
mod log;
mod migration;
mod paths;
mod sheet;
mod state;
mod whole_file;

pub(crate) use self::journal::Journal;
pub(crate) use self::line::{Line, Room};
pub use self::paths::Output;
pub(crate) use self::sheet::Sheet;
pub(crate) use self::whole_file::WholeFile;
