//! Tiny GGUF models with seeded random weights and a SentencePiece vocabulary.

use std::path::Path;

use tempfile::TempDir;

use crate::gguf::{Encoding, Tensor, Value, Writer};
use crate::store::Store;
use crate::{Context, ContextOptions, LoadError, Model, Span, TokenId};

const WIDTH: usize = 32;

pub struct Tiny {
    pub metadata: Vec<(&'static str, Value)>,
    pub tensors: Vec<(&'static str, Vec<usize>)>,
}

pub fn vocabulary() -> Vec<(String, i32)> {
    let markers =
        [("<unk>", 2), ("<s>", 3), ("</s>", 3), ("<turn>", 3), ("<think>", 4), ("\n\n", 4)];
    let words = ["▁", "a", "b", "▁a", "ab"].map(|word| (word, 1));
    let bytes = (0..=255).map(|byte| (format!("<0x{byte:02X}>"), 6));
    markers
        .into_iter()
        .chain(words)
        .map(|(text, kind)| (text.to_owned(), kind))
        .chain(bytes)
        .collect()
}

pub fn spellings(tokens: Vec<(String, i32)>) -> Value {
    Value::Strings(tokens.into_iter().map(|(text, _)| text.into_bytes()).collect())
}

impl Tiny {
    pub fn llama() -> Tiny {
        let counts = [
            ("llama.context_length", 512),
            ("llama.embedding_length", WIDTH),
            ("llama.feed_forward_length", WIDTH),
            ("llama.block_count", 1),
            ("llama.attention.head_count", 2),
        ];
        let matrices = [
            "blk.0.attn_q.weight",
            "blk.0.attn_k.weight",
            "blk.0.attn_v.weight",
            "blk.0.attn_output.weight",
            "blk.0.ffn_gate.weight",
            "blk.0.ffn_up.weight",
            "blk.0.ffn_down.weight",
        ];
        let mut tiny = Tiny::new("llama", &counts, "llama.attention.layer_norm_rms_epsilon");
        tiny.tensors.push(("blk.0.ffn_norm.weight", vec![WIDTH]));
        tiny.tensors.extend(matrices.map(|name| (name, vec![WIDTH, WIDTH])));
        tiny
    }

    /// A recurrent model.
    pub fn mamba() -> Tiny {
        let (inner, state, kernel, rank) = (2 * WIDTH, 16, 4, 2);
        let counts = [
            ("mamba.context_length", 512),
            ("mamba.embedding_length", WIDTH),
            ("mamba.block_count", 1),
            ("mamba.ssm.inner_size", inner),
            ("mamba.ssm.state_size", state),
            ("mamba.ssm.conv_kernel", kernel),
            ("mamba.ssm.time_step_rank", rank),
        ];
        let mut tiny = Tiny::new("mamba", &counts, "mamba.attention.layer_norm_rms_epsilon");
        tiny.tensors.extend([
            ("blk.0.ssm_in.weight", vec![2 * inner, WIDTH]),
            ("blk.0.ssm_conv1d.weight", vec![inner, kernel]),
            ("blk.0.ssm_conv1d.bias", vec![inner]),
            ("blk.0.ssm_x.weight", vec![rank + 2 * state, inner]),
            ("blk.0.ssm_dt.weight", vec![inner, rank]),
            ("blk.0.ssm_dt.bias", vec![inner]),
            ("blk.0.ssm_a", vec![inner, state]),
            ("blk.0.ssm_d", vec![inner]),
            ("blk.0.ssm_out.weight", vec![WIDTH, inner]),
        ]);
        tiny
    }

    fn new(architecture: &str, counts: &[(&'static str, usize)], epsilon: &'static str) -> Tiny {
        let types = vocabulary().into_iter().map(|(_, kind)| kind).collect();
        let mut metadata = vec![
            ("general.architecture", Value::String(architecture.to_owned())),
            (epsilon, Value::F32(1e-5)),
            ("tokenizer.ggml.model", Value::String("llama".to_owned())),
            ("tokenizer.ggml.tokens", spellings(vocabulary())),
            ("tokenizer.ggml.token_type", Value::Integers(types)),
        ];
        metadata.extend(counts.iter().map(|&(key, count)| (key, Value::U32(count as u32))));
        let tensors = vec![
            ("token_embd.weight", vec![vocabulary().len(), WIDTH]),
            ("output_norm.weight", vec![WIDTH]),
            ("blk.0.attn_norm.weight", vec![WIDTH]),
        ];
        Tiny { metadata, tensors }
    }

    pub fn with(mut self, key: &'static str, value: Value) -> Tiny {
        self.metadata.retain(|(other, _)| *other != key);
        self.metadata.push((key, value));
        self
    }

    pub fn bytes(&self) -> Vec<u8> {
        let encoding = Encoding::F32;
        let entry = |(name, shape): &(&str, Vec<usize>)| Tensor {
            name: name.to_string(),
            shape: shape.clone(),
            encoding,
        };
        let tensors: Vec<Tensor> = self.tensors.iter().map(entry).collect();
        let mut bytes = Vec::new();
        let mut writer = Writer::start(&mut bytes, &self.metadata, &tensors).unwrap();
        for (seed, tensor) in (0..).zip(&tensors) {
            writer.rows(encoding, &random_values(seed, tensor.shape.iter().product())).unwrap();
            writer.end_tensor().unwrap();
        }
        bytes
    }

    pub fn load(&self) -> Result<Model, LoadError> {
        load_bytes(&self.bytes())
    }
}

pub fn random_values(seed: u64, count: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| 2.0 * random.f32() - 1.0).collect()
}

pub fn load_bytes(bytes: &[u8]) -> Result<Model, LoadError> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("tiny.gguf");
    std::fs::write(&path, bytes).unwrap();
    Model::load(path)
}

/// An empty store that stays off the network.
pub fn store_in(folder: &Path) -> Store {
    Store {
        downloads: folder.join("hub"),
        imports: folder.join("imports"),
        endpoint: None,
        token: None,
    }
}

pub fn options(sequences: usize) -> ContextOptions {
    ContextOptions { sequences, batch: 64, threads: Some(1), ..ContextOptions::default() }
}

/// Appends `tokens` to a sequence and gives the logits of the last one.
pub fn feed(context: &mut Context, sequence: usize, tokens: &[TokenId]) -> Vec<f32> {
    context.decode(&[Span { sequence, tokens, logits: 1 }]).unwrap();
    context.logits(0).unwrap().to_vec()
}

pub fn logits_from_scratch(model: &Model, tokens: &[TokenId]) -> Vec<f32> {
    feed(&mut Context::new(model, &options(1)).unwrap(), 0, tokens)
}
