//! A byte-level BPE `tokenizer.json` and its chat template, as GGUF metadata.
//!
//! llama.cpp has its pre-tokenizers built in, by name. So the file's own must match one of them
//! exactly; any other would split text differently from how the model was trained.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value as Json, json};

use super::error::{Result, refuse};
use super::settings::{read_json, read_optional};
use crate::gguf::Value;

/// The format's codes for the types of tokens.
const NORMAL: i32 = 1;
const CONTROL: i32 = 3;
const USER_DEFINED: i32 = 4;
const UNUSED: i32 = 5;

const LLAMA3_SPLIT: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const QWEN2_SPLIT: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

#[derive(Deserialize)]
struct TokenizerFile {
    model: Bpe,
    #[serde(default)]
    added_tokens: Vec<Added>,
    #[serde(default)]
    normalizer: Json,
    #[serde(default)]
    pre_tokenizer: Json,
    #[serde(default)]
    post_processor: Json,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Bpe {
    vocab: HashMap<String, usize>,
    /// Each is `"left right"` or `["left", "right"]`.
    merges: Vec<Json>,
    ignore_merges: bool,
    byte_fallback: bool,
    continuing_subword_prefix: Option<String>,
    end_of_word_suffix: Option<String>,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Added {
    id: usize,
    content: String,
    special: bool,
    lstrip: bool,
    rstrip: bool,
    single_word: bool,
}

/// `size` is the number of rows in the embedding.
pub(super) fn metadata(folder: &Path, size: usize) -> Result<Vec<(&'static str, Value)>> {
    let file: TokenizerFile = read_json(folder, "tokenizer.json")?;
    let settings: Json = read_json(folder, "tokenizer_config.json")?;
    let pre_tokenizer = file.pre_tokenizer_name()?;
    let (tokens, types) = file.tokens(size)?;
    let id_of = |key: &str| {
        let spelling = settings[key].as_str().or(settings[key]["content"].as_str())?;
        tokens.iter().position(|token| token == spelling.as_bytes())
    };

    let mut metadata = vec![
        ("tokenizer.ggml.model", Value::String("gpt2".to_owned())),
        ("tokenizer.ggml.pre", Value::String(pre_tokenizer.to_owned())),
        ("tokenizer.ggml.add_bos_token", Value::Bool(file.adds_bos())),
        ("tokenizer.ggml.merges", Value::Strings(file.merges()?)),
    ];
    let ends = end_tokens(folder, id_of("eos_token"), size)?;
    let end_keys = [
        "tokenizer.ggml.eos_token_id",
        "tokenizer.ggml.eot_token_id",
        "tokenizer.ggml.eom_token_id",
    ];
    if !(1..=end_keys.len()).contains(&ends.len()) {
        return refuse(format!("it has {} end tokens, and GGUF takes one to three", ends.len()));
    }
    // Left to itself llama.cpp would call token 11 the BOS.
    let bos = match id_of("bos_token") {
        None if file.adds_bos() => return refuse("tokenizer_config.json names no `bos_token`"),
        bos => bos.unwrap_or(ends[0]),
    };
    let ids = end_keys.into_iter().zip(ends).chain([("tokenizer.ggml.bos_token_id", bos)]);
    metadata.extend(ids.map(|(key, id)| (key, Value::U32(id as u32))));
    metadata.extend(templates(folder, &settings)?);
    metadata.push(("tokenizer.ggml.tokens", Value::Strings(tokens)));
    metadata.push(("tokenizer.ggml.token_type", Value::Integers(types)));
    Ok(metadata)
}

impl TokenizerFile {
    fn pre_tokenizer_name(&self) -> Result<&'static str> {
        let bytes = |split: bool| json!({"type": "ByteLevel", "add_prefix_space": false, "use_regex": split});
        let digits = json!({"type": "Digits", "individual_digits": true});
        let split = |pattern: &str| {
            json!({
                "type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": false
            })
        };
        let known = [
            ("gpt-2", false, vec![bytes(true)]),
            ("smollm", false, vec![digits, bytes(true)]),
            ("llama-bpe", true, vec![split(LLAMA3_SPLIT), bytes(false)]),
            ("qwen2", false, vec![split(QWEN2_SPLIT), bytes(false)]),
        ];

        let mut steps = steps(&self.pre_tokenizer, "pretokenizers").to_vec();
        for step in steps.iter_mut().filter_map(Json::as_object_mut) {
            // This one affects only the character offsets that the tokenizer reports.
            step.remove("trim_offsets");
        }
        let model = &self.model;
        let affixes = [&model.continuing_subword_prefix, &model.end_of_word_suffix];
        let plain = !model.byte_fallback && affixes.into_iter().flatten().all(String::is_empty);
        // llama.cpp has no normaliser. Qwen's changes only text with loose accents and their like,
        // and Qwen's own GGUF files go without it too.
        let is_unnormalised =
            |name| self.normalizer.is_null() || name == "qwen2" && self.normalizer["type"] == "NFC";
        match known.iter().find(|known| (known.1, &known.2) == (model.ignore_merges, &steps)) {
            Some(&(name, ..)) if plain && is_unnormalised(name) => Ok(name),
            _ => {
                refuse("its tokenizer is not the byte-level BPE of GPT-2, SmolLM, Llama 3 or Qwen2")
            }
        }
    }

    /// Each token's spelling and type. Rows of the embedding without a token get an unused one.
    fn tokens(&self, size: usize) -> Result<(Vec<Vec<u8>>, Vec<i32>)> {
        if let Some(added) =
            self.added_tokens.iter().find(|t| t.lstrip || t.rstrip || t.single_word)
        {
            return refuse(format!(
                "the token {:?} has rules that GGUF cannot hold",
                added.content
            ));
        }
        let normal = self.model.vocab.iter().map(|(text, &id)| (id, text, NORMAL));
        let added = self.added_tokens.iter().map(|added| {
            (added.id, &added.content, if added.special { CONTROL } else { USER_DEFINED })
        });

        let mut tokens: Vec<_> = (0..size).map(|id| format!("[PAD{id}]").into_bytes()).collect();
        let mut types = vec![UNUSED; size];
        for (id, text, kind) in normal.chain(added) {
            if id >= size {
                return refuse(format!(
                    "the token {text:?} lies beyond the embedding's {size} rows"
                ));
            }
            if types[id] != UNUSED && tokens[id] != text.as_bytes() {
                return refuse(format!("two tokens have the id {id}"));
            }
            (tokens[id], types[id]) = (text.clone().into_bytes(), kind);
        }
        let mut seen = HashSet::new();
        if let Some(twice) = tokens.iter().find(|token| !seen.insert(*token)) {
            return refuse(format!("the token {:?} has two ids", String::from_utf8_lossy(twice)));
        }
        Ok((tokens, types))
    }

    fn merges(&self) -> Result<Vec<Vec<u8>>> {
        let spell = |merge: &Json| match (merge.as_str(), merge[0].as_str(), merge[1].as_str()) {
            (Some(joined), ..) => Ok(joined.into()),
            (_, Some(left), Some(right)) => Ok(format!("{left} {right}").into()),
            _ => refuse(format!("tokenizer.json has the malformed merge {merge}")),
        };
        self.model.merges.iter().map(spell).collect()
    }

    fn adds_bos(&self) -> bool {
        let steps = steps(&self.post_processor, "processors");
        steps.iter().any(|step| step["single"][0].get("SpecialToken").is_some())
    }
}

/// A stage of the tokenizer is one step, or a sequence of them under `key`.
fn steps<'a>(stage: &'a Json, key: &str) -> &'a [Json] {
    stage[key].as_array().map_or(std::slice::from_ref(stage), Vec::as_slice)
}

