//! What the importer refuses, and when it runs. `molde-llama` judges the logits of its results.

use std::fs::{self, File};
use std::path::Path;

use molde_models::gguf::Header;
use molde_models::{DEFAULT_MODEL, Precision, Progress, Store, catalogue};
use molde_testkit::assert_fails_with;
use molde_testkit::checkpoint::{Checkpoint, import, save};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::assert_is_a_model;

fn as_qwen3(checkpoint: &mut Checkpoint, key: &str, value: Value) {
    checkpoint.config["model_type"] = json!("qwen3");
    checkpoint.config[key] = value;
}

/// A tied model, whose stored output weights are absent, or are the embedding plus this at its end.
fn tied(difference: Option<f32>) -> Checkpoint {
    let mut checkpoint = Checkpoint::new(32);
    checkpoint.config["tie_word_embeddings"] = json!(true);
    checkpoint.tensors.remove("lm_head.weight");
    if let Some(difference) = difference {
        let (shape, mut values) = checkpoint.tensors["model.embed_tokens.weight"].clone();
        *values.last_mut().unwrap() += difference;
        checkpoint.tensors.insert("lm_head.weight".to_owned(), (shape, values));
    }
    checkpoint
}

fn tensors_in(path: &Path) -> u64 {
    Header::read(File::open(path).unwrap()).unwrap().tensors
}

#[test]
fn tied_output_weights_are_dropped_only_if_they_equal_the_embedding() {
    for (difference, tensors) in [(None, 11), (Some(0.0), 11), (Some(0.001), 12)] {
        let folder = tied(difference).save();
        assert_eq!(tensors_in(&import(&folder, drop).unwrap()), tensors, "{difference:?}");
    }
}

#[test]
fn an_import_of_version_1_is_used_unless_it_may_lack_the_output_weights() {
    for (checkpoint, is_kept) in
        [(Checkpoint::new(32), true), (tied(None), true), (tied(Some(0.5)), false)]
    {
        let folder = checkpoint.save();
        let store = Store::new(folder.path().join("store"));
        let [old, new] = ["import-v1", "import-v2"].map(|version| store.imports.join(version));
        let current = import(&folder, drop).unwrap();
        let former = old.join(current.strip_prefix(&new).unwrap());
        fs::rename(new, old).unwrap();

        assert_eq!(store.find(folder.path().to_str().unwrap()), is_kept.then(|| former.clone()));
        assert_eq!(&import(&folder, drop).unwrap(), if is_kept { &former } else { &current });
        assert_eq!(former.exists(), is_kept);
    }
}

/// The precision that ends the name of the file which `suffix` gives, and what is reported but bytes.
fn fetch_as(store: &Store, folder: &TempDir, suffix: &str) -> (String, Vec<Progress>) {
    let (name, mut reports) = (format!("{}{suffix}", folder.path().display()), Vec::new());
    let path = store.fetch(&name, |report| reports.push(report)).unwrap();
    assert_eq!(store.find(&name).as_ref(), Some(&path));
    reports.retain(|it| !matches!(it, Progress::Done(_) | Progress::Import { .. }));
    (path.file_stem().unwrap().to_str().unwrap().rsplit('-').next().unwrap().to_owned(), reports)
}

#[test]
fn a_name_chooses_the_precision_and_else_the_store_does() {
    let folder = Checkpoint::new(32).save();
    let mut store = Store::new(folder.path().join("store"));
    store.precision = Precision::Bf16;
    for (suffix, expected) in [(":q4_0", "Q4_0"), ("", "BF16"), (":Q8_0", "Q8_0"), ("", "BF16")] {
        assert_eq!(fetch_as(&store, &folder, suffix), (expected.to_owned(), Vec::new()));
    }
    let unknown = format!("{}:Q5_K", folder.path().display());
    assert_fails_with(store.fetch(&unknown, drop), "import as BF16, Q8_0, Q4_0, not Q5_K");
    assert_fails_with(store.fetch("smollm2-135m:bf16", drop), "SmolLM2-135M-Instruct@");
}

#[test]
fn an_earlier_import_serves_until_a_faster_is_asked_for_and_is_then_kept() {
    let folder = Checkpoint::new(32).save();
    let mut store = Store::new(folder.path().join("store"));
    import(&folder, drop).unwrap();
    fs::rename(store.imports.join("import-v2"), store.imports.join("import-v1")).unwrap();
    let earlier = import(&folder, drop).unwrap();

    store.precision = Precision::Bf16;
    let hint = vec![Progress::FasterAs(Precision::Bf16)];
    assert_eq!(fetch_as(&store, &folder, ""), ("Q8_0".to_owned(), hint));
    assert_eq!(fetch_as(&store, &folder, ":bf16").0, "BF16");
    assert_eq!(fetch_as(&store, &folder, "").0, "BF16");
    assert_eq!(store.find(&format!("{}:q8_0", folder.path().display())), Some(earlier));
}

#[test]
fn the_index_of_shards_counts_unless_it_is_outdated() {
    const INDEX: &str = "model.safetensors.index.json";
    let unusual = ["a.safetensors", "b.safetensors"];
    let usual = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"];
    let outside = r#"{"weight_map": {"x": "../a.safetensors"}}"#;
    for (shards, index, expected) in [
        (unusual, None, Ok(12)),
        (usual, Some(outside), Ok(12)),
        (unusual, Some(outside), Err("\"../a.safetensors\", which is missing")),
        (unusual, Some(r#"{"weight_map": {}}"#), Err("names no file")),
        (unusual, Some("{"), Err(INDEX)),
    ] {
        let folder = save(&Checkpoint::new(32).sharded_files(&shards));
        index.iter().for_each(|text| fs::write(folder.path().join(INDEX), text).unwrap());
        match expected {
            Ok(tensors) => assert_eq!(tensors_in(&import(&folder, drop).unwrap()), tensors),
            Err(message) => assert_fails_with(import(&folder, drop), message),
        }
    }
}

#[test]
fn what_cannot_be_converted_is_refused() {
    type Change = fn(&mut Checkpoint);
    let changes: [(Change, &str); 18] = [
        (|c| c.config["model_type"] = json!("qwen3_moe"), "architecture is \"qwen3_moe\""),
        (|c| c.config["model_type"] = json!("qwen2"), "do not describe a qwen2 model"),
        (|c| as_qwen3(c, "use_sliding_window", json!(true)), "`use_sliding_window`"),
        (|c| as_qwen3(c, "layer_types", json!(["sliding_attention"])), "`layer_types`"),
        (|c| as_qwen3(c, "rope_scaling", json!({"type": "linear", "factor": 2})), "RoPE scaling"),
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
        let pin = entry.revision.as_ref().map_or(String::new(), |commit| format!("@{commit}"));
        let expected = format!("{}{pin} is not on this machine", entry.source);
        assert_fails_with(store.fetch(&entry.name, drop), &expected);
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
