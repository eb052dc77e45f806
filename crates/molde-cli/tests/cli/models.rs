//! `pull`, `models` and `completions`.

use crate::support::{Scratch, model_path};

#[test]
fn the_list_says_what_is_present() {
    for (scratch, present) in [(Scratch::new(), "no"), (Scratch::with_model(), "yes")] {
        let list = scratch.run("models").success();
        let row = list.lines().find(|row| row.starts_with("smollm2-135m")).unwrap();
        assert!(row.split("  ").any(|cell| cell.trim() == present), "{list}");
    }
}

#[test]
fn the_list_gives_the_memory_that_a_load_would_take() {
    let list = Scratch::new().run("models").success();
    let row = list.lines().find(|row| row.starts_with("smollm2-135m")).unwrap();
    let listed: u64 = row.split_whitespace().nth(3).unwrap().parse().unwrap();
    let options = molde::EngineOptions::default().with_gpu_layers(0);
    let needed = molde::Engine::memory_needed(model_path(), &options).unwrap().main() / 1_000_000;
    assert!(listed.abs_diff(needed) < needed / 10, "{listed} MB, and not {needed}");
}

#[test]
fn every_name_of_a_present_model_works_offline() {
    let scratch = Scratch::with_model();
    let repository = "HuggingFaceTB/SmolLM2-135M-Instruct";
    for name in ["SmolLM2-135M", repository, &format!("{repository}:q8_0")] {
        assert_eq!(
            scratch.run(&format!("pull {name}")).success().trim_end(),
            model_path().to_str().unwrap()
        );
    }
}

#[test]
fn an_absent_model_is_not_fetched_offline() {
    Scratch::new().run("pull smollm2-135m").fails(1, &["not on this machine", "HF_HUB_OFFLINE"]);
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(
            Scratch::new().run(&format!("completions {shell}")).success().contains("key-order"),
            "{shell}"
        );
    }
}
