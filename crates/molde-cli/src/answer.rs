//! The arguments that say what value is wanted, which `generate` and `batch` share.

use std::path::{Path, PathBuf};

use clap::Args;
use molde::Request;
use molde_schema::Options;

use crate::constraint::Constraint;
use crate::failure::{Failure, Result};
use crate::input::Text;
use crate::sampling::SamplingArgs;
use crate::schema::SchemaArgs;

/// The remedies for an output that repeats itself, for which more tokens are none.
pub const END_A_LOOP: &str =
    "bound the schema (maxItems, uniqueItems, maxLength), or add --frequency-penalty 0.5";

#[derive(Args)]
pub struct AnswerArgs {
    #[command(flatten)]
    pub constraint: Constraint,

    /// Instructions that come before the prompt
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,

    /// The same, from a file
    #[arg(long, value_name = "FILE", conflicts_with = "system")]
    pub system_file: Option<PathBuf>,

    /// Enforce the schema without showing it to the model
    #[arg(long)]
    hide_schema: bool,

    /// Print the exact prompt that the model would read, and generate nothing
    #[arg(long)]
    pub show_prompt: bool,

    /// Bring the value to a valid end before the tokens run out, though content may be lost
    #[arg(long)]
    finish: bool,

    /// Copy each string that has no pattern, format or list from the text, word for word
    #[arg(long, conflicts_with = "finish")]
    quote: bool,

    /// Decode token by token, and do not weigh whole values against each other
    #[arg(long)]
    plain: bool,

    /// Give the model's probability for each leaf of the value, and for each option of a choice
    #[arg(long)]
    pub confidence: bool,

    #[command(flatten)]
    pub style: SchemaArgs,

    #[command(flatten)]
    sampling: SamplingArgs,
}

impl AnswerArgs {
    /// A request with no message or budget yet, and the options that its schema was compiled with.
    pub fn request(&self) -> Result<(Request, Options)> {
        if let Some(name) = self.system.as_ref().filter(|name| Path::new(name).is_file()) {
            let remedy = format!("to use its text, write --system-file {name}");
            return Err(Failure::BadInput(format!("{name} is a file; {remedy}")));
        }
        let mut file = self.constraint.read()?;
        let mut options = self.style.options().with_quote(self.quote);
        let format = file.format(&mut options)?;
        let mut request = Request::default()
            .with_format(format)
            .with_hide_schema(self.hide_schema)
            .with_finish(self.finish)
            .with_quote(self.quote)
            .with_plain(self.plain)
            .with_confidence(self.confidence)
            .with_sampling(self.sampling.sampling());
        let from_file = self.system_file.as_deref().map(Text::read_wording).transpose()?;
        request.system = from_file.or_else(|| self.system.clone());
        Ok((request, options))
    }
}
