//! The importer, judged by a forward pass that follows transformers' conventions and shares no code
//! with it.

use std::f32::consts::TAU;

use molde_testkit::checkpoint::{Checkpoint, import};
use molde_testkit::vocabularies::SMOLLM2_PATH;
use serde_json::json;

use super::assert_close;
use super::fixtures::logits_from_scratch;
use crate::{Model, TokenKind};

fn llama3_frequency(frequency: f32) -> f32 {
    match TAU / frequency {
        ..8.0 => frequency,
        32.0.. => frequency / 8.0,
        wavelength => {
            let smooth = (32.0 / wavelength - 1.0) / 3.0;
            (1.0 - smooth) * frequency / 8.0 + smooth * frequency
        }
    }
}

#[test]
fn the_imported_model_computes_the_same_logits() {
    let llama3 = json!({
        "rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0,
        "original_max_position_embeddings": 32,
    });
    let unscaled: fn(f32) -> f32 = |frequency| frequency;
    // Rows of 24 values stay in F32, which allows a tighter tolerance than Q8_0.
    for (width, tolerance, key, value, scale) in [
        (32, 0.06, "tie_word_embeddings", json!(false), unscaled),
        (24, 0.02, "tie_word_embeddings", json!(true), unscaled),
        (24, 0.02, "rope_scaling", json!({"type": "linear", "factor": 4.0}), |f| f / 4.0),
        (24, 0.02, "rope_parameters", llama3, llama3_frequency),
    ] {
        let mut checkpoint = Checkpoint::new(width);
        checkpoint.config[key] = value;
        let folder = checkpoint.save();
        let model = Model::load(import(&folder, drop).unwrap()).unwrap();
        let tokens = [0, 3, 1, 5, 2, 2, 4, 1, 0, 3, 5, 2];
        let expected = checkpoint.forward(&tokens, scale);
        assert_close(&logits_from_scratch(&model, &tokens), &expected, tolerance, key);
    }
}

#[test]
fn the_vocabulary_and_template_carry_over() {
    use TokenKind::{End, Special, Text};
    let folder = Checkpoint::new(32).save();
    let model = Model::load(import(&folder, drop).unwrap()).unwrap();
    let tokenizer = model.tokenizer();
    let kinds: Vec<_> = tokenizer.tokens().iter().map(|token| token.kind).collect();
    assert_eq!(kinds, [Text, Text, Text, Text, End, Special, Special, Special]);
    assert_eq!(tokenizer.tokenize("bab\n"), [1, 2, 3]);
    assert_eq!(tokenizer.chat_template(), Some("{{ messages }}"));
}

#[test]
fn smollm2_knows_the_capital_of_france() {
    let model = Model::load(&*SMOLLM2_PATH).unwrap();
    let logits =
        logits_from_scratch(&model, &model.tokenizer().tokenize("The capital of France is"));
    let best = (0..logits.len()).max_by(|&a, &b| logits[a].total_cmp(&logits[b])).unwrap();
    assert_eq!(model.tokenizer().tokens()[best].bytes, b" Paris");
}
