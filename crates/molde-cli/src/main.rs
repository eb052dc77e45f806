//! The `molde` binary. The command is a library, so that the Python package can have it too.

fn main() -> std::process::ExitCode {
    molde_cli::run(std::env::args_os())
}
