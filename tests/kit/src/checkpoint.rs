//! A tiny model in safetensors, and the forward pass that judges its import.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use molde_models::{Progress, Store, StoreError};
use serde_json::{Value, json};
use tempfile::TempDir;

const ROWS: usize = 8;
const HEADS: usize = 4;
const KV_HEADS: usize = 2;
const HEAD: usize = 16;

/// A one-layer Llama model as transformers saves it.
pub struct Checkpoint {
    /// `config.json`.
    pub config: Value,
    /// `tokenizer.json`.
    pub tokenizer: Value,
    /// The shape and the values of each.
    pub tensors: BTreeMap<String, (Vec<usize>, Vec<f32>)>,
}

impl Checkpoint {
    /// Random weights, in rows of `width` values.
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

    /// The name and content of each file.
    pub fn files(&self) -> Vec<(&'static str, Vec<u8>)> {
        let settings =
            json!({"eos_token": {"content": "<end>"}, "chat_template": "{{ messages }}"});
        vec![
            ("config.json", self.config.to_string().into()),
            ("tokenizer.json", self.tokenizer.to_string().into()),
            ("tokenizer_config.json", settings.to_string().into()),
            ("model.safetensors", safetensors(self.tensors.iter())),
        ]
    }

    /// As [`files`](Self::files), with the tensors dealt out to `shards` and an index of them.
    pub fn sharded_files(&self, shards: &[&'static str]) -> Vec<(&'static str, Vec<u8>)> {
        let places: BTreeMap<_, _> = self.tensors.keys().zip(shards.iter().cycle()).collect();
        let mut files = self.files();
        files.retain(|(name, _)| *name != "model.safetensors");
        let index = json!({"weight_map": places});
        files.push(("model.safetensors.index.json", index.to_string().into()));
        files.extend(shards.iter().map(|shard| {
            (*shard, safetensors(self.tensors.iter().filter(|(name, _)| places[name] == shard)))
        }));
        files
    }

    /// A folder with the files.
    pub fn save(&self) -> TempDir {
        save(&self.files())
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

    /// The logits after `tokens`, by transformers' conventions. It shares no code with molde.
    pub fn forward(&self, tokens: &[u32], scale_frequency: fn(f32) -> f32) -> Vec<f32> {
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
        // Stored output weights count even where the settings tie them to the embedding.
        let has_own = self.tensors.contains_key("lm_head.weight");
        let output = if has_own { "lm_head" } else { "embed_tokens" };
        self.linear(output, &self.norm("model.norm", &state))
    }
}

fn safetensors<'a>(
    tensors: impl Iterator<Item = (&'a String, &'a (Vec<usize>, Vec<f32>))>,
) -> Vec<u8> {
    let (mut index, mut data) = (json!({"__metadata__": {"format": "pt"}}), Vec::new());
    for (name, (shape, values)) in tensors {
        let start = data.len();
        data.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        index[name] = json!({"dtype": "F32", "shape": shape, "data_offsets": [start, data.len()]});
    }
    let index = index.to_string().into_bytes();
    [&(index.len() as u64).to_le_bytes(), &index[..], &data].concat()
}

fn dot(left: &[f32], right: &[f32]) -> f32 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

fn add(left: &[f32], right: &[f32]) -> Vec<f32> {
    left.iter().zip(right).map(|(left, right)| left + right).collect()
}

/// A folder with these files.
pub fn save(files: &[(&str, Vec<u8>)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    folder
}

/// Imports the folder into a store inside it.
pub fn import(folder: &TempDir, progress: impl FnMut(Progress)) -> Result<PathBuf, StoreError> {
    Store::new(folder.path().join("store")).fetch(folder.path().to_str().unwrap(), progress)
}

/// Seeded values between -1 and 1.
pub fn random_values(seed: u64, count: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| 2.0 * random.f32() - 1.0).collect()
}
