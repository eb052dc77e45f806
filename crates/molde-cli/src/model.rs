//! The arguments that choose and set up a model, and fetching it with a progress bar.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap::{Args, value_parser};
use indicatif::{DecimalBytes, ProgressBar, ProgressFinish, ProgressStyle};
use molde::backend::{Gpu, NoGpu, Shortage};
use molde::models::{DEFAULT_MODEL, Progress};
use molde::{BuildInfo, Engine, EngineOptions, Error, Request, RuleGuard};

use crate::failure::{Failure, Result, note};
use crate::input::Text;

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct ModelArgs {
    /// A GGUF file, a folder, a name from `molde models`, or OWNER/NAME[@REVISION] on Hugging Face. All but a file may end in :QUANT
    #[arg(short, long, env = "MOLDE_MODEL", default_value = DEFAULT_MODEL)]
    model: String,

    /// Room for prompt and answer, in tokens [default: 8192, or the model's limit if lower]
    #[arg(long, value_name = "TOKENS", value_parser = value_parser!(u32).range(1..))]
    context: Option<u32>,

    /// CPU threads [default: one for each physical core that is free]
    #[arg(long, value_name = "N", env = "MOLDE_THREADS", value_parser = value_parser!(u16).range(1..=256))]
    threads: Option<u16>,

    /// Layers to put on the GPU; 0 runs on the CPU alone [default: all, in a GPU build]
    #[arg(long, value_name = "N", env = "MOLDE_GPU_LAYERS")]
    gpu_layers: Option<u32>,

    /// Load the model even if it does not seem to fit in memory
    #[arg(long)]
    no_memory_check: bool,

    /// A Jinja chat template to use instead of the model's own
    #[arg(long, value_name = "FILE")]
    chat_template: Option<PathBuf>,
}

impl ModelArgs {
    /// Fetches and loads the model. `options` holds whatever these arguments do not set.
    pub fn load(&self, options: EngineOptions) -> Result<Engine> {
        let (path, options) = self.resolve(options)?;
        load(&path, options)
    }

    /// Fetches the model, and gives its file with the options to load it with.
    pub fn resolve(&self, mut options: EngineOptions) -> Result<(PathBuf, EngineOptions)> {
        let template = self.chat_template.as_deref().map(Text::read).transpose()?;
        options.context = self.context.map(|tokens| tokens as usize);
        options.threads = self.threads.map(usize::from);
        (options.gpu_layers, options.check_memory) = (self.gpu_layers, !self.no_memory_check);
        options.chat_template = template.map(|text| text.content);
        // No download is worth waiting for on a CPU that cannot run it.
        BuildInfo::current().check_cpu().map_err(|error| Failure::Other(error.to_string()))?;
        if self.gpu_layers != Some(0)
            && let Err(why) = Gpu::find()
            && (why != NoGpu::NotBuiltIn || self.gpu_layers.is_some())
        {
            note(&format!("warning: the model runs on the CPU, because {why}"));
        }
        Ok((fetch(&self.model)?, options))
    }
}

/// Loads a model, and says if it cannot read as much as `--context` asks.
pub fn load(path: &Path, options: EngineOptions) -> Result<Engine> {
    if options.check_memory {
        check_memory(path, &options)?;
    }
    let asked = options.context;
    let engine = Engine::load(path, options.with_check_memory(false))?;
    let longest = engine.longest_context_window();
    if asked.is_some_and(|asked| asked > longest) {
        note(&format!(
            "warning: this model reads at most {longest} tokens, so no prompt and answer together \
             get more of --context"
        ));
    }
    Ok(engine)
}

