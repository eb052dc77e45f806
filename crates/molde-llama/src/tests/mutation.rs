//! Changes tiny models in one place at a time. Each must then work or give an error.

use tempfile::TempDir;

use super::fixtures::Tiny;
use super::subprocess;
use crate::{Context, ContextOptions, Forecast, Model, ModelOptions, Part, Span};
use molde_models::gguf::{Encoding, Value};

/// Keys that llama.cpp reads for these architectures if they are there. `*` is the architecture.
const OPTIONAL_KEYS: &str = "general.alignment general.file_type general.name split.count split.no \
    *.vocab_size *.embedding_length_out *.feed_forward_length *.expert_count *.expert_used_count \
    *.expert_group_count *.nextn_predict_layers *.pooling_type *.final_logit_softcapping \
    *.attention.head_count *.attention.head_count_kv *.attention.key_length \
    *.attention.value_length *.attention.key_length_swa *.attention.value_length_swa \
    *.attention.causal *.attention.sliding_window *.attention.sliding_window_pattern \
    *.rope.dimension_count *.rope.dimension_count_swa *.rope.freq_base *.rope.scaling.type \
    *.rope.scaling.factor *.rope.scaling.attn_factor *.rope.scaling.original_context_length \
    tokenizer.ggml.pre tokenizer.ggml.scores tokenizer.ggml.merges tokenizer.ggml.bos_token_id \
    tokenizer.ggml.eos_token_id tokenizer.ggml.eot_token_id tokenizer.ggml.unknown_token_id \
    tokenizer.ggml.add_bos_token tokenizer.ggml.suppress_tokens tokenizer.chat_template";

#[derive(Debug, Clone)]
enum Change {
    Remove(String),
    Set(String, Value),
    RemoveTensor(usize),
    /// Gives a tensor the format's type with this code, and leaves its bytes.
    Retype(usize, u32),
    Quantise(usize),
}

fn values() -> Vec<Value> {
    let counts = [0, 1, 3, 18, 1 << 20, u32::MAX >> 1, u32::MAX].map(Value::U32);
    let reals = [0.0, -1.0, f32::MAX, f32::NAN].map(Value::F32);
    let texts = ["", "gpt2", "gemma4", "llama", "longrope"].map(|text| Value::String(text.into()));
    let lists =
        [&[][..], &[0, 0], &[2, 0], &[-1; 2], &[6; 300]].map(|it| Value::Integers(it.into()));
    let others = [Value::Bool(false), Value::Bool(true), Value::Strings(vec![vec![0xff, b' ']])];
    [&counts[..], &reals, &texts, &lists, &others].concat()
}

fn changes(tiny: &Tiny, optional_keys: &str) -> Vec<Change> {
    const I32: u32 = 26;
    let own = tiny.metadata.iter().map(|(key, _)| key.clone());
    let optional = optional_keys.split_whitespace().map(|key| key.replace('*', tiny.architecture));
    let mut changes: Vec<_> = own.clone().map(Change::Remove).collect();
    for key in own.chain(optional) {
        changes.extend(values().into_iter().map(|value| Change::Set(key.clone(), value)));
    }
    changes.extend(
        (0..tiny.tensors.len()).flat_map(|at| {
            [Change::RemoveTensor(at), Change::Quantise(at), Change::Retype(at, I32)]
        }),
    );
    // Only the last tensor can change its size without moving the others.
    changes.extend((0..48).map(|code| Change::Retype(tiny.tensors.len() - 1, code)));
    changes
}

fn apply(mut tiny: Tiny, change: &Change) -> Vec<u8> {
    match change {
        Change::Remove(key) => tiny.metadata.retain(|(other, _)| other != key),
        Change::Set(key, value) => tiny = tiny.with(key, value.clone()),
        Change::RemoveTensor(at) => drop(tiny.tensors.remove(*at)),
        Change::Quantise(at) => tiny.tensors[*at].encoding = Encoding::Q8,
        Change::Retype(at, code) => {
            let (tensor, mut bytes) = (&tiny.tensors[*at], tiny.bytes());
            let name = [&(tensor.name.len() as u64).to_le_bytes(), tensor.name.as_bytes()].concat();
            let entry = bytes.windows(name.len()).position(|window| window == name).unwrap();
            let type_at = entry + name.len() + 4 + 8 * tensor.shape.len();
            bytes[type_at..][..4].copy_from_slice(&code.to_le_bytes());
            return bytes;
        }
    }
    tiny.bytes()
}

/// Everything that an engine does with a model.
fn exercise(folder: &TempDir, bytes: &[u8]) -> Result<(), Box<dyn std::error::Error>> {
    let path = folder.path().join("changed.gguf");
    std::fs::write(&path, bytes)?;
    let options = ContextOptions { capacity: Some(256), ..super::fixtures::options(2) };
    // An engine goes on to load a model of which no forecast can be made.
    let _ = Forecast::new(&path, ModelOptions::default()).map(|mut it| it.memory(&options));
    let model = Model::load(path)?;
    let text = [Part::Markup("<turn>"), Part::Text("ab  a\n\n\u{2581}é\0")];
    let tokens = model.tokenizer().tokenize_prompt(text);
    let mut context = Context::new(&model, &options)?;
    context.decode(&[Span { sequence: 0, tokens: &tokens, logits: 2 }])?;
    context.fork(0, 1, tokens.len())?;
    context.decode(&[0, 1].map(|sequence| Span { sequence, tokens: &[20], logits: 1 }))?;
    assert!(context.logits(1).is_some());
    Ok(context.cut(1, 0)?)
}

/// The cases run in a child, which is started again after each one that ends it.
fn assert_none_ends_the_process(models: &[Tiny], optional_keys: &str) {
    let cases = models.iter().flat_map(|tiny| {
        changes(tiny, optional_keys).into_iter().map(move |change| (tiny, change))
    });
    let folder = TempDir::new().unwrap();
    if let Some(first) = subprocess::argument() {
        for (tiny, change) in cases.skip(first.parse().unwrap()) {
            subprocess::say(&format!("{}: {change:?}", tiny.architecture));
            let _ = exercise(&folder, &apply(tiny.clone(), &change));
        }
        return;
    }

    models.iter().for_each(|tiny| exercise(&folder, &tiny.bytes()).expect(tiny.architecture));
    let (mut done, total, mut fatal) = (0, cases.count(), Vec::new());
    while done < total {
        let (mut child, begun) = subprocess::spawn(&done.to_string());
        let last = begun.inspect(|_| done += 1).last().expect("the child begins a case");
        let status = child.wait().unwrap();
        fatal.extend((!status.success()).then(|| format!("{last:.120}: {status}")));
    }
    assert!(fatal.is_empty(), "{} of {total} ended the process: {fatal:#?}", fatal.len());
    println!("{total} changes");
}

#[test]
fn no_change_to_a_model_ends_the_process() {
    assert_none_ends_the_process(&[Tiny::qwen3()], "");
}

#[test]
#[ignore = "takes a while; run it when llama.cpp's version changes"]
fn no_change_to_any_kind_of_model_ends_the_process() {
    let models = [Tiny::llama(), Tiny::qwen3(), Tiny::gemma3(), Tiny::mamba(), Tiny::lfm2()];
    assert_none_ends_the_process(&models, OPTIONAL_KEYS);
}
