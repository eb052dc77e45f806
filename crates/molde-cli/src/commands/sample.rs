//! `molde sample`: random valid values, from walks through the masks that generation uses.

use std::io::{self, BufWriter, Write};

use clap::Args;
use molde_grammar::{Grammar, Vocabulary, random_text};

use crate::constraint::Constraint;
use crate::failure::{Failure, Result};
use crate::schema::SchemaArgs;

#[derive(Args)]
pub struct Sample {
    #[command(flatten)]
    constraint: Constraint,

    /// How many values to print, one a line
    #[arg(short = 'n', long, value_name = "N", default_value_t = 1)]
    count: u64,

    /// Print the same values each time
    #[arg(long)]
    seed: Option<u64>,

    #[command(flatten)]
    style: SchemaArgs,
}

impl Sample {
    pub fn run(self) -> Result {
        let schema = self.constraint.read()?.compile(&mut self.style.options())?;
        let (grammar, vocabulary) = (Grammar::json(&schema), Vocabulary::bytes());
        let mut seeds = self.seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed);
        let mut out = BufWriter::new(io::stdout().lock());
        for _ in 0..self.count {
            let value = random_text(&grammar, &vocabulary, seeds.u64(..));
            let value = value.map_err(|error| Failure::Incomplete(error.to_string()))?;
            writeln!(out, "{}", self.constraint.spell(value))?;
        }
        Ok(out.flush()?)
    }
}