/// The engine's own check, but with the remedies as flags, and with a warning for a tight fit.
fn check_memory(path: &Path, options: &EngineOptions) -> Result {
    // Whatever keeps a forecast from being made is for the load itself to report.
    let need = Engine::memory_needed(path, options).ok();
    let Some(shortage) = need.and_then(|need| need.shortage()) else { return Ok(()) };
    let remedy = match shortage {
        Shortage::Gpu { .. } => "lower --gpu-layers or --context, or use a smaller model",
        _ => "lower --context, or use a smaller model (see `molde models`)",
    };
    if shortage.is_fatal() {
        return Err(Failure::Other(format!(
            "{shortage}; {remedy}. --no-memory-check tries anyway"
        )));
    }
    note(&format!("warning: {shortage}; {remedy}"));
    Ok(())
}

/// What to do about a context that is too small, besides writing less.
pub fn more_context(engine: &Engine) -> &'static str {
    if engine.context_window() < engine.longest_context_window() {
        "raise --context"
    } else {
        "use a model that reads more"
    }
}

/// The engine's error, with the remedy that this model allows.
pub fn rejection(engine: &Engine, error: Error) -> Failure {
    let Error::PromptTooLong { tokens, maximum } = error else { return error.into() };
    Failure::BadInput(format!(
        "prompt is too long: at least {tokens} tokens > {maximum} maximum; shorten it, or {}",
        more_context(engine)
    ))
}

/// `--show-prompt`. Nothing is added to the prompt, not even a line break.
pub fn show_prompt(engine: &Engine, request: &Request) -> Result {
    let mut out = io::stdout().lock();
    out.write_all(engine.prompt_text(request)?.as_bytes())?;
    Ok(out.flush()?)
}

/// What an engine that answers Messages requests rejects and refuses.
#[derive(Args)]
#[command(next_help_heading = "Rules")]
pub struct RuleArgs {
    /// Accept only what the hosted API accepts, and write required keys first
    #[arg(long)]
    hosted: bool,

    /// Refuse requests and output that match a line of this file, written `category: regex`
    #[arg(long, value_name = "RULES")]
    refuse: Option<PathBuf>,
}

impl RuleArgs {
    pub fn options(&self) -> Result<EngineOptions> {
        let options = EngineOptions::default().with_hosted(self.hosted);
        let Some(path) = &self.refuse else { return Ok(options) };
        let Text { name, content, .. } = Text::read(path)?;
        match content.parse::<RuleGuard>() {
            Ok(guard) => Ok(options.with_guard(guard)),
            Err(error) => Err(Failure::BadInput(format!("{name}: {error}"))),
        }
    }
}

/// The model's GGUF file. Each download or import is announced, with a bar on a terminal.
pub fn fetch(model: &str) -> Result<PathBuf> {
    let mut bar = ProgressBar::hidden();
    let path = molde::store().fetch(model, |progress| match progress {
        Progress::Download { repository, bytes } => {
            start(&mut bar, &format!("Downloading {repository}"), bytes);
        }
        Progress::Import { bytes } => start(&mut bar, "Importing safetensors", bytes),
        Progress::FasterAs(precision) => note(&format!(
            "This CPU would run the model faster after `molde pull {model}:{precision}`. \
             Name it {model}:Q8_0 to keep it as it is"
        )),
        Progress::Done(bytes) => bar.set_position(bytes),
        Progress::Waiting => {
            bar.suspend(|| note("Waiting for another process to fetch this model"))
        }
        Progress::Retry { reason, wait } => bar
            .suspend(|| note(&format!("warning: {reason}; trying again in {} s", wait.as_secs()))),
        Progress::TokenRefused => {
            bar.suspend(|| note("warning: the hub refuses your token; going on without it"))
        }
        _ => {}
    })?;
    Ok(path)
}

fn start(bar: &mut ProgressBar, task: &str, bytes: u64) {
    const LAYOUT: &str = "{wide_bar} {decimal_bytes} at {decimal_bytes_per_sec}, {eta} left";
    bar.finish_and_clear();
    note(&format!("{task} ({})", DecimalBytes(bytes)));
    let style = ProgressStyle::with_template(LAYOUT).expect("the layout is a valid template");
    *bar = ProgressBar::new(bytes).with_style(style).with_finish(ProgressFinish::AndClear);
}
