//! Imported checkpoints against transformers itself, as `scripts/record_logits.py` recorded it.

use molde_llama::{Context, ContextOptions, Model, Span};
use molde_models::Store;
use molde_testkit::checkpoint::Checkpoint;
use serde_json::{Value, from_value};

/// For the cases whose rows are whole blocks. The others stay in F32.
const TOLERANCES: [(&str, f32); 3] = [("BF16", 0.015), ("Q8_0", 0.12), ("Q4_0", 0.6)];

/// The same weights as the script draws.
fn checkpoint(case: &Value, tokenizer: &Value) -> Checkpoint {
    let mut state = 1_u32;
    let mut draw = || {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 8) as f32 / (1 << 23) as f32 - 1.0
    };
    let shapes: Vec<(String, Vec<usize>)> = from_value(case["shapes"].clone()).unwrap();
    let tensors = shapes.into_iter().map(|(name, shape)| {
        let scale = |value| if name.ends_with("norm.weight") { value + 1.0 } else { value / 8.0 };
        let values = (0..shape.iter().product()).map(|_: usize| scale(draw())).collect();
        (name, (shape, values))
    });
    let config = case["config"].clone();
    Checkpoint { config, tokenizer: tokenizer.clone(), tensors: tensors.collect() }
}

#[test]
fn imports_give_the_tokens_and_the_logits_of_transformers() {
    let lines = include_str!("transformers.jsonl").lines();
    let lines: Vec<Value> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    let (prompt, cases) = lines.split_first().unwrap();
    let tokens: Vec<u32> = from_value(prompt["tokens"].clone()).unwrap();
    assert!(!cases.is_empty());

    for (case, (precision, tolerance)) in cases.iter().flat_map(|it| TOLERANCES.map(|of| (it, of)))
    {
        let name = format!("{}, as {precision}", case["name"].as_str().unwrap());
        let folder = checkpoint(case, &prompt["tokenizer"]).save();
        let store = Store::new(folder.path().join("store"));
        let path = store.fetch(&format!("{}:{precision}", folder.path().display()), drop);
        let model = Model::load(path.unwrap()).unwrap();
        assert_eq!(model.tokenizer().tokenize(prompt["text"].as_str().unwrap()), tokens, "{name}");

        let mut options = ContextOptions::default();
        (options.capacity, options.threads) = (Some(64), Some(1));
        let mut context = Context::new(&model, &options).unwrap();
        context.decode(&[Span { sequence: 0, tokens: &tokens, logits: 1 }]).unwrap();
        let expected: Vec<f32> = from_value(case["logits"].clone()).unwrap();
        let actual = context.logits(0).unwrap();
        assert_eq!(actual.len(), expected.len(), "{name}");

        let differences = actual.iter().zip(&expected).map(|(ours, theirs)| (ours - theirs).abs());
        let largest = differences.max_by(f32::total_cmp).unwrap();
        println!("{name}: the logits differ by at most {largest}");
        // Even with F32 weights, the cache of keys and values is F16.
        let tolerance = if name.contains("in blocks") { tolerance } else { 0.005 };
        assert!(largest < tolerance, "{name}: {actual:?}, not {expected:?}");
    }
}
