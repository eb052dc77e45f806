//! The store, on folders and against a mock of the hub.

mod faults;
mod hub;
mod import;
mod mock_hub;

use std::fs::File;
use std::path::Path;

use molde_models::Store;
use molde_models::gguf::Header;

fn online(folder: &Path, endpoint: &str) -> Store {
    let mut store = Store::new(folder);
    store.endpoint = Some(endpoint.to_owned());
    store
}

#[track_caller]
fn assert_is_a_model(path: impl AsRef<Path>) {
    assert!(Header::read(File::open(path).unwrap()).unwrap().tensors > 0);
}
