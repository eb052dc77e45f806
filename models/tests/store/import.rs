//! What the importer refuses, and when it runs. `molde-llama` judges the logits of its results.

use std::fs;

use molde_models::{DEFAULT_MODEL, Progress, Store, catalogue};
use molde_testkit::assert_fails_with;
use molde_testkit::checkpoint::{Checkpoint, import};
use serde_json::json;
use tempfile::TempDir;

use super::assert_is_a_model;

#[test]
fn what_cannot_be_converted_is_refused() {
    type Change = fn(&mut Checkpoint);
    let changes: [(Change, &str); 14] = [
        (|c| c.config["model_type"] = json!("qwen2"), "architecture is \"qwen2\""),
        (|c| c.config["hidden_act"] = json!("gelu"), "`hidden_act`"),
        (|c| c.config["quantization_config"] = json!({"bits": 4}), "`quantization_config`"),
        (|c| c.config["rope_scaling"] = json!({"type": "yarn"}), "\"yarn\""),
        (|c| c.config["rope_scaling"] = json!({"type": "llama3"}), "incomplete"),
        (|c| c.config["num_attention_heads"] = json!(0), "sizes in config.json"),
        (|c| c.config["intermediate_size"] = json!(64), "config.json says [64, 32]"),
        (|c| c.tokenizer["normalizer"] = json!({"type": "NFC"}), "its tokenizer"),
        (|c| c.tokenizer["pre_tokenizer"] = json!({"type": "Metaspace"}), "its tokenizer"),
        (|c| c.tokenizer["added_tokens"][1]["content"] = json!("a"), "has two ids"),
        (|c| c.tokenizer["added_tokens"][1]["id"] = json!(8), "beyond the embedding"),
        (|c| drop(c.tensors.remove("lm_head.weight")), "`lm_head.weight` is missing"),
        (
            |c| drop(c.tensors.insert("q.bias".into(), (vec![1], vec![0.0]))),
            "`q.bias` has no place",
        ),
        (|c| c.tensors.get_mut("lm_head.weight").unwrap().1[9] = f32::NAN, "NaN"),
    ];
    for (change, expected) in changes {
        let mut checkpoint = Checkpoint::new(32);
        change(&mut checkpoint);
        let folder = checkpoint.save();
        assert_fails_with(import(&folder, drop), expected);
        let store = Store::new(folder.path().join("store"));
        assert_eq!(store.find(folder.path().to_str().unwrap()), None, "{expected}");
    }
}

#[test]
fn truncated_weights_are_refused() {
    let folder = Checkpoint::new(32).save();
    let path = folder.path().join("model.safetensors");
    let whole = fs::read(&path).unwrap();
    for length in [0, 4, 100, whole.len() - 1] {
        fs::write(&path, &whole[..length]).unwrap();
        assert_fails_with(import(&folder, drop), "truncated or damaged");
    }
}

#[test]
fn a_folder_is_imported_once_until_it_changes() {
    let mut checkpoint = Checkpoint::new(32);
    let folder = checkpoint.save();
    fs::create_dir(folder.path().join("old")).unwrap();
    fs::write(folder.path().join("old/export.gguf"), "not this one").unwrap();
    let imports = || {
        let mut count = 0;
        let path = import(&folder, |progress| {
            count += usize::from(matches!(progress, Progress::Import { .. }))
        });
        assert_is_a_model(path.unwrap());
        count
    };
    let at_once = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(imports)).map(|t| t.join().unwrap())
    });
    assert_eq!(at_once.iter().sum::<usize>(), 1);

    let outdated = import(&folder, drop).unwrap();
    checkpoint.config["max_position_embeddings"] = json!(64);
    fs::write(folder.path().join("config.json"), checkpoint.config.to_string()).unwrap();
    assert_eq!([imports(), imports()], [1, 0]);
    assert!(!outdated.exists());
}

#[test]
fn a_folder_that_changes_during_its_import_is_not_kept() {
    let folder = Checkpoint::new(32).save();
    let change = |_| fs::write(folder.path().join("generation_config.json"), "{}").unwrap();
    assert_fails_with(import(&folder, change), "changed during the import");
    assert_is_a_model(import(&folder, drop).unwrap());
}

#[test]
fn names_that_lead_nowhere_say_so() {
    let folder = TempDir::new().unwrap();
    let store = Store::new(folder.path());
    assert!(catalogue().iter().any(|entry| entry.name == DEFAULT_MODEL));
    for entry in catalogue() {
        assert_fails_with(
            store.fetch(&entry.name, drop),
            &format!("{} is not on this machine", entry.source),
        );
    }
    for (name, expected) in [
        ("smollm3", "smollm2-135m"),
        ("models/missing.gguf", "no such file"),
        ("../escape/x", "no such file"),
        (folder.path().to_str().unwrap(), "no complete GGUF or safetensors"),
    ] {
        assert_fails_with(store.fetch(name, drop), expected);
    }
}
