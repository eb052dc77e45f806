//! What the `llama-cpp-2` wrapper lacks, on llama.cpp's C interface. This is all of molde's `unsafe`.

#![allow(unsafe_code, reason = "this module is the boundary to C")]

mod cpu;
mod guard;
mod log;

use std::ffi::CStr;
use std::sync::OnceLock;

use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_sys_2 as sys;

pub(crate) use self::cpu::kernel_features;
pub(crate) use self::guard::{
    catching, load_from_any_path, tokenize, try_a_pass, with_throwing_aborts,
};
pub(crate) use self::log::explained;

/// llama.cpp's own version. This does not start it.
pub(crate) fn version() -> String {
    // SAFETY: the result is a string literal.
    unsafe { CStr::from_ptr(sys::llama_version()) }.to_string_lossy().into_owned()
}

/// Starts llama.cpp, once. That runs kernel code, so the CPU must have been checked.
pub(crate) fn started() -> &'static LlamaBackend {
    static BACKEND: OnceLock<LlamaBackend> = OnceLock::new();
    BACKEND.get_or_init(|| {
        guard::install_hooks(log::receive);
        // The only failure is that the application has started llama.cpp itself, which will do.
        LlamaBackend::init().unwrap_or_else(|_| LlamaBackend {})
    })
}
