//! The bytes of each token, from a Hugging Face `tokenizer.json`.
//!
//! Decoding one id at a time would lose the tokens that hold part of a character. So the file's
//! decoder is applied here, to bytes: with `ByteLevel`, `Ġa` is ` a`; with `ByteFallback`,
//! `<0xE2>` is one byte.

use serde_json::Value;

/// As many as a vocabulary may have. An id in a file must not size an allocation unchecked.
pub const MOST_TOKENS: usize = 1 << 24;

#[derive(Debug, thiserror::Error)]
pub enum TokenizerError {
    #[error("the tokenizer is not JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("the tokenizer's vocabulary is missing or malformed")]
    Malformed,
    #[error("the decoder `{0}` gives a token no fixed bytes; pass the bytes to `Vocabulary`")]
    Decoder(String),
}

/// What a decoder does to each token.
enum Step<'a> {
    Replace(&'a str, &'a str),
    ByteFallback,
    ByteLevel,
}

/// By id. Special tokens, and ids that are not used, have no bytes.
pub fn token_bytes(json: &str) -> Result<Vec<Option<Vec<u8>>>, TokenizerError> {
    let file: Value = serde_json::from_str(json)?;
    let (model, steps) = (&file["model"], steps(&file["decoder"])?);
    let listed: Vec<_> = match &model["vocab"] {
        Value::Object(ids) => ids.iter().map(|(text, id)| (id.as_u64(), Some(&**text))).collect(),
        Value::Array(scored) => {
            (0..).zip(scored).map(|(id, it)| (Some(id), it[0].as_str())).collect()
        }
        _ => return Err(TokenizerError::Malformed),
    };
    let added = file["added_tokens"].as_array().into_iter().flatten();
    let added = added
        .map(|it| (it["id"].as_u64(), it["content"].as_str().filter(|_| it["special"] != true)));

    let mut tokens = Vec::new();
    for (id, text) in listed.into_iter().chain(added) {
        let id = id.filter(|&id| id < MOST_TOKENS as u64).ok_or(TokenizerError::Malformed)?;
        let text = text.filter(|&text| model["unk_token"] != text && model["unk_id"] != id);
        tokens.resize(tokens.len().max(id as usize + 1), None);
        tokens[id as usize] = text.map(|text| decode(text, &steps));
    }
    Ok(tokens)
}

fn steps(decoder: &Value) -> Result<Vec<Step<'_>>, TokenizerError> {
    let parts = decoder["decoders"].as_array().map_or(std::slice::from_ref(decoder), Vec::as_slice);
    let (mut steps, mut is_fused) = (Vec::new(), false);
    for part in parts {
        let kind = part["type"].as_str().unwrap_or("none");
        let refusal = || TokenizerError::Decoder(kind.to_owned());
        let replace = |from, to| {
            let texts = Option::zip(Value::as_str(from), to);
            texts.map(|(from, to)| Step::Replace(from, to)).ok_or_else(refusal)
        };
        match kind {
            "ByteLevel" => steps.push(Step::ByteLevel),
            "ByteFallback" => steps.push(Step::ByteFallback),
            "Replace" => steps.push(replace(&part["pattern"]["String"], part["content"].as_str())?),
            "Metaspace" => steps.push(replace(&part["replacement"], Some(" "))?),
            "Fuse" => is_fused = true,
            // This then trims only the ends of the whole text, where a value has no spaces.
            "Strip" if is_fused && part["content"] == " " => {}
            _ => return Err(refusal()),
        }
    }
    Ok(steps)
}

fn decode(token: &str, steps: &[Step]) -> Vec<u8> {
    let mut text = token.to_owned();
    for step in steps {
        let bytes = match step {
            Step::Replace(from, to) => {
                text = text.replace(from, to);
                None
            }
            Step::ByteFallback => fallback_byte(&text).map(|byte| vec![byte]),
            // An added token may have other characters, and then stands for itself.
            Step::ByteLevel => text.chars().map(level_byte).collect(),
        };
        if let Some(bytes) = bytes {
            return bytes;
        }
    }
    text.into_bytes()
}

fn fallback_byte(token: &str) -> Option<u8> {
    let digits = token.strip_prefix("<0x")?.strip_suffix('>').filter(|it| it.len() == 2)?;
    u8::from_str_radix(digits, 16).ok()
}

/// GPT-2's alphabet: a printable byte is itself, and the others are numbered from U+0100.
fn level_byte(letter: char) -> Option<u8> {
    let is_printable = |byte: &u8| matches!(byte, 0x21..=0x7E | 0xA1..=0xAC | 0xAE..=0xFF);
    match u8::try_from(letter) {
        Ok(byte) => Some(byte).filter(is_printable),
        Err(_) => (0..=u8::MAX).filter(|byte| !is_printable(byte)).nth(letter as usize - 0x100),
    }
}
