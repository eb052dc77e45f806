//! What the `llama-cpp-2` wrapper lacks, on llama.cpp's C interface. This is all of molde's `unsafe`.

#![allow(unsafe_code, reason = "this module is the boundary to C")]

mod cpu;
mod guard;
mod kernels;
mod load;
mod log;
mod sizes;

use std::ffi::CStr;
use std::sync::OnceLock;

use llama_cpp_2::llama_backend::LlamaBackend;
use llama_cpp_sys_2 as sys;

pub(crate) use self::cpu::kernel_features;
pub(crate) use self::guard::{catching, tokenize, try_a_pass, with_throwing_aborts};
pub(crate) use self::kernels::has_kernels;
pub use self::kernels::load_kernels;
pub(crate) use self::load::{NO_GPU, load_from_any_path, load_shapes};
pub(crate) use self::log::{explained, quietly};
pub(crate) use self::sizes::{Sizes, sizes};

/// llama.cpp's own version. This does not start it.
pub(crate) fn version() -> String {
    // SAFETY: the result is a string literal.
    unsafe { CStr::from_ptr(sys::llama_version()) }.to_string_lossy().into_owned()
}

/// Starts llama.cpp, once. That runs kernel code, so the CPU must have been checked.
pub(crate) fn started() -> &'static LlamaBackend {
    &start().0
}

/// Starts llama.cpp likewise, and gives what it said of a device that failed to start.
pub(crate) fn start_up_error() -> Option<&'static str> {
    start().1.as_deref()
}

fn start() -> &'static (LlamaBackend, Option<String>) {
    static STARTED: OnceLock<(LlamaBackend, Option<String>)> = OnceLock::new();
    STARTED.get_or_init(|| {
        guard::install_hooks(log::receive);
        // The only failure is that the application has started llama.cpp itself, which will do.
        log::with_first_error(|| LlamaBackend::init().unwrap_or_else(|_| LlamaBackend {}))
    })
}
