//! Runs a test again in a process of its own, which may crash or be killed.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::{env, thread};

const VARIABLE: &str = "MOLDE_TEST_CHILD";
const PREFIX: &str = "child says: ";

/// What the parent passed to [`spawn`], if this is the child.
pub fn argument() -> Option<String> {
    env::var(VARIABLE).ok()
}

/// Starts the calling test in a child. Gives the child, and what it goes on to [`say`].
pub fn spawn(argument: &str) -> (Child, impl Iterator<Item = String> + use<>) {
    let mut child = Command::new(env::current_exe().unwrap())
        .args([thread::current().name().unwrap(), "--exact", "--include-ignored", "--nocapture"])
        .env(VARIABLE, argument)
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    (child, lines.filter_map(|line| Some(line.split_once(PREFIX)?.1.to_owned())))
}

/// Gives a line to the parent.
pub fn say(line: &str) {
    println!("{PREFIX}{line}");
}
