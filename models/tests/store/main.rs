//! The store, on folders and against a mock of the hub.

mod environment;
mod faults;
mod hub;
mod import;
mod mock_hub;
mod retries;
mod revisions;

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use molde_models::gguf::{Encoding, Header, Tensor, Writer};
use molde_models::{Progress, Store, StoreError};
use molde_testkit::checkpoint::random_values;
use tempfile::TempDir;

use self::mock_hub::MockHub;

const PAUSE: Duration = Duration::from_millis(1);

/// A store that sees these variables and none of the real ones.
fn store_with(folder: &Path, variables: &[(&str, &str)]) -> Store {
    let mut store = Store::from_variables(|name| match variables.iter().find(|it| it.0 == name) {
        Some((_, value)) => Some(value.into()),
        None => (name == "HF_HOME").then(|| folder.into()),
    });
    store.network.pause = PAUSE;
    store
}

fn online(folder: &Path, endpoint: &str) -> Store {
    let mut store = store_with(folder, &[("HF_ENDPOINT", endpoint)]);
    store.imports = Store::new(folder).imports;
    // Long enough for the busiest machine, since tests count the requests.
    store.network.metadata_timeout = Duration::from_secs(600);
    store.network.stall_timeout = Duration::from_secs(600);
    store
}

fn setup(files: Vec<(&'static str, Vec<u8>)>) -> (MockHub, Store, TempDir) {
    let (hub, folder) = (MockHub::serve(files), TempDir::new().unwrap());
    let store = online(folder.path(), &hub.endpoint);
    (hub, store, folder)
}

/// A file of a few kilobytes.
fn gguf(name: &str) -> Vec<u8> {
    let tensor = Tensor { name: name.to_owned(), shape: vec![1024], encoding: Encoding::F32 };
    let mut bytes = Vec::new();
    let mut writer = Writer::start(&mut bytes, &[], &[tensor]).unwrap();
    writer.rows(Encoding::F32, &random_values(1, 1024)).and_then(|()| writer.end_tensor()).unwrap();
    bytes
}

fn quantisations() -> Vec<(&'static str, Vec<u8>)> {
    vec![("tiny-Q4_K_M.gguf", gguf("small")), ("tiny-Q8_0.gguf", gguf("large"))]
}

/// Its reason and its wait.
type Retry = (String, Duration);

/// The content of the model's file, and the retries that it took.
fn fetch(store: &Store, model: &str) -> (Result<Vec<u8>, StoreError>, Vec<Retry>) {
    let mut retries = Vec::new();
    let path = store.fetch(model, |progress| {
        if let Progress::Retry { reason, wait } = progress {
            retries.push((reason, wait));
        }
    });
    (path.map(|path| fs::read(path).unwrap()), retries)
}

#[track_caller]
fn assert_is_a_model(path: impl AsRef<Path>) {
    assert!(Header::read(File::open(path).unwrap()).unwrap().tensors > 0);
}
