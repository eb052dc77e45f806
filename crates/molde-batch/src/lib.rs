//! Asks an [`Engine`](molde_engine::Engine) about each record of a file, and writes one result for each.
//!
//! Each result names the record that it is of. So a job that died at any byte carries on from there, and
//! one whose input has changed does only the records that are new. No record's text is held in memory.
//!
//! ```no_run
//! # use molde_engine as molde;
//! use molde::{Engine, Format, Request};
//! use molde_batch::{Fingerprint, Input, Job, Output};
//!
//! # fn extract(engine: Engine) -> Result<(), Box<dyn std::error::Error>> {
//! let output = Output::new("accounts.jsonl")?;
//! let input = Input::new("tickets.csv", "Extract from: {text}".parse()?);
//! let records = input.read(&output)?;
//!
//! // The `engine` was loaded from this file.
//! let fingerprint = Fingerprint::default().with_file("model", "model.gguf")?;
//! let format = Format::of::<Vec<u32>>();
//! let request = Request::default().with_format(format).with_max_tokens(200);
//! let summary = Job::open(records, request, output, fingerprint)?.run(&engine, |_so_far| {})?;
//! println!("{} records have no value", summary.without_value);
//! # Ok(())
//! # }
//! ```

mod asker;
mod cells;
mod error;
mod eval;
mod file_digest;
mod fingerprint;
mod fit_file;
mod input;
mod job;
mod key;
mod labelled;
mod origin;
mod output;
#[cfg(feature = "parquet")]
mod parquet_file;
mod records;
mod report;
mod sources;
mod split;
mod summary;
mod template;

pub use error::Error;
pub use eval::{Confusion, Evaluation, Measure, Score, Scores, trials_of};
pub use fingerprint::Fingerprint;
pub use fit_file::FitFile;
pub use input::{Encoding, Input, Layout, Quoting, UnknownEncoding};
pub use job::Job;
pub use labelled::Labelled;
pub use output::Output;
pub use records::Records;
pub use report::Report;
pub use sources::place_in;
pub use summary::Summary;
pub use template::{Template, TemplateError};