/// The tokenizer's own end token, then those on which generation is set to stop.
fn end_tokens(folder: &Path, eos: Option<usize>, size: usize) -> Result<Vec<usize>> {
    let generation: Json = read_json(folder, "generation_config.json")?;
    let stops = &generation["eos_token_id"];
    let stops = stops.as_array().map_or(std::slice::from_ref(stops), Vec::as_slice);
    let stops = stops.iter().filter_map(|id| usize::try_from(id.as_u64()?).ok());
    Ok(eos.into_iter().chain(stops.filter(|&id| id < size && Some(id) != eos)).collect())
}

fn templates(folder: &Path, settings: &Json) -> Result<Vec<(&'static str, Value)>> {
    let inline = &settings["chat_template"];
    let named = |name: &str| {
        let entry = inline.as_array()?.iter().find(|entry| entry["name"] == name)?;
        entry["template"].as_str()
    };
    let separate = read_optional(folder, "chat_template.jinja")?;
    let default = separate.as_deref().or(inline.as_str()).or(named("default"));
    let found = [
        ("tokenizer.chat_template", default),
        ("tokenizer.chat_template.tool_use", named("tool_use")),
    ];
    Ok(found.iter().filter_map(|&(key, text)| Some((key, Value::String(text?.into())))).collect())
}
