//! llama.cpp's C interface, and all of molde's `unsafe`.
//!
//! These types own the pointers and are memory-safe. Keeping arguments within the ranges outside
//! which llama.cpp aborts is their callers' job. The `llama-cpp-2` wrapper is not used: it cannot
//! change a context's threads, and makes every user build llama.cpp's large `common` library.
//!
//! llama.cpp gives the reason for a failure only in its log, so error lines are kept for the thread
//! that caused them. Everything else that it logs is dropped.

#![allow(unsafe_code, reason = "this module is the boundary to C")]

mod context;
mod cpu;
mod model;

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::sync::Once;

use llama_cpp_sys_2 as sys;

pub(crate) use self::context::{Batch, Outcome, RawContext, Settings};
pub(crate) use self::cpu::kernel_features;
pub(crate) use self::model::{Attribute, RawModel};

// Defined in `guard.cpp`.
unsafe extern "C" {
    fn molde_start(log: sys::ggml_log_callback);
    fn molde_load_model(
        path: *const c_char,
        params: &sys::llama_model_params,
    ) -> *mut sys::llama_model;
    fn molde_new_context(
        model: *mut sys::llama_model,
        params: &sys::llama_context_params,
    ) -> *mut sys::llama_context;
    fn molde_try_model(model: *mut sys::llama_model) -> bool;
    fn molde_decode(context: *mut sys::llama_context, batch: &sys::llama_batch) -> i32;
    fn molde_tokenize(
        vocab: *const sys::llama_vocab,
        text: *const c_char,
        length: i32,
        ids: *mut sys::llama_token,
        room: i32,
    ) -> i32;
}

thread_local! {
    static FIRST_ERROR: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// llama.cpp's own version. This does not start it.
pub(crate) fn version() -> String {
    // SAFETY: the result is a string literal.
    unsafe { CStr::from_ptr(sys::llama_version()) }.to_string_lossy().into_owned()
}

/// Starts llama.cpp, once. That runs kernel code, so the CPU must have been checked.
fn start() {
    static START: Once = Once::new();
    // SAFETY: the callback lives for ever and ignores its user data.
    START.call_once(|| unsafe { molde_start(Some(keep_first_error)) });
}

/// Runs a llama.cpp call. If it fails, the error is the first one that it logged.
fn explained<T>(call: impl FnOnce() -> Option<T>) -> Result<T, String> {
    FIRST_ERROR.set(None);
    call().ok_or_else(|| FIRST_ERROR.take().unwrap_or_else(|| "no reason was given".to_owned()))
}

unsafe extern "C" fn keep_first_error(
    level: sys::ggml_log_level,
    text: *const c_char,
    _user_data: *mut c_void,
) {
    if level != sys::GGML_LOG_LEVEL_ERROR || text.is_null() {
        return;
    }
    // SAFETY: llama.cpp passes a NUL-terminated string that outlives this call.
    let line = unsafe { CStr::from_ptr(text) }.to_string_lossy();
    // A line starts with the name of the C++ function that wrote it.
    let reason = line.split_once(": ").map_or(&*line, |(_, reason)| reason);
    let reason = reason.trim().trim_start_matches("error loading model: ");
    // `try_with`, because llama.cpp may log while this thread is being torn down.
    let _ = FIRST_ERROR.try_with(|first| {
        first.borrow_mut().get_or_insert_with(|| reason.to_owned());
    });
}
