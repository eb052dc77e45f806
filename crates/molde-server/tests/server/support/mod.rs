//! A server on loopback with a scripted model behind it, and a client for any server.

pub mod client;
pub mod model;

use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use molde_engine::{Engine, EngineOptions};
use molde_server::{Options, Record, Server, StartError};
use tokio::sync::oneshot;

use self::client::Client;
use self::model::{Controls, Noise};

/// Dropping the first starts the drain.
type Serving = (oneshot::Sender<()>, JoinHandle<Result<(), StartError>>);

pub struct Running {
    pub client: Client,
    /// While it is held, the server can end without waiting for the model.
    pub engine: Arc<Engine>,
    pub model: Arc<Controls>,
    pub log: Arc<Mutex<Vec<Record>>>,
    /// Dropping it starts the drain.
    pub keep_serving: oneshot::Sender<()>,
    pub thread: JoinHandle<Result<(), StartError>>,
}

pub fn start(engine_options: EngineOptions, options: Options) -> Running {
    let (model, log) = (Arc::<Controls>::default(), Arc::<Mutex<Vec<Record>>>::default());
    let backend = Noise::new(&engine_options, model.clone());
    let engine = Arc::new(Engine::with_backend(backend, engine_options).unwrap());
    let records = log.clone();
    let options = options.with_log(move |record| records.lock().unwrap().push(record.clone()));
    let (client, (keep_serving, thread)) = serve(engine.clone(), options);
    Running { client, engine, model, log, keep_serving, thread }
}

pub fn serve(engine: Arc<Engine>, options: Options) -> (Client, Serving) {
    let options =
        options.with_address(([127, 0, 0, 1], 0)).with_ping_interval(Duration::from_millis(50));
    let server = Server::bind(options).unwrap();
    let client = Client::new(server.address());
    let (keep_serving, stopped) = oneshot::channel();
    let thread = thread::spawn(move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        runtime.block_on(server.run(engine, async { _ = stopped.await }))
    });
    (client, (keep_serving, thread))
}
