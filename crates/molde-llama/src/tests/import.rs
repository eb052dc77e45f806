//! The importer, judged by a forward pass that follows transformers' conventions and shares no code
//! with it.

use std::collections::BTreeMap;
use std::f32::consts::TAU;
use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use super::fixtures::{logits_from_scratch, random_values};
use super::{assert_close, assert_fails_with};
use crate::store::{DEFAULT_MODEL, Progress, Store, StoreError, catalogue};
use crate::{Model, TokenKind};

const ROWS: usize = 8;
const HEADS: usize = 4;
const KV_HEADS: usize = 2;
const HEAD: usize = 16;

/// A one-layer Llama model as transformers saves it.
pub struct Checkpoint {
    pub config: Value,
    tokenizer: Value,
    tensors: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
}

impl Checkpoint {
    pub fn new(width: usize) -> Checkpoint {
        let config = json!({
            "model_type": "llama", "vocab_size": ROWS, "hidden_size": width, "intermediate_size": width,
            "num_hidden_layers": 1, "num_attention_heads": HEADS, "num_key_value_heads": KV_HEADS,
            "head_dim": HEAD, "rope_theta": 100.0,
        });
        let tokenizer = json!({
            "model": {"vocab": {"a": 0, "b": 1, "ab": 2, "Ċ": 3}, "merges": [["a", "b"]]},
            "added_tokens": [{"id": 4, "content": "<end>", "special": true}, {"id": 5, "content": "<think>"}],
            "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "use_regex": true},
        });
        let outer = [
            ("model.embed_tokens", vec![ROWS, width]),
            ("model.norm", vec![width]),
            ("lm_head", vec![ROWS, width]),
        ];
        let layer = [
            ("input_layernorm", vec![width]),
            ("self_attn.q_proj", vec![HEADS * HEAD, width]),
            ("self_attn.k_proj", vec![KV_HEADS * HEAD, width]),
            ("self_attn.v_proj", vec![KV_HEADS * HEAD, width]),
            ("self_attn.o_proj", vec![width, HEADS * HEAD]),
            ("post_attention_layernorm", vec![width]),
            ("mlp.gate_proj", vec![width, width]),
            ("mlp.up_proj", vec![width, width]),
            ("mlp.down_proj", vec![width, width]),
        ];
        let outer = outer.map(|(name, shape)| (format!("{name}.weight"), shape));
        let layer = layer.map(|(name, shape)| (format!("model.layers.0.{name}.weight"), shape));
        let tensors = (0..).zip(outer.into_iter().chain(layer)).map(|(seed, (name, shape))| {
            let values = random_values(seed, shape.iter().product());
            (name, (shape, values.iter().map(|value| value * 0.7).collect()))
        });
        Checkpoint { config, tokenizer, tensors: tensors.collect() }
    }

    pub fn files(&self) -> Vec<(&'static str, Vec<u8>)> {
        let (mut index, mut data) = (json!({"__metadata__": {"format": "pt"}}), Vec::new());
        for (name, (shape, values)) in &self.tensors {
            let start = data.len();
            data.extend(values.iter().flat_map(|value| value.to_le_bytes()));
            index[name] =
                json!({"dtype": "F32", "shape": shape, "data_offsets": [start, data.len()]});
        }
        let index = index.to_string().into_bytes();
        let settings =
            json!({"eos_token": {"content": "<end>"}, "chat_template": "{{ messages }}"});
        vec![
            ("config.json", self.config.to_string().into()),
            ("tokenizer.json", self.tokenizer.to_string().into()),
            ("tokenizer_config.json", settings.to_string().into()),
            (
                "model.safetensors",
                [&(index.len() as u64).to_le_bytes(), &index[..], &data].concat(),
            ),
        ]
    }

    fn save(&self) -> TempDir {
        let folder = TempDir::new().unwrap();
        self.files()
            .iter()
            .for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
        folder
    }

    fn weight(&self, name: &str) -> &[f32] {
        let suffix = format!("{name}.weight");
        &self.tensors.iter().find(|(key, _)| key.ends_with(&suffix)).unwrap().1.1
    }

    fn linear(&self, name: &str, input: &[f32]) -> Vec<f32> {
        self.weight(name).chunks(input.len()).map(|row| dot(row, input)).collect()
    }

    fn norm(&self, name: &str, input: &[f32]) -> Vec<f32> {
        let size = (dot(input, input) / input.len() as f32 + 1e-6).sqrt();
        input.iter().zip(self.weight(name)).map(|(value, gain)| value / size * gain).collect()
    }

