use std::fs;

use molde_models::gguf::{Encoding, Tensor, Writer};
use molde_models::{Progress, Store};
use molde_testkit::assert_fails_with;
use molde_testkit::checkpoint::{Checkpoint, random_values};
use serde_json::json;
use tempfile::TempDir;

use super::mock_hub::{COMMIT, Fault, MockHub, sha256};
use super::{assert_is_a_model, online};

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

fn transfers(hub: &MockHub) -> Vec<Option<usize>> {
    let state = hub.state();
    state
        .requests
        .iter()
        .filter(|r| r.line.starts_with("GET /cdn/"))
        .map(|r| r.range_start)
        .collect()
}

#[test]
fn a_download_is_announced_and_lands_in_the_standard_layout() {
    let (hub, store, _folder) = setup(quantisations());
    let bytes = gguf("large");
    let mut reports = Vec::new();
    let path = store
        .fetch("acme/tiny:q8_0", |report| reports.push((report, transfers(&hub).len())))
        .unwrap();

    let size = bytes.len() as u64;
    assert_eq!(reports[0], (Progress::Download { repository: "acme/tiny".into(), bytes: size }, 0));
    assert_eq!(reports.last(), Some(&(Progress::Done(size), 1)));
    let root = store.downloads.join("models--acme--tiny");
    assert_eq!(path, root.join("snapshots").join(COMMIT).join("tiny-Q8_0.gguf"));
    assert_eq!(fs::read(root.join("blobs").join(sha256(&bytes))).unwrap(), bytes);
    assert_eq!(fs::read_to_string(root.join("refs/main")).unwrap(), COMMIT);
    assert_eq!(fs::read(path).unwrap(), bytes);
}

#[test]
fn a_present_model_never_touches_the_network() {
    for (files, name) in
        [(quantisations(), "acme/tiny:Q4_K_M"), (Checkpoint::new(32).files(), "acme/tiny")]
    {
        let (hub, store, folder) = setup(files);
        let offline = Store::new(folder.path());
        assert_fails_with(offline.fetch(name, drop), "HF_HUB_OFFLINE");
        assert_eq!(store.find(name), None);
        assert!(hub.state().requests.is_empty());

        let path = store.fetch(name, drop).unwrap();
        assert_is_a_model(&path);
        hub.state().requests.clear();
        for store in [&store, &offline] {
            assert_eq!(store.fetch(name, |report| panic!("{report:?}")).unwrap(), path);
        }
        assert_eq!(store.find(name), Some(path));
        assert!(hub.state().requests.is_empty());
    }
}

#[test]
fn a_broken_download_resumes() {
    for fault in [None, Some(Fault::IgnoreRange)] {
        let (hub, store, _folder) = setup(quantisations());
        hub.state().fault = Some(Fault::BreakAt(1000));
        assert_fails_with(store.fetch("acme/tiny", drop), "connection broke");
        assert_eq!(store.find("acme/tiny"), None);

        hub.state().fault = fault;
        let path = store.fetch("acme/tiny", drop).unwrap();
        assert_eq!(fs::read(path).unwrap(), gguf("small"));
        assert_eq!(transfers(&hub), [None, Some(1000), Some(1000)]);
    }
}

#[test]
fn a_wrong_body_never_becomes_the_model() {
    for (fault, expected) in [(Fault::Corrupt, "arrived damaged"), (Fault::ErrorPage, "503")] {
        let (hub, store, _folder) = setup(quantisations());
        hub.state().fault = Some(fault);
        assert_fails_with(store.fetch("acme/tiny", drop), expected);
        assert_eq!(store.find("acme/tiny"), None);
        hub.state().fault = None;
        assert_is_a_model(store.fetch("acme/tiny", drop).unwrap());
    }
}

#[test]
fn several_at_once_download_once() {
    let (hub, store, _folder) = setup(quantisations());
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_is_a_model(store.fetch("acme/tiny", drop).unwrap()));
        }
    });
    assert_eq!(transfers(&hub).len(), 1);
}

#[test]
fn every_part_of_a_split_model_is_fetched() {
    let names = ["big/tiny-00001-of-00002.gguf", "big/tiny-00002-of-00002.gguf"];
    let (_hub, store, _folder) = setup(names.map(|name| (name, name.into())).into());
    let first = store.fetch("acme/tiny", drop).unwrap();
    assert_eq!(fs::read_to_string(&first).unwrap(), names[0]);
    assert_eq!(
        fs::read_to_string(first.with_file_name("tiny-00002-of-00002.gguf")).unwrap(),
        names[1]
    );
    assert_eq!(store.find("acme/tiny"), Some(first));
}

#[test]
fn the_token_goes_only_to_the_hub() {
    let (hub, mut store, _folder) = setup(Checkpoint::new(32).files());
    store.token = Some("made-up".to_owned());
    store.fetch("acme/tiny", drop).unwrap();
    for request in &hub.state().requests {
        assert_eq!(request.authorized, !request.line.contains("/cdn/"), "{}", request.line);
    }
    assert!(!format!("{store:?}").contains("made-up"));
}

#[test]
fn refusals_come_before_any_weights() {
    let mut other = Checkpoint::new(32);
    other.config["model_type"] = json!("gemma");
    for (files, name, expected) in [
        (quantisations(), "acme/absent", "check the name"),
        (quantisations(), "acme/tiny:Q2_K", "tiny-Q4_K_M.gguf, tiny-Q8_0.gguf"),
        (vec![("../outside.gguf", vec![1])], "acme/tiny", "no complete GGUF"),
        (other.files(), "acme/tiny", "architecture is \"gemma\""),
    ] {
        let (hub, store, _folder) = setup(files);
        assert_fails_with(store.fetch(name, drop), expected);
        assert_eq!(transfers(&hub), [], "{expected}");
    }
}
