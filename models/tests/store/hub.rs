use std::fs;

use molde_models::{Progress, Store};
use molde_testkit::assert_fails_with;
use molde_testkit::checkpoint::Checkpoint;
use serde_json::json;

use super::mock_hub::{COMMIT, Fault, MockHub, sha256};
use super::{assert_is_a_model, fetch, gguf, quantisations, setup};

#[test]
fn a_download_is_announced_and_lands_in_the_standard_layout() {
    let (hub, store, _folder) = setup(quantisations());
    let bytes = gguf("large");
    let mut reports = Vec::new();
    let path = store
        .fetch("acme/tiny:q8_0", |report| reports.push((report, hub.transfers().len())))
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
        hub.state().requests.clear();
        let path = store.fetch("acme/tiny", drop).unwrap();
        assert_eq!(fs::read(path).unwrap(), gguf("small"));
        assert_eq!(hub.transfers(), [Some(1000)]);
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
    assert_eq!(hub.transfers().len(), 1);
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
        assert_eq!(request.token.is_some(), !request.line.contains("/cdn/"), "{}", request.line);
    }
    assert!(!format!("{store:?}").contains("made-up"));
}

#[test]
fn a_stale_token_does_not_block_a_public_model() {
    let (_hub, mut store, _folder) = setup(Checkpoint::new(32).files());
    store.token = Some("expired".to_owned());
    let mut warnings = 0;
    let path = store.fetch("acme/tiny", |it| warnings += usize::from(it == Progress::TokenRefused));
    assert_is_a_model(path.unwrap());
    assert_eq!(warnings, 1);
}

#[test]
fn a_denial_gives_the_hubs_words_and_the_right_remedy() {
    let (hub, mut store, _folder) = setup(quantisations());
    hub.state().is_gated = true;
    hub.interrupt(1, "HEAD", 403, "x-error-message: Not in the list\r\n");
    for (token, expected) in [
        (Some("made-up"), "403 (Not in the list); the token has no access"),
        (Some("expired"), "401 (Invalid credentials); check the name, and renew HF_TOKEN"),
        (None, "401 (Gated); check the name, or set HF_TOKEN"),
    ] {
        store.token = token.map(str::to_owned);
        let (result, retries) = fetch(&store, "acme/tiny");
        assert!(result.as_ref().is_err_and(|error| error.is_bad_input()) && retries.is_empty());
        assert_fails_with(result, expected);
    }

    // One refusal of a good token does not end its use.
    store.token = Some("made-up".to_owned());
    hub.interrupt(1, "/api/", 401, "");
    hub.interrupt(1, "GET /acme/", 401, "");
    assert_eq!(fetch(&store, "acme/tiny").0.unwrap(), gguf("small"));
}

#[test]
fn an_absolute_redirect_within_the_hub_keeps_the_token() {
    let (hub, mut store, _folder) = setup(quantisations());
    (hub.state().is_gated, store.token) = (true, Some("made-up".to_owned()));
    let to = |path: &str| format!("location: {}/{path}\r\n", hub.endpoint);
    let file = format!("acme/tiny/resolve/{COMMIT}/tiny-Q4_K_M.gguf");
    hub.interrupt(1, "/api/models/acme/renamed", 307, &to("api/models/acme/tiny/revision/main"));
    hub.interrupt(2, "/acme/renamed/resolve", 307, &to(&file));
    assert_eq!(fetch(&store, "acme/renamed").0.unwrap(), gguf("small"));

    hub.interrupt(11, "/acme/circle", 307, &to("acme/circle"));
    assert_fails_with(store.fetch("acme/circle", drop), "too many redirects");
}

#[test]
fn a_mirror_may_redirect_to_another_hub_which_gets_no_token() {
    let (mirror, mut store, _folder) = setup(Vec::new());
    let hub = MockHub::serve(Checkpoint::new(32).files());
    mirror.state().moved_to = Some(hub.endpoint.clone());
    store.token = Some("made-up".to_owned());
    assert_is_a_model(store.fetch("acme/tiny", drop).unwrap());
    assert!(hub.state().requests.iter().all(|request| request.token.is_none()));
}

#[test]
fn a_draft_head_is_not_the_model_even_from_the_cache() {
    let head = "eagle3-tiny-Q8_0.gguf";
    let (_hub, store, _folder) =
        setup(vec![(head, gguf("head")), ("tiny-MXFP4.gguf", gguf("model"))]);
    let snapshot = store.downloads.join("models--acme--tiny/snapshots").join(COMMIT);
    fs::create_dir_all(&snapshot)
        .and_then(|()| fs::write(snapshot.join(head), gguf("head")))
        .unwrap();
    assert_eq!(store.find("acme/tiny"), None);
    assert_eq!(fetch(&store, "acme/tiny").0.unwrap(), gguf("model"));
    assert_eq!(store.find("acme/tiny"), Some(snapshot.join("tiny-MXFP4.gguf")));
}

#[test]
fn shards_are_those_that_the_index_names() {
    let checkpoint = Checkpoint::new(32);
    let mut files = checkpoint.sharded_files(&["a.safetensors", "b.safetensors"]);
    files.push(("optimizer.safetensors", vec![0]));
    let (hub, store, _folder) = setup(files);
    let (_other_hub, unsharded, _other_folder) = setup(checkpoint.files());
    assert!(fetch(&store, "acme/tiny").0.unwrap() == fetch(&unsharded, "acme/tiny").0.unwrap());
    assert_eq!(hub.transfers().len(), 2);
    assert!(store.find("acme/tiny").is_some());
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
        assert_eq!(hub.transfers(), [], "{expected}");
    }
}
