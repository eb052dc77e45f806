//! `molde generate`: a prompt and a schema to one JSON value.
//!
//! A file or a pipe gets a complete value or nothing at all. Only a terminal sees the text grow.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::{Args, value_parser};
use molde::{Delta, EngineOptions, Event, Events, Format, Reply, Request, StopReason};

use crate::failure::{Failure, Result, note};
use crate::input::{STDIN, Text};
use crate::model::ModelArgs;
use crate::sampling::SamplingArgs;
use crate::schema::{SchemaArgs, SchemaFile};

#[derive(Args)]
pub struct Generate {
    /// The prompt [default: standard input]
    prompt: Option<String>,

    /// The JSON Schema that the value must follow
    #[arg(short, long, value_name = "FILE")]
    schema: PathBuf,

    /// Instructions that come before the prompt
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,

    /// Give up after this many tokens [default: when the context is full]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    max_tokens: Option<u32>,

    /// Enforce the schema without showing it to the model
    #[arg(long)]
    hide_schema: bool,

    /// Print token counts and speeds on stderr
    #[arg(long)]
    stats: bool,

    #[command(flatten)]
    model: ModelArgs,

    #[command(flatten)]
    style: SchemaArgs,

    #[command(flatten)]
    sampling: SamplingArgs,
}

impl Generate {
    pub fn run(self) -> Result {
        let request = Request {
            format: Some(self.format()?),
            system: self.system.clone(),
            max_tokens: self.max_tokens,
            hide_schema: self.hide_schema,
            sampling: self.sampling.sampling(),
            ..Request::new(self.prompt()?)
        };
        let engine = self.model.load(EngineOptions { parallel: 1, ..EngineOptions::default() })?;
        let events = engine.stream(&request)?;
        let live = io::stdout().is_terminal();
        let reply = if live { show_as_it_comes(events)? } else { Reply::from_events(events)? };
        if self.stats {
            note(&stats(&reply));
        }
        if reply.stop_reason != Some(StopReason::EndTurn) {
            return Err(Failure::Incomplete(why_incomplete(&reply, engine.context_window())));
        }
        if !live {
            writeln!(io::stdout(), "{}", reply.text())?;
        }
        Ok(())
    }

    fn format(&self) -> Result<Format> {
        let mut file = SchemaFile::read(&self.schema)?;
        let mut options = self.style.options();
        file.compile(&mut options)?;
        Format::compile(file.value, &options).map_err(|error| Failure::BadInput(error.to_string()))
    }

    fn prompt(&self) -> Result<String> {
        let stdin_is_free = self.schema != Path::new(STDIN) && !io::stdin().is_terminal();
        let prompt = match self.prompt.as_deref() {
            Some(STDIN) => Text::read(Path::new(STDIN))?.content,
            None if stdin_is_free => Text::read(Path::new(STDIN))?.content,
            argument => argument.unwrap_or_default().to_owned(),
        };
        match prompt.trim_end() {
            "" => {
                Err(Failure::BadInput("give a prompt, as an argument or on standard input".into()))
            }
            prompt => Ok(prompt.to_owned()),
        }
    }
}

fn show_as_it_comes(events: Events) -> Result<Reply> {
    let mut out = io::stdout();
    let mut shown = Ok(());
    let reply = Reply::from_events(events.inspect(|event| {
        if let (Ok(()), Ok(Event::ContentBlockDelta { delta: Delta::Text { text }, .. })) =
            (&shown, event)
        {
            shown = out.write_all(text.as_bytes()).and_then(|()| out.flush());
        }
    }));
    shown.and_then(|()| writeln!(out))?;
    Ok(reply?)
}

fn why_incomplete(reply: &Reply, context: usize) -> String {
    const OR_BOUND: &str = "or bound the schema's strings and arrays (maxLength, maxItems)";
    let written = reply.usage.output_tokens;
    let cause = match reply.stop_reason {
        Some(StopReason::MaxTokens) => {
            format!("it was cut after {written} tokens; raise --max-tokens, {OR_BOUND}")
        }
        Some(StopReason::ModelContextWindowExceeded) => {
            format!(
                "the context of {context} tokens is full; raise --context, shorten the prompt, {OR_BOUND}"
            )
        }
        Some(StopReason::SchemaEnforcementFailed) => {
            "this model has no token for what the schema needs next; use another model".to_owned()
        }
        other => {
            format!("generation stopped with `{}`", other.map_or("no reason", StopReason::name))
        }
    };
    format!("the value is incomplete: {cause}")
}

fn stats(Reply { usage, stats, .. }: &Reply) -> String {
    let speed = |tokens: usize, time: std::time::Duration| {
        let seconds = time.as_secs_f64();
        format!(
            "{tokens} tokens in {seconds:.2} s ({:.1} a second)",
            tokens as f64 / seconds.max(1e-6)
        )
    };
    format!(
        "prompt: {}\noutput: {}, {} forced by the schema and {} sampled",
        speed(usage.prompt_tokens(), stats.prompt_time),
        speed(usage.output_tokens, stats.generation_time),
        stats.forced_tokens,
        stats.sampled_tokens,
    )
}
