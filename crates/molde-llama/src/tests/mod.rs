//! Tests that run llama.cpp. They live inside the crate to make tiny models with its GGUF writer.

mod context;
#[cfg(feature = "download")]
mod faults;
mod fixtures;
#[cfg(feature = "download")]
mod hub;
mod import;
mod load;
#[cfg(feature = "download")]
mod mock_hub;
mod mutation;
mod subprocess;
mod tokenizer;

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

#[track_caller]
fn assert_fails_with<T>(result: Result<T, impl ToString>, expected: &str) {
    let message = result.err().map(|error| error.to_string());
    assert!(
        message.as_ref().is_some_and(|text| text.contains(expected)),
        "{expected}: {message:?}"
    );
}
