//! `molde generate`: a prompt and a schema to one JSON value.
//!
//! Stdout gets a complete value or nothing at all. The text that is still growing is shown only
//! in a terminal's status line, which is then erased.

use std::io::{self, IsTerminal, Write};
use std::ops::Range;
use std::path::Path;
use std::time::Duration;

use clap::{Args, value_parser};
use console::Term;
use indicatif::{ProgressBar, ProgressFinish};
use molde::{
    Cause, Delta, Engine, EngineOptions, Event, Events, Finished, Message, Reply, StopReason,
};
use molde_batch::{Input, Template, place_in};
use serde_json::json;

use crate::answer::{AnswerArgs, END_A_LOOP};
use crate::explain::{explain, printable, show_pointer};
use crate::failure::{Failure, Result, note};
use crate::input::{STDIN, Text};
use crate::learn::LearnArgs;
use crate::model::{ModelArgs, more_context, rejection, show_prompt};

const EXAMPLES_AT_ONCE: usize = 8;

#[derive(Args)]
pub struct Generate {
    /// The prompt [default: standard input]
    prompt: Option<String>,

    /// Give up after this many tokens
    #[arg(long, value_name = "N", default_value_t = 2048, value_parser = value_parser!(u32).range(1..))]
    max_tokens: u32,

    /// Show on stderr which tokens the schema forced, the model chose and the mask overruled
    #[arg(long)]
    explain: bool,

    /// Give the place in the prompt of each quoted string
    #[arg(long)]
    sources: bool,

    /// Print token counts and speeds on stderr
    #[arg(long)]
    stats: bool,

    #[command(flatten)]
    answer: AnswerArgs,

    #[command(flatten)]
    learn: LearnArgs,

    #[command(flatten)]
    model: ModelArgs,
}

impl Generate {
    pub fn run(self) -> Result {
        let (task, _) = self.answer.request()?;
        let (prompt, given) = self.prompt()?;
        let text: Template = "{text}".parse().expect("it is a valid template");
        let mut material = self.learn.material(&task, None, |it| Input::new(it, text.clone()))?;
        let parallel = if material.examples.is_some() { EXAMPLES_AT_ONCE } else { 1 };
        let engine = self.model.load(EngineOptions::default().with_parallel(parallel))?;
        let learnt = material.learn(&engine, &task)?;
        material.save(&learnt)?;
        let mut request = learnt.apply(task)?.with_message(Message::user(&prompt));
        request.max_tokens = Some(self.max_tokens);
        request.confidence |= self.explain;
        if self.answer.show_prompt {
            return show_prompt(&engine, &request);
        }
        let events = engine.stream(&request).map_err(|error| rejection(&engine, error))?;
        let mut reply = show_as_it_comes(events)?;
        for source in &mut reply.stop.sources {
            Range { start: source.start, end: source.end } =
                place_in(&given, &prompt, source.start..source.end);
        }
        if self.explain {
            note(&explain(&reply));
        }
        if self.stats {
            note(&stats(&reply));
        }
        if !reply.has_value() {
            return Err(Failure::Incomplete(why_incomplete(&reply, &engine)));
        }
        if let Some(finished) = &reply.stop.finished {
            note(&what_was_finished(finished, reply.usage.output_tokens));
        }
        for pointer in &reply.stop.overruled {
            let pointer = show_pointer(pointer);
            note(&format!(
                "warning: the schema overruled the model at {pointer}; check that value"
            ));
        }
        Ok(writeln!(io::stdout(), "{}", self.result(&reply))?)
    }

