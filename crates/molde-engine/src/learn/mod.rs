//! Learning from a few labelled examples, with no change to the model's weights.
//!
//! An engine [studies](crate::Engine::study) the examples, which takes one reading of each. The
//! [`Study`] gives a [`Fit`], and a request [takes that](crate::Request::with_fit).
//!
//! ```no_run
//! # use molde_engine as molde;
//! use molde::learn::Example;
//! use molde::serde_json::json;
//! use molde::{Format, Message, Request};
//!
//! # fn triage(engine: molde::Engine) -> Result<(), molde::Error> {
//! let task = Request::default().with_format(Format::new(json!({ "enum": ["bug", "billing"] })));
//! let examples = vec![
//!     Example::new("The app closes when I log in.", json!("bug")),
//!     Example::new("I was charged twice.", json!("billing")),
//! ];
//! let fit = engine.study(&task, examples, |_done, _total| {})?.fit();
//! let reply = engine.create(&task.with_fit(fit)?.with_message(Message::user("Refund me.")))?;
//! # Ok(())
//! # }
//! ```

mod blend;
mod example;
mod field;
mod fit;
mod label;
mod lesson;
mod readout;
mod script;
mod shots;
mod sight;
mod study;
mod task;
mod trial;
mod words;

pub(crate) use self::blend::LEAST_PROBABILITY;
pub use self::example::Example;
pub use self::field::Field;
pub(crate) use self::fit::Learner;
pub use self::fit::{Fit, FitFileError};
pub use self::label::{LabelChecker, LabelError};
pub(crate) use self::lesson::Lesson;
pub(crate) use self::sight::{NULL, PRESENT, Sight, TOOL, field_name, probes};
pub use self::study::Study;
pub use self::trial::{Threshold, Trial};