    fn forward(&self, tokens: &[u32], scale_frequency: fn(f32) -> f32) -> Vec<f32> {
        let width = self.weight("model.norm").len();
        let embed =
            |at: usize| &self.weight("embed_tokens")[tokens[at] as usize * width..][..width];
        let project = |name, at| self.linear(name, &self.norm("input_layernorm", embed(at)));
        let rotated = |name, at| {
            let mut vector = project(name, at);
            for (head, i) in
                (0..vector.len()).step_by(HEAD).flat_map(|h| (0..HEAD / 2).map(move |i| (h, i)))
            {
                let frequency = scale_frequency(100_f32.powf(-2.0 * i as f32 / HEAD as f32));
                let (sin, cos) = (at as f32 * frequency).sin_cos();
                let (x, y) = (vector[head + i], vector[head + i + HEAD / 2]);
                (vector[head + i], vector[head + i + HEAD / 2]) =
                    (x * cos - y * sin, y * cos + x * sin);
            }
            vector
        };

        let last = tokens.len() - 1;
        let mut attended = Vec::new();
        for (head, query) in rotated("q_proj", last).chunks(HEAD).enumerate() {
            let shared = head / (HEADS / KV_HEADS) * HEAD;
            let score =
                |at| (dot(query, &rotated("k_proj", at)[shared..]) / (HEAD as f32).sqrt()).exp();
            let scores: Vec<f32> = (0..=last).map(score).collect();
            attended.extend((shared..shared + HEAD).map(|i| {
                let values: Vec<f32> = (0..=last).map(|at| project("v_proj", at)[i]).collect();
                dot(&scores, &values) / scores.iter().sum::<f32>()
            }));
        }
        let state = add(embed(last), &self.linear("o_proj", &attended));
        let input = self.norm("post_attention_layernorm", &state);
        let gated =
            self.linear("gate_proj", &input).into_iter().zip(self.linear("up_proj", &input));
        let gated: Vec<f32> = gated.map(|(gate, up)| gate / (1.0 + (-gate).exp()) * up).collect();
        let state = add(&state, &self.linear("down_proj", &gated));
        let output =
            if self.config["tie_word_embeddings"] == true { "embed_tokens" } else { "lm_head" };
        self.linear(output, &self.norm("model.norm", &state))
    }
}

fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

fn add(left: &[f32], right: &[f32]) -> Vec<f32> {
    left.iter().zip(right).map(|(left, right)| left + right).collect()
}

fn fetch(folder: &TempDir, progress: impl FnMut(Progress)) -> Result<PathBuf, StoreError> {
    Store::new(folder.path().join("store")).fetch(folder.path().to_str().unwrap(), progress)
}

fn llama3_frequency(frequency: f32) -> f32 {
    match TAU / frequency {
        ..8.0 => frequency,
        32.0.. => frequency / 8.0,
        wavelength => {
            let smooth = (32.0 / wavelength - 1.0) / 3.0;
            (1.0 - smooth) * frequency / 8.0 + smooth * frequency
        }
    }
}

#[test]
fn the_imported_model_computes_the_same_logits() {
    let llama3 = json!({
        "rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
        "original_max_position_embeddings": 32,
    });
    let unscaled: fn(f32) -> f32 = |frequency| frequency;
    // Rows of 24 values stay in F32, which allows a tighter tolerance than Q8_0.
    for (width, tolerance, key, value, scale) in [
        (32, 0.06, "tie_word_embeddings", json!(false), unscaled),
        (24, 0.02, "tie_word_embeddings", json!(true), unscaled),
        (24, 0.02, "rope_scaling", json!({"type": "linear", "factor": 4.0}), |f| f / 4.0),
        (24, 0.02, "rope_parameters", llama3, llama3_frequency),
    ] {
        let mut checkpoint = Checkpoint::new(width);
        checkpoint.config[key] = value;
        let folder = checkpoint.save();
        let model = Model::load(fetch(&folder, drop).unwrap()).unwrap();
        let tokens = [0, 3, 1, 5, 2, 2, 4, 1, 0, 3, 5, 2];
        let expected = checkpoint.forward(&tokens, scale);
        assert_close(&logits_from_scratch(&model, &tokens), &expected, tolerance, key);
    }
}

#[test]
fn the_vocabulary_and_template_carry_over() {
    use TokenKind::{End, Special, Text};
    let folder = Checkpoint::new(32).save();
    let model = Model::load(fetch(&folder, drop).unwrap()).unwrap();
    let tokenizer = model.tokenizer();
    let kinds: Vec<_> = tokenizer.tokens().iter().map(|token| token.kind).collect();
    assert_eq!(kinds, [Text, Text, Text, Text, End, Special, Special, Special]);
    assert_eq!(tokenizer.tokenize("bab\n"), [1, 2, 3]);
    assert_eq!(tokenizer.chat_template(), Some("{{ messages }}"));
}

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
        assert_fails_with(fetch(&folder, drop), expected);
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
        assert_fails_with(fetch(&folder, drop), "truncated or damaged");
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
        let path = fetch(&folder, |progress| {
            count += usize::from(matches!(progress, Progress::Import { .. }))
        });
        Model::load(path.unwrap()).unwrap();
        count
    };
    let at_once = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(imports)).map(|t| t.join().unwrap())
    });
    assert_eq!(at_once.iter().sum::<usize>(), 1);

    let outdated = fetch(&folder, drop).unwrap();
    checkpoint.config["max_position_embeddings"] = json!(64);
    fs::write(folder.path().join("config.json"), checkpoint.config.to_string()).unwrap();
    assert_eq!([imports(), imports()], [1, 0]);
    assert!(!outdated.exists());
}

#[test]
fn a_folder_that_changes_during_its_import_is_not_kept() {
    let folder = Checkpoint::new(32).save();
    let change = |_| fs::write(folder.path().join("generation_config.json"), "{}").unwrap();
    assert_fails_with(fetch(&folder, change), "changed during the import");
    Model::load(fetch(&folder, drop).unwrap()).unwrap();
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

#[cfg(feature = "download")]
#[test]
fn smollm2_knows_the_capital_of_france() {
    let path = Store::from_env().fetch("smollm2-135m", drop).unwrap();
    let model = Model::load(path).unwrap();
    let logits =
        logits_from_scratch(&model, &model.tokenizer().tokenize("The capital of France is"));
    let best = (0..logits.len()).max_by(|&a, &b| logits[a].total_cmp(&logits[b])).unwrap();
    assert_eq!(model.tokenizer().tokens()[best].bytes, b" Paris");
}
