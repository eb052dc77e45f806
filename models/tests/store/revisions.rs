//! Branches, commits and pasted URLs.

use std::fs;

use molde_models::Store;
use molde_testkit::assert_fails_with;
use molde_testkit::checkpoint::Checkpoint;
use serde_json::json;
use tempfile::TempDir;

use super::mock_hub::{BRANCH_COMMIT, COMMIT};
use super::{fetch, gguf, quantisations, setup};

#[test]
fn a_revision_and_main_never_stand_for_each_other() {
    for revision in ["dev", "refs/pr/1", BRANCH_COMMIT] {
        let branch = (format!("acme/tiny@{revision}"), "branch");
        let main = ("acme/tiny".to_owned(), "small");
        for order in [[&branch, &main], [&main, &branch]] {
            let (hub, store, folder) = setup(quantisations());
            hub.state().branch_files = vec![("tiny-Q4_K_M.gguf", gguf("branch"))];
            for store in [store, Store::new(folder.path())] {
                for (name, content) in order {
                    assert!(fetch(&store, name).0.unwrap() == gguf(content), "{name}");
                }
            }
        }
    }
}

#[test]
fn an_older_snapshot_of_main_still_serves() {
    let (_hub, store, folder) = setup(quantisations());
    let path = store.fetch("acme/tiny:Q8_0", drop).unwrap();
    fs::write(store.downloads.join("models--acme--tiny/refs/main"), BRANCH_COMMIT).unwrap();
    let offline = Store::new(folder.path());
    assert_eq!(offline.find("acme/tiny:Q8_0").as_ref(), Some(&path));
    assert_eq!(offline.find(&format!("acme/tiny@{COMMIT}")), Some(path));
}

#[test]
fn a_pinned_commit_is_the_one_that_is_fetched() {
    let (hub, store, _folder) = setup(quantisations());
    hub.interrupt(1, BRANCH_COMMIT, 307, "location: main\r\n");
    let fetched = store.fetch(&format!("acme/tiny@{BRANCH_COMMIT}"), drop);
    assert_fails_with(fetched, &format!("offers the commit {COMMIT} instead"));
}

#[test]
fn each_revision_keeps_its_import() {
    let (hub, store, _folder) = setup(Checkpoint::new(32).files());
    let mut changed = Checkpoint::new(32);
    changed.config["max_position_embeddings"] = json!(64);
    hub.state().branch_files = changed.files();
    let [main, branch] = ["acme/tiny", "acme/tiny@dev"].map(|it| store.fetch(it, drop).unwrap());
    assert!(fs::read(&main).unwrap() != fs::read(&branch).unwrap());

    fs::remove_dir_all(&store.downloads).and_then(|()| fs::remove_file(&branch)).unwrap();
    store.fetch("acme/tiny@dev", drop).unwrap();
    assert!(!main.exists(), "the import of a snapshot that is gone only takes room");
}

#[test]
fn a_pasted_url_names_its_revision_and_its_file() {
    let (hub, store, _folder) = setup(quantisations());
    let url = "https://huggingface.co/acme/tiny/resolve/dev/big/b.gguf?download=true";
    hub.state().branch_files = vec![("a.gguf", gguf("a")), ("big/b.gguf", gguf("b"))];
    assert_eq!(fetch(&store, url).0.unwrap(), gguf("b"));

    let folder = TempDir::new().unwrap();
    for (name, expected) in [
        ("a/b@main:Q8_0", "model a/b:Q8_0 is"),
        ("https://huggingface.co/a/b/", "model a/b is"),
        ("hf.co/a/b@v1:Q8_0", "model a/b@v1:Q8_0 is"),
        ("huggingface.co/a/b/blob/main/x.gguf", "model a/b:x.gguf is"),
        ("https://hf.co/a/b/blob/refs%2Fpr%2F2/model.safetensors", "model a/b@refs/pr/2 is"),
        ("https://huggingface.co/a/b/tree/refs/pr/2/Q8_0", "model a/b@refs/pr/2:Q8_0 is"),
        ("https://huggingface.co/datasets/a/b", "not the URL of a model"),
        ("https://huggingface.co/a/b/tree/..%2Fx", "not the URL of a model"),
        ("a/b@../x", "no such file"),
        ("a/b@", "no such file"),
    ] {
        assert_fails_with(Store::new(folder.path()).fetch(name, drop), expected);
    }
}
