use super::fixtures::{Tiny, options};
use crate::{ContextOptions, Forecast, MemoryNeed, ModelOptions};

fn need(tiny: &Tiny, capacity: usize, sequences: usize) -> MemoryNeed {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, tiny.bytes()).unwrap();
    let on_cpu = ModelOptions { gpu_layers: Some(0) };
    let options = ContextOptions { capacity: Some(capacity), ..options(sequences) };
    Forecast::new(&file, on_cpu).unwrap().memory(&options).unwrap()
}

#[test]
fn the_weights_and_each_token_of_the_cache_are_counted() {
    for tiny in [Tiny::llama(), Tiny::qwen3(), Tiny::gemma3(), Tiny::lfm2()] {
        let [small, large] = [256, 4096].map(|capacity| need(&tiny, capacity, 8));
        let weights = tiny.tensors.iter().map(|it| 4 * it.shape.iter().product::<usize>() as u64);
        let weights = weights.sum::<u64>();
        assert!((weights..2 * weights).contains(&small.mapped), "{}: {small:?}", tiny.architecture);
        // One layer has attention, with 32 keys and 32 values of two bytes for each token.
        let cache = (4096 - 256) * 128;
        assert!(large.context >= small.context + cache, "{}: {large:?}", tiny.architecture);
        assert_eq!((large.mapped, large.gpu), (small.mapped, 0));
    }
}

#[test]
fn each_sequence_of_a_recurrent_model_is_counted() {
    let [few, many] = [2, 34].map(|sequences| need(&Tiny::mamba(), 256, sequences));
    // 64 channels, each with a state of 16 and the last 3 inputs, of four bytes.
    assert!(many.context >= few.context + 32 * 64 * (16 + 3) * 4, "{few:?} {many:?}");
}