    /// The value, alone or with the keys of a line of `molde batch`. It is spelled as it was generated.
    fn result(&self, reply: &Reply) -> String {
        let (stop, wants_confidence) = (&reply.stop, self.answer.confidence);
        if !(self.sources || wants_confidence) {
            return self.answer.constraint.spell(reply.text());
        }
        let members = [
            ("finished", stop.finished.is_some().then(|| json!(stop.finished))),
            ("overruled", (!stop.overruled.is_empty()).then(|| json!(stop.overruled))),
            ("sources", (self.sources || !stop.sources.is_empty()).then(|| json!(stop.sources))),
            ("confidence", wants_confidence.then(|| json!(stop.confidence))),
        ];
        let members =
            members.into_iter().filter_map(|(key, json)| Some(format!(r#","{key}":{}"#, json?)));
        format!(r#"{{"value":{}{}}}"#, reply.text(), String::from_iter(members))
    }

    /// The prompt as the model is to read it, and as it was given.
    fn prompt(&self) -> Result<(String, String)> {
        let from_stdin = || Text::read(Path::new(STDIN)).map(|text| (text.content, text.given));
        let stdin_is_free =
            self.answer.constraint.path() != Some(Path::new(STDIN)) && !io::stdin().is_terminal();
        let (prompt, given) = match self.prompt.as_deref() {
            Some(STDIN) => from_stdin()?,
            None if stdin_is_free => from_stdin()?,
            Some(name) if Path::new(name).is_file() => {
                let remedy = "to use its text as the prompt, give it on standard input";
                return Err(Failure::BadInput(format!("{name} is a file; {remedy}: < {name}")));
            }
            argument => [argument.unwrap_or_default(); 2].map(str::to_owned).into(),
        };
        match prompt.trim_end() {
            "" => {
                Err(Failure::BadInput("give a prompt, as an argument or on standard input".into()))
            }
            prompt => Ok((prompt.to_owned(), given)),
        }
    }
}

fn show_as_it_comes(events: Events) -> Result<Reply> {
    // The label stays in view, so that even after Ctrl-C the line is not taken for a result.
    const LABEL: &str = "unfinished: ";
    let status = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    if !status.is_hidden() {
        status.enable_steady_tick(Duration::from_millis(100));
    }
    let room = usize::from(Term::stderr().size().1).saturating_sub(LABEL.len() + 3);
    let mut latest = String::new();
    Ok(Reply::from_events(events.inspect(|event| {
        if let Ok(Event::ContentBlockDelta { delta: Delta::Text { text }, .. }) = event {
            latest += &printable(text);
            while console::measure_text_width(&latest) > room {
                latest.remove(0);
            }
            status.set_message(format!("{LABEL}{latest}"));
        }
    }))?)
}

fn what_was_finished(finished: &Finished, tokens: usize) -> String {
    let changes = [("cut short", &finished.cut_short), ("filled in", &finished.filled_in)];
    let lines = changes.iter().flat_map(|(change, pointers)| {
        pointers.iter().map(move |pointer| format!("\n  {change}: {}", show_pointer(pointer)))
    });
    format!("warning: the value was made to end in {tokens} tokens{}", lines.collect::<String>())
}

fn why_incomplete(reply: &Reply, engine: &Engine) -> String {
    const OR_BOUND: &str =
        "bound the schema's strings and arrays (maxLength, maxItems), or add --finish";
    let written = reply.usage.output_tokens;
    let cause = match reply.stop.reason {
        _ if reply.stop.cause == Some(Cause::Repetition) => {
            format!("it was repeating itself when it was cut after {written} tokens; {END_A_LOOP}")
        }
        _ if reply.stop.cause == Some(Cause::SchemaTooCostly) => {
            "the schema takes too much work to follow; use fewer overlapping alternatives"
                .to_owned()
        }
        StopReason::MaxTokens => {
            format!("it was cut after {written} tokens; raise --max-tokens, {OR_BOUND}")
        }
        StopReason::ModelContextWindowExceeded => {
            let (context, more) = (engine.context_window(), more_context(engine));
            format!(
                "the context of {context} tokens is full; {more}, shorten the prompt, {OR_BOUND}"
            )
        }
        StopReason::SchemaEnforcementFailed => {
            "this model has no token for what the schema needs next; use another model".to_owned()
        }
        other => format!("generation stopped with `{other}`"),
    };
    format!("the value is incomplete: {cause}")
}

fn stats(Reply { usage, stats, .. }: &Reply) -> String {
    let speed = |tokens: usize, time: Duration| {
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
