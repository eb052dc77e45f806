//! The variables that set a store up.

use std::fs;
use std::io::Read;
use std::net::TcpListener;
use std::path::Path;
use std::thread;

use molde_testkit::assert_fails_with;
use tempfile::TempDir;

use super::mock_hub::MockHub;
use super::{fetch, gguf, quantisations, store_with};

#[cfg(unix)]
#[test]
fn paths_are_expanded_and_older_names_still_count() {
    for (variables, expected) in [
        (&[("HF_HOME", "~/hf")][..], "/home/ana/hf/hub"),
        (&[("HF_HUB_CACHE", "${HOME}/$UNSET/~")], "/home/ana/$UNSET/~"),
        (&[("HF_HOME", ""), ("XDG_CACHE_HOME", "~")], "/home/ana/huggingface/hub"),
        (&[("HUGGINGFACE_HUB_CACHE", "/old")], "/old"),
        (&[("HUGGINGFACE_HUB_CACHE", "/old"), ("HF_HUB_CACHE", "/new")], "/new"),
    ] {
        let usual = [("HOME", "/home/ana"), ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")];
        let store = store_with(Path::new("/unused"), &[variables, &usual].concat());
        assert_eq!(store.downloads, Path::new(expected), "{variables:?}");
    }
}

#[test]
fn either_switch_turns_downloads_off() {
    let folder = TempDir::new().unwrap();
    for (variables, is_online) in [
        (&[("HF_HUB_OFFLINE", "True")][..], false),
        (&[("TRANSFORMERS_OFFLINE", "1")], false),
        (&[("TRANSFORMERS_OFFLINE", "1"), ("HF_HUB_OFFLINE", "0")], true),
    ] {
        assert_eq!(store_with(folder.path(), variables).endpoint.is_some(), is_online);
    }
}

#[test]
fn timeouts_are_whole_seconds() {
    let folder = TempDir::new().unwrap();
    for (value, expected) in [("300", 300), ("0", 10), ("soon", 10)] {
        let network = |name| store_with(folder.path(), &[(name, value)]).network;
        assert_eq!(network("HF_HUB_DOWNLOAD_TIMEOUT").stall_timeout.as_secs(), expected);
        assert_eq!(network("HF_HUB_ETAG_TIMEOUT").metadata_timeout.as_secs(), expected);
    }
}

#[test]
fn a_profile_comes_before_the_variable_and_that_before_the_login() {
    let folder = TempDir::new().unwrap();
    let stored = "[oauth-empty]\n\n[oauth-work]\nrefresh_token = other\nhf_token = profile\n";
    fs::write(folder.path().join("stored_tokens"), stored).unwrap();
    fs::write(folder.path().join("token"), "login\n").unwrap();
    for (variables, expected) in [
        (&[][..], Some("login")),
        (&[("HF_TOKEN", "variable")], Some("variable")),
        (&[("HF_TOKEN", "variable"), ("HF_PROFILE", "work")], Some("profile")),
        (&[("HF_TOKEN", "variable"), ("HF_PROFILE", "empty")], None),
    ] {
        assert_eq!(store_with(folder.path(), variables).token.as_deref(), expected);
    }
}

#[test]
fn every_request_goes_through_the_proxy_unless_its_host_is_exempt() {
    for (exempt, is_proxied) in [("example.test", true), ("127.0.0.1", false)] {
        let (hub, folder) = (MockHub::serve(quantisations()), TempDir::new().unwrap());
        let address = hub.endpoint.as_str();
        let variables = [("HF_ENDPOINT", address), ("http_proxy", address), ("NO_PROXY", exempt)];
        let store = store_with(folder.path(), &variables);
        assert_eq!(fetch(&store, "acme/tiny").0.unwrap(), gguf("small"));
        for request in &hub.state().requests {
            assert_eq!(request.line.contains(" http://"), is_proxied, "{}", request.line);
        }
    }
}

#[test]
fn https_proxy_comes_before_all_proxy_and_neither_is_bypassed() {
    let (hub, proxy) = (MockHub::serve(Vec::new()), MockHub::serve(Vec::new()));
    let socks = TcpListener::bind("127.0.0.1:0").unwrap();
    let all_proxy = format!("socks5://{}", socks.local_addr().unwrap());
    let (endpoint, folder) = (hub.endpoint.replace("http:", "https:"), TempDir::new().unwrap());
    let fetch_through = |https_proxy| {
        let variables =
            [("HF_ENDPOINT", &*endpoint), ("all_proxy", &all_proxy), ("HTTPS_PROXY", https_proxy)];
        let mut store = store_with(folder.path(), &variables);
        store.network.retries = 0;
        store.fetch("acme/tiny", drop)
    };

    assert_fails_with(fetch_through(&proxy.endpoint), "proxy server responded 401");
    assert_eq!(proxy.state().requests[0].line, hub.endpoint.replace("http://", "CONNECT "));
    assert_fails_with(fetch_through("ftp://127.0.0.1"), "HTTPS_PROXY or ALL_PROXY is not");

    let greeting = thread::spawn(move || {
        let mut version = [0];
        socks.accept().unwrap().0.read_exact(&mut version).map(|()| version).unwrap()
    });
    assert_fails_with(fetch_through(""), "cannot download");
    assert!(hub.state().requests.is_empty());
    assert_eq!(greeting.join().unwrap(), [5]);
}
