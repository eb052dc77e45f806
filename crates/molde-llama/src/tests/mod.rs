//! Tests that run llama.cpp, mostly on tiny models with random weights.

mod context;
pub(crate) mod fixtures;
mod forecast;
mod import;
mod load;
mod mutation;
mod tokenizer;

use molde_testkit::{assert_fails_with, subprocess};

#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32, why: &str) {
    assert_eq!(actual.len(), expected.len(), "{why}");
    for (id, (actual, expected)) in actual.iter().zip(expected).enumerate() {
        assert!(
            (actual - expected).abs() <= tolerance,
            "{why}: logit {id} is {actual}, not {expected}"
        );
    }
}
