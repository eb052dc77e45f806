//! A model's `config.json`, as GGUF metadata and as the list of tensors that it implies.

use std::f32::consts::TAU;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value as Json;

use super::error::{Result, refuse};
use super::family::Family;
use super::settings::read_json;
use crate::gguf::Value;

/// No real model comes near this, and below it no product of two sizes overflows.
const LARGEST_SIZE: u32 = 1 << 22;
const MOST_LAYERS: u32 = 512;

pub(super) const EMBEDDING: &str = "model.embed_tokens.weight";
pub(super) const OUTPUT: &str = "lm_head.weight";

/// The defaults are those of transformers.
#[derive(Deserialize)]
struct Config {
    vocab_size: u32,
    hidden_size: u32,
    intermediate_size: u32,
    num_hidden_layers: u32,
    num_attention_heads: u32,
    num_key_value_heads: Option<u32>,
    head_dim: Option<u32>,
    max_position_embeddings: Option<u32>,
    rms_norm_eps: Option<f32>,
    rope_theta: Option<f32>,
    rope_scaling: Option<Rope>,
    rope_parameters: Option<Rope>,
    #[serde(default)]
    tie_word_embeddings: bool,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Rope {
    rope_type: Option<String>,
    r#type: Option<String>,
    rope_theta: Option<f32>,
    factor: f32,
    low_freq_factor: f32,
    high_freq_factor: f32,
    original_max_position_embeddings: f32,
}

/// A tensor that the architecture needs.
pub(super) struct Wanted {
    /// Its name in the safetensors.
    pub source: String,
    /// Its name in the GGUF file.
    pub name: String,
    pub shape: Vec<usize>,
    /// Whether its rows feed the rotary embedding, whose pairing differs between the formats.
    pub rotary: bool,
}

pub(super) struct Architecture {
    family: &'static Family,
    config: Config,
    kv_heads: u32,
    head_size: u32,
    rope_base: f32,
    rope_factors: Option<Vec<f32>>,
}

impl Architecture {
    pub fn read(folder: &Path) -> Result<Architecture> {
        let json: Json = read_json(folder, "config.json")?;
        let family = Family::of(&json)?;
        let mut config =
            Config::deserialize(&json).or_else(|error| refuse(format!("config.json: {error}")))?;

        let heads = config.num_attention_heads;
        let kv_heads = config.num_key_value_heads.unwrap_or(heads);
        let head_size =
            config.head_dim.or(family.head_size).unwrap_or(config.hidden_size / heads.max(1));
        let sizes = [
            config.vocab_size,
            config.hidden_size,
            config.intermediate_size,
            heads.saturating_mul(head_size),
            kv_heads,
        ];
        if !sizes.iter().all(|size| (1..=LARGEST_SIZE).contains(size))
            || !(1..=MOST_LAYERS).contains(&config.num_hidden_layers)
            || !heads.is_multiple_of(kv_heads)
            || !head_size.is_multiple_of(2)
            || !family.takes_any_head_size && heads * head_size != config.hidden_size
        {
            let name = family.name;
            return refuse(format!("the sizes in config.json do not describe a {name} model"));
        }

        let rope = config.rope_scaling.take().or(config.rope_parameters.take()).unwrap_or_default();
        let rope_base = rope.rope_theta.or(config.rope_theta).unwrap_or(10_000.0);
        let rope_factors = rope.factors(rope_base, head_size)?;
        if rope_factors.is_some() && !family.takes_rope_factors {
            return refuse(format!("RoPE scaling is not imported for {}", family.name));
        }
        Ok(Architecture { family, config, kv_heads, head_size, rope_base, rope_factors })
    }

    pub fn name(&self) -> &'static str {
        self.family.name
    }

    /// Whether the settings say that the embedding serves as the output weights too.
    pub fn is_tied(&self) -> bool {
        self.config.tie_word_embeddings
    }

    pub fn vocabulary_size(&self) -> usize {
        self.config.vocab_size as usize
    }

    pub fn head_size(&self) -> usize {
        self.head_size as usize
    }

    /// What each rotary frequency is divided by, where the model scales them.
    pub fn rope_factors(&self) -> Option<&[f32]> {
        self.rope_factors.as_deref()
    }

