//! llama.cpp's log, which goes to `tracing` under the target `llama.cpp`.
//!
//! The reason for a failure is given only there. So the first error line is also kept for the
//! thread that caused it, which the wrapper's own bridge to `tracing` could not do.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char, c_void};

use llama_cpp_sys_2 as sys;

const TARGET: &str = "llama.cpp";

thread_local! {
    static FIRST_ERROR: RefCell<Option<String>> = const { RefCell::new(None) };
    static IS_QUIET: Cell<bool> = const { Cell::new(false) };
}

/// Runs a llama.cpp call. If it fails, the error is the first one that it logged.
pub(crate) fn explained<T>(call: impl FnOnce() -> Option<T>) -> Result<T, String> {
    let (result, error) = with_first_error(call);
    result.ok_or_else(|| error.unwrap_or_else(|| "no reason was given".to_owned()))
}

pub(super) fn with_first_error<T>(call: impl FnOnce() -> T) -> (T, Option<String>) {
    FIRST_ERROR.set(None);
    (call(), FIRST_ERROR.take())
}

/// Runs a rehearsal, of which only errors are logged. The rest would pass for the real thing.
pub(crate) fn quietly<T>(call: impl FnOnce() -> T) -> T {
    IS_QUIET.set(true);
    let result = call();
    IS_QUIET.set(false);
    result
}

pub(super) unsafe extern "C" fn receive(
    level: sys::ggml_log_level,
    text: *const c_char,
    _user_data: *mut c_void,
) {
    if text.is_null() {
        return;
    }
    // SAFETY: llama.cpp passes a NUL-terminated string that outlives this call.
    let line = unsafe { CStr::from_ptr(text) }.to_string_lossy();
    let line = line.trim_end();
    // Progress is logged as dots.
    if line.trim_matches('.').is_empty() {
        return;
    }
    match level {
        sys::GGML_LOG_LEVEL_ERROR => {
            tracing::error!(target: TARGET, "{line}");
            keep_if_first(line);
        }
        _ if IS_QUIET.get() => {}
        sys::GGML_LOG_LEVEL_WARN => tracing::warn!(target: TARGET, "{line}"),
        sys::GGML_LOG_LEVEL_INFO => tracing::info!(target: TARGET, "{line}"),
        _ => tracing::debug!(target: TARGET, "{line}"),
    }
}

fn keep_if_first(line: &str) {
    // A line starts with the name of the C++ function that wrote it.
    let reason = line.split_once(": ").map_or(line, |(_, reason)| reason);
    let reason = reason.trim().trim_start_matches("error loading model: ");
    // `try_with`, because llama.cpp may log while this thread is being torn down.
    let _ = FIRST_ERROR.try_with(|first| {
        first.borrow_mut().get_or_insert_with(|| reason.to_owned());
    });
}
