//! The matcher alone, under an inference loop that is not molde's.
//!
//! The "model" is a stand-in that gives random logits over a tiny vocabulary, so this needs no
//! download. Its output is nonsense, and follows the schema all the same.
//!
//! `cargo run --example own_loop`

use molde_grammar::{Grammar, Mask, Matcher, Schema, Token, Vocabulary};
use serde_json::json;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // Once for each model: one token for each logit.
    let bytes = (0..=u8::MAX).map(|byte| vec![byte]);
    let words = ["{\"", "\": ", ", \"", "true", "false"].map(Vec::from);
    let vocabulary = Vocabulary::new(bytes.chain(words).map(Token::Text).chain([Token::End]))?;

    // Once for each schema.
    let grammar = Grammar::json(&Schema::compile(&json!({
        "type": "object",
        "properties": {
            "airport": { "type": "string", "pattern": "^[A-Z]{3}$" },
            "date": { "type": "string", "format": "date" },
            "seats": { "type": "integer", "minimum": 1, "maximum": 6 },
            "direct": { "type": "boolean" },
        },
        "required": ["airport", "date", "seats", "direct"],
    }))?);

    // Once for each sequence.
    let mut matcher = Matcher::new(&grammar, &vocabulary);
    let mut mask = Mask::new(&vocabulary);
    let mut output = Vec::new();
    loop {
        let logits: Vec<f32> = (0..vocabulary.len()).map(|_| fastrand::f32()).collect();
        matcher.fill_mask(&mut mask)?;
        let best = mask.iter().max_by(|&a, &b| logits[a as usize].total_cmp(&logits[b as usize]));
        // An end token is in the mask only when the value is complete.
        let Some(token) = best.filter(|&token| !vocabulary.is_end(token)) else { break };
        matcher.accept(token)?;
        output.extend(vocabulary.text(token).unwrap_or_default());
    }
    println!("{}", String::from_utf8(output)?);
    Ok(())
}
