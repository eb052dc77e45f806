//! The Rust library behind a pipe, so that `benches/python/interfaces.py` can time it with the others.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use molde::learn::Fit;
use molde::{Engine, EngineOptions, Request};

use crate::workload::model_file;

/// The `answer` command.
#[derive(Args)]
pub struct Answer {
    /// A catalogue name or a GGUF file
    #[arg(long)]
    model: String,
    /// CPU threads
    #[arg(long, default_value_t = 2)]
    threads: usize,
    /// A saved fit, for the requests that suit it
    #[arg(long, value_name = "FILE")]
    fit: PathBuf,
}

impl Answer {
    /// Reads a Messages request from each line of stdin, and writes its stop reason.
    pub fn run(&self, mut out: impl Write) -> Result<()> {
        let options = EngineOptions::default().with_threads(self.threads);
        let engine = Engine::load(model_file(&self.model)?, options)?;
        let fit = Arc::new(Fit::from_bytes(&std::fs::read(&self.fit)?)?);
        for line in io::stdin().lines() {
            let request = Request::from_slice(line?.as_bytes())?;
            let request =
                if request.suits(&fit) { request.with_fit(fit.clone())? } else { request };
            let reply = engine.create(&request)?;
            writeln!(out, "{}", reply.stop.reason)?;
        }
        Ok(())
    }
}
