//! A Llama model's `config.json`, as GGUF metadata and as the list of tensors that it implies.

use std::f32::consts::TAU;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value as Json;

use super::error::{Result, refuse};
use super::settings::read_json;
use crate::gguf::Value;

/// No real model comes near this, and below it no product of two sizes overflows.
const LARGEST_SIZE: u32 = 1 << 22;
const MOST_LAYERS: u32 = 512;

/// The defaults are those of transformers' `LlamaConfig`.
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
    config: Config,
    kv_heads: u32,
    head_size: u32,
    rope_base: f32,
    rope_factors: Option<Vec<f32>>,
}

impl Architecture {
    pub fn read(folder: &Path) -> Result<Architecture> {
        let json: Json = read_json(folder, "config.json")?;
        check_plain_llama(&json)?;
        let mut config =
            Config::deserialize(&json).or_else(|error| refuse(format!("config.json: {error}")))?;

        let heads = config.num_attention_heads;
        let kv_heads = config.num_key_value_heads.unwrap_or(heads);
        let head_size = config.head_dim.unwrap_or(config.hidden_size / heads.max(1));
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
        {
            return refuse("the sizes in config.json do not describe a Llama model");
        }

        let rope = config.rope_scaling.take().or(config.rope_parameters.take()).unwrap_or_default();
        let rope_base = rope.rope_theta.or(config.rope_theta).unwrap_or(10_000.0);
        let rope_factors = rope.factors(rope_base, head_size)?;
        Ok(Architecture { config, kv_heads, head_size, rope_base, rope_factors })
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

    pub fn metadata(&self) -> Vec<(&'static str, Value)> {
        let config = &self.config;
        let epsilon = config.rms_norm_eps.unwrap_or(1e-6);
        vec![
            ("general.architecture", Value::String("llama".to_owned())),
            ("llama.vocab_size", Value::U32(config.vocab_size)),
            ("llama.context_length", Value::U32(config.max_position_embeddings.unwrap_or(2048))),
            ("llama.embedding_length", Value::U32(config.hidden_size)),
            ("llama.feed_forward_length", Value::U32(config.intermediate_size)),
            ("llama.block_count", Value::U32(config.num_hidden_layers)),
            ("llama.attention.head_count", Value::U32(config.num_attention_heads)),
            ("llama.attention.head_count_kv", Value::U32(self.kv_heads)),
            ("llama.attention.key_length", Value::U32(self.head_size)),
            ("llama.attention.value_length", Value::U32(self.head_size)),
            ("llama.attention.layer_norm_rms_epsilon", Value::F32(epsilon)),
            ("llama.rope.dimension_count", Value::U32(self.head_size)),
            ("llama.rope.freq_base", Value::F32(self.rope_base)),
        ]
    }

    pub fn tensors(&self) -> Vec<Wanted> {
        let config = &self.config;
        let (width, inner) = (config.hidden_size as usize, config.intermediate_size as usize);
        let queries = config.num_attention_heads as usize * self.head_size();
        let keys = self.kv_heads as usize * self.head_size();
        let wanted = |source: &str, name: &str, shape: &[usize]| Wanted {
            source: format!("{source}.weight"),
            name: format!("{name}.weight"),
            shape: shape.to_vec(),
            rotary: name.ends_with("attn_q") || name.ends_with("attn_k"),
        };

        let embedding = [self.vocabulary_size(), width];
        let mut tensors = vec![wanted("model.embed_tokens", "token_embd", &embedding)];
        for layer in 0..config.num_hidden_layers {
            let parts: [(&str, &str, &[usize]); 9] = [
                ("input_layernorm", "attn_norm", &[width]),
                ("self_attn.q_proj", "attn_q", &[queries, width]),
                ("self_attn.k_proj", "attn_k", &[keys, width]),
                ("self_attn.v_proj", "attn_v", &[keys, width]),
                ("self_attn.o_proj", "attn_output", &[width, queries]),
                ("post_attention_layernorm", "ffn_norm", &[width]),
                ("mlp.gate_proj", "ffn_gate", &[inner, width]),
                ("mlp.up_proj", "ffn_up", &[inner, width]),
                ("mlp.down_proj", "ffn_down", &[width, inner]),
            ];
            tensors.extend(parts.map(|(source, name, shape)| {
                wanted(
                    &format!("model.layers.{layer}.{source}"),
                    &format!("blk.{layer}.{name}"),
                    shape,
                )
            }));
        }
        tensors.push(wanted("model.norm", "output_norm", &[width]));
        if !config.tie_word_embeddings {
            tensors.push(wanted("lm_head", "output", &embedding));
        }
        tensors
    }
}

/// Refuses every setting that would change the computation.
fn check_plain_llama(config: &Json) -> Result<()> {
    if config["model_type"] != "llama" {
        let found = &config["model_type"];
        return refuse(format!("its architecture is {found}, and only \"llama\" is imported"));
    }
    for (key, plain) in [
        ("architectures", Json::from(["LlamaForCausalLM"])),
        ("hidden_act", Json::from("silu")),
        ("attention_bias", Json::from(false)),
        ("mlp_bias", Json::from(false)),
        ("rope_interleaved", Json::from(false)),
        ("partial_rotary_factor", Json::from(1.0)),
        ("sliding_window", Json::Null),
        ("quantization_config", Json::Null),
        ("auto_map", Json::Null),
    ] {
        if !config[key].is_null() && config[key] != plain {
            return refuse(format!("`{key}` in config.json is not that of a plain Llama model"));
        }
    }
    Ok(())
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
