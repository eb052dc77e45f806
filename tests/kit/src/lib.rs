//! Scripted models, small vocabularies and checkpoints, which the tests of several crates share.
//! None of it needs llama.cpp.

pub mod checkpoint;
pub mod scripted;
pub mod subprocess;
pub mod vocabularies;

/// Asserts that `result` is an error whose message has the `expected` text.
#[track_caller]
pub fn assert_fails_with<T>(result: Result<T, impl ToString>, expected: &str) {
    let message = result.err().map(|error| error.to_string());
    assert!(
        message.as_ref().is_some_and(|text| text.contains(expected)),
        "{expected}: {message:?}"
    );
}
