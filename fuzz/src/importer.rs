//! A safetensors checkpoint. It is refused, or becomes a GGUF that llama.cpp runs without aborting.

use std::fs;

use molde::models::Store;
use molde_llama::{Context, ContextOptions, Model, Span};

use crate::{parse, random_from};

/// The input has the JSON files of a checkpoint under their names, the index of its tensors
/// under `model.safetensors`, and the number of bytes after that index under `data`.
pub fn check(input: &[u8]) -> Option<()> {
    let files = parse(input)?;
    let (checkpoint, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    for name in ["config.json", "generation_config.json", "tokenizer.json", "tokenizer_config.json"]
    {
        if let Some(content) = files.get(name) {
            fs::write(checkpoint.path().join(name), content.to_string()).unwrap();
        }
    }
    let index = files.get("model.safetensors")?.to_string();
    let stated = files["stated_index_length"].as_u64().unwrap_or(index.len() as u64);
    let mut data = vec![0; files["data"].as_u64()?.min(1 << 16) as usize];
    random_from(input).fill(&mut data);
    // Small numbers in any of the formats.
    data.iter_mut().for_each(|byte| *byte &= 0xBB);
    let weights = [&stated.to_le_bytes(), index.as_bytes(), &data].concat();
    fs::write(checkpoint.path().join("model.safetensors"), weights).unwrap();

    let imported = Store::new(cache.path()).fetch(checkpoint.path().to_str()?, |_| {}).ok()?;
    let model = Model::load(imported).ok()?;
    let tokens = model.tokenizer().tokenize("ab é\n");
    let mut options = ContextOptions::default();
    (options.capacity, options.threads) = (Some(32), Some(1));
    let mut context = Context::new(&model, &options).ok()?;
    context.decode(&[Span { sequence: 0, tokens: &tokens, logits: 1 }]).ok()
}
