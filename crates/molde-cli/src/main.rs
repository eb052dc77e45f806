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

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use molde::BuildInfo;

/// JSON that follows your schema, from a language model on this machine.
#[derive(Parser)]
#[command(name = "molde", arg_required_else_help = true, args_conflicts_with_subcommands = true)]
#[command(
    after_help = "Exit status: 0 complete, 2 bad input, 3 incomplete generation, 1 anything else."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<commands::Command>,

    /// Print the version
    #[arg(short = 'V', long)]
    version: bool,

    /// With --version, also describe the build of llama.cpp
    #[arg(short, long, requires = "version")]
    verbose: bool,
}

fn main() -> ExitCode {
    let Cli { command, verbose, .. } = Cli::parse();
    let result = command.map_or_else(|| print_version(verbose), commands::Command::run);
    result.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}

fn print_version(verbose: bool) -> failure::Result {
    writeln!(io::stdout(), "molde {}", env!("CARGO_PKG_VERSION"))?;
    if verbose {
        writeln!(io::stdout(), "{}", BuildInfo::current())?;
    }
    Ok(())
}
