//! llama.cpp's process-wide state: one start-up, and a log that is never printed.
//!
//! llama.cpp gives the reason for a failure only in its log, so error lines are kept for the thread
//! that caused them. Everything else is dropped.

#![allow(unsafe_code, reason = "the wrapper has no log callback and no system information")]

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::sync::{Mutex, OnceLock, PoisonError};

use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_sys_2 as sys;

thread_local! {
    static FIRST_ERROR: RefCell<Option<String>> = const { RefCell::new(None) };
}

pub(crate) fn get() -> &'static LlamaBackend {
    static BACKEND: OnceLock<LlamaBackend> = OnceLock::new();
    BACKEND.get_or_init(|| {
        // SAFETY: the callback lives for ever and ignores its user data.
        unsafe { sys::llama_log_set(Some(keep_first_error), std::ptr::null_mut()) };
        // The only failure is that the application has started llama.cpp itself, which will do.
        LlamaBackend::init().unwrap_or(LlamaBackend {})
    })
}

/// Runs a llama.cpp call. If it fails, the error is the first one that it logged.
pub(crate) fn explained<T, E: ToString>(call: impl FnOnce() -> Result<T, E>) -> Result<T, String> {
    FIRST_ERROR.set(None);
    call().map_err(|error| FIRST_ERROR.take().unwrap_or_else(|| error.to_string()))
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

/// The devices and CPU features that this build of llama.cpp uses, as one line.
pub fn system_info() -> String {
    static BUFFER: Mutex<()> = Mutex::new(());
    get();
    let _guard = BUFFER.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the text is in a static buffer that only the next call changes, and we hold the lock.
    let info = unsafe { CStr::from_ptr(sys::llama_print_system_info()) };
    info.to_string_lossy().trim_end_matches([' ', '|']).to_owned()
}
