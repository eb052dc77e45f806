//! The `molde` command: parse the arguments, call the library, print.
//!
//! Results go to stdout and everything else to stderr. Whatever can be checked without a model is
//! checked before one is fetched or loaded.

mod answer;
mod commands;
mod explain;
mod failure;
mod input;
mod model;
mod place;
mod sampling;
mod schema;
mod unique_keys;

use std::process::ExitCode;

use clap::Parser;

/// JSON that follows your schema, from a language model on this machine.
#[derive(Parser)]
#[command(name = "molde", version)]
#[command(
    after_help = "Exit status: 0 complete, 2 bad input, 3 incomplete generation, 1 anything else."
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    Cli::parse().command.run().map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}
