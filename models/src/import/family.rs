//! The architectures that are imported, and how each differs from the others.

use serde_json::Value as Json;

use super::error::{Result, refuse};

pub(super) struct Family {
    /// Its `model_type`, which is also its name in GGUF.
    pub name: &'static str,
    class: &'static str,
    /// transformers' default for `head_dim`, where that is not the width over the heads.
    pub head_size: Option<u32>,
    /// transformers' default for `max_position_embeddings`.
    pub context: u32,
    /// Whether queries, keys and values have biases.
    pub has_biases: bool,
    /// Whether each head's query and key are normalised.
    pub has_head_norms: bool,
    /// Whether llama.cpp rotates neighbouring rows, where transformers rotates a head's two halves.
    pub rotates_neighbours: bool,
    /// Whether llama.cpp reads a factor for each rotary frequency.
    pub takes_rope_factors: bool,
    /// Whether llama.cpp lets the heads together be of another width than the model.
    pub takes_any_head_size: bool,
    /// The setting that turns a sliding window on.
    window_switch: &'static str,
}

const QWEN2: Family = Family {
    name: "qwen2",
    class: "Qwen2ForCausalLM",
    head_size: None,
    context: 32_768,
    has_biases: true,
    has_head_norms: false,
    rotates_neighbours: false,
    takes_rope_factors: false,
    takes_any_head_size: false,
    window_switch: "use_sliding_window",
};

static FAMILIES: [Family; 3] = [
    Family {
        name: "llama",
        class: "LlamaForCausalLM",
        head_size: None,
        context: 2048,
        has_biases: false,
        has_head_norms: false,
        rotates_neighbours: true,
        takes_rope_factors: true,
        takes_any_head_size: true,
        window_switch: "sliding_window",
    },
    QWEN2,
    Family {
        name: "qwen3",
        class: "Qwen3ForCausalLM",
        head_size: Some(128),
        has_biases: false,
        has_head_norms: true,
        takes_any_head_size: true,
        ..QWEN2
    },
];

impl Family {
    /// Refuses every setting that would change the family's computation.
    pub fn of(config: &Json) -> Result<&'static Family> {
        let found = &config["model_type"];
        let Some(family) = FAMILIES.iter().find(|family| found == family.name) else {
            let names = FAMILIES.each_ref().map(|family| family.name).join(", ");
            return refuse(format!("its architecture is {found}, and only these import: {names}"));
        };
        let layers = config["layer_types"].as_array().map_or(0, Vec::len);
        for (key, plain) in [
            ("architectures", Json::from([family.class])),
            ("hidden_act", Json::from("silu")),
            ("attention_bias", Json::from(family.has_biases)),
            ("mlp_bias", Json::from(false)),
            ("rope_interleaved", Json::from(false)),
            ("partial_rotary_factor", Json::from(1.0)),
            (family.window_switch, Json::from(false)),
            ("layer_types", Json::from(vec!["full_attention"; layers])),
            ("quantization_config", Json::Null),
            ("auto_map", Json::Null),
        ] {
            if !config[key].is_null() && config[key] != plain {
                let name = family.name;
                return refuse(format!(
                    "`{key}` in config.json is not that of a plain {name} model"
                ));
            }
        }
        Ok(family)
    }
}
