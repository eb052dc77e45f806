//! `molde serve`: the HTTP server, until a signal stops it.

use std::net::{AddrParseError, IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{io, thread};

use clap::{Args, value_parser};
use molde::{Engine, EngineOptions};
use molde_batch::FitFile;
use molde_server::{Options, Server, StartError};
use tokio::sync::oneshot;

use crate::failure::{Failure, Result, note};
use crate::model::{ModelArgs, RuleArgs};

const TIME_TO_FREE: Duration = Duration::from_secs(3);

#[derive(Args)]
pub struct Serve {
    /// The port to listen on; 0 takes any free one
    #[arg(short, long, default_value_t = Options::default().address.port())]
    port: u16,

    /// The IP address to listen on; any but a loopback one needs an API key
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1", value_parser = address)]
    host: IpAddr,

    /// The key that clients must send. Prefer the variable: other users can see arguments
    #[arg(long, value_name = "KEY", env = "MOLDE_API_KEY", hide_env_values = true)]
    api_key: Option<String>,

    /// A name by which clients may call this server, besides localhost; may be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,

    /// A web page that may use this server, such as `http://localhost:3000`; may be repeated
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,

    /// Memory for the Responses API's earlier responses; 0 keeps none
    #[arg(long, value_name = "MIB", default_value_t = Options::default().stored_bytes >> 20)]
    store: usize,

    /// Requests that run at once, sharing batches and the context
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = value_parser!(u8).range(1..=128))]
    parallel: u8,

    /// Requests that may wait for their turn; one more is answered 529
    #[arg(long, value_name = "N", default_value_t = EngineOptions::default().queue)]
    queue: usize,

    /// How long the requests under way get to end after a signal to stop
    #[arg(long, value_name = "SECONDS", default_value_t = Options::default().grace.as_secs())]
    grace: u64,

    /// Answer the requests that match this saved fit with it; may be repeated
    #[arg(long, value_name = "FILE")]
    fit: Vec<PathBuf>,

    /// Do not log each request
    #[arg(short, long)]
    quiet: bool,

    #[command(flatten)]
    model: ModelArgs,

    #[command(flatten)]
    rules: RuleArgs,
}

impl Serve {
    pub fn run(self) -> Result {
        let options =
            self.rules.options()?.with_parallel(self.parallel.into()).with_queue(self.queue);
        let mut listening = Options::default().with_address((self.host, self.port));
        (listening.api_key, listening.allowed_hosts) = (self.api_key, self.allow_host);
        listening.allowed_origins = self.allow_origin;
        listening.stored_bytes = self.store.saturating_mul(1 << 20);
        listening.grace = Duration::from_secs(self.grace);
        if !self.quiet {
            listening = listening.with_log(|record| note(&record.to_string()));
        }
        let fits = self.fit.iter().map(|path| Ok(Arc::new(FitFile::load(path)?)));
        let fits = fits.collect::<Result<Vec<_>>>()?;
        listening.fits.clone_from(&fits);
        let server = Server::bind(listening)?;
        let engine = Arc::new(self.model.load(options)?);
        for (fit, path) in fits.iter().zip(&self.fit) {
            engine
                .check_fit(fit)
                .map_err(|it| Failure::BadInput(format!("{}: {it}", path.display())))?;
        }
        // One thread only moves bytes. Compiling and decoding have threads of their own.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(cannot_start)?;
        let served = runtime.block_on(serve(server, engine.clone()));
        // Freeing the model waits for the pass under way, which may be the very one that is stuck.
        let (freed, wait) = mpsc::channel();
        thread::spawn(move || {
            drop((runtime, engine));
            freed.send(())
        });
        let _ = wait.recv_timeout(TIME_TO_FREE);
        served
    }
}

/// The first signal starts the drain. A second cuts it short, as the end of the grace does.
async fn serve(server: Server, engine: Arc<Engine>) -> Result {
    let mut signal = signals().map_err(cannot_start)?;
    note(&format!("Serving {} at http://{}", engine.model_name(), server.address()));
    let (start_drain, drain_started) = oneshot::channel();
    let signalled_twice = async {
        signal().await;
        let _ = start_drain.send(());
        note("Finishing the requests under way; a second signal stops them");
        signal().await;
    };
    tokio::select! {
        served = server.run(engine, async { _ = drain_started.await }) => Ok(served?),
        () = signalled_twice => Err(StartError::CutOff.into()),
    }
}

/// Takes over the signals that ask a process to stop, and gives a way to wait for the next.
fn signals() -> io::Result<impl AsyncFnMut()> {
    #[cfg(unix)]
    let (mut interrupt, mut terminate) = {
        use tokio::signal::unix::{SignalKind, signal};
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?)
    };
    #[cfg(windows)]
    let (mut interrupt, mut terminate) =
        (tokio::signal::windows::ctrl_c()?, tokio::signal::windows::ctrl_break()?);
    Ok(async move || {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

fn address(host: &str) -> std::result::Result<IpAddr, AddrParseError> {
    if host == "localhost" { Ok(Ipv4Addr::LOCALHOST.into()) } else { host.parse() }
}

fn cannot_start(error: io::Error) -> Failure {
    Failure::Other(format!("cannot start the server: {error}"))
}

impl From<StartError> for Failure {
    fn from(error: StartError) -> Failure {
        match error {
            StartError::KeyRequired(_) => Failure::BadInput(format!("{error}; set MOLDE_API_KEY")),
            StartError::CutOff => Failure::Incomplete(error.to_string()),
            StartError::Listen { .. } => Failure::Other(format!("{error} (--host, --port)")),
            _ => Failure::BadInput(error.to_string()),
        }
    }
}
