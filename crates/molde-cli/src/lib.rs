//! The `molde` command: parse the arguments, call the library, print.
//!
//! Results go to stdout and everything else to stderr. Whatever can be checked without a model is
//! checked before one is fetched or loaded.

mod answer;
mod commands;
mod constraint;
mod explain;
mod failure;
mod input;
mod learn;
mod model;
mod neighbours;
mod offset;
mod records;
mod sampling;
mod schema;
mod table;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::error::ErrorKind;
use clap::{CommandFactory, Parser};
use molde::BuildInfo;
use molde::backend::{Gpu, NoGpu};

/// JSON that follows your schema, from a language model on this machine.
#[derive(Parser)]
#[command(name = "molde", arg_required_else_help = true)]
#[command(
    after_help = "Exit status: 0 complete, 2 bad input, 3 incomplete generation, 4 below --min-score, 1 anything else."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<commands::Command>,

    /// Print the version
    #[arg(short = 'V', long)]
    version: bool,

    /// Show llama.cpp's log or, with --version, describe its build
    #[arg(short, long, global = true)]
    verbose: bool,
}

/// Runs the command, once in a process. The first argument is its name. It prints, and bad
/// arguments or `--help` end the process.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    let Cli { command, version, verbose } = Cli::parse_from(arguments);
    if verbose {
        tracing_subscriber::fmt().with_writer(io::stderr).without_time().init();
    }
    let result = match command {
        _ if version => print_version(verbose),
        Some(command) => command.run(),
        None => Cli::command().error(ErrorKind::MissingSubcommand, "name a command").exit(),
    };
    result.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}

fn print_version(verbose: bool) -> failure::Result {
    writeln!(io::stdout(), "molde {}", env!("CARGO_PKG_VERSION"))?;
    if verbose {
        writeln!(io::stdout(), "{}", BuildInfo::current())?;
        match Gpu::find() {
            Ok(gpus) => gpus.iter().try_for_each(|gpu| writeln!(io::stdout(), "GPU: {gpu}"))?,
            Err(NoGpu::NotBuiltIn) => {}
            Err(why) => writeln!(io::stdout(), "GPU: none, because {why}")?,
        }
    }
    Ok(())
}
