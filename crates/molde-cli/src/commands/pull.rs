//! `molde pull`: fetches a model ahead of its first use.

use std::io::{self, Write};

use clap::Args;
use molde::models::DEFAULT_MODEL;

use crate::failure::Result;
use crate::model;

#[derive(Args)]
pub struct Pull {
    /// A name from `molde models`, OWNER/NAME[@REVISION][:QUANT] on Hugging Face, or a folder to import
    #[arg(env = "MOLDE_MODEL", default_value = DEFAULT_MODEL)]
    model: String,
}

impl Pull {
    pub fn run(self) -> Result {
        let path = model::fetch(&self.model)?;
        Ok(writeln!(io::stdout(), "{}", path.display())?)
    }
}
