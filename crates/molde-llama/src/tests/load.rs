//! Without the checks, most of these files would abort the test process.

use super::assert_fails_with;
use super::fixtures::{Tiny, load_bytes, spellings, vocabulary};
use crate::{Model, Tokenizer};
use molde_models::gguf::{Encoding, Value};

#[test]
fn damaged_files_say_what_is_wrong() {
    let whole = Tiny::llama().bytes();
    assert_fails_with(
        Model::load("no/such/model.gguf"),
        "cannot read the model no/such/model.gguf",
    );
    assert_fails_with(load_bytes(b""), "the file is empty");
    assert_fails_with(load_bytes(b"<html>Not found</html>"), "not a GGUF file");
    assert_fails_with(load_bytes(&whole[..1000]), "truncated");
    assert_fails_with(load_bytes(&whole[..whole.len() - 100]), "truncated");
    for length in (0..whole.len()).step_by(97) {
        assert!(load_bytes(&whole[..length]).is_err(), "{length} bytes");
    }
}

#[test]
fn bad_metadata_is_an_error() {
    let text = |text: &str| Value::String(text.to_owned());
    let respelled = |id: usize, spelling: &str| {
        let mut tokens = vocabulary();
        tokens[id].0 = spelling.to_owned();
        spellings(tokens)
    };
    for (key, value, expected) in [
        ("tokenizer.ggml.tokens", respelled(7, "b"), "\"b\" twice"),
        ("tokenizer.ggml.tokens", respelled(7, "b\0c"), "\"b\" twice"),
        ("tokenizer.ggml.tokens", respelled(266, "last"), "no token for the byte 0xff"),
        ("tokenizer.ggml.tokens", Value::Strings(Vec::new()), "vocabulary is empty"),
        ("tokenizer.ggml.tokens", Value::U32(1), "no vocabulary"),
        ("tokenizer.ggml.model", text("bert"), "BPE and SentencePiece"),
        ("", Value::U32(1), "empty key"),
        ("llama.block_count", Value::U32(0), "llama.block_count"),
        ("llama.nextn_predict_layers", Value::U32(2), "nextn_predict_layers"),
        ("llama.context_length", Value::U32(0), "context_length"),
        ("llama.context_length", Value::U32(1 << 31), "context_length"),
        ("llama.attention.head_count_kv", Value::U32(3), "head_count_kv"),
        ("llama.attention.causal", Value::Bool(false), "embedding"),
        // These fail llama.cpp's assertions.
        ("llama.block_count", Value::U32(513), "LLAMA_MAX_LAYERS"),
        ("llama.expert_count", Value::U32(5000), "LLAMA_MAX_EXPERTS"),
        ("llama.rope.scaling.type", text("new"), "rope_scaling_type"),
        // llama.cpp finds these itself, and gives its reason only in the log.
        ("llama.block_count", Value::U32(2), "blk.1.attn_norm.weight"),
        ("llama.feed_forward_length", Value::U32(64), "wrong shape"),
    ] {
        assert_fails_with(Tiny::llama().with(key, value).load(), expected);
    }
}

#[test]
fn what_the_kernels_cannot_run_is_an_error() {
    let mut packed_norm = Tiny::llama();
    packed_norm.tensors[1].encoding = Encoding::Q8;
    let epsilon = "llama.attention.layer_norm_rms_epsilon";
    for (tiny, expected) in [
        (packed_norm, "unsupported types"),
        (Tiny::llama().with(epsilon, Value::F32(-1.0)), "eps >= 0"),
        (Tiny::gemma3().with("gemma3.rope.dimension_count", Value::U32(0)), "dimension_count"),
    ] {
        assert_fails_with(tiny.load(), expected);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_path_need_not_be_utf8() {
    use std::os::unix::ffi::OsStrExt;
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(std::ffi::OsStr::from_bytes(b"mod\xe8le.gguf"));
    std::fs::write(&path, Tiny::llama().bytes()).unwrap();
    assert_eq!(Model::load(&path).unwrap().tokenizer().tokens().len(), vocabulary().len());
}

#[test]
fn a_vocabulary_alone_is_a_tokenizer_but_no_model() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("vocabulary.gguf");
    std::fs::write(&path, Tiny { tensors: Vec::new(), ..Tiny::llama() }.bytes()).unwrap();
    assert_eq!(Tokenizer::load(&path).unwrap().tokens().len(), vocabulary().len());
    assert_fails_with(Model::load(&path), "no weights");
}

#[test]
fn a_file_recommends_its_sampling() {
    let tiny = Tiny::llama().with("general.sampling.temp", Value::F32(0.75));
    let model = tiny.with("general.sampling.top_k", Value::U32(64)).load().unwrap();
    let found = model.recommendation();
    assert_eq!((found.temperature, found.top_k, found.top_p), (Some(0.75), Some(64), None));
}