    pub fn metadata(&self) -> Vec<(String, Value)> {
        let config = &self.config;
        let epsilon = config.rms_norm_eps.unwrap_or(1e-6);
        let context = config.max_position_embeddings.unwrap_or(self.family.context);
        let settings = [
            ("vocab_size", Value::U32(config.vocab_size)),
            ("context_length", Value::U32(context)),
            ("embedding_length", Value::U32(config.hidden_size)),
            ("feed_forward_length", Value::U32(config.intermediate_size)),
            ("block_count", Value::U32(config.num_hidden_layers)),
            ("attention.head_count", Value::U32(config.num_attention_heads)),
            ("attention.head_count_kv", Value::U32(self.kv_heads)),
            ("attention.key_length", Value::U32(self.head_size)),
            ("attention.value_length", Value::U32(self.head_size)),
            ("attention.layer_norm_rms_epsilon", Value::F32(epsilon)),
            ("rope.dimension_count", Value::U32(self.head_size)),
            ("rope.freq_base", Value::F32(self.rope_base)),
        ];
        settings.map(|(key, value)| (format!("{}.{key}", self.name()), value)).into()
    }

    /// Without output weights, llama.cpp uses the embedding.
    pub fn tensors(&self, with_output: bool) -> Vec<Wanted> {
        let (config, family) = (&self.config, self.family);
        let (width, inner) = (config.hidden_size as usize, config.intermediate_size as usize);
        let head = self.head_size();
        let queries = config.num_attention_heads as usize * head;
        let keys = self.kv_heads as usize * head;
        let wanted = |source: &str, name: &str, shape: &[usize]| Wanted {
            source: source.to_owned(),
            name: name.to_owned(),
            shape: shape.to_vec(),
            rotary: family.rotates_neighbours
                && (name.ends_with("attn_q.weight") || name.ends_with("attn_k.weight")),
        };

        let parts: [(bool, &str, &str, &[usize]); 14] = [
            (true, "input_layernorm.weight", "attn_norm.weight", &[width]),
            (true, "self_attn.q_proj.weight", "attn_q.weight", &[queries, width]),
            (true, "self_attn.k_proj.weight", "attn_k.weight", &[keys, width]),
            (true, "self_attn.v_proj.weight", "attn_v.weight", &[keys, width]),
            (family.has_biases, "self_attn.q_proj.bias", "attn_q.bias", &[queries]),
            (family.has_biases, "self_attn.k_proj.bias", "attn_k.bias", &[keys]),
            (family.has_biases, "self_attn.v_proj.bias", "attn_v.bias", &[keys]),
            (family.has_head_norms, "self_attn.q_norm.weight", "attn_q_norm.weight", &[head]),
            (family.has_head_norms, "self_attn.k_norm.weight", "attn_k_norm.weight", &[head]),
            (true, "self_attn.o_proj.weight", "attn_output.weight", &[width, queries]),
            (true, "post_attention_layernorm.weight", "ffn_norm.weight", &[width]),
            (true, "mlp.gate_proj.weight", "ffn_gate.weight", &[inner, width]),
            (true, "mlp.up_proj.weight", "ffn_up.weight", &[inner, width]),
            (true, "mlp.down_proj.weight", "ffn_down.weight", &[width, inner]),
        ];
        let embedding = [self.vocabulary_size(), width];
        let mut tensors = vec![wanted(EMBEDDING, "token_embd.weight", &embedding)];
        for layer in 0..config.num_hidden_layers {
            for (_, source, name, shape) in parts.iter().filter(|(is_there, ..)| *is_there) {
                let source = format!("model.layers.{layer}.{source}");
                tensors.push(wanted(&source, &format!("blk.{layer}.{name}"), shape));
            }
        }
        tensors.push(wanted("model.norm.weight", "output_norm.weight", &[width]));
        if with_output {
            tensors.push(wanted(OUTPUT, "output.weight", &embedding));
        }
        tensors
    }
}

impl Rope {
    fn factors(&self, base: f32, head_size: u32) -> Result<Option<Vec<f32>>> {
        let pairs = 0..head_size / 2;
        let wavelength = |pair: u32| TAU * base.powf((2 * pair) as f32 / head_size as f32);
        let factors: Vec<f32> = match self.rope_type.as_ref().or(self.r#type.as_ref()) {
            None => return Ok(None),
            Some(kind) => match kind.as_str() {
                "default" => return Ok(None),
                "linear" => pairs.map(|_| self.factor).collect(),
                "llama3" => pairs.map(|pair| self.llama3_factor(wavelength(pair))).collect(),
                _ => return refuse(format!("its RoPE scaling, {kind:?}, is not imported")),
            },
        };
        if !factors.iter().all(|factor| factor.is_normal()) {
            return refuse("the RoPE scaling in config.json is incomplete");
        }
        Ok(Some(factors))
    }

    /// Llama 3 leaves short waves alone, stretches long ones by `factor`, and blends in between.
    fn llama3_factor(&self, wavelength: f32) -> f32 {
        let turns = self.original_max_position_embeddings / wavelength;
        let band = self.high_freq_factor - self.low_freq_factor;
        let kept = ((turns - self.low_freq_factor) / band).clamp(0.0, 1.0);
        1.0 / ((1.0 - kept) / self.factor + kept)
    }
}
