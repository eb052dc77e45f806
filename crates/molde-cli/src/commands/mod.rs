//! One module for each command: its arguments, and `run`.

mod batch;
mod check;
mod completions;
mod eval;
mod generate;
mod models;
mod pull;
mod run;
mod sample;
mod serve;
mod templates;

use clap::Subcommand;

use crate::failure::Result;

#[derive(Subcommand)]
pub enum Command {
    /// Answer a prompt with one JSON value that follows a schema
    Generate(generate::Generate),
    /// Get a value for each record of a file or folder, and carry on after an interruption
    Batch(batch::Batch),
    /// Score the answers to a labelled file, before a job is run on the rest
    Eval(eval::Eval),
    /// Answer a Messages request, with tools, thinking and a format
    Run(run::Run),
    /// Serve the Messages API, chat completions and the Responses API over HTTP
    Serve(serve::Serve),
    /// Compile a schema without a model, and show what is wrong with it
    Check(check::Check),
    /// Print random values that follow a schema, without a model
    Sample(sample::Sample),
    /// Fetch a model now, and print the path of its GGUF file
    Pull(pull::Pull),
    /// List the models that have short names
    Models,
    /// Show how molde speaks to the models of chat templates: calls, thinking and headers
    Templates(templates::Templates),
    /// Print a completion script for a shell
    Completions(completions::Completions),
}

impl Command {
    pub fn run(self) -> Result {
        match self {
            Command::Generate(command) => command.run(),
            Command::Batch(command) => command.run(),
            Command::Eval(command) => command.run(),
            Command::Run(command) => command.run(),
            Command::Serve(command) => command.run(),
            Command::Check(command) => command.run(),
            Command::Sample(command) => command.run(),
            Command::Pull(command) => command.run(),
            Command::Models => models::run(),
            Command::Templates(command) => command.run(),
            Command::Completions(command) => command.run(),
        }
    }
}
