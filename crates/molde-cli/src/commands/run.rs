//! `molde run`: a Messages request to its reply, or to the API's error object.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::Args;
use molde::{Event, Reply, Request, Unenforced};
use serde::Serialize;

use crate::explain::printable;
use crate::failure::{Failure, Result, note};
use crate::input::Text;
use crate::model::{ModelArgs, RuleArgs, show_prompt};

#[derive(Args)]
pub struct Run {
    /// The body of a Messages request, or `-` for standard input
    request: PathBuf,

    /// Print the reply's events as they come, one a line
    #[arg(long)]
    stream: bool,

    /// Print the exact prompt that the model would read, and generate nothing
    #[arg(long)]
    show_prompt: bool,

    #[command(flatten)]
    model: ModelArgs,

    #[command(flatten)]
    rules: RuleArgs,
}

impl Run {
    pub fn run(self) -> Result {
        let options = self.rules.options()?.with_parallel(1);
        let body = Text::read(&self.request)?.content;
        let request = Request::from_slice(body.as_bytes()).map_err(|error| self.reject(error))?;
        let engine = self.model.load(options)?;
        if self.show_prompt {
            return show_prompt(&engine, &request);
        }
        let events = engine.stream(&request).map_err(|error| self.reject(error))?;
        let mut events = events.inspect(|event| event.iter().for_each(warn_of_unenforced));
        if self.stream {
            events.try_for_each(|event| self.print(&event.map_err(|error| self.reject(error))?))
        } else {
            self.print(&Reply::from_events(events).map_err(|error| self.reject(error))?)
        }
    }

    /// Prints the error object, which is this command's result for a request that got no reply.
    fn reject(&self, error: molde::Error) -> Failure {
        // If stdout is gone, the exit status and stderr still tell of the error.
        let _ = self.print(&error.to_json());
        error.into()
    }

    fn print(&self, result: &impl Serialize) -> Result {
        let mut out = io::stdout().lock();
        let write = if self.stream { serde_json::to_writer } else { serde_json::to_writer_pretty };
        write(&mut out, result).map_err(io::Error::from)?;
        Ok(writeln!(out)?)
    }
}

fn warn_of_unenforced(event: &Event) {
    let Event::MessageDelta { stop, .. } = event else { return };
    for Unenforced { tool, pointer, reason, .. } in &stop.unenforced {
        note(&printable(&format!("warning: tool `{tool}`: #{pointer} is not enforced: {reason}")));
    }
}
