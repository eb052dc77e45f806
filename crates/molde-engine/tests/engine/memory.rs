//! The memory that a model needs is known before it is loaded.

use molde_engine::backend::Shortage;
use molde_engine::{Engine, EngineOptions, LoadError};

use crate::support::vocabularies::SMOLLM2_PATH;

#[test]
fn the_forecast_has_the_weights_and_the_cache() {
    let options = EngineOptions::default().with_gpu_layers(0);
    let need = Engine::memory_needed(&*SMOLLM2_PATH, &options).unwrap();
    let file = SMOLLM2_PATH.metadata().unwrap().len();
    assert!((file * 9 / 10..file * 13 / 10).contains(&(need.mapped + need.repacked)), "{need:?}");
    // 30 layers, each with 192 keys and 192 values of two bytes for each token.
    let cache = 8192 * 30 * 2 * 192 * 2;
    assert!((cache..cache * 3 / 2).contains(&need.context), "{need:?}");
}

#[test]
fn a_load_that_cannot_fit_is_refused() {
    let options = EngineOptions::default().with_gpu_layers(0).with_parallel(128);
    let options = options.with_context(usize::MAX);
    let need = Engine::memory_needed(&*SMOLLM2_PATH, &options).unwrap();
    assert!(need.context > 24_000_000_000, "{need:?}");
    // A large machine has that much.
    if need.shortage().is_some_and(|it| it.is_fatal()) {
        let error = Engine::load(&*SMOLLM2_PATH, options).unwrap_err();
        assert!(matches!(error, LoadError::Memory(Shortage::Main { .. })), "{error}");
    }
}
