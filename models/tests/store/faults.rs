//! Downloads and imports that are killed, or that run out of room.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, SystemTime};

use molde_models::Progress;
use molde_testkit::checkpoint::Checkpoint;
use molde_testkit::{assert_fails_with, subprocess};
use tempfile::TempDir;

use super::mock_hub::{Fault, MockHub};
use super::online;

/// A repository of safetensors, so that a fetch both downloads and imports.
const MODEL: &str = "acme/tiny";

/// The hub, and the file that an undisturbed fetch from it gives.
fn hub_and_model() -> (MockHub, Vec<u8>) {
    let (hub, folder) = (MockHub::serve(Checkpoint::new(32).files()), TempDir::new().unwrap());
    let path = online(folder.path(), &hub.endpoint).fetch(MODEL, drop).unwrap();
    (hub, fs::read(path).unwrap())
}

fn files_ending(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    let found = entries.flat_map(|path| {
        if path.extension().is_some_and(|it| it == extension) {
            vec![path]
        } else {
            files_ending(&path, extension)
        }
    });
    found.collect()
}

fn partials(folder: &TempDir) -> Vec<PathBuf> {
    files_ending(folder.path(), "molde-partial")
}

#[test]
fn a_fetch_that_is_killed_at_any_step_is_finished_by_the_next() {
    if let Some(argument) = subprocess::argument() {
        let [step, endpoint, folder] = argument.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!("{argument}");
        };
        let mut steps_left = (0..step.parse().unwrap()).rev();
        let stall = |progress| {
            while steps_left.next().is_none() {
                subprocess::say(&format!("{progress:?}"));
                thread::park();
            }
        };
        online(Path::new(folder), endpoint).fetch(MODEL, stall).unwrap();
        return;
    }

    let (hub, whole) = hub_and_model();
    let mut partials_left = 0;
    for step in 0.. {
        let folder = TempDir::new().unwrap();
        let store = online(folder.path(), &hub.endpoint);
        let argument = format!("{step} {} {}", hub.endpoint, folder.path().display());
        let (mut child, mut said) = subprocess::spawn(&argument);
        let Some(stalled_at) = said.next() else {
            assert!(child.wait().unwrap().success());
            break;
        };
        assert_eq!(store.find(MODEL), None, "{step}: {stalled_at}");
        partials_left += partials(&folder).len();

        // The second fetch runs beside the first, and kills it if it has to wait for it.
        let path = store.fetch(MODEL, |progress| {
            if progress == Progress::Waiting {
                child.kill().unwrap();
            }
        });
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!(fs::read(path.unwrap()).unwrap() == whole, "{step}: {stalled_at}");
        assert!(partials(&folder).is_empty(), "{step}: {stalled_at}");
    }
    assert!(partials_left > 10, "only {partials_left} kills came in the middle of a file");
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_named_and_gets_its_room_back() {
    let (hub, whole) = hub_and_model();
    let folder = TempDir::new().unwrap();
    let store = online(folder.path(), &hub.endpoint);
    let import = store.fetch(MODEL, drop).unwrap();
    let snapshots = store.downloads.join("models--acme--tiny/snapshots");
    let blobs = ["safetensors", "json"].map(|kind| files_ending(&snapshots, kind).remove(0));
    let [weights, settings] = blobs.map(|link| link.canonicalize().unwrap());

    for file in [&import, &weights, &settings] {
        fs::remove_file(&import).unwrap();
        let _ = fs::remove_file(file);
        // Every write to this device fails as on a full disk.
        std::os::unix::fs::symlink("/dev/full", file.with_added_extension("molde-partial"))
            .unwrap();
        assert_fails_with(store.fetch(MODEL, drop), "No space left on device");
        assert!(store.find(MODEL).is_none() && partials(&folder).is_empty(), "{file:?}");
        assert!(fs::read(store.fetch(MODEL, drop).unwrap()).unwrap() == whole, "{file:?}");
    }
}

#[test]
fn a_partial_file_that_nobody_comes_back_for_is_deleted() {
    let (hub, folder) = (MockHub::serve(Checkpoint::new(32).files()), TempDir::new().unwrap());
    let store = online(folder.path(), &hub.endpoint);
    hub.state().fault = Some(Fault::BreakAt(1000));
    assert_fails_with(store.fetch(MODEL, drop), "connection broke");
    let download = partials(&folder).remove(0);
    let import = store.imports.join("import-v1/gone/gone-Q8_0.gguf.molde-partial");
    let foreign = download.with_extension("incomplete");
    fs::create_dir_all(import.parent().unwrap()).unwrap();

    for (days, kept) in [(6, [true, true, true]), (8, [false, false, true])] {
        let then = SystemTime::now() - Duration::from_secs(days * 24 * 60 * 60);
        let files = [&download, &import, &foreign];
        files.iter().for_each(|file| File::create(file).unwrap().set_modified(then).unwrap());
        assert_fails_with(store.fetch("acme/another", drop), "check the name");
        assert_eq!(files.map(|file| file.exists()), kept, "after {days} days");
    }
}
