//! Tiny GGUF models with seeded random weights: one of each kind that llama.cpp treats apart.

use molde_testkit::checkpoint::random_values;
use tempfile::TempDir;

use crate::{Context, ContextOptions, LoadError, Model, Span, TokenId};
use molde_models::gguf::{Encoding, Tensor, Value, Writer};

const WIDTH: usize = 32;
const HEADS: usize = 2;

#[derive(Clone)]
pub struct Tiny {
    pub architecture: &'static str,
    pub metadata: Vec<(String, Value)>,
    pub tensors: Vec<Tensor>,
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
        Tiny::new("llama", 1).attention(0).feed_forward(0)
    }

    /// The default model's architecture, with a byte-level BPE vocabulary.
    pub fn qwen3() -> Tiny {
        let mut tokens = vocabulary();
        (tokens[6].0, tokens[9].0) = ("Ġ".to_owned(), "Ġa".to_owned());
        let tiny = Tiny::new("qwen3", 1).attention(0).head_norms(0).feed_forward(0);
        tiny.with("tokenizer.ggml.model", Value::String("gpt2".to_owned()))
            .with("tokenizer.ggml.pre", Value::String("qwen2".to_owned()))
            .with("tokenizer.ggml.tokens", spellings(tokens))
            .with("tokenizer.ggml.merges", Value::Strings(vec!["a b".into(), "Ġ a".into()]))
    }

    /// A model with a sliding window.
    pub fn gemma3() -> Tiny {
        let tiny = Tiny::new("gemma3", 1).attention(0).head_norms(0).feed_forward(0);
        tiny.counts(&[("attention.sliding_window", 4)]).layer(
            0,
            &["post_attention_norm.weight", "post_ffw_norm.weight"],
            &[WIDTH],
        )
    }

    /// A recurrent model.
    pub fn mamba() -> Tiny {
        let (inner, state, kernel, rank) = (2 * WIDTH, 16, 4, 2);
        Tiny::new("mamba", 1)
            .counts(&[("ssm.inner_size", inner), ("ssm.state_size", state)])
            .counts(&[("ssm.conv_kernel", kernel), ("ssm.time_step_rank", rank)])
            .layer(0, &["ssm_in.weight"], &[2 * inner, WIDTH])
            .layer(0, &["ssm_conv1d.weight"], &[inner, kernel])
            .layer(0, &["ssm_x.weight"], &[rank + 2 * state, inner])
            .layer(0, &["ssm_dt.weight"], &[inner, rank])
            .layer(0, &["ssm_conv1d.bias", "ssm_dt.bias", "ssm_d"], &[inner])
            .layer(0, &["ssm_a"], &[inner, state])
            .layer(0, &["ssm_out.weight"], &[WIDTH, inner])
    }

    /// A hybrid: one recurrent layer and one of attention.
    pub fn lfm2() -> Tiny {
        let mut tiny = Tiny::new("lfm2", 2).attention(1).head_norms(1);
        tiny.tensors[1].name = "token_embd_norm.weight".to_owned();
        tiny.with("lfm2.attention.head_count_kv", Value::Integers(vec![0, HEADS as i32]))
            .counts(&[("shortconv.l_cache", 3)])
            .layer(0, &["shortconv.conv.weight"], &[WIDTH, 3])
            .layer(0, &["shortconv.in_proj.weight"], &[3 * WIDTH, WIDTH])
            .layer(0, &["shortconv.out_proj.weight"], &[WIDTH, WIDTH])
            .feed_forward(0)
            .feed_forward(1)
    }

    fn new(architecture: &'static str, layers: usize) -> Tiny {
        let types = vocabulary().into_iter().map(|(_, kind)| kind).collect();
        let tiny = Tiny { architecture, metadata: Vec::new(), tensors: Vec::new() }
            .with("general.architecture", Value::String(architecture.to_owned()))
            .with(&format!("{architecture}.attention.layer_norm_rms_epsilon"), Value::F32(1e-5))
            .with("tokenizer.ggml.model", Value::String("llama".to_owned()))
            .with("tokenizer.ggml.tokens", spellings(vocabulary()))
            .with("tokenizer.ggml.token_type", Value::Integers(types))
            .counts(&[("context_length", 512), ("embedding_length", WIDTH)])
            .counts(&[("block_count", layers)])
            .tensor("token_embd.weight", &[vocabulary().len(), WIDTH])
            .tensor("output_norm.weight", &[WIDTH]);
        (0..layers).fold(tiny, |tiny, layer| tiny.layer(layer, &["attn_norm.weight"], &[WIDTH]))
    }

    fn attention(self, layer: usize) -> Tiny {
        let matrices = ["attn_q.weight", "attn_k.weight", "attn_v.weight", "attn_output.weight"];
        self.counts(&[("attention.head_count", HEADS)]).layer(layer, &matrices, &[WIDTH, WIDTH])
    }

    fn head_norms(self, layer: usize) -> Tiny {
        self.layer(layer, &["attn_q_norm.weight", "attn_k_norm.weight"], &[WIDTH / HEADS])
    }

    fn feed_forward(self, layer: usize) -> Tiny {
        self.counts(&[("feed_forward_length", WIDTH)])
            .layer(layer, &["ffn_norm.weight"], &[WIDTH])
            .layer(layer, &["ffn_gate.weight", "ffn_up.weight", "ffn_down.weight"], &[WIDTH, WIDTH])
    }

    fn counts(self, counts: &[(&str, usize)]) -> Tiny {
        let prefix = self.architecture;
        counts.iter().fold(self, |tiny, &(key, count)| {
            tiny.with(&format!("{prefix}.{key}"), Value::U32(count as u32))
        })
    }

    fn layer(self, layer: usize, names: &[&str], shape: &[usize]) -> Tiny {
        names.iter().fold(self, |tiny, name| tiny.tensor(&format!("blk.{layer}.{name}"), shape))
    }

    fn tensor(mut self, name: &str, shape: &[usize]) -> Tiny {
        let (name, shape) = (name.to_owned(), shape.to_vec());
        self.tensors.push(Tensor { name, shape, encoding: Encoding::F32 });
        self
    }

    pub fn with(mut self, key: &str, value: Value) -> Tiny {
        self.metadata.retain(|(other, _)| other != key);
        self.metadata.push((key.to_owned(), value));
        self
    }

    pub fn bytes(&self) -> Vec<u8> {
        let metadata: Vec<_> = self.metadata.iter().map(|(key, it)| (&**key, it.clone())).collect();
        let mut bytes = Vec::new();
        let mut writer = Writer::start(&mut bytes, &metadata, &self.tensors).unwrap();
        for (seed, Tensor { shape, encoding, .. }) in (0..).zip(&self.tensors) {
            writer.rows(*encoding, &random_values(seed, shape.iter().product())).unwrap();
            writer.end_tensor().unwrap();
        }
        bytes
    }

    pub fn load(&self) -> Result<Model, LoadError> {
        load_bytes(&self.bytes())
    }
}

pub fn load_bytes(bytes: &[u8]) -> Result<Model, LoadError> {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("tiny.gguf");
    std::fs::write(&path, bytes).unwrap();
    Model::load(path)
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
