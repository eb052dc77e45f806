//! Refuses metadata that llama.cpp would not refuse well.
//!
//! A failed assertion in a load is an error already, in `molde-llama`. These rules are for what
//! it does not assert, or asserts only later, and for mistakes that deserve a plain message.

use std::collections::HashSet;

use super::{Header, Value};

/// Checks what loading the vocabulary and tokenizing depend on.
pub fn vet_tokenizer(header: &Header) -> Result<(), String> {
    let (Some(kind), Some(Value::Strings(tokens))) =
        (header.text("tokenizer.ggml.model"), header.get("tokenizer.ggml.tokens"))
    else {
        return Err("it has no vocabulary (of a split model, name the first part)".to_owned());
    };
    if !["gpt2", "gemma4", "llama"].contains(&kind) {
        return Err(format!("its tokenizer is {kind:?}; molde reads BPE and SentencePiece"));
    }

    // llama.cpp reads a token as a C string, and gives each empty one a name of its own.
    let mut seen = HashSet::with_capacity(tokens.len());
    for token in tokens.iter().filter_map(|token| token.split(|&byte| byte == 0).next()) {
        if !token.is_empty() && !seen.insert(token) {
            return Err(format!("its vocabulary has {:?} twice", String::from_utf8_lossy(token)));
        }
    }
    if seen.is_empty() {
        return Err("its vocabulary is empty".to_owned());
    }

    let spellable = |byte: &u8| {
        seen.contains(format!("<0x{byte:02X}>").as_bytes()) || seen.contains([*byte].as_slice())
    };
    match (0..=u8::MAX).find(|byte| kind == "llama" && !spellable(byte)) {
        Some(byte) => Err(format!("its vocabulary has no token for the byte {byte:#04x}")),
        None => Ok(()),
    }
}

/// Checks what loading the weights and decoding depend on.
pub fn vet_weights(header: &Header) -> Result<(), String> {
    if header.tensors == 0 && header.get("split.count").is_none() {
        return Err("it holds a vocabulary but no weights".to_owned());
    }
    let architecture = header.text("general.architecture").unwrap_or_default();
    let key = |name: &str| format!("{architecture}.{name}");
    let count = |name: &str| header.count(&key(name)).unwrap_or(0);
    if header.get(&key("attention.causal")) == Some(&Value::Bool(false)) {
        return Err("it is an embedding or diffusion model, not one that writes text".to_owned());
    }

    let layers = count("block_count");
    let (heads, kv_heads) = (count("attention.head_count"), count("attention.head_count_kv"));
    let rules = [
        ("block_count", layers > 0),
        ("nextn_predict_layers", count("nextn_predict_layers") < layers),
        ("context_length", count("context_length").cast_signed() > 0),
        ("embedding_length", count("embedding_length") > 0),
        ("attention.head_count_kv", kv_heads == 0 || heads.is_multiple_of(kv_heads)),
    ];
    match rules.iter().find(|(_, holds)| !holds) {
        Some((name, _)) => Err(format!("its `{}` is missing or out of range", key(name))),
        None => Ok(()),
    }
}
